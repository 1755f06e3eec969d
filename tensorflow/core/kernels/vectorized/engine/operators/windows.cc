// SPDX-License-Identifier: Apache-2.0
// Sliding windows.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/marks.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/stacking.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"

namespace tensorflow {
namespace vectorized {
namespace {

// `window`, and then a `flat_map` that makes one batch of each.
class Windows final : public UnaryOperator {
 public:
  explicit Windows(const Scope& scope)
      : UnaryOperator(scope),
        shift_(scope.Int("shift")),
        stride_(scope.Int("stride")),
        size_(scope.Int("size")),
        span_(CappedSum(CappedProduct(size_ - 1, stride_), 1)),
        drop_remainder_(scope.Int("drop_remainder")) {
    input_.OnErrorAtEnd(AtEnd::kForgetTheError);
  }

  void Read(const Demand& demand, Blocks* out) override {
    marks_.Add(input_.taken(), to_drop_);
    const size_t size = out->size();
    Slide(demand, out);
    for (size_t i = size; i < out->size(); ++i) marks_.Count((*out)[i]);
  }

  absl::Status Save(Saved* saved) override {
    saved->Put("to_drop", to_drop_);
    return UnaryOperator::Save(saved);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_ASSIGN_OR_RETURN(to_drop_, saved.GetCount("to_drop"));
    return UnaryOperator::Restore(saved);
  }

  int64_t Rereadable(int64_t rows) override {
    return marks_.Reach(rows, &input_).value_or(0);
  }

  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    saved->Put("to_drop", marks_.StateBefore(rows));
    return marks_.SaveBefore(rows, &input_, saved);
  }

 private:
  void Slide(const Demand& demand, Blocks* out) {
    const auto inputs_for = [&](int64_t windows) {
      return CappedSum(CappedProduct(windows - 1, shift_),
                       CappedSum(span_, to_drop_));
    };
    const auto rows = [&] {
      Demand all = demand.Through(inputs_for);
      // A window may fail, and then be the last that is asked for.
      all.need = std::min(all.need, inputs_for(1));
      return all;
    };
    while (to_drop_ > 0) {
      const Block* next = input_.Peek(rows());
      if (next == nullptr) return;
      if (absl::IsCancelled(next->status()))
        return out->push_back(input_.Take(1));
      if (next->end()) break;
      to_drop_ -= input_.Drop(to_drop_);
    }
    if (!input_.Reach(span_, /*stop_at_error=*/false, rows())) return;
    if (input_.held_rows() < (drop_remainder_ ? span_ : 1)) {
      return out->push_back(input_.held().back().Slice(0, 1));
    }
    if (size_ >= node().min_rows && --singles_ < 0) {
      const int64_t window_bytes =
          CappedProduct(1 + input_.held().front().Slice(0, 1).Bytes(),
                        std::max(size_, shift_));
      const int64_t wanted =
          inputs_for(std::min(demand.rows, 1 + demand.bytes / window_bytes));
      input_.Reach(wanted, /*stop_at_error=*/true,
                   {0, 0, wanted, demand.bytes, /*wait=*/false, rows().most});
      if (const Block first = Joined(wanted);
          first.ok() && IsStacked(first) && first.rows() >= span_) {
        return out->push_back(Many(first, demand.need));
      }
      singles_ = (input_.held_rows() - span_) / shift_;
    }
    Origins origins;
    std::optional<absl::StatusOr<Element>> window = One(&origins);
    if (window) ElementWriter(out).Add(*std::move(window), std::move(origins));
    Shift(shift_, /*needed=*/demand.need > 0);
  }

  // Stock reads the gap after a window before it gives that window, which shows
  // if the input has effects or seeds.
  void Shift(int64_t rows, bool needed) {
    to_drop_ = rows - input_.Drop(rows);
    const Traits& traits = node().inputs[0]->traits;
    while (to_drop_ > 0 && needed &&
           !(traits.is_stateless() && traits.seeded.empty())) {
      const Block* next = input_.Peek(Demand::Needed(to_drop_));
      if (next->end() || absl::IsCancelled(next->status())) return;
      to_drop_ -= input_.Drop(to_drop_);
    }
  }

