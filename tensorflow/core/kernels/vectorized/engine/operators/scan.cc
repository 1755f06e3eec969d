// SPDX-License-Identifier: Apache-2.0
// `scan`, with a function that has no state but random counters.

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/marks.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/stage_policy.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Each row depends on the one before, so they go one by one.
class Scan final : public UnaryOperator {
 public:
  using UnaryOperator::UnaryOperator;

  absl::Status Open() override {
    state_ = scope().arguments("initial_state");
    for (const auto& shape : scope().attr("output_shapes").list().shape()) {
      shapes_.emplace_back(shape);
    }
    ABSL_RETURN_IF_ERROR(function_.Bind(scope(), node().functions.at("f")));
    return UnaryOperator::Open();
  }

  void Read(const Demand& demand, Blocks* out) override {
    const Effects& effects = node().functions.at("f").program->effects;
    const int64_t most = effects.acts || shares_counters_
                             ? std::min<int64_t>(demand.need, 1)
                         : effects.reads ? std::min<int64_t>(demand.due, 1)
                                         : demand.rows;
    if (most == 0) return;
    Demand own = demand;
    // A row may fail, and then be the last that is asked for.
    own.need = std::min<int64_t>(own.need, 1);
    own.due = std::min<int64_t>(own.due, 1);
    Block* block = input_.Peek(own);
    if (block == nullptr) return;
    if (!block->ok()) return marks_.Count(out->emplace_back(input_.Take(1)));
    marks_.Add(input_.taken(), state_, 1 + HeldBytes(state_));
    std::vector<std::vector<Tensor>> columns(shapes_.size());
    absl::Status status;
    int64_t rows = 0;
    for (int64_t bytes = 0; status.ok() && bytes < demand.bytes &&
                            rows < std::min(block->rows(), most);) {
      const std::vector<Tensor> before = state_;
      const Counters::Positions counters = function_.counters().Now();
      status = Step(*block, rows++, &columns, &bytes);
      if (status.ok() || MayFail(demand.After(rows - 1))) continue;
      state_ = before;
      function_.counters().Set(counters);
      status = absl::OkStatus();
      --rows;
      break;
    }
    const Origins origins = block->origins();
    input_.Drop(rows);
    if (!columns[0].empty()) {
      Block& results = out->emplace_back(std::vector<Column>(), origins);
      for (auto& column : columns)
        results.columns().push_back(Column::Loose(std::move(column)));
      marks_.Count(results);
    }
    if (absl::IsOutOfRange(status) &&
        scope().attr("preserve_cardinality").b()) {
      status = absl::InvalidArgumentError(absl::StrCat(
          "Function invocation produced OutOfRangeError: ", status.message()));
    }
    if (!absl::IsOutOfRange(status) && !status.ok())
      status = WithOrigin(status, origins.From(rows - 1).Describe());
    if (!status.ok()) marks_.Count(out->emplace_back(Block::Error(status)));
  }

  absl::Status Save(Saved* saved) override {
    saved->Put("state", Blocks{Block::Element(state_)});
    function_.counters().Save(function_.counters().Now(), saved);
    return UnaryOperator::Save(saved);
  }

  int64_t Rereadable(int64_t rows) override {
    return marks_.Reach(rows, &input_).value_or(0);
  }

  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    saved->Put("state", Blocks{Block::Element(marks_.StateBefore(rows))});
    return marks_.SaveBefore(rows, &input_, saved);
  }

  absl::Status Restore(const Saved& saved) override {
    DataTypeVector types;
    for (const Tensor& tensor : state_) types.push_back(tensor.dtype());
    ABSL_ASSIGN_OR_RETURN(state_, saved.GetElement("state", types));
    ABSL_RETURN_IF_ERROR(function_.counters().Restore(saved));
    return UnaryOperator::Restore(saved);
  }

 private:
  absl::Status Step(const Block& block, int64_t row,
                    std::vector<std::vector<Tensor>>* columns, int64_t* bytes) {
    std::vector<Tensor> arguments = state_;
    for (const Column& column : block.columns()) {
      ABSL_ASSIGN_OR_RETURN(arguments.emplace_back(), column.Row(row));
    }
    ABSL_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                          function_.Call(arguments));
    const auto outputs = absl::MakeSpan(results).subspan(state_.size());
    std::move(results.begin(), results.begin() + state_.size(), state_.begin());
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (shapes_[i].IsCompatibleWith(outputs[i].shape())) continue;
      return absl::InvalidArgumentError(absl::StrCat(
          "Expected result ", i, " of `scan_func` to have the shape ",
          shapes_[i].DebugString(), ", got ", outputs[i].shape().DebugString(),
          "."));
    }
    *bytes += HeldBytes(outputs);
    for (size_t i = 0; i < outputs.size(); ++i)
      (*columns)[i].push_back(std::move(outputs[i]));
    return absl::OkStatus();
  }

  BoundFunction function_;
  const bool shares_counters_ =
      SharesCounters(scope(), node().functions.at("f"));
  std::vector<PartialTensorShape> shapes_;
  std::vector<Tensor> state_;
  Marks<std::vector<Tensor>> marks_{scope(), !node().traits.effects};
};

}  // namespace

const OperatorKind kScanOperator = {"Scan", Make<Scan>};

}  // namespace vectorized
}  // namespace tensorflow
