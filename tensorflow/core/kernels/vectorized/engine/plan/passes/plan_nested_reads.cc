// SPDX-License-Identifier: Apache-2.0
// Where a function makes a dataset with no effect and reads it by `reduce` or
// `get_single_element`, has the engine run that dataset.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/kernels/vectorized/common/dataset_graph.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/dataset_table.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/construction.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"
#include "tensorflow/core/kernels/vectorized/engine/program/compile.h"
#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"

namespace tensorflow {
namespace vectorized {
namespace {

bool CallsAnEffect(const FunctionLibraryDefinition& library, NodeDef node) {
  node.set_op("NoOp");
  return EffectsOfNode(library, node, /*tables_are_static=*/false).any();
}

bool MayPlan(const FunctionLibraryDefinition& library, const NodeDef& reader,
             const Construction& made) {
  // For `reduce`, stock applies options, and fuses a map with its batch.
  const bool is_optimized = reader.op() == "ReduceDataset";
  return !made.reads_inputs() && !CallsAnEffect(library, reader) &&
         absl::c_none_of(made.nodes(), [&](const NodeDef& node) {
           return CallsAnEffect(library, node) ||
                  FindDataset(node.op()).Is(DatasetInfo::kReader) ||
                  (is_optimized &&
                   IsAnyOf(node.op(), {"BatchDataset", "OptionsDataset"}));
         });
}

// The op that gives `dataset` again, as a plan.
absl::StatusOr<NodeDef> Planned(PipelineGraph* graph,
                                const std::string& dataset,
                                const Construction& made) {
  NodeDef node;
  node.set_op("_PlannedDataset");
  node.add_input(dataset);
  auto& attrs = *node.mutable_attr();
  AttrValue::ListValue& types = *attrs["Targuments"].mutable_list();
  for (const PlanGraph::Operand& input : made.inputs()) {
    node.add_input(input.tensor);
    types.add_type(input.type);
  }
  ABSL_ASSIGN_OR_RETURN(*attrs["f"].mutable_func()->mutable_name(),
                        graph->AddRewritten(FunctionDefHelper::Create(
                            "nested_dataset", {"dataset: variant"},
                            {"made: variant"}, {}, {}, {{"made", "dataset"}})));
  ABSL_RETURN_IF_ERROR(made.MoveInto(graph, &node, "f", 0));
  return node;
}

absl::Status Rewrite(PipelineGraph* graph, NameAttrList* called) {
  const FunctionDef* written = graph->library.Find(called->name());
  if (written == nullptr ||
      absl::c_none_of(written->node_def(), ReadsWholeDataset)) {
    return absl::OkStatus();
  }
  const PlanGraph body(written->node_def(), graph->library);
  FunctionDef function = *written;
  for (int i = 0; i < written->node_def_size(); ++i) {
    const NodeDef& reader = written->node_def(i);
    if (!ReadsWholeDataset(reader)) continue;
    const std::optional<Construction> made =
        Construction::Of(body, reader.input(0));
    if (!made || !MayPlan(graph->library, reader, *made)) continue;
    const std::string name = absl::StrCat(reader.name(), "/planned");
    ABSL_ASSIGN_OR_RETURN(NodeDef planned,
                          Planned(graph, reader.input(0), *made));
    planned.set_name(name);
    *function.add_node_def() = std::move(planned);
    NodeDef& changed = *function.mutable_node_def(i);
    changed.set_input(0, absl::StrCat(name, ":handle:0"));
    (*changed.mutable_attr())[kReadsPlannedDataset].set_b(true);
  }
  ABSL_ASSIGN_OR_RETURN(*called->mutable_name(),
                        graph->AddRewritten(std::move(function)));
  return absl::OkStatus();
}

}  // namespace

absl::Status PlanNestedReads(PipelineGraph* graph) {
  for (NodeDef& node : graph->nodes) {
    const char* name = FindDataset(node.op()).Is(DatasetInfo::kNests)
                           ? "f"
                           : StageFunction(node);
    if (name == nullptr || !node.attr().contains(name)) continue;
    ABSL_RETURN_IF_ERROR(
        Rewrite(graph, (*node.mutable_attr())[name].mutable_func()));
  }
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
