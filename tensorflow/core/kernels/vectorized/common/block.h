// SPDX-License-Identifier: Apache-2.0
// What is handed over when many elements are worked on at once.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_BLOCK_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_BLOCK_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/column.h"
#include "tensorflow/core/kernels/vectorized/common/origins.h"

namespace tensorflow {
namespace vectorized {

// What consecutive calls to GetNext would give: some elements, or one error, or
// the end. Errors travel in line with the rows, and so keep their position.
class Block {
 public:
  // The columns have the same number of rows, at least one.
  explicit Block(std::vector<Column> columns, Origins origins = {})
      : columns_(std::move(columns)), origins_(std::move(origins)) {}

  static Block Element(std::vector<Tensor> components, Origins origins = {});

  // No iterator returns OutOfRange as an error, so that stands for the end.
  static Block Error(absl::Status status) {
    Block block({});
    block.status_ = std::move(status);
    return block;
  }
  // An error of a function, with what it takes to call that again.
  struct Cause;
  static Block Error(absl::Status status, Cause cause);
  const Cause* cause() const { return cause_.get(); }

  static Block Cancelled() {
    return Error(absl::CancelledError("Iterator was cancelled"));
  }
  static Block End() { return Error(absl::OutOfRangeError("")); }

  // Like those of `Column`, for blocks that are all `ok()`. A failure to
  // allocate is the result's error.
  static Block Concatenate(std::vector<Block> parts);
  static Block Merge(std::vector<Block> parts,
                     absl::Span<const int32_t> sources);
  Block Gather(absl::Span<const int64_t> rows) const;
  // The same for a block that outlives the result, whose large rows are views.
  Block Pick(absl::Span<const int64_t> rows) const;
  Block Slice(int64_t begin, int64_t end) const;

  // Stands for the rows that each call of `gather` gives, which take about
  // `bytes`. It has no columns until `Gathered` is called, which leaves any
  // other block as it is.
  static Block Picked(int64_t rows, int64_t bytes,
                      std::function<Block()> gather);
  bool picked() const { return picks_ != nullptr; }
  Block Gathered() &&;

  const absl::Status& status() const { return status_; }
  bool ok() const { return status_.ok(); }
  bool end() const { return absl::IsOutOfRange(status_); }

  // An error or the end counts as one row.
  int64_t rows() const {
    return !ok() ? 1 : picks_ ? picks_->rows : columns_[0].rows();
  }
  int64_t Bytes() const;

  const std::vector<Column>& columns() const { return columns_; }
  std::vector<Column>& columns() { return columns_; }

  const Origins& origins() const { return origins_; }
  Origins& origins() { return origins_; }
  // Those of the rows of `parts`, one after the other.
  static Origins OriginsOf(absl::Span<const Block> parts);

  // Removes and returns the first `rows` rows, which must not be all.
  Block TakeFront(int64_t rows);

  // The components of one row, which must not be read again. None of them keeps
  // the other rows alive.
  absl::StatusOr<std::vector<Tensor>> TakeElement(int64_t row);

 private:
  struct Picks {
    int64_t rows;
    int64_t bytes;
    std::function<Block()> gather;
  };

  absl::Status status_;
  std::shared_ptr<const Picks> picks_;
  std::shared_ptr<const Cause> cause_;
  std::vector<Column> columns_;
  Origins origins_;
};

struct Block::Cause {
  int stage;
  Block row;
  // The stage of the `ignore_errors` that drops it, if there is one.
  std::optional<int> ignored_by = std::nullopt;
};

using Blocks = std::deque<Block>;

// Removes and returns at most `rows` rows of the first block.
Block TakeFront(Blocks* blocks, int64_t rows);

// The same without the rows. Returns how many they were.
int64_t DropFront(Blocks* blocks, int64_t rows);

// A copy of at most the first `rows` rows.
Blocks FirstRows(const Blocks& blocks, int64_t rows);

int64_t CountRows(const Blocks& blocks);
int64_t CountBytes(const Blocks& blocks);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_BLOCK_H_
