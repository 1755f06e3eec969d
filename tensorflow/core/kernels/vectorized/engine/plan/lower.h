// SPDX-License-Identifier: Apache-2.0
// Turns the graph of a pipeline into the nodes of a plan.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_LOWER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_LOWER_H_

#include <string>

#include "absl/status/statusor.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/planner.h"

namespace tensorflow {
namespace vectorized {

// Attributes of a dataset that is read from files which stock has written: the
// dataset that reads those in blocks, and the constant that stands for their
// names. Both are empty for a `cache`.
inline constexpr char kBlockReader[] = "_block_reader";
inline constexpr char kStoredFiles[] = "_stored_files";

// One node for each dataset op. It has the operator that could run that op on
// its own, if there is one, with its functions compiled. It has no traits yet.
absl::StatusOr<PlanPtr> Lower(const PlanContext& context,
                              const std::string& dataset);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_LOWER_H_
