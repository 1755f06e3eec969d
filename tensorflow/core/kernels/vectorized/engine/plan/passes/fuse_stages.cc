// SPDX-License-Identifier: Apache-2.0
// Makes one operator of consecutive maps and filters, so that a block goes
// through all of them on one thread.

#include <vector>

#include "absl/algorithm/container.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/dataset_table.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"

namespace tensorflow {
namespace vectorized {
namespace {

template <typename T>
void Prepend(const std::vector<T>& first, std::vector<T>* list) {
  list->insert(list->begin(), first.begin(), first.end());
}

// A stage that reads or acts may not run far ahead, which should hold back no
// earlier stage. One that acts holds back no later stage either.
void TakeInEarlierStages(const PlanContext& context, PlanNode* run) {
  const bool exact_reads = context.options.level > 3;
  const auto is_alone = [&](const Stage& stage) {
    return exact_reads ? stage.effects().acts : stage.effects().stateful;
  };
  // A failed batch takes back the numbers of its stage, and of no other.
  const bool takes_back =
      run->def.op() == "MapAndBatchDataset" &&
      context.Int(*run, "num_parallel_calls").value_or(1) == 1 &&
      run->stages[0].effects().seeded;
  if (exact_reads && takes_back) return;
  // What an earlier stage reads ahead must not take a later one's numbers.
  for (bool draws_in_order = false; run->inputs[0]->kind == &kRunOperator;) {
    const Stage& first = run->stages[0];
    const PlanPtr input = run->inputs[0];
    const Stage& earlier = input->stages[0];
    draws_in_order |=
        exact_reads && first.effects().seeded && !WorksAhead(first.op);
    if (is_alone(first) || (exact_reads && first.effects().reads) ||
        is_alone(earlier) || (draws_in_order && WorksAhead(earlier.op))) {
      return;
    }
    Prepend(input->stages, &run->stages);
    Prepend(input->verdicts, &run->verdicts);
    Prepend(input->hidden, &run->hidden);
    run->inputs = input->inputs;
  }
}

}  // namespace

void FuseStages(const PlanContext& context, PlanPtr* root) {
  // Consumers come first, so each input still has just its own stage.
  std::vector<PlanNode*> nodes = NodesOf(**root);
  std::vector<PlanPtr> inputs;  // Keeps those alive that are taken in.
  absl::c_reverse(nodes);
  for (PlanNode* node : nodes) {
    if (node->stages.empty() || node->stages[0].kind == Stage::Kind::kKey)
      continue;
    inputs.push_back(node->inputs[0]);
    TakeInEarlierStages(context, node);
  }
}

}  // namespace vectorized
}  // namespace tensorflow
