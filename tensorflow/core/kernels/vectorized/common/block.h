// SPDX-License-Identifier: Apache-2.0
// What iterators hand each other when they work on many elements at once.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_BLOCK_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_BLOCK_H_

#include <cstdint>
#include <deque>
#include <limits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tensorflow/core/framework/allocator.h"
#include "tensorflow/core/framework/tensor.h"

namespace tensorflow {
namespace vectorized {

// What one or more consecutive calls to GetNext would give: one element, one
// error, the end of the sequence, or elements of one shape stacked as rows.
class Block {
 public:
  static Block Element(std::vector<Tensor> components) {
    return Block(std::move(components), 1, /*stacked=*/false);
  }
  // Each of `columns` is aligned and has `rows` rows, at least one.
  static Block Stacked(std::vector<Tensor> columns, int64_t rows) {
    return Block(std::move(columns), rows, /*stacked=*/true);
  }
  // No iterator returns OutOfRange as an error, so that stands for the end.
  static Block Error(absl::Status status) {
    Block block({}, 1, /*stacked=*/false);
    block.status_ = std::move(status);
    return block;
  }
  static Block End() { return Error(absl::OutOfRangeError("")); }

  const absl::Status& status() const { return status_; }
  bool ok() const { return status_.ok(); }
  bool end() const { return absl::IsOutOfRange(status_); }
  bool stacked() const { return stacked_; }

  // An error counts as one row.
  int64_t rows() const { return rows_; }
  int64_t Bytes() const;

  int num_components() const { return tensors_.size(); }
  TensorShape ElementShape(int component) const;

  // Whether both hold elements of the same dtypes and shapes.
  bool StacksWith(const Block& other) const;

  // Removes and returns the first `rows` rows, which must not be all.
  Block Split(int64_t rows);

  // The element, or the columns. Rows that share a buffer with others are
  // copied, so that whoever keeps them does not keep the others alive.
  absl::StatusOr<std::vector<Tensor>> Tensors(Allocator* allocator) &&;

  // The components of a block of one row.
  absl::StatusOr<std::vector<Tensor>> ToElement(Allocator* allocator) &&;

  // The columns of all the rows of `blocks`, with the shapes of the first. The
  // components of the others must have the same dtypes and numbers of values.
  static absl::StatusOr<std::vector<Tensor>> Stack(Allocator* allocator,
                                                   std::deque<Block> blocks);

 private:
  Block(std::vector<Tensor> tensors, int64_t rows, bool stacked)
      : tensors_(std::move(tensors)), rows_(rows), stacked_(stacked) {}

  absl::Status status_;
  std::vector<Tensor> tensors_;
  int64_t begin_ = 0;
  int64_t rows_;
  bool stacked_;
  bool whole_ = true;  // Whether `tensors_` have no other rows.
};

using Blocks = std::deque<Block>;

// Removes and returns at most `rows` rows of the first block.
Block TakeFront(Blocks* blocks, int64_t rows);

// How much a reader still wants. One row may exceed the bytes.
struct Budget {
  static constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

  bool spent() const { return rows <= 0 || bytes <= 0; }

  // How many rows of `row_bytes` to hand over: at least one.
  int64_t RowsOf(int64_t row_bytes) const;

  int64_t rows;
  int64_t bytes = kNoLimit;
};

// Appends `block` and takes it off `budget`. An error spends all that is left.
void Spend(Block block, Budget* budget, Blocks* out);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_BLOCK_H_
