// SPDX-License-Identifier: Apache-2.0
// Where a reader of files was before each of its last blocks.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_READ_HISTORY_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_READ_HISTORY_H_

#include <algorithm>
#include <cstdint>
#include <deque>
#include <utility>
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/kernels/vectorized/common/file_place.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"

namespace tensorflow {
namespace vectorized {

class ReadHistory {
 public:
  // Passes over the rows that come first in a reader that has been restored
  // from such a place.
  static absl::Status PassOver(const Saved& saved, Operator* reader) {
    ABSL_ASSIGN_OR_RETURN(int64_t rows,
                          saved.Has(kPassKey) ? saved.GetCount(kPassKey) : 0);
    while (rows > 0) {
      Blocks blocks;
      reader->Read(Demand::Needed(rows), &blocks);
      for (const Block& block : blocks) {
        if (block.end()) return MisfitError("a longer file");
        ABSL_RETURN_IF_ERROR(block.status());
        rows -= block.rows();
      }
    }
    return absl::OkStatus();
  }

  void Add(FilePlace start, int64_t rows) {
    if (rows == 0) return;
    blocks_.emplace_back(start, rows);
    rows_ += rows;
    if (blocks_.size() <= kMostBlocks) return;
    rows_ -= blocks_.front().second;
    blocks_.pop_front();
  }

  int64_t Rereadable(int64_t rows) const { return std::min(rows, rows_); }

  // A place before the last `rows`. Saves how many others come first from
  // there.
  FilePlace Before(int64_t rows, Saved* saved) const {
    auto block = blocks_.rbegin();
    while (rows > block->second) rows -= (block++)->second;
    saved->Put(kPassKey, block->second - rows);
    return block->first;
  }

 private:
  static constexpr char kPassKey[] = "rows_to_pass";
  static constexpr size_t kMostBlocks = 1024;

  std::deque<std::pair<FilePlace, int64_t>> blocks_;
  int64_t rows_ = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_READ_HISTORY_H_
