// SPDX-License-Identifier: Apache-2.0
// Finds the datasets of stock that do not give the same rows twice.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_SEEDS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_SEEDS_H_

#include <string>

#include "tensorflow/core/kernels/vectorized/engine/plan/plan_graph.h"

namespace tensorflow {
namespace vectorized {

// Whether `dataset`, or any that it is made of or makes, may have other seeds
// when it is read again. A `nested` graph makes its datasets anew each time.
bool MayGetOtherSeeds(const PlanGraph& graph, const std::string& dataset,
                      bool nested);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_SEEDS_H_
