// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/plan/planner.h"

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/lower.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/verdicts.h"

namespace tensorflow {
namespace vectorized {

absl::StatusOr<PlanPtr> MakePlan(const PlanContext& context,
                                 const std::string& dataset) {
  ABSL_ASSIGN_OR_RETURN(PlanPtr root, Lower(context, dataset));
  ABSL_RETURN_IF_ERROR(RunPasses(context, &root));
  return root;
}

absl::StatusOr<std::optional<InnerPlan>> MakeInnerPlan(
    const PlanContext& context, FunctionPlanner* functions, const NodeDef& node,
    const char* name, bool takes_windows) {
  const FunctionLibraryDefinition& library = context.graph.library();
  const FunctionDef* function = library.Find(AttrOf(node, name).func().name());
  if (function == nullptr || function->ret_size() != 1 ||
      IsPartOfGenerator(*function)) {
    return std::nullopt;
  }
  PlanGraph body(function->node_def(), library);
  PlanContext inner{context.runtime, body, context.options};
  inner.options.site = functions->SiteOf(node, name);
  ABSL_ASSIGN_OR_RETURN(const bool tables,
                        functions->HasStaticTables(node, name));
  // A captured dataset may be any.
  const AttrValue& captured = AttrOf(
      node, name == absl::string_view("f") ? "Targuments"
                                           : "Treduce_func_other_arguments");
  inner.outer = {
      tables, takes_windows &&
                  !absl::c_linear_search(captured.list().type(), DT_VARIANT)};
  ABSL_ASSIGN_OR_RETURN(PlanPtr root,
                        MakePlan(inner, function->ret().begin()->second));
  ABSL_ASSIGN_OR_RETURN(const FunctionPlanner::Planned planned,
                        functions->PlanWithResults(node, name, body.bound()));
  if (!IsPure(planned.function.program.get(),
              /*may_draw=*/context.options.level > 3))
    return std::nullopt;
  return InnerPlan{planned.function, std::move(root)};
}

}  // namespace vectorized
}  // namespace tensorflow
