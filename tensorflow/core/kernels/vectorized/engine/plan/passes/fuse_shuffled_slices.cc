// SPDX-License-Identifier: Apache-2.0
// Has a `shuffle` of `from_tensor_slices` hold the numbers of rows, not the
// rows.

#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"

namespace tensorflow {
namespace vectorized {

void FuseShuffledSlices(const PlanContext&, PlanPtr* root) {
  for (PlanNode* node : NodesOf(**root)) {
    if ((node->kind == &kShuffleOperator ||
         node->kind == &kShuffleAndRepeatOperator) &&
        node->inputs[0]->kind == &kSlicesOperator) {
      node->kind = &kShuffledSlicesOperator;
    }
  }
}

}  // namespace vectorized
}  // namespace tensorflow
