// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/tfrecord/byte_source.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "absl/status/status_macros.h"
#include "tensorflow/core/lib/io/buffered_inputstream.h"
#include "tensorflow/core/lib/io/random_inputstream.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr size_t kChunkBytes = 256 << 10;

class PlainSource : public ByteSource {
 public:
  explicit PlainSource(std::unique_ptr<RandomAccessFile> file)
      : file_(std::move(file)) {}

  absl::Status Read(char* out, size_t size, size_t* count) override {
    // A file system may give less than it was asked for, without being at the
    // end.
    for (*count = 0; *count < size;) {
      char* const rest = out + *count;
      absl::string_view bytes;
      const absl::Status status =
          file_->Read(offset_, bytes, absl::MakeSpan(rest, size - *count));
      // It may point to its own memory.
      if (!bytes.empty() && bytes.data() != rest)
        std::memmove(rest, bytes.data(), bytes.size());
      *count += bytes.size();
      offset_ += bytes.size();
      ABSL_RETURN_IF_ERROR(status);
      if (bytes.empty()) return absl::OutOfRangeError("");
    }
    return absl::OkStatus();
  }

  absl::Status Skip(uint64_t size) override {
    offset_ += size;
    return absl::OkStatus();
  }

 private:
  const std::unique_ptr<RandomAccessFile> file_;
  uint64_t offset_ = 0;
};

// Uses stock's streams with stock's buffer sizes, which decide how much comes
// out before damage is found.
class CompressedSource : public ByteSource {
 public:
  CompressedSource(std::unique_ptr<RandomAccessFile> file,
                   const io::RecordReaderOptions& options)
      : file_(std::move(file)) {
    stream_ = std::make_unique<io::RandomAccessInputStream>(file_.get());
    if (options.buffer_size > 0) {
      stream_ = std::make_unique<io::BufferedInputStream>(
          stream_.release(), options.buffer_size, /*owns_input_stream=*/true);
    }
    if (options.compression_type == io::RecordReaderOptions::ZLIB_COMPRESSION) {
      const auto& zlib = options.zlib_options;
      stream_ = std::make_unique<tsl::io::ZlibInputStream>(
          stream_.release(), zlib.input_buffer_size, zlib.output_buffer_size,
          zlib, /*owns_input_stream=*/true);
    } else {
      stream_ = std::make_unique<tsl::io::SnappyInputStream>(
          stream_.release(), options.snappy_options.output_buffer_size,
          /*owns_input_stream=*/true);
    }
  }

  absl::Status Read(char* out, size_t size, size_t* count) override {
    for (*count = 0; *count < size;) {
      // After an error, only the position tells how much of the chunk is good.
      const int64_t start = stream_->Tell();
      const absl::Status status =
          stream_->ReadNBytes(std::min(size - *count, kChunkBytes), &chunk_);
      const size_t good =
          std::min<size_t>(stream_->Tell() - start, chunk_.size());
      std::memcpy(out + *count, chunk_.data(), good);
      *count += good;
      ABSL_RETURN_IF_ERROR(status);
    }
    return absl::OkStatus();
  }

  absl::Status Skip(uint64_t size) override {
    return stream_->SkipNBytes(size);
  }

 private:
  const std::unique_ptr<RandomAccessFile> file_;
  std::unique_ptr<io::InputStreamInterface> stream_;
  tstring chunk_;
};

}  // namespace

std::unique_ptr<ByteSource> ByteSource::Create(
    std::unique_ptr<RandomAccessFile> file,
    const io::RecordReaderOptions& options) {
  if (options.compression_type == io::RecordReaderOptions::NONE) {
    return std::make_unique<PlainSource>(std::move(file));
  }
  return std::make_unique<CompressedSource>(std::move(file), options);
}

}  // namespace vectorized
}  // namespace tensorflow
