// SPDX-License-Identifier: Apache-2.0
// After an error in a `map` that it has fused with its `batch`, stock reads the
// rest of that batch and calls the function for none of it.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_FUSED_BATCH_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_FUSED_BATCH_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "tensorflow/core/kernels/vectorized/common/block.h"

namespace tensorflow {
namespace vectorized {

// Follows the results of such a map.
class FusedBatch {
 public:
  // What stands for a row that is passed over. The batch gives its first error.
  static Block PassedOver() {
    return Block::Error(absl::AbortedError("An earlier row has failed."));
  }

  // The first result comes after `filled` rows of its batch.
  FusedBatch(int64_t size, int64_t filled) : size_(size), row_(filled % size) {}

  // How many of the next rows stock passes over.
  int64_t rows_to_pass() const { return failed_ ? size_ - row_ : 0; }

  // Takes the next results, up to the first that makes stock pass over others.
  // Returns how many it took.
  int64_t Add(const Block& block) {
    for (int64_t row = 0; row < block.rows();) {
      const bool fails = !failed_ && !(block.ok() && Fits(block, row));
      // The rest of a batch of one shape needs no look.
      const int64_t rows = !fails && HasOneShape(block)
                               ? std::min(block.rows() - row, size_ - row_)
                               : 1;
      row += rows;
      failed_ |= fails;
      if ((row_ += rows) == size_) {
        row_ = 0;
        failed_ = false;
        sizes_.clear();
      } else if (fails) {
        return row;
      }
    }
    return block.rows();
  }

 private:
  static bool HasOneShape(const Block& block) {
    return absl::c_all_of(block.columns(), [](const Column& column) {
      return column.RowsWithOwnShape() == 1;
    });
  }

  bool Fits(const Block& block, int64_t row) {
    for (size_t c = 0; c < block.columns().size(); ++c) {
      const int64_t size = block.columns()[c].RowShape(row).num_elements();
      if (c == sizes_.size()) sizes_.push_back(size);
      if (sizes_[c] != size) return false;
    }
    return true;
  }

  const int64_t size_;
  int64_t row_;
  bool failed_ = false;
  std::vector<int64_t> sizes_;  // Of the components of the batch's first row.
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_FUSED_BATCH_H_
