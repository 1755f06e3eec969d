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

namespace tensorflow {
namespace vectorized {
namespace {

// Smaller batches are read several at a time.
constexpr int64_t kFewRows = 64;

using Element = std::vector<Tensor>;

// Gathers elements into blocks, between any errors.
class ElementWriter {
 public:
  explicit ElementWriter(Blocks* out) : out_(out) {}
  ~ElementWriter() { Flush(); }

  int64_t rows() const { return rows_; }
  int64_t bytes() const { return bytes_; }

  void Add(absl::StatusOr<Element> element) {
    ++rows_;
    if (!element.ok()) {
      Flush();
      return out_->push_back(Block::Error(element.status()));
    }
    bytes_ += HeldBytes(*element);
    columns_.resize(element->size());
    for (size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].push_back(std::move((*element)[i]));
    }
  }

 private:
  void Flush() {
    if (columns_.empty()) return;
    Block& block = out_->emplace_back(std::vector<Column>());
    for (auto& rows : columns_) block.columns().push_back(Column::Loose(std::move(rows)));
    columns_.clear();
  }

  Blocks* const out_;
  std::vector<Element> columns_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

// A batch that is fused with a map needs only rows of one size.
absl::Status CheckShapes(absl::Span<const Block> parts, bool fused) {
  for (size_t c = 0; !parts.empty() && c < parts[0].columns().size(); ++c) {
    const TensorShape expected = parts[0].columns()[c].RowShape(0);
    int64_t first = 0;
    for (const Block& part : parts) {
      const Column& column = part.columns()[c];
      for (int64_t row = 0; row < (column.loose() ? column.rows() : 1); ++row) {
        const TensorShape got = column.RowShape(row);
        if (fused ? got.num_elements() == expected.num_elements() : got == expected) {
          continue;
        }
        return absl::InvalidArgumentError(absl::StrCat(
            "Cannot batch tensors with different shapes in component ", c,
            ". First element had shape ", expected.DebugString(), " and element ",
            first + row, " had shape ", got.DebugString(), "."));
      }
      first += part.rows();
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Element> Stack(Allocator* allocator, std::vector<Block> parts, int64_t rows) {
  Element batch;
  for (size_t c = 0; c < parts[0].columns().size(); ++c) {
    const Column& first = parts[0].columns()[c];
    if (first.stacked() && first.rows() == rows && first.values().dim_size(0) == rows &&
        first.values().IsAligned() && allocator == cpu_allocator()) {
      batch.push_back(first.values());
      continue;
    }
    ABSL_ASSIGN_OR_RETURN(batch.emplace_back(),
           AllocateRows(allocator, first.dtype(), rows, first.RowShape(0)));
    int64_t at = 0;
    for (Block& part : parts) {
      Column& column = part.columns()[c];
      at = column.MoveRows(0, column.rows(), &batch.back(), at);
    }
  }
  return batch;
}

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
        size_ < kFewRows ? CappedProduct(demand.rows, size_) : size_,
        // A batch has to be held whole, however large it is.
        size_ < kFewRows ? demand.bytes : std::max(demand.bytes, kBatchBytes), demand.wait};
    if (!input_.Reach(size_, /*stop_at_error=*/!fused_, rows)) return;
    ElementWriter writer(out);
    do {
      writer.Add(Next());
    } while (writer.rows() < demand.rows && writer.bytes() < demand.bytes &&
             input_.held_rows() >= size_);
  }

 protected:
  virtual absl::StatusOr<Element> Assemble(std::vector<Block> parts, int64_t rows) const {
    ABSL_RETURN_IF_ERROR(CheckShapes(parts, fused_));
    return Stack(scope().runtime->batch_allocator, std::move(parts), rows);
  }

 private:
  static constexpr int64_t kBatchBytes = 8 << 20;

  // An error costs the rows before it. Fused with a map, it costs all the batch.
  absl::StatusOr<Element> Next() {
    std::vector<Block> parts;
    absl::Status status;
    int64_t rows = 0;
    while (rows < size_ && !input_.held().empty() && !input_.held().front().end()) {
      Block block = input_.Take(size_ - rows);
      rows += block.rows();
      if (!block.ok() && !fused_) return block.status();
      status.Update(block.status());
      if (status.ok()) parts.push_back(std::move(block));
    }
    const bool dropped = rows == 0 || (rows < size_ && drop_remainder_);
    if (fused_ && (dropped || !status.ok())) { ABSL_RETURN_IF_ERROR(CheckShapes(parts, fused_)); }
    ABSL_RETURN_IF_ERROR(status);
    if (dropped) return Block::End().status();
    return Assemble(std::move(parts), rows);
  }

  const int64_t size_;
  const bool drop_remainder_;
  const bool fused_;
};

// Copies `from` into the corner of an array with the dimensions `dims`.
void CopyToCorner(Tensor* from, int axis, int64_t from_at, absl::Span<const int64_t> dims,
                  Tensor* to, int64_t at) {
  int64_t from_step = 1, step = 1;
  for (int d = axis + 1; d < from->dims(); ++d) {
    from_step *= from->dim_size(d);
    step *= dims[d];
  }
  const int64_t count = axis < from->dims() ? from->dim_size(axis) : 1;
  if (from_step == step) return MoveScalars(from, from_at, count * step, to, at);
  for (int64_t i = 0; i < count; ++i) {
    CopyToCorner(from, axis + 1, from_at + i * from_step, dims, to, at + i * step);
  }
}

class PaddedBatch final : public Batch {
 public:
  using Batch::Batch;

