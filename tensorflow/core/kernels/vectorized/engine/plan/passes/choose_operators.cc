// SPDX-License-Identifier: Apache-2.0
// Keeps the operators that may run in their place and that gain something, and
// gives each node its traits.

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/dataset_table.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/traits.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/verdicts.h"
#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Whether the operators down from `node` are better than stock's iterators.
bool Gains(const PlanNode& node, int level) {
  if (node.is_stock()) return false;
  // Stock's loses rows when it is restored in a file with a header.
  if (node.kind == &kCsvOperator && level > 1) return true;
  return absl::c_any_of(
             node.stages,
             [](const Stage& stage) { return stage.function.program; }) ||
         node.kind == &kWindowsOperator || node.kind == &kScanOperator ||
         node.kind == &kCacheFileOperator ||
         node.kind == &kShuffledRecordsOperator ||
         (node.inner && Gains(*node.inner->root, level)) ||
         absl::c_any_of(node.inputs, [&](const PlanPtr& input) {
           return Gains(*input, level) ||
                  ((!input->is_stock() || IsIndexedReader(*input)) &&
                   FindDataset(node.def.op()).Is(DatasetInfo::kRegroups));
         });
}

// The op, if any, for whose sake the whole pipeline stays as written. Some
// check the names of stock's iterators around them. Others write over a tensor,
// which under `vectorize` may stand for many rows.
std::string OpThatNeedsStock(const PlanGraph& graph, int level) {
  std::string found;
  const auto check = [&](const NodeDef& node) {
    if (absl::EndsWith(node.op(), "AssertNextDataset") ||
        node.op() == "AssertPrevDataset" ||
        (level > 3 && WritesInPlace(node.op()))) {
      found = node.op();
    }
  };
  for (const auto& [name, node] : graph.nodes()) check(*node);
  for (const std::string& name : graph.library().ListFunctionNames())
    absl::c_for_each(graph.library().Find(name)->node_def(), check);
  return found;
}

// Whether it gives the same rows again from a state that it has saved.
bool IsRepeatable(const PlanNode& node, int level) {
  const Traits& traits = node.traits;
  // These datasets take turns at one counter, and would be restored one by one.
  const bool share_counters = node.kind == &kInterleaveOperator &&
                              !node.inner->root->traits.seeded.empty();
  return !traits.varies && !share_counters &&
         !(level > 3 ? traits.unsaved_state : traits.effects);
}

class Chooser {
 public:
  explicit Chooser(const PlanContext& context) : context_(context) {}

  // What reads a dataset.
  enum class Reader { kStock, kStage, kOperator };

  PlanPtr Choose(const PlanPtr& node, Reader reader) {
    const bool for_stock = reader == Reader::kStock || node->must_gain;
    PlanPtr& chosen = chosen_[{node.get(), reader}];
    if (chosen != nullptr) return chosen;
    // Stock's `prefetch` does well with the few large elements at the end.
    if (!for_stock || node->kind != &kPrefetchOperator)
      chosen = AsOperator(*node, reader);
    if (chosen == nullptr ||
        (for_stock && !Gains(*chosen, context_.options.level))) {
      chosen = AsStock(*node, "");
    }
    return chosen;
  }

  // `hider` is the op, if any, for whose sake all inputs stay as written.
  PlanPtr AsStock(const PlanNode& lowered, std::string hider) {
    const auto node = std::make_shared<PlanNode>(
        lowered.as_written ? *lowered.as_written : lowered);
    node->LeaveToStock();
    HideCaptured(node.get());
    ExplainStock(context_, hider, node.get());
    if (hider.empty() && (context_.outer || node->hides_inputs))
      hider = node->def.op();
    for (PlanPtr& input : node->inputs)
      input = hider.empty() ? Choose(input, Reader::kStock)
                            : AsStock(*input, hider);
    node->traits = TraitsOf(context_, *node);
    return node;
  }

 private:
  // Null if it stays stock's.
  PlanPtr AsOperator(const PlanNode& lowered, Reader reader) {
    if (lowered.is_stock()) return nullptr;
    const auto node = std::make_shared<PlanNode>(lowered);
    node->as_written = nullptr;
    HideCaptured(node.get());
    const bool is_stage =
        !node->stages.empty() && node->stages[0].kind != Stage::Kind::kKey;
    for (PlanPtr& input : node->inputs)
      input = Choose(input, is_stage ? Reader::kStage : Reader::kOperator);
    node->traits = TraitsOf(context_, *node);
    const PlanOptions& options = context_.options;
    // Level 3 looks only at the datasets that the last stage of a run captures.
    if (options.level == 3 && reader == Reader::kStage &&
        node->kind == &kRunOperator)
      node->traits.varies = node->inputs[0]->traits.varies;
    // To restore a symbolic checkpoint is to compute some rows again.
    if (options.symbolic_checkpoints && options.level > 1 &&
        !IsRepeatable(*node, options.level))
      return nullptr;
    // Only an operator can be given the names of the files.
    if (node->kind == &kStoredOperator && node->inputs[1]->is_stock())
      return nullptr;
    return node;
  }

  void HideCaptured(PlanNode* node) {
    for (PlanPtr& captured : node->hidden)
      captured = AsStock(*captured, node->def.op());
  }

  const PlanContext& context_;
  std::map<std::pair<const PlanNode*, Reader>, PlanPtr> chosen_;
};

}  // namespace

void ChooseOperators(const PlanContext& context, PlanPtr* root) {
  const std::string op =
      context.outer ? ""
                    : OpThatNeedsStock(context.graph, context.options.level);
  Chooser chooser(context);
  *root = op.empty()
              ? chooser.Choose(*root, context.outer ? Chooser::Reader::kOperator
                                                    : Chooser::Reader::kStock)
              : chooser.AsStock(**root, op);
}

}  // namespace vectorized
}  // namespace tensorflow
