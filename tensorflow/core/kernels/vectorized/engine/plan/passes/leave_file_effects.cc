// SPDX-License-Identifier: Apache-2.0
// Leaves to stock the functions whose file reads or writes in place it orders
// in a way of its own. No op marks those as stateful.

#include <utility>

#include "absl/algorithm/container.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"
#include "tensorflow/core/kernels/vectorized/engine/program/compile.h"

namespace tensorflow {
namespace vectorized {
namespace {

// An op that reads a file, if a row may read more than one.
const Step* SecondFileRead(const Program& program) {
  const auto is_in_loop = [&](int step) {
    return absl::c_any_of(program.regions, [&](const Region& region) {
      return region.has_loop && region.begin <= step && step < region.end;
    });
  };
  int reads = 0;
  for (size_t i = 0; i < program.steps.size(); ++i) {
    const Step& step = program.steps[i];
    if (step.kind == Step::Kind::kKernel && step.def().op() == "ReadFile" &&
        (++reads > 1 || is_in_loop(i))) {
      return &step;
    }
  }
  return nullptr;
}

// Whether it is a `map` whose calls alone keep all of stock's threads busy.
bool HasARowForEachThread(const PlanContext& context, const PlanNode& node) {
  constexpr int64_t kManyRows = 256;
  const int64_t rows = node.inputs[0]->cardinality;
  return (node.def.op() == "MapAndBatchDataset" ||
          node.def.op() == "ParallelMapDatasetV2") &&
         context.Int(node, "num_parallel_calls").value_or(0) < 0 &&
         (rows < 0 || rows >= kManyRows);
}

bool ActsOrIsFolded(const Function& function) {
  return function.program->effects.acts || function.program->folded_effect;
}

void Check(const PlanContext& context, PlanNode* node) {
  bool leaves = node->inner && ActsOrIsFolded(node->inner->function);
  for (const auto& [name, function] : node->functions)
    leaves |= ActsOrIsFolded(function);
  const Stage* stage = node->stages.empty() ? nullptr : &node->stages[0];
  if (stage != nullptr && stage->kind == Stage::Kind::kKey)
    leaves |= ActsOrIsFolded(std::exchange(stage, nullptr)->function);
  if (leaves) return node->LeaveToStock();
  if (stage == nullptr || stage->function.program == nullptr) return;
  const Program& program = *stage->function.program;
  if (program.folded_effect != nullptr) {
    node->LeaveToStock(
        ObstacleAt(program.name, program.folded_effect->def(),
                   "stock runs it once for each iterator: call it before the "
                   "pipeline, and capture its result"));
  } else if (const Step* read = SecondFileRead(program);
             read != nullptr && !HasARowForEachThread(context, *node)) {
    node->LeaveToStock(
        ObstacleAt(program.name, read->def(),
                   "stock reads the files of one element side by side: give "
                   "each file an element of its own"));
  }
}

}  // namespace

void LeaveFileEffects(const PlanContext& context, PlanPtr* root) {
  for (PlanNode* node : NodesOf(**root)) Check(context, node);
}

}  // namespace vectorized
}  // namespace tensorflow
