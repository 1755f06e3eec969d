// SPDX-License-Identifier: Apache-2.0
// `group_by_reducer`, with functions that have no effect.

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/framework/cancellation.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/stacking.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"

namespace tensorflow {
namespace vectorized {
namespace {

// The last component of its input is the key.
class Reducer final : public UnaryOperator {
 public:
  explicit Reducer(const Scope& scope) : UnaryOperator(scope) {
    input_.OnErrorAtEnd(AtEnd::kHeed);
  }

  absl::Status Open() override {
    const auto& functions = node().functions;
    ABSL_RETURN_IF_ERROR(start_.Bind(scope(), functions.at("init_func")));
    ABSL_RETURN_IF_ERROR(reduce_.Bind(scope(), functions.at("reduce_func")));
    ABSL_RETURN_IF_ERROR(finish_.Bind(scope(), functions.at("finalize_func")));
    return UnaryOperator::Open();
  }

  void Read(const Demand& demand, Blocks* out) override {
    if (demand.due == 0) return;
    Demand rows = demand.OfNextRow(BlockSizer::kMaxRows);
    rows.bytes = BlockSizer::kBytes;
    const Block* block;
    while ((block = input_.Peek(rows)) != nullptr && block->ok()) {
      int64_t row = 0;
      absl::Status status;
      while (status.ok() && row < block->rows()) status = Add(*block, row++);
      input_.Drop(row);
      if (!status.ok()) return out->push_back(Block::Error(NotTheEnd(status)));
      if (scope().cancellation->IsCancelled())
        return out->push_back(Block::Cancelled());
    }
    if (block == nullptr) return;
    if (!block->end() || states_.empty()) return out->push_back(input_.Take(1));
    ElementWriter writer(out);
    while (!states_.empty() && writer.rows() < demand.due &&
           writer.bytes() < demand.bytes) {
      absl::StatusOr<Element> result =
          finish_.Call(states_.extract(states_.begin()).mapped());
      if (!result.ok()) return writer.Add(NotTheEnd(result.status()));
      writer.Add(std::move(result));
    }
  }

  absl::Status Save(Saved* saved) override {
    int64_t index = 0;
    for (const auto& [key, state] : states_) {
      saved->Put(absl::StrCat("key_", index), key);
      saved->Put(absl::StrCat("state_", index++),
                 Blocks{Block::Element(state)});
    }
    return UnaryOperator::Save(saved);
  }

  absl::Status Restore(const Saved& saved) override {
    const DataTypeVector& types =
        node().functions.at("init_func").program->result_types;
    for (int64_t i = 0; saved.Has(absl::StrCat("key_", i)); ++i) {
      ABSL_ASSIGN_OR_RETURN(const int64_t key,
                            saved.GetInt(absl::StrCat("key_", i)));
      ABSL_ASSIGN_OR_RETURN(states_[key],
                            saved.GetElement(absl::StrCat("state_", i), types));
    }
    return UnaryOperator::Restore(saved);
  }

 private:
  static absl::Status NotTheEnd(const absl::Status& status) {
    return absl::IsOutOfRange(status) ? absl::InternalError(status.message())
                                      : status;
  }

  absl::Status Add(const Block& block, int64_t row) {
    const Column& keys = block.columns().back();
    const int64_t key = *static_cast<const int64_t*>(keys.RowData(row));
    auto state = states_.find(key);
    if (state == states_.end()) {
      ABSL_ASSIGN_OR_RETURN(const Tensor given, keys.Row(row));
      ABSL_ASSIGN_OR_RETURN(Element first, start_.Call({given}));
      state = states_.emplace(key, std::move(first)).first;
    }
    arguments_ = state->second;
    for (size_t c = 0; c + 1 < block.columns().size(); ++c) {
      ABSL_ASSIGN_OR_RETURN(arguments_.emplace_back(),
                            block.columns()[c].Row(row));
    }
    ABSL_ASSIGN_OR_RETURN(state->second, reduce_.Call(arguments_));
    // A state that is one of the rows must not keep its block.
    for (Tensor& part : state->second) {
      ABSL_ASSIGN_OR_RETURN(part, Detached(std::move(part)));
    }
    return absl::OkStatus();
  }

  BoundFunction start_, reduce_, finish_;
  std::map<int64_t, Element> states_;
  Element arguments_;
};

}  // namespace

const OperatorKind kReducerOperator = {"GroupByReducer", Make<Reducer>};

}  // namespace vectorized
}  // namespace tensorflow
