// SPDX-License-Identifier: Apache-2.0
// Has a `repeat` of `from_tensors` give blocks whose rows share that element.

#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"

namespace tensorflow {
namespace vectorized {

void FuseRepeatedTensor(const PlanContext&, PlanPtr* root) {
  for (PlanNode* node : NodesOf(**root)) {
    if (node->kind == &kRepeatOperator &&
        node->inputs[0]->kind == &kTensorOperator) {
      node->kind = &kRepeatedTensorOperator;
    }
  }
}

}  // namespace vectorized
}  // namespace tensorflow
