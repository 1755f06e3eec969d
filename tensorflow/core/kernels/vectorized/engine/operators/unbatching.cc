// SPDX-License-Identifier: Apache-2.0
// Operators that take elements apart into their rows.

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/marks.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/stacking.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"

namespace tensorflow {
namespace vectorized {
namespace {

absl::Status CheckBatch(const Block& block, int64_t row) {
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

// The rows of one element, or of all if they are stacked.
Block SplitBatch(const Block& block, int64_t row, bool all) {
  std::vector<Column> columns;
  for (const Column& column : block.columns()) {
    TensorShape shape = column.RowShape(row);
    if (all) shape.set_dim(0, shape.dim_size(0) * column.rows());
    const absl::StatusOr<Tensor> values =
        all ? Column(column).Stack() : column.Row(row);
    if (!values.ok()) return Block::Error(values.status());
    columns.push_back(Column::Stacked(Reshaped(*values, shape)));
  }
  return Block(std::move(columns));
}

class Splitter : public UnaryOperator {
 public:
  using UnaryOperator::UnaryOperator;

  void Read(const Demand& demand, Blocks* out) override {
    Demand elements = demand.OfNextRow(1 + demand.rows / size_);
    if (demand.most != kNoLimit) elements.most = 1 + (demand.most - 1) / size_;
    if (!input_.Peek(elements)) return;
    Block block = input_.Take(elements.rows);
    if (!block.ok()) return out->push_back(std::move(block));
    const bool at_once = IsStacked(block);
    const size_t first = out->size();
    std::vector<int64_t> starts = {0};
    for (int64_t row = 0; row < block.rows(); ++row) {
      starts.push_back(starts.back());
      if (const absl::Status status = CheckBatch(block, row); !status.ok()) {
        out->push_back(Block::Error(
            WithOrigin(status, block.origins().From(row).Describe())));
        continue;
      }
      const int64_t size = block.columns()[0].RowShape(row).dim_size(0);
      if (size == 0) continue;
      size_ = size;
      out->push_back(SplitBatch(block, row, at_once));
      if (out->back().ok()) starts.back() += size;
      if (at_once) break;
    }
    Origins origins = at_once ? block.origins().Divided(size_)
                              : block.origins().Divided(starts);
    for (auto part = out->begin() + first; part != out->end(); ++part) {
      if (!part->ok()) continue;
      part->origins() = origins;
      origins.DropFront(part->rows());
    }
  }

 private:
  int64_t size_ = BlockSizer::kMaxRows;  // Of the last element.
};

class Unbatch final : public Splitter {
 public:
  using Splitter::Splitter;

  void Read(const Demand& demand, Blocks* out) override {
    marks_.Add(input_.taken());
    const size_t size = out->size();
    Splitter::Read(demand, out);
    for (size_t i = size; i < out->size(); ++i) marks_.Count((*out)[i]);
  }

  int64_t Rereadable(int64_t rows) override {
    return marks_.Reach(rows, &input_).value_or(0);
  }

  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    return marks_.SaveBefore(rows, &input_, saved);
  }

 private:
  Marks<> marks_{scope(), HasSameRowsAgain(scope())};
};

// Its sizes are positive, and its rows have a static shape.
class Rebatch final : public Splitter {
 public:
  explicit Rebatch(const Scope& scope) : Splitter(scope) {
    input_.OnErrorAtEnd(AtEnd::kHeed);
  }

  void Read(const Demand& demand, Blocks* out) override {
    if (!HasBatch()) {
      Splitter::Read(demand.OfNextRow(CappedProduct(demand.rows, size())),
                     &rows_);
    }
    ElementWriter writer(out);
    while (writer.rows() < demand.rows && writer.bytes() < demand.bytes &&
           HasBatch()) {
      Origins origins;
      absl::StatusOr<Element> batch = Next(&origins);
      const bool ended = absl::IsOutOfRange(batch.status());
      writer.Add(std::move(batch), std::move(origins));
      if (ended) break;
    }
  }

  absl::Status Save(Saved* saved) override {
    saved->Put("turn", size_index_);
    saved->Put("rows", rows_);
    return Splitter::Save(saved);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_ASSIGN_OR_RETURN(size_index_,
                          saved.GetCount("turn", sizes().NumElements() - 1));
    ABSL_ASSIGN_OR_RETURN(rows_, saved.GetBlocks("rows", node().types));
    return Splitter::Restore(saved);
  }

 private:
  const Tensor& sizes() const { return scope().argument("batch_sizes"); }
  int64_t size() const {
    return static_cast<const int64_t*>(sizes().data())[size_index_];
  }

  bool HasBatch() const {
    int64_t rows = 0;
    for (const Block& block : rows_) {
      if (!block.ok() || (rows += block.rows()) >= size()) return true;
    }
    return false;
  }

  // An error costs the rows before it, but not its size.
  absl::StatusOr<Element> Next(Origins* origins) {
    std::vector<Block> parts;
    int64_t rows = 0;
    while (rows < size() && !rows_.front().end()) {
      Block block = TakeFront(&rows_, size() - rows);
      ABSL_RETURN_IF_ERROR(block.status());
      rows += block.rows();
      parts.push_back(std::move(block));
    }
    if (rows == 0 || (rows < size() && scope().Int("drop_remainder")))
      return Block::End().status();
    size_index_ = (size_index_ + 1) % sizes().NumElements();
    if (const absl::Status fit = CheckShapes(parts, /*fused=*/true); !fit.ok())
      return absl::FailedPreconditionError(fit.message());
    *origins = OriginsOfBatch(parts, rows);
    return Stack(cpu_allocator(), std::move(parts), rows);
  }

  Blocks rows_;
  int64_t size_index_ = 0;
};

}  // namespace

const OperatorKind kUnbatchOperator = {"Unbatch", Make<Unbatch>};
const OperatorKind kRebatchOperator = {"Rebatch", Make<Rebatch>};

}  // namespace vectorized
}  // namespace tensorflow
