// SPDX-License-Identifier: Apache-2.0
// Works out what is true of a dataset and all its inputs.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PASSES_TRAITS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PASSES_TRAITS_H_

#include "tensorflow/core/kernels/vectorized/engine/plan/planner.h"

namespace tensorflow {
namespace vectorized {

// Those of the node's inputs must be known.
Traits TraitsOf(const PlanContext& context, const PlanNode& node);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PASSES_TRAITS_H_
