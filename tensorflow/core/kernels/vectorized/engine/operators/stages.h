// SPDX-License-Identifier: Apache-2.0
// The two ways to run maps, filters and the like. Their checkpoints are alike.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_STAGES_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_STAGES_H_

#include <memory>

#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/stage_policy.h"

namespace tensorflow {
namespace vectorized {

std::unique_ptr<Operator> MakeParallelStages(const Scope& scope,
                                             StagePolicy policy);
std::unique_ptr<Operator> MakeEffectStages(const Scope& scope,
                                           StagePolicy policy);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_STAGES_H_
