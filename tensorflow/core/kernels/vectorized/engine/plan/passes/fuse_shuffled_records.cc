// SPDX-License-Identifier: Apache-2.0
// Has a `shuffle` of indexed TFRecord files hold the numbers of records, not
// the records. A damaged record is then an error where it is picked, not where
// it would enter the buffer.

#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"

namespace tensorflow {
namespace vectorized {

void FuseShuffledRecords(const PlanContext&, PlanPtr* root) {
  for (PlanNode* node : NodesOf(**root)) {
    if ((node->kind == &kShuffleOperator ||
         node->kind == &kShuffleAndRepeatOperator) &&
        IsIndexedReader(*node->inputs[0])) {
      node->kind = &kShuffledRecordsOperator;
    }
  }
}

}  // namespace vectorized
}  // namespace tensorflow
