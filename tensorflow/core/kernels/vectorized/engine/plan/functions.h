// SPDX-License-Identifier: Apache-2.0
// Makes programs of the functions of a pipeline's datasets.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_FUNCTIONS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_FUNCTIONS_H_

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan_graph.h"

namespace tensorflow {
namespace vectorized {

// Whether an operator may call it at any time after its row is due.
// If it `may_draw`, the operator sees to its random counters.
inline bool IsPure(const Program* program, bool may_draw = false) {
  return program != nullptr && !program->effects.stateful &&
         (may_draw || !program->effects.draws);
}

class FunctionPlanner {
 public:
  // Within the function of a `flat_map`, `outer_tables` says whether that one
  // captures no resources but static tables.
  FunctionPlanner(FunctionLibraryRuntime* runtime, PlanGraph* graph, int level,
                  std::string site, std::optional<bool> outer_tables)
      : runtime_(runtime),
        graph_(*graph),
        level_(level),
        site_(std::move(site)),
        outer_tables_(outer_tables) {}

  struct Planned {
    // It has no program if there is an obstacle.
    Function function;
    Obstacle obstacle;
  };

  // The function in the attribute `name` of `node`.
  absl::StatusOr<Planned> Plan(const NodeDef& node, const std::string& name);

  // The same function, but with the tensors `results` of its body as results.
  absl::StatusOr<Planned> PlanWithResults(
      const NodeDef& node, const std::string& name,
      absl::Span<const PlanGraph::Operand> results);

  // Whether its captured resources are all static tables.
  absl::StatusOr<bool> HasStaticTables(const NodeDef& node,
                                       const std::string& name) const;

  std::string SiteOf(const NodeDef& node, const std::string& name);

 private:
  absl::StatusOr<std::vector<PlanGraph::Operand>> Captured(
      const NodeDef& node, const std::string& name) const;
  bool IsStaticTable(const std::string& tensor) const;
  absl::StatusOr<Planned> Make(const NodeDef& node, const std::string& name,
                               const FunctionLibraryDefinition& library,
                               const NameAttrList& function);

  FunctionLibraryRuntime* const runtime_;
  PlanGraph& graph_;
  const int level_;
  const std::string site_;
  const std::optional<bool> outer_tables_;
  std::map<std::pair<const NodeDef*, std::string>, Planned> planned_;
  std::map<std::string, std::vector<const NodeDef*>> callers_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_FUNCTIONS_H_
