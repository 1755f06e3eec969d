// SPDX-License-Identifier: Apache-2.0
// The tables of passes.

#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"

#include <cstdlib>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace tensorflow {
namespace vectorized {
namespace {

// `level` is the first plan level that has a pass. A checkpoint needs the plan
// that it had.
constexpr struct {
  absl::string_view name;
  int level;
  absl::Status (*run)(PipelineGraph* graph);
} kGraphPasses[] = {
    {"defer_dataset_elements", 4, DeferDatasetElements},
    {"inline_captured_datasets", 4, InlineCapturedDatasets},
    {"plan_nested_reads", 4, PlanNestedReads},
    {"read_stored_in_blocks", 4, ReadStoredInBlocks},
};

constexpr struct {
  absl::string_view name;
  int level;
  void (*run)(const PlanContext& context, PlanPtr* root);
  // Whether it only makes the plan faster.
  bool optional;
  int last_level = kNewestLevel;
} kPlanPasses[] = {
    {"keep_level1", 1, KeepLevel1, false, /*last_level=*/1},
    {"leave_file_effects", 4, LeaveFileEffects, false},
    {"fuse_windows", 3, FuseWindows, true},
    {"fuse_shuffled_records", 4, FuseShuffledRecords, false},
    {"choose_operators", kAsWritten, ChooseOperators, false},
    {"split_operators", 1, SplitOperators, false},
    {"fuse_stages", 1, FuseStages, true},
    {"fuse_shuffled_slices", 1, FuseShuffledSlices, true},
    {"fuse_repeated_tensor", 3, FuseRepeatedTensor, true},
};

// For tests, which compare plans with and without each pass.
bool IsSkipped(absl::string_view name) {
  const char* names = std::getenv("TF_DATA_VECTORIZE_SKIP_PASSES");
  return absl::c_linear_search(
      absl::StrSplit(absl::NullSafeStringView(names), ','), name);
}

// What is wrong with a node, or null.
const char* FaultOf(const PlanNode& node, int bindings) {
  const auto is_bound = [&](int binding) {
    return binding >= 0 && binding < bindings;
  };
  if (node.is_stock()) {
    if (!is_bound(node.dataset)) return "no dataset for stock";
    return node.stages.empty() && !node.inner ? nullptr : "unused functions";
  }
  for (const auto& [name, argument] : node.arguments) {
    if (!absl::c_all_of(argument, is_bound)) return "an unbound argument";
  }
  if (!node.stages.empty() && node.inputs.size() != 1)
    return "stages, but not one input";
  for (const Stage& stage : node.stages) {
    if ((stage.kind == Stage::Kind::kIgnoreErrors) !=
        (stage.function.program == nullptr)) {
      return "a stage with no function";
    }
    if (!absl::c_all_of(stage.function.captured, is_bound))
      return "an unbound capture";
  }
  return nullptr;
}

}  // namespace

std::vector<PlanNode*> NodesOf(PlanNode& root, bool with_hidden) {
  std::vector<PlanNode*> nodes;
  absl::flat_hash_set<const PlanNode*> seen;
  const auto visit = [&](const auto& self, PlanNode* node) -> void {
    if (!seen.insert(node).second) return;
    for (const PlanPtr& input : node->inputs) self(self, input.get());
    if (with_hidden) {
      for (const PlanPtr& each : node->hidden) self(self, each.get());
    }
    nodes.push_back(node);
  };
  visit(visit, &root);
  return nodes;
}

absl::Status RunPasses(int level, PipelineGraph* graph) {
  for (const auto& pass : kGraphPasses) {
    if (level < pass.level || IsSkipped(pass.name)) continue;
    ABSL_RETURN_IF_ERROR(pass.run(graph));
  }
  return absl::OkStatus();
}

absl::Status RunPasses(const PlanContext& context, PlanPtr* root) {
  const int level = context.options.level;
  for (const auto& pass : kPlanPasses) {
    if (level < pass.level || level > pass.last_level ||
        (pass.optional && IsSkipped(pass.name))) {
      continue;
    }
    pass.run(context, root);
    for (const PlanNode* node : NodesOf(**root)) {
      if (const char* fault = FaultOf(*node, context.graph.bound().size())) {
        return absl::InternalError(absl::StrCat(
            "After ", pass.name, ", ", node->def.op(), " has ", fault, "."));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
