// SPDX-License-Identifier: Apache-2.0
// Where a `map` makes a dataset that a later function reads,
// has its elements hold the tensors that the dataset is made of. Each later
// function that takes them makes the dataset itself.

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/inner_nodes.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/construction.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"

namespace tensorflow {
namespace vectorized {
namespace {

bool IsMap(const NodeDef& node) {
  return IsAnyOf(node.op(), {"MapDataset", "ParallelMapDataset"});
}

// Whether its elements are those of its input, and it keeps none for later
// iterators.
bool PassesElementsOn(const NodeDef& node) {
  return IsAnyOf(node.op(),
                 {"AssertCardinalityDataset", "IgnoreErrorsDataset",
                  "OptionsDataset", "ParallelFilterDataset", "PrefetchDataset",
                  "RepeatDataset", "ShardDataset", "ShuffleAndRepeatDataset",
                  "ShuffleDataset", "SkipDataset", "TakeDataset",
                  "TakeWhileDataset"}) ||
         node.op() == "FilterDataset";
}

// The nodes that read the elements of `map` one after another, up to one that
// reads the datasets in them. Empty if any other may see them.
std::vector<NodeDef*> ReadersOf(PipelineGraph* graph, const NodeDef& map) {
  std::vector<NodeDef*> readers;
  bool is_read = false;
  for (const NodeDef* last = &map;; last = readers.back()) {
    const auto reads = [&](absl::string_view input) {
      return input.substr(0, input.find(':')) == last->name();
    };
    const size_t count = readers.size();
    for (NodeDef& node : graph->nodes)
      readers.insert(readers.end(), absl::c_count_if(node.input(), reads),
                     &node);
    if (readers.size() != count + 1 || !reads(readers.back()->input(0)))
      return {};
    if (ReadsInnerDatasets(graph->library, *readers.back())) return readers;
    is_read |= !AllInnerNodes(graph->library, *readers.back(),
                              std::not_fn(ReadsWholeDataset));
    if (is_read && IsMap(*readers.back())) return readers;
    if (!IsMap(*readers.back()) && !PassesElementsOn(*readers.back()))
      return {};
  }
}

void SpliceComponents(NodeDef* node, int component, const Construction& made) {
  std::vector<int> types;
  for (const PlanGraph::Operand& input : made.inputs())
    types.push_back(input.type);
  auto& attrs = *node->mutable_attr();
  Splice(attrs["output_types"].mutable_list()->mutable_type(), component,
         types);
  SpliceUnknownShapes(&attrs["output_shapes"], component, types.size());
  node->clear_experimental_type();
}

// Has the function of `map` give what one of its results is made of. It still
// makes that dataset, which may fail.
absl::Status GiveInputs(PipelineGraph* graph, NodeDef* map, int component,
                        const Construction& made) {
  NameAttrList& called = *(*map->mutable_attr())["f"].mutable_func();
  FunctionDef function = *graph->library.Find(called.name());
  OpDef& signature = *function.mutable_signature();
  const std::string name = signature.output_arg(component).name();
  const std::string tensor = function.ret().at(name);
  function.mutable_ret()->erase(name);
  const std::string kept = absl::StrCat(name, "_is_made");
  signature.add_control_output(kept);
  (*function.mutable_control_ret())[kept] = tensor.substr(0, tensor.find(':'));
  std::vector<OpDef::ArgDef> results;
  for (const PlanGraph::Operand& input : made.inputs()) {
    OpDef::ArgDef& result = results.emplace_back();
    result.set_name(absl::StrCat(name, "_part_", results.size()));
    result.set_type(input.type);
    (*function.mutable_ret())[result.name()] = input.tensor;
  }
  Splice(signature.mutable_output_arg(), component, results);
  SpliceComponents(map, component, made);
  ABSL_ASSIGN_OR_RETURN(*called.mutable_name(),
                        graph->AddRewritten(std::move(function)));
  return absl::OkStatus();
}

// Returns whether it has deferred one of the datasets that `map` makes.
absl::StatusOr<bool> DeferOne(PipelineGraph* graph, NodeDef* map) {
  const auto& types = AttrOf(*map, "output_types").list().type();
  const FunctionDef* function =
      graph->library.Find(AttrOf(*map, "f").func().name());
  if (function == nullptr || !absl::c_linear_search(types, DT_VARIANT))
    return false;
  const std::vector<NodeDef*> readers = ReadersOf(graph, *map);
  const PlanGraph body(function->node_def(), graph->library);
  for (int c = 0; !readers.empty() && c < types.size(); ++c) {
    const std::optional<Construction> made = Construction::Of(
        body, function->ret().at(function->signature().output_arg(c).name()));
    // An element needs a component, and one that is a resource may be any.
    if (!made || (made->inputs().empty() && types.size() == 1) ||
        absl::c_any_of(made->inputs(), [](const PlanGraph::Operand& input) {
          return input.type == DT_RESOURCE;
        })) {
      continue;
    }
    ABSL_RETURN_IF_ERROR(GiveInputs(graph, map, c, *made));
    for (NodeDef* reader : readers) {
      for (const char* name : {"f", "predicate"}) {
        if (reader->attr().contains(name)) {
          ABSL_RETURN_IF_ERROR(made->MoveInto(graph, reader, name, c));
        }
      }
      if (!PassesElementsOn(*reader)) break;
      SpliceComponents(reader, c, *made);
    }
    return true;
  }
  return false;
}

}  // namespace

absl::Status DeferDatasetElements(PipelineGraph* graph) {
  // A later map may hand on a dataset that it now makes.
  for (bool changed = true; std::exchange(changed, false);) {
    for (NodeDef& node : graph->nodes) {
      if (!IsMap(node)) continue;
      ABSL_ASSIGN_OR_RETURN(const bool deferred, DeferOne(graph, &node));
      changed |= deferred;
    }
  }
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
