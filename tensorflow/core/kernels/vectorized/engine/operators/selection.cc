// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/operators/selection.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/task.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"

namespace tensorflow {
namespace vectorized {
namespace {

class Selected final : public Operator {
 public:
  Selected(const Scope& scope, Input input)
      : Operator(scope), input_(std::move(input)) {}

  absl::Status Open() override { return absl::OkStatus(); }

  void Read(const Demand&, Blocks* out) override {
    Selection& selection = *scope().selection;
    const absl::Status status = input_.Skip(std::exchange(selection.skip, 0));
    const int64_t left = selection.wanted.size() - position_;
    if (!status.ok() || left == 0)
      return out->push_back(status.ok() ? Block::End() : Block::Error(status));
    Demand demand = Demand::Needed(std::min(left, BlockSizer::kMaxRows));
    demand.most = left;
    input_.Peek(demand);
    Block block = input_.Take(left);
    std::vector<int64_t> rows;
    for (int64_t row = 0; row < block.rows(); ++row) {
      if (selection.wanted[position_++]) rows.push_back(row);
    }
    if (static_cast<int64_t>(rows.size()) == block.rows() || block.end() ||
        absl::IsCancelled(block.status())) {
      out->push_back(std::move(block));
    } else if (!rows.empty()) {
      out->push_back(block.Gather(rows));
    }
  }

  absl::Status Save(Saved*) override { return absl::OkStatus(); }
  absl::Status Restore(const Saved&) override { return absl::OkStatus(); }

 private:
  Input input_;
  int64_t position_ = 0;
};

}  // namespace

bool PassesSelectionOn(const PlanNode& node, const Saved& saved) {
  return (node.kind == &kRunOperator || node.kind == &kPrefetchOperator) &&
         absl::c_all_of(node.stages,
                        [](const Stage& stage) {
                          return stage.kind == Stage::Kind::kMap &&
                                 !stage.effects().draws;
                        }) &&
         !saved.Child("held").Has("blocks") &&
         !saved.Child("state").Child(PendingKey(0)).Has("stage");
}

absl::StatusOr<std::unique_ptr<Operator>> RestoreSelected(
    const std::string& key, const Saved& parent, const Scope& scope) {
  Scope all = scope;
  all.selection = nullptr;
  all.takes_picks = false;
  Input input;
  ABSL_RETURN_IF_ERROR(input.Restore(key, parent, std::move(all)));
  return std::make_unique<Selected>(scope, std::move(input));
}

}  // namespace vectorized
}  // namespace tensorflow
