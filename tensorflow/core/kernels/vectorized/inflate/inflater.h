// SPDX-License-Identifier: Apache-2.0
// Decompresses zlib and gzip data. No other file sees the library that does it.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_INFLATE_INFLATER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_INFLATE_INFLATER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace tensorflow {
namespace vectorized {

class Inflater {
 public:
  enum class Format { kZlib, kGzip };
  enum class State { kUnfinished, kEnded, kFailed };

  explicit Inflater(Format format);
  ~Inflater();

  // Starts on another stream, and allocates nothing.
  void Reset();

  // Goes on until `input` is used up, `room` bytes are written, or the stream
  // ends or fails. Drops what it has read from `input`, and returns how many
  // bytes it gave. It may write over the rest of the room. Both sizes must be
  // under 4 GiB.
  size_t Inflate(std::string_view* input, char* out, size_t room);

  State state() const;

  // Why it failed, in the words of stock's ZlibInputStream.
  std::string Error() const;

 private:
  struct Stream;
  const std::unique_ptr<Stream> stream_;
};

// The checksum of gzip and PNG, of under 4 GiB.
uint32_t Crc32(std::string_view bytes);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_INFLATE_INFLATER_H_
