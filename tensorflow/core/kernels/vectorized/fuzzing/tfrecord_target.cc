// SPDX-License-Identifier: Apache-2.0
// The TFRecord reader against stock's RecordReader.

#include <memory>
#include <string>
#include <string_view>

#include "tensorflow/core/kernels/vectorized/fuzzing/target.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/record_stream.h"
#include "tensorflow/core/lib/hash/crc32c.h"
#include "tensorflow/core/lib/io/record_reader.h"
#include "tensorflow/core/lib/io/record_writer.h"
#include "tensorflow/core/platform/coding.h"
#include "tensorflow/core/platform/env.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr char kPath[] = "ram://records";

// An input is this, and then the file.
struct Header {
  uint8_t flags;
  uint8_t buffer_bytes;
  uint8_t skips;  // Which of each eight records are skipped.
  uint8_t offset;
};
enum Flags {
  kCompressed = 1,
  kMendLengths = 2,
  kMendData = 4,
  kPortable = 8,
  kGzip = 16
};

const char* CompressionOf(uint8_t flags) {
  return !(flags & kCompressed) ? "" : flags & kGzip ? "GZIP" : "ZLIB";
}

void PutCrc(std::string* file, size_t at, size_t size) {
  core::EncodeFixed32(file->data() + at + size,
                      crc32c::Mask(crc32c::Value(file->data() + at, size)));
}

// No mutation gets past a checksum unless that is mended.
void Mend(bool data, std::string* file) {
  for (size_t at = 0; at + 12 <= file->size();) {
    PutCrc(file, at, 8);
    const uint64_t length = core::DecodeFixed64(file->data() + at);
    if (length > file->size() || at + 16 + length > file->size()) return;
    if (data) PutCrc(file, at + 12, length);
    at += 16 + length;
  }
}

// Stock would allocate what such a header claims.
bool HasFalseLength(const std::string& file, size_t at) {
  return at + 12 <= file.size() &&
         core::DecodeFixed64(file.data() + at) > file.size();
}

std::unique_ptr<RandomAccessFile> OpenFile() {
  std::unique_ptr<RandomAccessFile> file;
  TF_CHECK_OK(Env::Default()->NewRandomAccessFile(kPath, &file));
  return file;
}

}  // namespace

std::string MakeSeed(Random& random) {
  std::string header = RandomBytes(random, sizeof(Header));
  header.back() = 0;
  Env::Default()->DeleteFile(kPath).IgnoreError();
  std::unique_ptr<WritableFile> file;
  TF_CHECK_OK(Env::Default()->NewWritableFile(kPath, &file));
  io::RecordWriter writer(file.get(),
                          io::RecordWriterOptions::CreateRecordWriterOptions(
                              CompressionOf(header[0])));
  for (int n = random() % 6; n >= 0; --n) {
    const int64_t most = random() % 8 == 0 ? 24000 : 400;
    TF_CHECK_OK(
        writer.WriteRecord(RandomBytes(random, RandomSize(random, most))));
  }
  TF_CHECK_OK(writer.Close());
  std::string bytes;
  TF_CHECK_OK(ReadFileToString(Env::Default(), kPath, &bytes));
  return header + bytes;
}

bool Check(std::string_view input) {
  Header header;
  if (input.copy(reinterpret_cast<char*>(&header), sizeof(header)) <
      sizeof(header)) {
    return false;
  }
  std::string bytes(input.substr(sizeof(header)));
  const bool zlib = header.flags & kCompressed;
  if (!zlib && header.flags & kMendLengths)
    Mend(header.flags & kMendData, &bytes);
  Env::Default()->DeleteFile(kPath).IgnoreError();
  TF_CHECK_OK(WriteStringToFile(Env::Default(), kPath, bytes));

  auto options = io::RecordReaderOptions::CreateRecordReaderOptions(
      CompressionOf(header.flags));
  options.buffer_size = header.buffer_bytes;
  options.zlib_options.input_buffer_size = 512;
  options.zlib_options.output_buffer_size = 512;
  RecordStream ours(ByteSource::Create(OpenFile(), options),
                    {header.flags & kPortable ? Isa::kPortable : SupportedIsa(),
                     header.buffer_bytes, header.offset});
  const std::unique_ptr<RandomAccessFile> file = OpenFile();
  io::RecordReader stock(file.get(), options);

  StringArena arena;
  uint64_t offset = header.offset;
  for (int i = 0;; ++i) {
    const bool skip = header.skips >> i % 8 & 1;
    tstring got, expected;
    int skipped;
    const absl::Status status =
        skip ? ours.Skip() : ours.Read(&got, i % 2 ? &arena : nullptr);
    const absl::Status expected_status =
        !zlib && HasFalseLength(bytes, offset) ? absl::DataLossError("")
        : skip ? stock.SkipRecords(&offset, 1, &skipped)
               : stock.ReadRecord(&offset, &expected);
    Expect(status.code() == expected_status.code(), "the status");
    if (!status.ok()) return i > 0 && absl::IsOutOfRange(status);
    Expect(got == expected, "the record");
    Expect(ours.offset() == static_cast<int64_t>(offset), "the offset");
  }
}

}  // namespace vectorized
}  // namespace tensorflow
