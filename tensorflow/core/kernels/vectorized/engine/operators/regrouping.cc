// SPDX-License-Identifier: Apache-2.0
// Operators that make elements of several rows, or rows of an element.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operators.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/stacking.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Smaller batches are read several at a time.
constexpr int64_t kSmallBatch = 64;

class Batch : public UnaryOperator {
 public:
  explicit Batch(const Scope& scope)
      : UnaryOperator(scope),
        size_(scope.Int(0)),
        drop_remainder_(scope.Int(-1)),
        fused_(scope.node->def.op() == "MapAndBatchDataset") {}

  void Read(const Demand& demand, Blocks* out) override {
    const Demand rows{
        CappedProduct(demand.need, size_),
        size_ < kSmallBatch ? CappedProduct(demand.rows, size_) : size_,
        // A batch has to be held whole, however large it is.
        size_ < kSmallBatch ? demand.bytes
                            : std::max(demand.bytes, kBatchBytes),
        demand.wait};
    if (!input_.Reach(size_, /*stop_at_error=*/!fused_, rows)) return;
    if (std::optional<Block> many = ManySmall(demand))
      return out->push_back(*std::move(many));
    ElementWriter writer(out);
    do {
      writer.Add(Next());
    } while (writer.rows() < demand.rows && writer.bytes() < demand.bytes &&
             input_.held_rows() >= size_);
  }

 protected:
  virtual absl::StatusOr<Element> Assemble(std::vector<Block> parts,
                                           int64_t rows) const {
    ABSL_RETURN_IF_ERROR(CheckShapes(parts, fused_));
    return Stack(scope().runtime->batch_allocator, std::move(parts), rows);
  }

 private:
  static constexpr int64_t kBatchBytes = 8 << 20;

  // Several small batches of stacked rows are those rows, with another shape.
  std::optional<Block> ManySmall(const Demand& demand) {
    const Block& first = input_.held().front();
    const int64_t count = std::min(first.rows() / size_, demand.rows);
    if (size_ >= kSmallBatch || count < 2 || node().kind != &kBatchOperator ||
        scope().runtime->batch_allocator != cpu_allocator() ||
        !IsStacked(first)) {
      return std::nullopt;
    }
    Block batches = input_.Take(count * size_);
    for (Column& column : batches.columns()) {
      const TensorShape shape =
          WithRows(count, WithRows(size_, column.RowShape(0)));
      const absl::StatusOr<Tensor> stack = std::move(column).Stack();
      if (!stack.ok()) return Block::Error(stack.status());
      column = Column::Stacked(Reshaped(*stack, shape));
    }
    return batches;
  }

  // An error costs the rows before it. Fused with a map, it costs all the
  // batch.
  absl::StatusOr<Element> Next() {
    std::vector<Block> parts;
    absl::Status status;
    int64_t rows = 0;
    while (rows < size_ && !input_.held().empty() &&
           !input_.held().front().end()) {
      Block block = input_.Take(size_ - rows);
      rows += block.rows();
      if (!block.ok() && !fused_) return block.status();
      status.Update(block.status());
      if (status.ok()) parts.push_back(std::move(block));
    }
    const bool dropped = rows == 0 || (rows < size_ && drop_remainder_);
    if (fused_ && (dropped || !status.ok())) {
      ABSL_RETURN_IF_ERROR(CheckShapes(parts, fused_));
    }
    ABSL_RETURN_IF_ERROR(status);
    if (dropped) return Block::End().status();
    return Assemble(std::move(parts), rows);
  }

  const int64_t size_;
  const bool drop_remainder_;
  const bool fused_;
};

// Copies `from` into the corner of an array with the dimensions `dims`.
void CopyToCorner(Tensor* from, int axis, int64_t from_at,
                  absl::Span<const int64_t> dims, Tensor* to, int64_t at) {
  int64_t from_step = 1, step = 1;
  for (int d = axis + 1; d < from->dims(); ++d) {
    from_step *= from->dim_size(d);
    step *= dims[d];
  }
  const int64_t count = axis < from->dims() ? from->dim_size(axis) : 1;
  if (from_step == step)
    return MoveScalars(from, from_at, count * step, to, at);
  for (int64_t i = 0; i < count; ++i) {
    CopyToCorner(from, axis + 1, from_at + i * from_step, dims, to,
                 at + i * step);
  }
}

class PaddedBatch final : public Batch {
 public:
  using Batch::Batch;

