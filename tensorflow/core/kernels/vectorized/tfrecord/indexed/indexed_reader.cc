// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/tfrecord/indexed/indexed_reader.h"

#include <algorithm>
#include <cstring>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/kernels/vectorized/common/address_space.h"
#include "tensorflow/core/kernels/vectorized/common/settings.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/byte_source.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/framing.h"
#include "tensorflow/core/platform/env.h"

namespace tensorflow {
namespace vectorized {

IndexedReader::IndexedReader(const IndexedFiles& files, bool reads_ahead)
    : files_(files),
      buffer_bytes_(reads_ahead ? files.buffer_bytes() : 0),
      crc_(framing::FastestCrc32c(GetSettings()->isa)) {}

absl::Status IndexedReader::Read(int64_t number, tstring* record,
                                 StringArena* arena) {
  const auto [indexed, entry] = files_.Find(number);
  if (indexed != open_) {
    ABSL_RETURN_IF_ERROR(Open(indexed));
  }
  const absl::Status status = ReadEntry(entry, record, arena);
  // Whoever tries again should see the file as it is by then.
  if (!status.ok()) open_ = nullptr;
  return status;
}

absl::Status IndexedReader::Open(const IndexedFile* indexed) {
  open_ = nullptr;
  window_begin_ = window_end_ = last_end_ = 0;
  ABSL_RETURN_IF_ERROR(indexed->Error(
      Env::Default()->NewRandomAccessFile(indexed->path, &file_)));
  open_ = indexed;
  return absl::OkStatus();
}

absl::Status IndexedReader::ReadEntry(int64_t entry, tstring* record,
                                      StringArena* arena) {
  constexpr int64_t kHeader = framing::kHeaderBytes;
  const int64_t begin = open_->offsets[entry], end = open_->offsets[entry + 1];
  const int64_t size = end - begin, gap = begin - last_end_;
  if (size >= int64_t{kLargeBufferBytes}) {
    // So far, only the index says that the record is as large.
    ABSL_RETURN_IF_ERROR(Fill(begin, kHeader, kHeader));
    ABSL_RETURN_IF_ERROR(open_->CheckHeader(entry, At(begin)));
    ABSL_RETURN_IF_ERROR(CheckRoomFor(2 * size));
  }
  const bool in_order = gap >= 0 && gap <= buffer_bytes_ / 8;
  ABSL_RETURN_IF_ERROR(
      Fill(begin, size, in_order ? std::max(size, buffer_bytes_) : size));
  last_end_ = end;
  ABSL_RETURN_IF_ERROR(open_->CheckHeader(entry, At(begin)));
  if (end == open_->bytes() && window_end_ > end)
    return open_->Misfit("the file has become longer");
  const absl::string_view data(At(begin + kHeader),
                               size - kHeader - framing::kCrcBytes);
  if (!framing::HasItsCrc(crc_, data.data(), data.size())) {
    return open_->Error(absl::DataLossError(
        absl::StrCat("the record at offset ", begin, " is corrupted.")));
  }
  arena ? arena->Assign(data, record)
        : void(record->assign(data.data(), data.size()));
  return absl::OkStatus();
}

// Sees that the window has `size` bytes from `begin` on. If it has to read, it
// asks for `wanted`. No byte is read twice, since a remote store may keep only
// what lies ahead.
absl::Status IndexedReader::Fill(int64_t begin, int64_t size, int64_t wanted) {
  const int64_t kept =
      begin >= window_begin_ && begin < window_end_ ? window_end_ - begin : 0;
  if (kept >= size) return absl::OkStatus();
  // One byte beyond the end tells whether the file has grown.
  if (wanted >= open_->bytes() - begin) wanted = open_->bytes() - begin + 1;
  if (wanted >= int64_t{kLargeBufferBytes}) {
    ABSL_RETURN_IF_ERROR(CheckRoomFor(wanted));
  }
  if (kept > 0) std::memmove(window_.mdata(), At(begin), kept);
  window_.resize_uninitialized(wanted);
  size_t count;
  const absl::Status status = ReadFully(
      *file_, begin + kept, window_.mdata() + kept, wanted - kept, &count);
  window_begin_ = begin;
  window_end_ = begin + kept + count;
  return window_end_ - begin >= size ? absl::OkStatus() : open_->Error(status);
}

}  // namespace vectorized
}  // namespace tensorflow
