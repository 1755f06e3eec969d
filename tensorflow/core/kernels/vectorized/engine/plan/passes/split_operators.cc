// SPDX-License-Identifier: Apache-2.0
// Gives an operator of its own to each job of an op that has two: the `map`
// that is fused with a `batch`, the key of a group, and the reading ahead of a
// parallel `interleave`.

#include <memory>
#include <utility>

#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/verdicts.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Moves the stage of `node` into a run that is its input.
PlanNode& SplitStage(PlanNode* node) {
  const auto run = std::make_shared<PlanNode>();
  run->kind = &kRunOperator;
  run->inputs = std::exchange(node->inputs, {run});
  run->stages = std::exchange(node->stages, {});
  return *run;
}

void SplitMap(const PlanContext& context, PlanNode* batch) {
  PlanNode& run = SplitStage(batch);
  run.def = batch->def;
  run.arguments = batch->arguments;
  run.types = batch->types;
  run.cardinality = batch->cardinality;
  run.traits = batch->traits;
  run.hidden = std::exchange(batch->hidden, {});
  run.verdicts =
      std::exchange(batch->verdicts,
                    {MakeVerdict(*batch, nullptr, context.options.measured)});
  run.stages[0].meter = run.verdicts[0].meter;
  batch->verdicts[0].op = "BatchDataset";
  batch->verdicts[0].function.clear();
}

void SplitKey(PlanNode* group) {
  PlanNode& run = SplitStage(group);
  const PlanNode& input = *run.inputs[0];
  run.def = input.def;
  run.types = input.types;
  run.types.push_back(DT_INT64);
  run.traits = input.traits;
  run.traits.reads |= run.stages[0].effects().reads;
  run.traits.may_wait |= run.stages[0].effects().may_wait;
}

void AddReadAhead(PlanNode* interleave) {
  const auto ahead = std::make_shared<PlanNode>();
  ahead->kind = &kPrefetchOperator;
  ahead->types = interleave->types;
  ahead->traits = interleave->inner->root->traits;
  ahead->inputs = {std::exchange(interleave->inner->root, ahead)};
}

}  // namespace

void SplitOperators(const PlanContext& context, PlanPtr* root) {
  for (PlanNode* node : NodesOf(**root)) {
    if (node->kind == &kParallelInterleaveOperator) AddReadAhead(node);
    if (node->stages.empty()) continue;
    if (node->kind == &kBatchOperator) {
      SplitMap(context, node);
    } else if (node->stages[0].kind == Stage::Kind::kKey) {
      SplitKey(node);
    } else {
      node->stages[0].meter = node->verdicts[0].meter;
    }
  }
}

}  // namespace vectorized
}  // namespace tensorflow
