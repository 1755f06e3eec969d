// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/tfrecord/byte_source.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "absl/status/status_macros.h"
#include "tensorflow/core/kernels/vectorized/inflate/inflating_stream.h"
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
    const absl::Status status = ReadFully(*file_, offset_, out, size, count);
    offset_ += *count;
    return status;
  }

  absl::Status Skip(uint64_t size) override {
    offset_ += size;
    return absl::OkStatus();
  }

 private:
  const std::unique_ptr<RandomAccessFile> file_;
  uint64_t offset_ = 0;
};

class InflatedSource : public ByteSource {
 public:
  InflatedSource(std::unique_ptr<io::InputStreamInterface> compressed,
                 const io::ZlibCompressionOptions& options)
      : stream_(std::move(compressed), options) {}

  absl::Status Read(char* out, size_t size, size_t* count) override {
    return stream_.Read(out, size, count);
  }

  absl::Status Skip(uint64_t size) override { return stream_.SkipNBytes(size); }

 private:
  InflatingStream stream_;
};

class SnappySource : public ByteSource {
 public:
  SnappySource(std::unique_ptr<io::InputStreamInterface> compressed,
               size_t buffer_bytes)
      : stream_(compressed.release(), buffer_bytes,
                /*owns_input_stream=*/true) {}

  absl::Status Read(char* out, size_t size, size_t* count) override {
    for (*count = 0; *count < size;) {
      // After an error, only the position tells how much of the chunk is good.
      const int64_t start = stream_.Tell();
      const absl::Status status =
          stream_.ReadNBytes(std::min(size - *count, kChunkBytes), &chunk_);
      const size_t good =
          std::min<size_t>(stream_.Tell() - start, chunk_.size());
      std::memcpy(out + *count, chunk_.data(), good);
      *count += good;
      ABSL_RETURN_IF_ERROR(status);
    }
    return absl::OkStatus();
  }

  absl::Status Skip(uint64_t size) override { return stream_.SkipNBytes(size); }

 private:
  tsl::io::SnappyInputStream stream_;
  tstring chunk_;
};

}  // namespace

absl::Status ReadFully(const RandomAccessFile& file, uint64_t offset, char* out,
                       size_t size, size_t* count) {
  // A file system may give less than it was asked for, without being at the
  // end.
  for (*count = 0; *count < size;) {
    char* const rest = out + *count;
    absl::string_view bytes;
    const absl::Status status =
        file.Read(offset + *count, bytes, absl::MakeSpan(rest, size - *count));
    // It may point to its own memory.
    if (!bytes.empty() && bytes.data() != rest)
      std::memmove(rest, bytes.data(), bytes.size());
    *count += bytes.size();
    ABSL_RETURN_IF_ERROR(status);
    if (bytes.empty()) return absl::OutOfRangeError("");
  }
  return absl::OkStatus();
}

std::unique_ptr<ByteSource> ByteSource::Create(
    std::unique_ptr<RandomAccessFile> file,
    const io::RecordReaderOptions& options) {
  if (options.compression_type == io::RecordReaderOptions::NONE) {
    return std::make_unique<PlainSource>(std::move(file));
  }
  // The sizes of buffers are stock's, because they decide how much comes out
  // before damage is found.
  std::unique_ptr<io::InputStreamInterface> compressed =
      std::make_unique<io::RandomAccessInputStream>(file.release(),
                                                    /*owns_file=*/true);
  if (options.buffer_size > 0) {
    compressed = std::make_unique<io::BufferedInputStream>(
        compressed.release(), options.buffer_size, /*owns_input_stream=*/true);
  }
  if (options.compression_type == io::RecordReaderOptions::ZLIB_COMPRESSION) {
    return std::make_unique<InflatedSource>(std::move(compressed),
                                            options.zlib_options);
  }
  return std::make_unique<SnappySource>(
      std::move(compressed), options.snappy_options.output_buffer_size);
}

}  // namespace vectorized
}  // namespace tensorflow
