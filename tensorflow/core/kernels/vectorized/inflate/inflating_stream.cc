// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/inflate/inflating_stream.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <memory>
#include <utility>

#include "absl/status/status_macros.h"

namespace tensorflow {
namespace vectorized {

InflatingStream::InflatingStream(
    std::unique_ptr<io::InputStreamInterface> source,
    const io::ZlibCompressionOptions& options)
    : source_(std::move(source)),
      format_(options.window_bits ==
                      io::ZlibCompressionOptions::GZIP().window_bits
                  ? Inflater::Format::kGzip
                  : Inflater::Format::kZlib),
      input_bytes_(static_cast<int>(options.input_buffer_size)),
      step_bytes_(std::min<int64_t>(options.output_buffer_size,
                                    std::numeric_limits<uint32_t>::max())),
      inflater_(format_) {}

absl::Status InflatingStream::Read(char* out, size_t size, size_t* count) {
  *count = unread_.copy(out, size);
  unread_.remove_prefix(*count);
  absl::Status status;
  while (status.ok() && *count < size) {
    size_t given;
    status = Step(out + *count, size - *count, &given);
    // Even if input is left, as it is after an empty gzip member.
    if (status.ok() && given == 0) status = ReadInput();
    *count += given;
  }
  position_ += *count;
  return status;
}

absl::Status InflatingStream::ReadNBytes(int64_t size, tstring* result) {
  if (size < 0) {
    return absl::InvalidArgumentError("Cannot read negative number of bytes");
  }
  result->resize_uninitialized(size);
  size_t count;
  const absl::Status status = Read(result->mdata(), size, &count);
  result->resize_uninitialized(count);
  return status;
}

absl::Status InflatingStream::Reset() {
  ABSL_RETURN_IF_ERROR(source_->Reset());
  inflater_.Reset();
  input_ = unread_ = {};
  position_ = 0;
  return absl::OkStatus();
}

// Gives up to `size` bytes of one step, and leaves the others in `unread_`.
absl::Status InflatingStream::Step(char* out, size_t size, size_t* count) {
  *count = inflater_.Inflate(&input_, out, std::min(size, step_bytes_));
  if (*count == size && size < step_bytes_ &&
      inflater_.state() == Inflater::State::kUnfinished) {
    char* const rest = StepBuffer() + size;
    unread_ = {rest, inflater_.Inflate(&input_, rest, step_bytes_ - size)};
  }
  if (inflater_.state() == Inflater::State::kFailed) {
    // A caller that reads on gets this step's bytes, and then the error again.
    std::memcpy(StepBuffer(), out, *count);
    unread_ = {StepBuffer(), std::exchange(*count, 0) + unread_.size()};
    return absl::DataLossError(inflater_.Error());
  }
  if (inflater_.state() == Inflater::State::kEnded &&
      format_ == Inflater::Format::kGzip) {
    inflater_.Reset();
  }
  return absl::OkStatus();
}

// Fills up the input buffer. If that adds nothing, the stream is at its end.
absl::Status InflatingStream::ReadInput() {
  const tstring kept(input_.data(), input_.size());
  input_buffer_.clear();
  const absl::Status status = source_->ReadNBytes(
      input_bytes_ - static_cast<int64_t>(kept.size()), &input_buffer_);
  const bool at_end = input_buffer_.empty();
  if (!kept.empty()) input_buffer_ = kept + input_buffer_;
  input_ = input_buffer_;
  if (!status.ok() && !absl::IsOutOfRange(status)) return status;
  return at_end ? absl::OutOfRangeError("EOF reached") : absl::OkStatus();
}

char* InflatingStream::StepBuffer() {
  if (!step_buffer_) step_buffer_.reset(new char[step_bytes_]);
  return step_buffer_.get();
}

}  // namespace vectorized
}  // namespace tensorflow