 private:
  absl::StatusOr<Element> Assemble(std::vector<Block> parts, int64_t rows) const override {
    const int count = node().types.size();
    Element batch;
    for (int c = 0; c < count; ++c) {
      ABSL_ASSIGN_OR_RETURN(const std::vector<int64_t> dims, PaddedDims(parts, c));
      TensorShape shape;
      ABSL_RETURN_IF_ERROR(TensorShape::BuildTensorShape(dims, &shape));
      ABSL_ASSIGN_OR_RETURN(Tensor padded, AllocateRows(scope().runtime->batch_allocator,
                                         node().types[c], rows, shape));
      int64_t at = 0;
      const auto fits = [&](const Block& part) {
        return part.columns()[c].Uniform() && part.columns()[c].RowShape(0) == shape;
      };
      if (!absl::c_all_of(parts, fits)) FillRows(&scope().argument(1 + count + c), &padded, 0);
      for (Block& part : parts) {
        Column& column = part.columns()[c];
        if (fits(part)) {
          at = column.MoveRows(0, column.rows(), &padded, at);
          continue;
        }
        for (int64_t row = 0; row < column.rows(); ++row, at += shape.num_elements()) {
          ABSL_ASSIGN_OR_RETURN(Tensor values, column.TakeRow(row));
          if (values.NumElements() > 0) CopyToCorner(&values, 0, 0, dims, &padded, at);
        }
      }
      batch.push_back(std::move(padded));
    }
    return batch;
  }

  absl::StatusOr<std::vector<int64_t>> PaddedDims(absl::Span<const Block> parts, int c) const {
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
              "Expected the elements of a padded batch to have rank ", dims.size(),
              " in component ", c, ", got ", shape.DebugString(), "."));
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
    const Demand elements{std::min<int64_t>(demand.need, 1), 1 + demand.rows / size_,
                          demand.bytes, demand.wait};
    if (!input_.Peek(elements)) return;
    Block block = input_.Take(elements.rows);
    if (!block.ok()) return out->push_back(std::move(block));
    const bool at_once = absl::c_all_of(
        block.columns(), [](const Column& column) { return column.stacked(); });
    for (int64_t row = 0; row < block.rows(); ++row) {
      const absl::Status status = CheckRow(block, row);
      if (status.ok() && block.columns()[0].RowShape(row).dim_size(0) == 0) continue;
      out->push_back(status.ok() ? Split(&block, row, at_once) : Block::Error(status));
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
            first.dim_size(0), " but component ", c, " had size ", shape.dim_size(0), "."));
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
      const absl::StatusOr<Tensor> values = all ? Column(column).Stack() : column.Row(row);
      if (!values.ok()) return Block::Error(values.status());
      columns.push_back(Column::Stacked(Reshaped(*values, shape)));
    }
    return Block(std::move(columns));
  }

  int64_t size_ = BlockSizer::kMaxRows;  // Of the last element.
};

