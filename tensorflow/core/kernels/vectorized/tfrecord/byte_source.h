// SPDX-License-Identifier: Apache-2.0
// The bytes of a TFRecord file from start to end, decompressed if need be.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_BYTE_SOURCE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_BYTE_SOURCE_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "tensorflow/core/lib/io/record_reader.h"
#include "tensorflow/core/platform/file_system.h"

namespace tensorflow {
namespace vectorized {

// Reads `size` bytes, or fewer with an error. That is OutOfRange at the end.
absl::Status ReadFully(const RandomAccessFile& file, uint64_t offset, char* out,
                       size_t size, size_t* count);

class ByteSource {
 public:
  static std::unique_ptr<ByteSource> Create(
      std::unique_ptr<RandomAccessFile> file,
      const io::RecordReaderOptions& options);

  virtual ~ByteSource() = default;

  // As `ReadFully`.
  virtual absl::Status Read(char* out, size_t size, size_t* count) = 0;

  // Passing the end may not be noticed until the next Read.
  virtual absl::Status Skip(uint64_t size) = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_BYTE_SOURCE_H_
