// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/tfrecord/indexed/indexed_file.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "tensorflow/core/kernels/vectorized/common/address_space.h"
#include "tensorflow/core/kernels/vectorized/common/message_text.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/byte_source.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/framing.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/indexed/index_parser.h"
#include "tensorflow/core/platform/env.h"

namespace tensorflow {
namespace vectorized {
namespace {

bool IsRecordHeader(const char* header) {
  static const Crc32cFunction crc = framing::FastestCrc32c(Isa::kPortable);
  return framing::HasItsCrc(crc, header, framing::kLengthBytes);
}

// Gives DataLoss if the text is no index.
absl::StatusOr<std::vector<int64_t>> ReadOffsets(const std::string& path) {
  constexpr size_t kPieceBytes = 1 << 20;
  std::unique_ptr<RandomAccessFile> file;
  ABSL_RETURN_IF_ERROR(Env::Default()->NewRandomAccessFile(path, &file));
  const std::unique_ptr<char[]> buffer(new char[kPieceBytes]);
  IndexParser parser;
  for (size_t done = 0, count = kPieceBytes; count == kPieceBytes;
       done += count) {
    if (done > 0) {  // The offsets may have to move to a larger array.
      ABSL_RETURN_IF_ERROR(
          CheckRoomFor(2 * sizeof(int64_t) * parser.offsets().size()));
    }
    const absl::Status status =
        ReadFully(*file, done, buffer.get(), kPieceBytes, &count);
    if (!status.ok() && !absl::IsOutOfRange(status)) return status;
    absl::string_view piece(buffer.get(), count);
    if (done == 0) absl::ConsumePrefix(&piece, "\xef\xbb\xbf");
    if (!parser.Add(piece)) return absl::DataLossError(parser.error());
  }
  if (!parser.Finish()) return absl::DataLossError(parser.error());
  parser.offsets().shrink_to_fit();
  return std::move(parser.offsets());
}

// Another file's index may cover as many bytes. This finds most of those before
// a length is taken from one, or a record is skipped by it.
absl::Status CheckSomeHeaders(const IndexedFile& indexed) {
  std::unique_ptr<RandomAccessFile> file;
  ABSL_RETURN_IF_ERROR(
      indexed.Error(Env::Default()->NewRandomAccessFile(indexed.path, &file)));
  constexpr int64_t kSteps = 4;
  for (int64_t step = 0; step <= kSteps; ++step) {
    const int64_t entry = (indexed.records() - 1) * step / kSteps;
    char header[framing::kHeaderBytes];
    size_t count;
    ABSL_RETURN_IF_ERROR(indexed.Error(ReadFully(
        *file, indexed.offsets[entry], header, sizeof(header), &count)));
    ABSL_RETURN_IF_ERROR(indexed.CheckHeader(entry, header));
  }
  return absl::OkStatus();
}

}  // namespace

bool StartsWithARecord(const std::string& path) {
  std::unique_ptr<RandomAccessFile> file;
  char header[framing::kHeaderBytes];
  size_t count;
  return Env::Default()->NewRandomAccessFile(path, &file).ok() &&
         ReadFully(*file, 0, header, sizeof(header), &count).ok() &&
         IsRecordHeader(header);
}

absl::Status IndexedFile::Load() {
  uint64_t size;
  ABSL_RETURN_IF_ERROR(Error(Env::Default()->GetFileSize(path, &size)));
  absl::StatusOr<std::vector<int64_t>> read = ReadOffsets(index_path);
  if (read.ok() && static_cast<uint64_t>(read->back()) != size) {
    read = absl::DataLossError(absl::StrCat("it covers ", read->back(),
                                            " bytes, but the file has ", size));
  }
  if (absl::IsDataLoss(read.status())) {
    return size > 0 && !StartsWithARecord(path)
               ? NotPlainRecords()
               : Misfit(read.status().message());
  }
  ABSL_RETURN_IF_ERROR(Error(read.status()));
  offsets = *std::move(read);
  // A remote store may download a large part of the file for each read.
  return size == 0 || absl::StrContains(path, "://") ? absl::OkStatus()
                                                     : CheckSomeHeaders(*this);
}

absl::Status IndexedFile::CheckHeader(int64_t entry, const char* header) const {
  const uint64_t size = offsets[entry + 1] - offsets[entry];
  const bool is_header = IsRecordHeader(header);
  if (is_header &&
      core::DecodeFixed64(header) == size - IndexParser::kFramingBytes) {
    return absl::OkStatus();
  }
  if (!is_header && entry == 0) return NotPlainRecords();
  return Misfit(absl::StrCat("no record of ", size, " bytes starts at offset ",
                             offsets[entry]));
}

absl::Status IndexedFile::Error(const absl::Status& cause) const {
  if (cause.ok()) return cause;
  if (absl::IsOutOfRange(cause)) return Misfit("the file has become shorter");
  const std::string message =
      absl::StrCat("TFRecord file ", path, ", with the index ", index_path,
                   ": ", cause.message());
  return absl::Status(cause.code(), AsText(message));
}

absl::Status IndexedFile::Misfit(absl::string_view reason) const {
  return Error(absl::DataLossError(
      absl::StrCat("the index does not fit the file: ", reason,
                   ". Unless the file is damaged, `tf.io.index_tfrecord` makes "
                   "a new one.")));
}

absl::Status IndexedFile::NotPlainRecords() const {
  return Error(absl::DataLossError(
      "the file is compressed, or is no TFRecord file. Only an uncompressed "
      "one can have an index."));
}

absl::Status IndexedFiles::CheckSavedCount(int64_t saved) const {
  if (saved == records()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("The checkpoint is of indexed files with ", saved,
                   " records, but these have ", records(), "."));
}

}  // namespace vectorized
}  // namespace tensorflow
