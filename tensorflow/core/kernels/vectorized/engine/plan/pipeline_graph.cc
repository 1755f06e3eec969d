// SPDX-License-Identifier: Apache-2.0
// The graph of a whole pipeline, which passes may rewrite before it is planned.

#include "tensorflow/core/kernels/vectorized/engine/plan/pipeline_graph.h"

#include <string>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr char kRewritten[] = "__rewritten_";

}  // namespace

PipelineGraph::PipelineGraph(const GraphDef& graph, PlanGraph::Feeds values)
    : nodes(graph.node()),
      library(OpRegistry::Global(), graph.library()),
      feeds(std::move(values)) {}

absl::Status PipelineGraph::Expand(const std::string& name,
                                   const DatasetGraph& dataset) {
  for (const FunctionDef& function : dataset.def().library().function()) {
    if (!library.Contains(function.signature().name())) {
      ABSL_RETURN_IF_ERROR(library.AddFunctionDef(function));
    }
  }
  const auto renamed = [&](const std::string& node) {
    return absl::StrCat(name, "/", node);
  };
  for (NodeDef& node : nodes) {
    if (node.name() != name) continue;
    node.set_op("Identity");
    node.clear_input();
    node.add_input(renamed(dataset.output().name()));
  }
  for (const NodeDef& node : dataset.def().node()) {
    NodeDef& copy = *nodes.Add() = node;
    copy.set_name(renamed(node.name()));
    for (std::string& input : *copy.mutable_input()) input = renamed(input);
  }
  for (const auto& [node, fed] : dataset.feeds())
    feeds.emplace_back(renamed(node), fed);
  return absl::OkStatus();
}

absl::StatusOr<std::string> PipelineGraph::AddRewritten(FunctionDef function) {
  const std::string name = library.UniqueFunctionName(
      absl::StrCat(WrittenName(function.signature().name()), kRewritten));
  function.mutable_signature()->set_name(name);
  ABSL_RETURN_IF_ERROR(library.AddFunctionDef(std::move(function)));
  return name;
}

absl::string_view WrittenName(absl::string_view function) {
  return function.substr(0, function.find(kRewritten));
}

}  // namespace vectorized
}  // namespace tensorflow