  Block Select(const Block& block) const {
    std::vector<Column> columns;
    for (const int c : node().components) columns.push_back(block.columns()[c]);
    return Block(std::move(columns), block.origins());
  }

  // At most `rows` held rows: those of several blocks, if they can be stacked.
  Block Joined(int64_t rows) const {
    std::vector<Block> parts;
    for (const Block& block : input_.held()) {
      if (rows == 0 || !block.ok()) break;
      parts.push_back(Select(block.Slice(0, std::min(rows, block.rows()))));
      rows -= parts.back().rows();
    }
    if (parts.empty()) return Block::End();
    const Block first = parts[0];
    Block all = Block::Concatenate(std::move(parts));
    return all.ok() && IsStacked(all) ? all : first;
  }

  // All whole windows of stacked rows.
  Block Many(const Block& rows, int64_t need) {
    const int64_t count = 1 + (rows.rows() - span_) / shift_,
                  run = stride_ == 1 ? size_ : 1;
    std::vector<Column> windows;
    for (const Column& column : rows.columns()) {
      absl::StatusOr<Tensor> stack =
          AllocateRows(RowAllocator(), column.dtype(), count,
                       WithRows(size_, column.RowShape(0)));
      if (!stack.ok()) return Block::Error(stack.status());
      const int64_t size = RowScalars(column.values());
      const int64_t bytes = size * DataTypeSize(column.dtype());
      const auto* from = static_cast<const char*>(column.RowData(0));
      auto* const to = static_cast<char*>(stack->data());
      for (int64_t window = 0; window < count; ++window) {
        for (int64_t i = 0; i < size_; i += run) {
          const int64_t row = window * shift_ + i * stride_,
                        place = window * size_ + i;
          if (bytes > 0) {
            std::memcpy(to + place * bytes, from + row * bytes, run * bytes);
          } else {
            CopyScalars(column.values(), (column.first_row() + row) * size,
                        run * size, &*stack, place * size);
          }
        }
      }
      windows.push_back(Column::Stacked(*std::move(stack)));
    }
    Shift(CappedProduct(count, shift_), /*needed=*/count <= need);
    return Block(std::move(windows),
                 rows.origins().Batched(stride_ == 1 ? size_ : 1, shift_));
  }

  // Nothing, if the window is too short for its batch.
  std::optional<absl::StatusOr<Element>> One(Origins* origins) const {
    std::vector<Block> parts;
    int64_t rows = 0, row = 0;
    for (const Block& block : input_.held()) {
      if (block.end()) break;
      while (row < block.rows() && rows < size_) {
        if (!block.ok()) return block.status();
        const int64_t count =
            stride_ == 1 ? std::min(block.rows() - row, size_ - rows) : 1;
        parts.push_back(Select(block.Slice(row, row + count)));
        rows += count;
        row += count * stride_;
      }
      row -= block.rows();
    }
    if (rows < node().min_rows) return std::nullopt;
    if (const absl::Status status = CheckShapes(parts, /*fused=*/false);
        !status.ok())
      return status;
    *origins = OriginsOfBatch(parts, rows);
    return Stack(RowAllocator(), std::move(parts), rows);
  }

  const int64_t shift_;
  const int64_t stride_;
  const int64_t size_;
  const int64_t span_;  // From a window's first row to its last.
  const bool drop_remainder_;
  int64_t to_drop_ = 0;  // Before the next window.
  // How many windows remain of held rows that could not be stacked.
  int64_t singles_ = 0;
  Marks<> marks_{scope(), HasSameRowsAgain(scope())};
};

}  // namespace

const OperatorKind kWindowsOperator = {"Windows", Make<Windows>};

}  // namespace vectorized
}  // namespace tensorflow
