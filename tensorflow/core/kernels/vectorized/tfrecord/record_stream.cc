// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/tfrecord/record_stream.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/kernels/vectorized/common/address_space.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/framing.h"
#include "tensorflow/core/platform/raw_coding.h"

namespace tensorflow {
namespace vectorized {
namespace {

using framing::HasItsCrc;
using framing::kCrcBytes;
using framing::kHeaderBytes;
using framing::kLengthBytes;

constexpr size_t kMaxBufferBytes = 256 << 20;
// An allocation of this size is harmless even if the bytes never come.
constexpr uint64_t kTrustedBytes = 16 << 20;
// No file is as long, and sums of such offsets do not overflow.
constexpr uint64_t kMaxLength = uint64_t{1} << 61;

}  // namespace

RecordStream::RecordStream(std::unique_ptr<ByteSource> source,
                           const Options& options)
    : source_(std::move(source)),
      crc_(framing::FastestCrc32c(options.isa)),
      capacity_(
          std::clamp(options.buffer_bytes, kHeaderBytes, kMaxBufferBytes)),
      reads_ahead_(options.buffer_bytes > 0),
      buffer_(new char[capacity_]),
      next_(buffer_.get()),
      end_(next_),
      offset_(options.offset),
      start_(options.offset) {}

// Returns whether `size` bytes are in the buffer, after reading if need be.
bool RecordStream::Fill(size_t size) {
  if (buffered() < size && source_status_.ok()) {
    std::memmove(buffer_.get(), next_, buffered());
    end_ = buffer_.get() + buffered();
    next_ = buffer_.get();
    size_t count;
    source_status_ = source_->Read(
        end_, (reads_ahead_ ? capacity_ : size) - buffered(), &count);
    end_ += count;
  }
  return buffered() >= size;
}

// Returns whether `size` bytes were there to be passed over.
bool RecordStream::Discard(uint64_t size) {
  if (size > buffered()) {
    size -= buffered();
    next_ = end_;
    if (source_status_.ok()) source_status_ = source_->Skip(size - 1);
    size = 1;
    if (!Fill(size)) return false;
  }
  next_ += size;
  return true;
}

absl::Status RecordStream::Corrupted(int64_t offset) const {
  return absl::DataLossError(
      absl::StrCat("corrupted record at ", offset,
                   offset == 0 ? " (Is this even a TFRecord file?)" : ""));
}

absl::Status RecordStream::Truncated() const {
  if (source_status_.ok() || absl::IsOutOfRange(source_status_)) {
    return absl::DataLossError(absl::StrCat("truncated record at ", offset_));
  }
  return source_status_;
}

absl::Status RecordStream::ReadLength(uint64_t* length) {
  if (start_ != 0) {
    if (start_ < 0) {
      return absl::InvalidArgumentError(
          "Expected an offset that is not negative");
    }
    const uint64_t start = std::exchange(start_, 0);
    if (!Discard(std::min(start, kMaxLength))) return source_status_;
  }
  if (!Fill(kHeaderBytes)) return source_status_;
  if (!HasItsCrc(crc_, next_, kLengthBytes)) {
    return Corrupted(offset_);
  }
  *length = core::DecodeFixed64(next_);
  next_ += kHeaderBytes;
  return *length > kMaxLength ? Truncated() : absl::OkStatus();
}

// Reads `size` bytes into `record`. The next header comes in the same read, so
// that a file of large records takes one read for each.
bool RecordStream::ReadDirectly(uint64_t size, tstring* record) {
  const char* const buffered_bytes = std::exchange(next_, end_);
  uint64_t done = end_ - buffered_bytes;
  for (bool first = true; done < size; first = false) {
    if (!source_status_.ok()) return false;
    // Only a length field says that the bytes exist, so the room for them grows
    // as they come.
    const uint64_t part =
        std::min(size - done, std::max(kTrustedBytes, offset_ + done));
    const uint64_t extra =
        reads_ahead_ && done + part == size ? kHeaderBytes : 0;
    if (part >= kLargeBufferBytes &&
        !(source_status_ = CheckRoomFor(done + part)).ok()) {
      return false;
    }
    record->resize_uninitialized(done + part + extra);
    if (first) std::memcpy(record->mdata(), buffered_bytes, done);
    size_t count;
    source_status_ =
        source_->Read(record->mdata() + done, part + extra, &count);
    done += count;
  }
  next_ = buffer_.get();
  end_ = std::copy(record->data() + size, record->data() + done, next_);
  return true;
}

absl::Status RecordStream::Read(tstring* record, StringArena* arena) {
  uint64_t length;
  ABSL_RETURN_IF_ERROR(ReadLength(&length));
  const uint64_t size = length + kCrcBytes;
  if (size > capacity_) {
    if (!ReadDirectly(size, record)) return Truncated();
    if (!HasItsCrc(crc_, record->data(), length)) {
      return Corrupted(offset_ + kHeaderBytes);
    }
    record->resize_uninitialized(length);
  } else {
    if (!Fill(size)) return Truncated();
    if (!HasItsCrc(crc_, next_, length)) {
      return Corrupted(offset_ + kHeaderBytes);
    }
    arena ? arena->Assign({next_, length}, record)
          : void(record->assign(next_, length));
    next_ += size;
  }
  offset_ += kHeaderBytes + size;
  return absl::OkStatus();
}

absl::Status RecordStream::Skip() {
  uint64_t length;
  ABSL_RETURN_IF_ERROR(ReadLength(&length));
  if (!Discard(length + kCrcBytes)) return Truncated();
  offset_ += kHeaderBytes + length + kCrcBytes;
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
