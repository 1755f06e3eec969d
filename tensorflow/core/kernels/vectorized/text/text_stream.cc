// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/text/text_stream.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/kernels/vectorized/common/address_space.h"

namespace tensorflow {
namespace vectorized {

void TextStream::Seek(int64_t offset, int64_t lines) {
  lines_ = offset == 0 ? 0 : lines;
  status_ = source_->SkipNBytes(offset_ = offset);
}

void TextStream::Extend() {
  const size_t kept = buffered().size();
  std::memmove(buffer_.mdata(), buffer_.data() + next_, kept);
  next_ = 0;
  size_t size = kept;
  while (status_.ok() && size <= 2 * kept) {
    if (unread_.empty()) {
      // After an error, only the position tells how much of the chunk is good.
      const int64_t start = source_->Tell();
      chunk_status_ = source_->ReadNBytes(chunk_bytes_, &chunk_);
      unread_ = absl::string_view(chunk_).substr(0, source_->Tell() - start);
      if (chunk_status_.ok() && unread_.empty())
        chunk_status_ = absl::OutOfRangeError("");
    }
    const absl::string_view piece = unread_.substr(0, kPieceBytes);
    if (buffer_.size() < size + piece.size()) {
      const size_t larger = std::max(size + piece.size(), 2 * size);
      // A field is copied to be unescaped, and again into its column.
      if (larger >= kLargeBufferBytes &&
          !(status_ = CheckRoomFor(3 * larger)).ok()) {
        break;
      }
      buffer_.resize_uninitialized(larger);
      PreferHugePages(buffer_.mdata(), buffer_.capacity());
    }
    size += piece.copy(buffer_.mdata() + size, piece.size());
    unread_.remove_prefix(piece.size());
    if (unread_.empty()) status_ = chunk_status_;
  }
  buffer_.resize_uninitialized(size);
}

absl::Status TextStream::ReadLine(StringArena* arena, tstring* line) {
  size_t end;
  while ((end = buffered().find('\n')) == absl::string_view::npos &&
         status_.ok())
    Extend();
  const absl::string_view text = buffered().substr(0, end);
  const size_t returns = text.find('\r') == text.npos
                             ? 0
                             : std::count(text.begin(), text.end(), '\r');
  if (end == text.npos &&
      (returns == text.size() || !absl::IsOutOfRange(status_)))
    return status_;
  char* const out = arena->Allocate(text.size() - returns, line);
  returns == 0 ? void(text.copy(out, text.size()))
               : void(std::remove_copy(text.begin(), text.end(), out, '\r'));
  Consume(text.size() + (end != text.npos));
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
