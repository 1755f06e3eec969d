// SPDX-License-Identifier: Apache-2.0
// TFRecord files, each with the offsets of its records.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_INDEXED_INDEXED_FILE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_INDEXED_INDEXED_FILE_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/kernels/vectorized/common/origins.h"

namespace tensorflow {
namespace vectorized {

struct IndexedFile {
  // Reads the index, and checks that it covers the file from end to end.
  absl::Status Load();

  // Whether this is the header of record number `entry`.
  absl::Status CheckHeader(int64_t entry, const char* header) const;

  // `cause`, with the names of both files.
  absl::Status Error(const absl::Status& cause) const;
  // The error for an index that does not fit the file.
  absl::Status Misfit(absl::string_view reason) const;
  // The error for a file that does not start with a record.
  absl::Status NotPlainRecords() const;

  int64_t records() const { return offsets.size() - 1; }
  int64_t bytes() const { return offsets.back(); }

  std::string path;
  std::string index_path;
  // Where each record starts, and then the file's size.
  std::vector<int64_t> offsets = {};
};

// Whether a file starts with a record's header. An empty one does not.
bool StartsWithARecord(const std::string& path);

// The records of some files, numbered from 0 through all of them.
class IndexedFiles final : public OriginTable,
                           public std::enable_shared_from_this<IndexedFiles> {
 public:
  using Files = std::vector<std::shared_ptr<const IndexedFile>>;

  IndexedFiles(Files files, int64_t buffer_bytes)
      : files_(std::move(files)), buffer_bytes_(buffer_bytes) {
    for (const auto& file : files_) {
      firsts_.push_back(firsts_.back() + file->records());
      sources_.push_back(Source::Make(Source::Kind::kRecords, file->path));
    }
  }

  const Files& files() const { return files_; }
  int64_t records() const { return firsts_.back(); }
  // How much to read at once, where records are read in order.
  int64_t buffer_bytes() const { return buffer_bytes_; }

  // The file of a record, and its number there.
  std::pair<const IndexedFile*, int64_t> Find(int64_t number) const {
    const size_t index = FileOf(number);
    return {files_[index].get(), number - firsts_[index]};
  }

  Origin At(int64_t number) const override {
    const auto [file, entry] = Find(number);
    return {sources_[FileOf(number)].get(), entry, file->offsets[entry]};
  }

  // Refuses a checkpoint that was saved with another number of records.
  absl::Status CheckSavedCount(int64_t saved) const;

  // With its framing.
  int64_t BytesOf(int64_t number) const {
    const auto [file, entry] = Find(number);
    return file->offsets[entry + 1] - file->offsets[entry];
  }

 private:
  size_t FileOf(int64_t number) const {
    return std::upper_bound(firsts_.begin(), firsts_.end(), number) -
           firsts_.begin() - 1;
  }

  const Files files_;
  const int64_t buffer_bytes_;
  std::vector<int64_t> firsts_ = {0};
  std::vector<SourcePtr> sources_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_INDEXED_INDEXED_FILE_H_
