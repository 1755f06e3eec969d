// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/plan/functions.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/device.h"
#include "tensorflow/core/framework/lookup_interface.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/framework/resource_mgr.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/example_function.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/inner_nodes.h"
#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program_cache.h"

namespace tensorflow {
namespace vectorized {

absl::StatusOr<std::vector<PlanGraph::Operand>> FunctionPlanner::Captured(
    const NodeDef& node, const std::string& name) const {
  const OpDef* op;
  ABSL_RETURN_IF_ERROR(graph_.library().LookUpOpDef(node.op(), &op));
  NameRangeMap inputs;
  ABSL_RETURN_IF_ERROR(NameRangesForNode(node, *op, &inputs, nullptr));
  const std::string list = node.op() == kParseExampleDataset ? "dense_defaults"
                           : inputs.count("other_arguments") > 0
                               ? "other_arguments"
                               : absl::StrCat(name, "_other_arguments");
  DataTypeVector types;
  ABSL_RETURN_IF_ERROR(InputTypesForNode(node, *op, &types));
  std::vector<PlanGraph::Operand> captured;
  for (auto [i, end] = inputs[list]; i < end; ++i)
    captured.push_back({node.input(i), types[i]});
  return captured;
}

// Static and mutable tables are read by the same ops.
bool FunctionPlanner::IsStaticTable(const std::string& tensor) const {
  // The model of tensorflow-text's SentencePiece never changes either.
  constexpr absl::string_view kTokenizer = "SentencepieceResource";
  const NodeDef* node = graph_.Producer(tensor);
  if (node == nullptr) return outer_tables_.value_or(false);
  const std::optional<Tensor> value = graph_.Value(tensor);
  if (!value)
    return node->op() == "HashTableV2" || node->op() == "AnonymousHashTable";
  if (value->NumElements() != 1) return false;
  const ResourceHandle& handle = value->flat<ResourceHandle>()(0);
  ResourceBase* resource = handle.resource().get();
  core::RefCountPtr<ResourceBase> owned;
  if (resource == nullptr &&
      runtime_->device()->resource_manager()->Lookup(handle, &resource).ok()) {
    owned.reset(resource);
  }
  if (level_ > 3 && absl::StrContains(handle.maybe_type_name(), kTokenizer))
    return true;
  auto* table = dynamic_cast<lookup::LookupInterface*>(resource);
  return table != nullptr && table->GetInitializableLookupTable() != nullptr;
}

absl::StatusOr<bool> FunctionPlanner::HasStaticTables(
    const NodeDef& node, const std::string& name) const {
  ABSL_ASSIGN_OR_RETURN(const auto captured, Captured(node, name));
  const FunctionDef* function =
      graph_.library().Find(AttrOf(node, name).func().name());
  const auto is_resource = [](const auto& each) {
    return each.type() == DT_RESOURCE;
  };
  // Earlier levels took each tokenizer for an op with state.
  if (level_ <= 3 &&
      !AllInnerNodes(graph_.library(), node, [](const NodeDef& inner) {
        return !IsTokenizer(inner.op());
      })) {
    return false;
  }
  // A resource may also come with each element.
  return function != nullptr &&
         absl::c_count_if(function->signature().input_arg(), is_resource) ==
             absl::c_count_if(captured, [&](const PlanGraph::Operand& each) {
               return each.type == DT_RESOURCE && IsStaticTable(each.tensor);
             });
}

std::string FunctionPlanner::SiteOf(const NodeDef& node,
                                    const std::string& name) {
  const std::string& function = AttrOf(node, name).func().name();
  std::vector<const NodeDef*>& callers = callers_[function];
  if (!absl::c_linear_search(callers, &node)) callers.push_back(&node);
  return absl::StrCat(site_, "/", function, "#",
                      absl::c_find(callers, &node) - callers.begin());
}

absl::StatusOr<FunctionPlanner::Planned> FunctionPlanner::Make(
    const NodeDef& node, const std::string& name,
    const FunctionLibraryDefinition& library, const NameAttrList& function) {
  ABSL_ASSIGN_OR_RETURN(const auto captured, Captured(node, name));
  Resources resources;
  ABSL_ASSIGN_OR_RETURN(resources.static_tables, HasStaticTables(node, name));
  const FunctionDef* definition = library.Find(function.name());
  if (definition == nullptr)
    return absl::NotFoundError(absl::StrCat("No function ", function.name()));
  Planned planned;
  int argument = definition->signature().input_arg_size() - captured.size();
  for (const PlanGraph::Operand& operand : captured) {
    planned.function.captured.push_back(graph_.Bind(operand));
    const auto handle = operand.type == DT_RESOURCE
                            ? graph_.Value(operand.tensor)
                            : std::nullopt;
    if (handle && handle->NumElements() > 0)
      resources.handles[argument] = *handle;
    ++argument;
  }
  planned.function.site = SiteOf(node, name);
  const auto program =
      CompileOnce(runtime_, library, function, resources, &planned.obstacle);
  if (program.ok()) {
    planned.function.program = *program;
  } else {
    // Stock's iterator then says what is wrong, if it minds.
    planned.obstacle = {"function", std::string(program.status().message()),
                        function.name(), ""};
  }
  return planned;
}

absl::StatusOr<FunctionPlanner::Planned> FunctionPlanner::Plan(
    const NodeDef& node, const std::string& name) {
  const auto known = planned_.find({&node, name});
  if (known != planned_.end()) return known->second;
  NameAttrList function = AttrOf(node, name).func();
  FunctionLibraryDefinition own(OpRegistry::Global());
  if (node.op() == kParseExampleDataset) {
    const FunctionDef parse = ExampleFunction(node);
    ABSL_RETURN_IF_ERROR(own.AddFunctionDef(parse));
    function.set_name(parse.signature().name());
  }
  ABSL_ASSIGN_OR_RETURN(
      Planned planned,
      Make(node, name, own.num_functions() > 0 ? own : graph_.library(),
           function));
  return planned_[{&node, name}] = std::move(planned);
}

absl::StatusOr<FunctionPlanner::Planned> FunctionPlanner::PlanWithResults(
    const NodeDef& node, const std::string& name,
    absl::Span<const PlanGraph::Operand> results) {
  NameAttrList function = AttrOf(node, name).func();
  FunctionDef changed = *graph_.library().Find(function.name());
  FunctionLibraryDefinition library =
      graph_.library().ReachableDefinitions(changed);
  // Its own result stays, so that stock's kernels check the arguments.
  for (size_t i = 0; i < results.size(); ++i) {
    OpDef::ArgDef* result = changed.mutable_signature()->add_output_arg();
    result->set_name(absl::StrCat("binding_", i));
    result->set_type(results[i].type);
    (*changed.mutable_ret())[result->name()] = results[i].tensor;
  }
  auto* outputs = changed.mutable_signature()->mutable_output_arg();
  std::rotate(outputs->begin(), outputs->begin() + 1, outputs->end());
  ABSL_RETURN_IF_ERROR(library.AddFunctionDef(changed));
  return Make(node, name, library, function);
}

}  // namespace vectorized
}  // namespace tensorflow
