// SPDX-License-Identifier: Apache-2.0
// Decides which datasets of a pipeline become operators.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PLANNER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PLANNER_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/functions.h"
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

// What is known of a function whose body is being planned.
struct Outer {
  bool static_tables;
  bool takes_windows;
};

// One graph that is being planned: a pipeline's, or that of a function.
struct PlanContext {
  // The value of an integer argument, if the graph shows it.
  std::optional<int64_t> Int(const PlanNode& node,
                             absl::string_view name) const {
    const int binding = node.Binding(name);
    return binding < 0 ? std::nullopt
                       : graph.Int(graph.bound()[binding].tensor);
  }

  FunctionLibraryRuntime* runtime;
  PlanGraph& graph;
  PlanOptions options;
  std::optional<Outer> outer = std::nullopt;
};

// The plan for `dataset`, whose bindings are those of `graph`. A *segment* of
// it is an operator with all those that it reads through no stock dataset.
absl::StatusOr<PlanPtr> MakePlan(const PlanContext& context,
                                 const std::string& dataset);

// The same for the dataset that the function in the attribute `name` of `node`
// makes. Nothing if it is one that only stock can call.
absl::StatusOr<std::optional<InnerPlan>> MakeInnerPlan(
    const PlanContext& context, FunctionPlanner* functions, const NodeDef& node,
    const char* name, bool takes_windows);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PLANNER_H_
