// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/plan/seeds.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "tensorflow/core/kernels/vectorized/engine/program/compile.h"

namespace tensorflow {
namespace vectorized {
namespace {

bool GetsOtherSeeds(const PlanGraph& graph, const NodeDef& node, bool nested) {
  // A dataset that has no graph may be any.
  if (node.op() == "Placeholder")
    return AttrOf(node, "dtype").type() == DT_VARIANT;
  const OpDef* op;
  if (!absl::StrContains(node.op(), "Dataset") ||
      !graph.library().LookUpOpDef(node.op(), &op).ok()) {
    return false;
  }
  bool is_random = false, has_seed = false;
  for (int i = 0; i < std::min(op->input_arg_size(), node.input_size()); ++i) {
    const std::string& name = op->input_arg(i).name();
    is_random |= absl::StartsWith(name, "seed");
    has_seed |= (name == "seed" || name == "seed2") &&
                graph.Int(node.input(i)).value_or(0) != 0;
  }
  const bool for_each_epoch = AttrOf(node, "reshuffle_each_iteration").b() ||
                              AttrOf(node, "rerandomize_each_iteration").b();
  return is_random && (!has_seed || (for_each_epoch && !nested));
}

bool CallsOneWithOtherSeeds(const FunctionLibraryDefinition& library,
                            const NodeDef& node,
                            absl::flat_hash_set<std::string>* seen) {
  for (const std::string& name : CalledFunctions(library, node)) {
    const FunctionDef* function = library.Find(name);
    if (function == nullptr || !seen->insert(name).second) continue;
    const PlanGraph body(function->node_def(), library);
    for (const NodeDef& inner : function->node_def()) {
      if (GetsOtherSeeds(body, inner, /*nested=*/true) ||
          CallsOneWithOtherSeeds(library, inner, seen)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

bool MayGetOtherSeeds(const PlanGraph& graph, const std::string& dataset,
                      bool nested) {
  absl::flat_hash_set<const NodeDef*> seen = {nullptr};
  absl::flat_hash_set<std::string> functions;
  std::vector<const NodeDef*> nodes = {graph.Producer(dataset)};
  while (!nodes.empty()) {
    const NodeDef* node = nodes.back();
    nodes.pop_back();
    if (!seen.insert(node).second) continue;
    if (GetsOtherSeeds(graph, *node, nested) ||
        CallsOneWithOtherSeeds(graph.library(), *node, &functions)) {
      return true;
    }
    for (const std::string& input : node->input())
      nodes.push_back(graph.Producer(input));
  }
  return false;
}

}  // namespace vectorized
}  // namespace tensorflow
