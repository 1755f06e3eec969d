// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/common/block.h"

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"

namespace tensorflow {
namespace vectorized {

int64_t Block::Bytes() const {
  if (whole_) return HeldBytes(tensors_);
  int64_t bytes = 0;
  for (const Tensor& column : tensors_) {
    bytes += HeldBytesOfRows(column, begin_, rows_);
  }
  return bytes;
}

TensorShape Block::ElementShape(int component) const {
  return stacked_ ? RowShape(tensors_[component]) : tensors_[component].shape();
}

bool Block::StacksWith(const Block& other) const {
  if (!ok() || !other.ok() || tensors_.size() != other.tensors_.size()) {
    return false;
  }
  for (size_t i = 0; i < tensors_.size(); ++i) {
    const Tensor &a = tensors_[i], &b = other.tensors_[i];
    const int rank = a.dims() - stacked_;
    if (a.dtype() != b.dtype() || rank != b.dims() - other.stacked_) {
      return false;
    }
    for (int d = 0; d < rank; ++d) {
      if (a.dim_size(d + stacked_) != b.dim_size(d + other.stacked_)) {
        return false;
      }
    }
  }
  return true;
}

Block Block::Split(int64_t rows) {
  whole_ = false;
  Block front = *this;
  front.rows_ = rows;
  begin_ += rows;
  rows_ -= rows;
  return front;
}

absl::StatusOr<std::vector<Tensor>> Block::Tensors(Allocator* allocator) && {
  if (!whole_) {
    for (Tensor& column : tensors_) {
      ABSL_ASSIGN_OR_RETURN(Tensor copy, AllocateRows(allocator, column.dtype(),
                                                      rows_, RowShape(column)));
      CopyRows(column, begin_, rows_, &copy, 0);
      column = std::move(copy);
    }
  }
  return std::move(tensors_);
}

absl::StatusOr<std::vector<Tensor>> Block::ToElement(Allocator* allocator) && {
  if (stacked_) {
    for (Tensor& column : tensors_) {
      ABSL_ASSIGN_OR_RETURN(column, CopyOfRow(allocator, column, begin_));
    }
  }
  return std::move(tensors_);
}

absl::StatusOr<std::vector<Tensor>> Block::Stack(Allocator* allocator,
                                                 Blocks blocks) {
  Block& first = blocks.front();
  if (blocks.size() == 1 && first.stacked_) {
    return std::move(first).Tensors(allocator);
  }
  int64_t rows = 0;
  for (const Block& block : blocks) rows += block.rows_;
  std::vector<Tensor> columns(first.num_components());
  for (size_t i = 0; i < columns.size(); ++i) {
    const TensorShape shape = first.ElementShape(i);
    const int64_t size = shape.num_elements();
    ABSL_ASSIGN_OR_RETURN(
        columns[i],
        AllocateRows(allocator, first.tensors_[i].dtype(), rows, shape));
    int64_t row = 0;
    for (Block& block : blocks) {
      if (block.whole_) {
        MoveScalars(std::move(block.tensors_[i]), &columns[i], row * size);
      } else {
        CopyRows(block.tensors_[i], block.begin_, block.rows_, &columns[i],
                 row);
      }
      row += block.rows_;
    }
  }
  return columns;
}

Block TakeFront(Blocks* blocks, int64_t rows) {
  if (rows < blocks->front().rows()) return blocks->front().Split(rows);
  Block block = std::move(blocks->front());
  blocks->pop_front();
  return block;
}

int64_t Budget::RowsOf(int64_t row_bytes) const {
  return std::max<int64_t>(
      1, std::min(rows, bytes / std::max<int64_t>(row_bytes, 1)));
}

void Spend(Block block, Budget* budget, Blocks* out) {
  budget->rows = block.ok() ? budget->rows - block.rows() : 0;
  if (budget->bytes != Budget::kNoLimit) budget->bytes -= block.Bytes();
  out->push_back(std::move(block));
}

}  // namespace vectorized
}  // namespace tensorflow
