// SPDX-License-Identifier: Apache-2.0
// The text of a file, with a buffer that grows to hold any line.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_TEXT_TEXT_STREAM_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_TEXT_TEXT_STREAM_H_

#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/kernels/vectorized/common/string_arena.h"
#include "tensorflow/core/lib/io/inputstream_interface.h"

namespace tensorflow {
namespace vectorized {

class TextStream {
 public:
  // It reads `chunk_bytes` at a time, as stock does. That decides how much of a
  // damaged stream comes before its error.
  TextStream(std::unique_ptr<io::InputStreamInterface> source,
             int64_t chunk_bytes)
      : source_(std::move(source)), chunk_bytes_(chunk_bytes) {}

  // How many bytes have been consumed.
  int64_t offset() const { return offset_; }

  // How many lines have been consumed. It is negative if that is not known.
  int64_t lines() const { return lines_; }

  // Passes over the start of a stream that has not been read.
  void Seek(int64_t offset, int64_t lines = -1);

  absl::string_view buffered() const {
    return absl::string_view(buffer_).substr(next_);
  }
  void Consume(size_t bytes, int64_t lines = 1) {
    if (lines_ >= 0) lines_ += lines;
    next_ += bytes;
    offset_ += bytes;
  }

  // Why nothing follows `buffered()`, which is OutOfRange at the end, or else
  // OK.
  const absl::Status& status() const { return status_; }

  // Makes the next `Extend` read again after an error.
  void TryAgain() {
    if (!absl::IsOutOfRange(status_)) status_ = absl::OkStatus();
  }

  // Reads at least as much again as is buffered, if there is that much.
  void Extend();

  // A line ends at a line feed, and loses all its carriage returns. An error
  // comes again at each call.
  absl::Status ReadLine(StringArena* arena, tstring* line);

 private:
  // The buffer takes a large chunk in pieces, so that it is not held twice.
  static constexpr size_t kPieceBytes = 64 << 10;

  const std::unique_ptr<io::InputStreamInterface> source_;
  const int64_t chunk_bytes_;
  tstring chunk_;
  absl::string_view unread_;  // The end of the chunk.
  absl::Status chunk_status_;
  tstring buffer_;
  size_t next_ = 0;
  int64_t offset_ = 0;
  int64_t lines_ = 0;
  absl::Status status_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_TEXT_TEXT_STREAM_H_