// `window`, and then a `flat_map` that makes one batch of each.
class Windows final : public UnaryOperator {
 public:
  explicit Windows(const Scope& scope)
      : UnaryOperator(scope),
        shift_(scope.Int(1)),
        stride_(scope.Int(2)),
        size_(scope.Int(0)),
        span_(CappedSum(CappedProduct(size_ - 1, stride_), 1)),
        drop_remainder_(scope.Int(3)) {}

  void Read(const Demand& demand, Blocks* out) override {
    // Stock reads up to the start of the next window before it gives one.
    const int64_t reach = std::max(span_, shift_);
    const auto inputs_for = [&](int64_t windows) {
      return windows == 0 ? 0 : CappedSum(CappedProduct(windows - 1, shift_), reach);
    };
    if (!input_.Reach(reach, /*stop_at_error=*/false,
                      {inputs_for(demand.need), inputs_for(demand.rows), demand.bytes,
                       demand.wait})) {
      return;
    }
    const Block& first = input_.held().front();
    if (input_.held_rows() < (drop_remainder_ ? span_ : 1)) {
      return out->push_back(input_.held().back().Slice(0, 1));
    }
    const bool stacked = absl::c_all_of(
        first.columns(), [](const Column& column) { return column.stacked(); });
    if (first.ok() && stacked && first.rows() >= reach && size_ >= node().min_rows) {
      return out->push_back(Many(demand, 1 + (first.rows() - reach) / shift_));
    }
    std::optional<absl::StatusOr<Element>> window = One();
    if (window) ElementWriter(out).Add(*std::move(window));
    input_.Drop(shift_);
  }

 private:
  Block Select(const Block& block) const {
    std::vector<Column> columns;
    for (const int c : node().components) columns.push_back(block.columns()[c]);
    return Block(std::move(columns));
  }

  Block Many(const Demand& demand, int64_t most) {
    const Block& first = input_.held().front();
    const int64_t window_bytes = 1 + first.Bytes() / first.rows() * size_;
    const int64_t count = std::min({most, demand.rows, 1 + demand.bytes / window_bytes});
    std::vector<int64_t> rows;
    rows.reserve(count * size_);
    for (int64_t window = 0; window < count; ++window) {
      for (int64_t i = 0; i < size_; ++i) rows.push_back(window * shift_ + i * stride_);
    }
    Block windows = Select(first).Gather(rows);
    for (Column& column : windows.columns()) {
      column = Column::Stacked(Reshaped(
          column.values(), WithRows(count, WithRows(size_, column.RowShape(0)))));
    }
    input_.Drop(count * shift_);
    return windows;
  }

  // Nothing, if the window is too short for its batch.
  std::optional<absl::StatusOr<Element>> One() const {
    std::vector<Block> parts;
    int64_t rows = 0, row = 0;
    for (const Block& block : input_.held()) {
      if (block.end()) break;
      while (row < block.rows() && rows < size_) {
        if (!block.ok()) return block.status();
        const int64_t count = stride_ == 1 ? std::min(block.rows() - row, size_ - rows) : 1;
        parts.push_back(Select(block.Slice(row, row + count)));
        rows += count;
        row += count * stride_;
      }
      row -= block.rows();
    }
    if (rows < node().min_rows) return std::nullopt;
    if (const absl::Status status = CheckShapes(parts, /*fused=*/false); !status.ok()) return status;
    return Stack(RowAllocator(), std::move(parts), rows);
  }

  const int64_t shift_;
  const int64_t stride_;
  const int64_t size_;
  const int64_t span_;  // From a window's first row to its last.
  const bool drop_remainder_;
};

}  // namespace

const OperatorKind kBatchOperator = {"BlockBatch", Make<Batch>};
const OperatorKind kPaddedBatchOperator = {"PaddedBatch", Make<PaddedBatch>};
const OperatorKind kUnbatchOperator = {"Unbatch", Make<Unbatch>};
const OperatorKind kWindowsOperator = {"Windows", Make<Windows>};

}  // namespace vectorized
}  // namespace tensorflow
