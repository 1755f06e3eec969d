// SPDX-License-Identifier: Apache-2.0
// Makes compressed inputs with the wheel's own zlib.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_FUZZING_DEFLATE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_FUZZING_DEFLATE_H_

#include <zlib.h>

#include <string>

#include "tensorflow/core/kernels/vectorized/fuzzing/target.h"

namespace tensorflow {
namespace vectorized {

// Bytes up to `highest`, with the repeats that a compressor looks for.
inline std::string RepetitiveBytes(Random& random, size_t size,
                                   int highest = 255) {
  std::string bytes;
  while (bytes.size() < size) {
    if (bytes.empty() || random() % 8 != 0) {
      bytes += static_cast<char>(random() % (highest + 1));
      continue;
    }
    const size_t distance = 1 + random() % bytes.size() / (1 + random() % 64);
    for (int n = 3 + RandomSize(random, 300); n > 0; --n) {
      bytes += bytes[bytes.size() - distance];
    }
  }
  bytes.resize(size);
  return bytes;
}

// At a random level and strategy, so that blocks of every kind come up. A gzip
// stream has 16 more `window_bits`, and may get optional fields in its header.
inline std::string Deflate(Random& random, std::string bytes, int window_bits) {
  z_stream stream = {};
  const int level = random() % 10, memory = 1 + random() % 8;
  const int strategy = random() % 2 ? Z_DEFAULT_STRATEGY : random() % 5;
  deflateInit2(&stream, level, Z_DEFLATED, window_bits, memory, strategy);
  Bytef field[] = "field";
  gz_header header = {};
  header.name = header.comment = header.extra = field;
  header.extra_len = random() % sizeof(field);
  header.hcrc = random() % 2;
  if (window_bits > MAX_WBITS && random() % 2) {
    deflateSetHeader(&stream, &header);
  }
  std::string out(2 * bytes.size() + 256, '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = out.size();
  Expect(deflate(&stream, Z_FINISH) == Z_STREAM_END, "how to make a seed");
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_FUZZING_DEFLATE_H_
