// SPDX-License-Identifier: Apache-2.0
// Moves the ops that make a dataset into the function that reads it.

#include "tensorflow/core/kernels/vectorized/engine/plan/passes/construction.h"

#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/framework/tensor_shape.pb.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/dataset_table.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/program/compile.h"

namespace tensorflow {
namespace vectorized {
namespace {

bool DrawsOrActs(const FunctionLibraryDefinition& library,
                 const NodeDef& node) {
  NodeDef calls = node;
  calls.set_op("NoOp");
  const Effects effects =
      EffectsOfNode(library, calls, /*tables_are_static=*/false);
  return effects.draws || effects.acts;
}

// Makes room for `count` entries in the place of one, in a map by argument.
template <typename Map>
void Renumber(Map* map, uint32_t place, int count) {
  Map moved;
  for (const auto& [index, value] : *map) {
    if (index != place)
      moved[index < place ? index : index + count - 1] = value;
  }
  *map = std::move(moved);
}

}  // namespace

bool MayMakeAgain(const FunctionLibraryDefinition& library,
                  const NodeDef& node) {
  const DatasetInfo info = FindDataset(node.op());
  return (info.kind != nullptr || info.Is(DatasetInfo::kReader) ||
          node.op() == "WindowDataset" || node.op() == "OptionsDataset") &&
         !info.Is(DatasetInfo::kSeeded) && info.kind != &kRandomOperator &&
         info.kind != &kCacheOperator && !DrawsOrActs(library, node);
}

bool ReadsInnerDatasets(const FunctionLibraryDefinition& library,
                        const NodeDef& node) {
  const OperatorKind* kind = FindDataset(node.op()).kind;
  return (kind == &kFlatMapOperator || kind == &kInterleaveOperator ||
          kind == &kParallelInterleaveOperator) &&
         library.Contains(AttrOf(node, "f").func().name()) &&
         !DrawsOrActs(library, node);
}

void SpliceUnknownShapes(AttrValue* shapes, int place, int count) {
  TensorShapeProto unknown;
  unknown.set_unknown_rank(true);
  if (place < shapes->list().shape_size())
    Splice(shapes->mutable_list()->mutable_shape(), place,
           std::vector(count, unknown));
}

std::optional<Construction> Construction::Of(const PlanGraph& graph,
                                             const std::string& dataset) {
  Construction made;
  const NodeDef* last = graph.Producer(dataset);
  if (last == nullptr || !MayMakeAgain(graph.library(), *last))
    return std::nullopt;
  const std::optional<std::string> result =
      made.Add(graph, {dataset, DT_VARIANT}, /*is_dataset=*/true);
  if (!result) return std::nullopt;
  made.result_ = *result;
  return made;
}

std::optional<std::string> Construction::Add(const PlanGraph& graph,
                                             const PlanGraph::Operand& operand,
                                             bool is_dataset) {
  const NodeDef* node = graph.Producer(operand.tensor);
  if (node == nullptr || !(is_dataset ? MayMakeAgain(graph.library(), *node)
                                      : node->op() == "Const")) {
    reads_inputs_ |= is_dataset;
    const size_t index =
        absl::c_find_if(
            inputs_,
            [&](const auto& input) { return input.tensor == operand.tensor; }) -
        inputs_.begin();
    if (index == inputs_.size()) inputs_.push_back(operand);
    return absl::StrCat("input_", index);
  }
  const OpDef* op;
  const absl::StatusOr<PlanGraph::Operands> operands = graph.OperandsOf(*node);
  if (!operands.ok() || !graph.library().LookUpOpDef(node->op(), &op).ok())
    return std::nullopt;
  const std::string name = absl::StrCat("op/", node->name());
  const std::string result =
      absl::StrCat(name, ":", op->output_arg(0).name(), ":0");
  if (absl::c_any_of(nodes_,
                     [&](const NodeDef& each) { return each.name() == name; }))
    return result;
  NodeDef copy = *node;
  copy.set_name(name);
  copy.clear_input();
  copy.mutable_attr()->erase("_class");
  std::vector<PlanGraph::Operand> all;
  for (const std::string& input : operands->datasets)
    all.push_back({input, DT_VARIANT});
  absl::c_copy(operands->others, std::back_inserter(all));
  for (size_t i = 0; i < all.size(); ++i) {
    const std::optional<std::string> input =
        Add(graph, all[i], i < operands->datasets.size());
    if (!input) return std::nullopt;
    copy.add_input(*input);
  }
  nodes_.push_back(std::move(copy));
  return result;
}

absl::Status Construction::MoveInto(PipelineGraph* graph, NodeDef* node,
                                    const char* name, int argument) const {
  NameAttrList& called = *(*node->mutable_attr())[name].mutable_func();
  FunctionDef function = *graph->library.Find(called.name());
  const std::string replaced = function.signature().input_arg(argument).name();
  const std::string prefix =
      absl::StrCat("moved_", function.node_def_size(), "_");
  const std::string result = prefix + result_;
  for (NodeDef& each : *function.mutable_node_def()) {
    for (std::string& input : *each.mutable_input()) {
      if (input == replaced) input = result;
      if (input == "^" + replaced) input = "^" + prefix + nodes_.back().name();
    }
  }
  for (auto& [unused, tensor] : *function.mutable_ret()) {
    if (tensor == replaced) tensor = result;
  }
  for (const NodeDef& each : nodes_) {
    NodeDef& copy = *function.add_node_def() = each;
    copy.set_name(prefix + each.name());
    for (std::string& input : *copy.mutable_input()) input = prefix + input;
  }
  const int count = inputs_.size();
  std::vector<OpDef::ArgDef> arguments(count);
  for (int i = 0; i < count; ++i) {
    arguments[i].set_name(absl::StrCat(prefix, "input_", i));
    arguments[i].set_type(inputs_[i].type);
  }
  Splice(function.mutable_signature()->mutable_input_arg(), argument,
         arguments);
  Renumber(function.mutable_arg_attr(), argument, count);
  Renumber(function.mutable_resource_arg_unique_id(), argument, count);
  if (function.attr().contains("_input_shapes"))
    SpliceUnknownShapes(&(*function.mutable_attr())["_input_shapes"], argument,
                        count);
  ABSL_ASSIGN_OR_RETURN(*called.mutable_name(),
                        graph->AddRewritten(std::move(function)));
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
