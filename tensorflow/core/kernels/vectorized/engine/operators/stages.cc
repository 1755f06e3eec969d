// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/operators/stages.h"

#include <memory>
#include <utility>

#include "tensorflow/core/kernels/vectorized/engine/operators/read_ahead.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"

namespace tensorflow {
namespace vectorized {
namespace {

std::unique_ptr<Operator> MakeStages(const Scope& scope) {
  StagePolicy policy = StagePolicy::Of(scope);
  return (policy.row_by_row ? MakeEffectStages : MakeParallelStages)(
      scope, std::move(policy));
}

std::unique_ptr<Operator> MakePrefetch(const Scope& scope) {
  return std::make_unique<ReadAhead>(scope, StagePolicy::Of(scope));
}

}  // namespace

const OperatorKind kRunOperator = {"BlockRun", MakeStages};
const OperatorKind kTakeWhileOperator = {"TakeWhile", MakeStages};
const OperatorKind kPrefetchOperator = {"Prefetch", MakePrefetch};

}  // namespace vectorized
}  // namespace tensorflow
