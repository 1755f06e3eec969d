// SPDX-License-Identifier: Apache-2.0
// Decides which datasets of a pipeline become operators.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PLANNER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PLANNER_H_

#include <string>

#include "absl/status/statusor.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan_graph.h"

namespace tensorflow {
namespace vectorized {

// A checkpoint names its plan's level, so that it still fits when later
// releases have more operators.
inline constexpr int kNewestLevel = 4;
// Those that releases have written.
inline constexpr int kLevels[] = {1, 3, kNewestLevel};
// A plan of this level has no operators.
inline constexpr int kAsWritten = 0;

struct PlanOptions {
  int level = kNewestLevel;
  bool symbolic_checkpoints = false;
  // Whether the tf.data service hands out the sources' rows.
  bool splits = false;
  // What the names of call sites start with.
  std::string site;
  // Whether each dataset gets a meter.
  bool measured = false;
};

// The plan for `dataset`, whose bindings are those of `graph`. A *segment* of
// it is an operator with all those that it reads through no stock dataset.
absl::StatusOr<PlanPtr> MakePlan(FunctionLibraryRuntime* runtime,
                                 PlanGraph* graph, const std::string& dataset,
                                 const PlanOptions& options);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PLANNER_H_
