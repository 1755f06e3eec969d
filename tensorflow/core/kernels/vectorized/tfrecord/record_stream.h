// SPDX-License-Identifier: Apache-2.0
// Cuts the records out of a TFRecord file and checks them.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_RECORD_STREAM_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_RECORD_STREAM_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "tensorflow/core/kernels/vectorized/common/isa.h"
#include "tensorflow/core/kernels/vectorized/common/string_arena.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/byte_source.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/hardware_crc32c.h"
#include "tensorflow/core/platform/tstring.h"

namespace tensorflow {
namespace vectorized {

// Gives what stock's RecordReader gives: OutOfRange at the end, also if that is
// inside a header, and DataLoss for damage. It cannot go on after either.
class RecordStream {
 public:
  struct Options {
    Isa isa;
    // Larger records do not pass through the buffer. With 0, nothing is read
    // before it is asked for.
    size_t buffer_bytes;
    int64_t offset;  // Of the first record.
  };

  RecordStream(std::unique_ptr<ByteSource> source, const Options& options);

  // The offset of the next record.
  int64_t offset() const { return offset_; }

  // A short record is kept in `arena`, if there is one.
  absl::Status Read(tstring* record, StringArena* arena = nullptr);

  // Checks that the data is there, but not its CRC.
  absl::Status Skip();

 private:
  size_t buffered() const { return end_ - next_; }

  bool Fill(size_t size);
  bool Discard(uint64_t size);
  absl::Status ReadLength(uint64_t* length);
  bool ReadDirectly(uint64_t size, tstring* record);
  absl::Status Corrupted(int64_t offset) const;
  absl::Status Truncated() const;

  const std::unique_ptr<ByteSource> source_;
  const Crc32cFunction crc_;
  const size_t capacity_;
  const bool reads_ahead_;
  const std::unique_ptr<char[]> buffer_;
  char* next_;
  char* end_;
  int64_t offset_;
  int64_t start_;  // What is still to be skipped before the first record.
  // Why the source gives no more. The buffer is used up first.
  absl::Status source_status_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_RECORD_STREAM_H_
