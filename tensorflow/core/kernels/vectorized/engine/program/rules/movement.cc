// SPDX-License-Identifier: Apache-2.0
// One rule for all ops that only move values about.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/layout.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/row_reader.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {
namespace rules {
namespace {

// Rows of so many bytes stay in the cache while each piece goes over them.
constexpr int64_t kGroupBytes = 16 << 10;
// Stock's kernels give a view of a part of a row, which pays from this size on.
constexpr int64_t kMinBytesOfAView = 16 << 10;

// Copies a piece of strings or of zeros, with its loops below `depth`.
bool CopyRuns(RuleCall& call, DataType dtype, const Piece& piece, int depth,
              const char* from, char* to) {
  const int64_t width = ScalarWidth(dtype);
  if (depth == 0) {
    if (from != nullptr) return call.Copy(dtype, from, piece.length, to);
    if (dtype != DT_STRING) std::memset(to, 0, piece.length * width);
    return true;
  }
  const auto [count, from_step, to_step] = piece.loops[depth - 1];
  for (int64_t i = 0; i < count; ++i) {
    if (!CopyRuns(call, dtype, piece, depth - 1,
                  from ? from + i * from_step * width : nullptr,
                  to + i * to_step * width)) {
      return false;
    }
  }
  return true;
}

bool CopyPiece(RuleCall& call, DataType dtype, const Piece& piece,
               const char* from, char* to) {
  if (dtype == DT_STRING || piece.input == Piece::kZeros)
    return CopyRuns(call, dtype, piece, piece.loops.size(), from, to);
  const int64_t width = DataTypeSize(dtype);
  absl::InlinedVector<CopyLoop, 5> loops;
  for (const auto& [count, from_step, to_step] : piece.loops)
    loops.push_back({count, from_step * width, to_step * width});
  CopyBox(RuleIsa(), from, piece.length * width, loops.data(), loops.size(),
          to);
  return true;
}

class Movement {
 public:
  Movement(RuleCall& call, const Mover& mover) : call_(call), mover_(mover) {}

  bool Run() {
    if (!Describe()) return false;
    const int viewed = SameValuesAs();
    if (viewed >= 0) return GiveView(viewed);
    if (IsLeftToStock()) return false;
    for (int result = 0; result < call_.step().num_outputs; ++result) {
      const std::optional<char*> out =
          alike_ ? call_.Allocate(dtype_, TensorShape(layout_.shapes[result]))
                 : call_.Allocate(dtype_, packings_[result]);
      if (!out) return false;
      outs_.push_back(*out);
    }
    return alike_ ? CopyAlike() : CopyEach();
  }

 private:
  // Finds the one layout of all rows, or else that of each.
  bool Describe() {
    const int count = call_.num_inputs();
    for (int i = 0; i < count; ++i) {
      const RowReader& rows = inputs_.emplace_back(call_.column(i));
      if (!rows.ok() || rows.rank() > kMaxMovedRank) return false;
      alike_ &= call_.step().info->varying.Has(i, count)
                    ? rows.uniform()
                    : call_.shared(i) || call_.rows() == 1;
    }
    for (int64_t row = 0; row < (alike_ ? 1 : call_.rows()); ++row) {
      if (!mover_.Describe(inputs_, row, &layout_)) return false;
      ends_.push_back(layout_.pieces.size());
      for (size_t i = 0; !alike_ && i < layout_.shapes.size(); ++i) {
        const int rank = layout_.shapes[i].size();
        if (row == 0)
          packings_.push_back(std::make_shared<Packing>(rank, call_.rows()));
        if (rank != packings_[i]->rank()) return false;
        packings_[i]->Add(layout_.shapes[i]);
      }
    }
    return true;
  }

  int64_t SizeOf(int result, int64_t row) const {
    return alike_ ? absl::c_accumulate(layout_.shapes[result], int64_t{1},
                                       std::multiplies<>())
                  : packings_[result]->size(row);
  }

