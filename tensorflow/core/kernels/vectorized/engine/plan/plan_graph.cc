// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/plan/plan_graph.h"

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/framework/dataset_metadata.pb.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/dataset_table.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/example_function.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"

namespace tensorflow {
namespace vectorized {

PlanGraph::PlanGraph(const protobuf::RepeatedPtrField<NodeDef>& nodes,
                     const FunctionLibraryDefinition& library,
                     const Feeds& feeds)
    : library_(library), feeds_(feeds.begin(), feeds.end()) {
  for (const NodeDef& node : nodes) nodes_[node.name()] = &node;
}

const NodeDef* PlanGraph::Find(absl::string_view tensor) const {
  const auto found = nodes_.find(tensor.substr(0, tensor.find(':')));
  return found == nodes_.end() ? nullptr : found->second;
}

const NodeDef* PlanGraph::Producer(absl::string_view tensor) const {
  const NodeDef* node = Find(tensor);
  return node != nullptr && node->op() == "Identity" ? Producer(node->input(0))
                                                     : node;
}

std::string PlanGraph::Origin(const std::string& dataset,
                              bool past_vectorize) const {
  const NodeDef* node = Find(dataset);
  if (node == nullptr ||
      !FindDataset(node->op()).Is(DatasetInfo::kTransparent) ||
      (!past_vectorize && node->op() == "OptimizeDatasetV1000")) {
    return dataset;
  }
  return Origin(node->input(0), past_vectorize);
}

std::optional<Tensor> PlanGraph::Value(absl::string_view tensor) const {
  const NodeDef* node = Producer(tensor);
  if (node == nullptr) return std::nullopt;
  if (const auto fed = feeds_.find(node->name()); fed != feeds_.end())
    return fed->second;
  Tensor value;
  if (node->op() == "Const" && GetNodeAttr(*node, "value", &value).ok())
    return value;
  return std::nullopt;
}

std::optional<int64_t> PlanGraph::Int(absl::string_view tensor) const {
  const std::optional<Tensor> value = Value(tensor);
  if (!value || value->dims() != 0) return std::nullopt;
  if (value->dtype() == DT_BOOL) return value->scalar<bool>()();
  if (value->dtype() == DT_INT64) return value->scalar<int64_t>()();
  return std::nullopt;
}

absl::StatusOr<PlanGraph::Operands> PlanGraph::OperandsOf(
    const NodeDef& node) const {
  const OpDef* op;
  ABSL_RETURN_IF_ERROR(library_.LookUpOpDef(node.op(), &op));
  DataTypeVector types;
  ABSL_RETURN_IF_ERROR(InputTypesForNode(node, *op, &types));
  // The datasets come first. A captured one is in a list of any types.
  size_t datasets = 0;
  for (const auto& input : op->input_arg()) {
    if (input.type() != DT_VARIANT || !absl::StrContains(node.op(), "Dataset"))
      break;
    datasets +=
        input.number_attr().empty() ? 1 : AttrOf(node, input.number_attr()).i();
  }
  if (node.input_size() < static_cast<int>(types.size())) {
    return absl::InvalidArgumentError(
        absl::StrCat(node.name(), " has too few inputs."));
  }
  Operands operands;
  for (size_t i = 0; i < types.size(); ++i) {
    if (i < datasets) {
      operands.datasets.push_back(node.input(i));
    } else {
      operands.others.push_back({node.input(i), types[i]});
    }
  }
  return operands;
}

int PlanGraph::Bind(const Operand& operand) {
  const auto [entry, is_new] =
      bindings_.try_emplace(operand.tensor, bound_.size());
  if (is_new) bound_.push_back(operand);
  return entry->second;
}

const AttrValue& AttrOf(const NodeDef& node, const std::string& name) {
  const auto found = node.attr().find(name);
  return found == node.attr().end() ? AttrValue::default_instance()
                                    : found->second;
}

std::string NameOf(const NodeDef& node) {
  data::Metadata metadata;
  return metadata.ParseFromString(AttrOf(node, "metadata").s())
             ? metadata.name()
             : "";
}

const char* StageFunction(const NodeDef& node) {
  const OperatorKind* kind = FindDataset(node.op()).kind;
  if (kind != &kRunOperator && kind != &kTakeWhileOperator &&
      node.op() != "MapAndBatchDataset") {
    return nullptr;
  }
  if (node.op() == kParseExampleDataset) return "f";
  return node.attr().contains("f")           ? "f"
         : node.attr().contains("predicate") ? "predicate"
                                             : nullptr;
}

}  // namespace vectorized
}  // namespace tensorflow