 private:
  absl::StatusOr<Element> Assemble(std::vector<Block> parts,
                                   int64_t rows) const override {
    const int count = node().types.size();
    Element batch;
    for (int c = 0; c < count; ++c) {
      ABSL_ASSIGN_OR_RETURN(const std::vector<int64_t> dims,
                            PaddedDims(parts, c));
      TensorShape shape;
      ABSL_RETURN_IF_ERROR(TensorShape::BuildTensorShape(dims, &shape));
      ABSL_ASSIGN_OR_RETURN(Tensor padded,
                            AllocateRows(scope().runtime->batch_allocator,
                                         node().types[c], rows, shape));
      int64_t at = 0;
      const auto fits = [&](const Block& part) {
        return part.columns()[c].Uniform() &&
               part.columns()[c].RowShape(0) == shape;
      };
      if (!absl::c_all_of(parts, fits))
        FillRows(&scope().argument(1 + count + c), &padded, 0);
      for (Block& part : parts) {
        Column& column = part.columns()[c];
        if (fits(part)) {
          at = column.MoveRows(0, column.rows(), &padded, at);
          continue;
        }
        for (int64_t row = 0; row < column.rows();
             ++row, at += shape.num_elements()) {
          ABSL_ASSIGN_OR_RETURN(Tensor values, column.TakeRow(row));
          if (values.NumElements() > 0)
            CopyToCorner(&values, 0, 0, dims, &padded, at);
        }
      }
      batch.push_back(std::move(padded));
    }
    return batch;
  }

  absl::StatusOr<std::vector<int64_t>> PaddedDims(absl::Span<const Block> parts,
                                                  int c) const {
    const Tensor& wanted = scope().argument(1 + c);
    const auto* fixed = static_cast<const int64_t*>(wanted.data());
    std::vector<int64_t> dims(fixed, fixed + wanted.NumElements());
    for (int64_t& dim : dims) dim = std::max<int64_t>(dim, 0);
    for (const Block& part : parts) {
      const Column& column = part.columns()[c];
      for (int64_t row = 0; row < (column.loose() ? column.rows() : 1); ++row) {
        const TensorShape shape = column.RowShape(row);
        if (shape.dims() != wanted.NumElements()) {
          return absl::InvalidArgumentError(absl::StrCat(
              "Expected the elements of a padded batch to have rank ",
              dims.size(), " in component ", c, ", got ", shape.DebugString(),
              "."));
        }
        for (int d = 0; d < shape.dims(); ++d) {
          if (fixed[d] >= 0 && shape.dim_size(d) > fixed[d]) {
            return absl::DataLossError(
                "Attempted to pad to a smaller size than the input element.");
          }
          dims[d] = std::max(dims[d], shape.dim_size(d));
        }
      }
    }
    return dims;
  }
};

class Unbatch final : public UnaryOperator {
 public:
  using UnaryOperator::UnaryOperator;

  void Read(const Demand& demand, Blocks* out) override {
    const Demand elements{std::min<int64_t>(demand.need, 1),
                          1 + demand.rows / size_, demand.bytes, demand.wait};
    if (!input_.Peek(elements)) return;
    Block block = input_.Take(elements.rows);
    if (!block.ok()) return out->push_back(std::move(block));
    const bool at_once = IsStacked(block);
    for (int64_t row = 0; row < block.rows(); ++row) {
      const absl::Status status = CheckRow(block, row);
      if (status.ok() && block.columns()[0].RowShape(row).dim_size(0) == 0)
        continue;
      out->push_back(status.ok() ? Split(&block, row, at_once)
                                 : Block::Error(status));
      if (status.ok() && at_once) break;
    }
  }

 private:
  static absl::Status CheckRow(const Block& block, int64_t row) {
    const TensorShape first = block.columns()[0].RowShape(row);
    for (size_t c = 0; c < block.columns().size(); ++c) {
      const TensorShape shape = block.columns()[c].RowShape(row);
      if (shape.dims() == 0) {
        return absl::InvalidArgumentError(
            "Input element must have a non-scalar value in each component.");
      }
      if (shape.dim_size(0) != first.dim_size(0)) {
        return absl::InvalidArgumentError(absl::StrCat(
            "Input element must have the same batch size in each component. "
            "Component 0 had size ",
            first.dim_size(0), " but component ", c, " had size ",
            shape.dim_size(0), "."));
      }
    }
    return absl::OkStatus();
  }

  // The rows of one element, or of all.
  Block Split(Block* block, int64_t row, bool all) {
    std::vector<Column> columns;
    for (Column& column : block->columns()) {
      TensorShape shape = column.RowShape(row);
      size_ = shape.dim_size(0);
      if (all) shape.set_dim(0, size_ * column.rows());
      const absl::StatusOr<Tensor> values =
          all ? Column(column).Stack() : column.Row(row);
      if (!values.ok()) return Block::Error(values.status());
      columns.push_back(Column::Stacked(Reshaped(*values, shape)));
    }
    return Block(std::move(columns));
  }

  int64_t size_ = BlockSizer::kMaxRows;  // Of the last element.
};

}  // namespace

const OperatorKind kBatchOperator = {"BlockBatch", Make<Batch>};
const OperatorKind kPaddedBatchOperator = {"PaddedBatch", Make<PaddedBatch>};
const OperatorKind kUnbatchOperator = {"Unbatch", Make<Unbatch>};

}  // namespace vectorized
}  // namespace tensorflow