  // The input that has just the values of the only result, or else -1.
  int SameValuesAs() const {
    if (layout_.shapes.size() != 1 || layout_.pieces.empty()) return -1;
    const int input = layout_.pieces[0].input;
    if (input == Piece::kZeros || call_.shared(input)) return -1;
    for (size_t row = 0, next = 0; row < ends_.size(); next = ends_[row++]) {
      const int64_t size = inputs_[input].size(row);
      if (SizeOf(0, row) != size) return -1;
      if (size > 0 && (layout_.pieces[next].input != input ||
                       layout_.pieces[next].length != size)) {
        return -1;
      }
    }
    return input;
  }

  bool GiveView(int input) {
    const Column& column = call_.column(input);
    const TensorShape shape(layout_.shapes[0]);
    if (column.loose()) {
      std::vector<Tensor> rows;
      rows.reserve(call_.rows());
      for (int64_t row = 0; row < call_.rows(); ++row) {
        rows.push_back(
            Reshaped(column.loose_row(row),
                     alike_ ? shape : TensorShape(packings_[0]->dims(row))));
      }
      call_.Return(Column::Loose(std::move(rows)));
    } else {
      call_.Return(alike_
                       ? Column::Stacked(Reshaped(
                             column.FlatView(), WithRows(call_.rows(), shape)))
                       : Column::Packed(column.FlatView(), packings_[0]));
    }
    return true;
  }

  // Goes by the first row.
  bool IsLeftToStock() const {
    if (ends_[0] != layout_.shapes.size() || layout_.pieces.empty())
      return false;
    const Piece& piece = layout_.pieces[0];
    if (IsWideTranspose(piece, ScalarWidth(dtype_))) return true;
    return piece.input != Piece::kZeros && piece.loops.empty() &&
           piece.length * ScalarWidth(dtype_) >= kMinBytesOfAView &&
           (call_.column(piece.input).loose() || call_.shared(piece.input));
  }

  bool Copy(const Piece& piece, int64_t row, int64_t start) {
    const int64_t width = ScalarWidth(dtype_);
    return CopyPiece(call_, dtype_, piece,
                     piece.input == Piece::kZeros
                         ? nullptr
                         : inputs_[piece.input].data(row) + piece.from * width,
                     outs_[piece.result] + (start + piece.to) * width);
  }

  bool CopyEach() {
    for (size_t row = 0, next = 0; row < ends_.size(); ++row) {
      for (; next < ends_[row]; ++next) {
        const Piece& piece = layout_.pieces[next];
        if (!Copy(piece, row, packings_[piece.result]->start(row)))
          return false;
      }
    }
    return true;
  }

  // Rows that lie evenly are one more loop of each piece.
  bool CopyAlike() {
    const int64_t width = ScalarWidth(dtype_);
    const bool regular =
        absl::c_all_of(inputs_, std::mem_fn(&RowReader::regular));
    const int64_t group =
        regular ? 1 + kGroupBytes / (1 + SizeOf(0, 0) * width) : 1;
    for (int64_t row = 0; row < call_.rows(); row += group) {
      for (Piece piece : layout_.pieces) {
        const int64_t size = SizeOf(piece.result, 0);
        if (group > 1) {
          piece.loops.push_back({std::min(group, call_.rows() - row),
                                 piece.input == Piece::kZeros
                                     ? 0
                                     : inputs_[piece.input].stride() / width,
                                 size});
        }
        if (!Copy(piece, row, row * size)) return false;
      }
    }
    return true;
  }

  RuleCall& call_;
  const Mover& mover_;
  const DataType dtype_ = call_.result_type();
  std::deque<RowReader> inputs_;
  bool alike_ = true;
  // The pieces of all rows that were described, and where each row's end.
  Layout layout_;
  std::vector<size_t> ends_;
  // For each result.
  std::vector<std::shared_ptr<Packing>> packings_;
  std::vector<char*> outs_;
};

}  // namespace

bool Move(RuleCall& call) {
  const std::shared_ptr<const Mover> mover = Mover::Of(call.step());
  return mover != nullptr && Movement(call, *mover).Run();
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
