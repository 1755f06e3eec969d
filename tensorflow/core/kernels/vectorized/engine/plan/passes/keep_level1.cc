// SPDX-License-Identifier: Apache-2.0
// Leaves to stock all that plans of level 1 did, which checkpoints of format 1
// are of. None of this may change.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/dataset_table.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/inner_nodes.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"
#include "tensorflow/core/kernels/vectorized/engine/program/compile.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr absl::string_view kPlain =
    "AssertCardinality Batch CSV Cache Concatenate DirectedInterleave Filter "
    "FixedLengthRecord FlatMap GroupByWindow IgnoreErrors Interleave "
    "LegacyParallelInterleave List MapAndBatch Map MaxIntraOpParallelism Model "
    "Optimize Options PaddedBatch ParallelBatch ParallelFilter "
    "ParallelInterleave ParallelMap ParseExample Prefetch PrivateThreadPool "
    "Random Range Rebatch Repeat Shard ShuffleAndRepeat Shuffle Skip "
    "SparseTensorSlice TFRecord Take TakeWhile Tensor TensorSlice TextLine "
    "Unbatch Window Zip";

bool CallsPureFunctions(const FunctionLibraryDefinition& library,
                        const NodeDef& node) {
  return AllInnerNodes(library, node, [&](const NodeDef& inner) {
    if (library.Contains(inner.op()) || IsDatasetOf(inner.op(), kPlain))
      return true;
    NodeDef alone;
    alone.set_op(inner.op());
    const Effects effects =
        EffectsOfNode(library, alone, /*tables_are_static=*/false);
    return !absl::StrContains(inner.op(), "Dataset") && !effects.stateful &&
           !effects.draws;
  });
}

// Finds the seed generators that are used after the first element.
class Judge {
 public:
  Judge(const PlanGraph& graph, const absl::flat_hash_set<std::string>& stages)
      : graph_(graph), stages_(stages) {}

  bool Allows(const std::string& tensor, bool late, bool cached) {
    const NodeDef* node = graph_.Producer(tensor);
    if (node == nullptr) return false;
    if (node->op() == "Const") return true;
    if (node->op() == "Placeholder") {
      const std::optional<Tensor> value = graph_.Value(tensor);
      return value &&
             !(value->dtype() == DT_VARIANT && value->NumElements() > 0 &&
               absl::StrContains(value->flat<Variant>()(0).TypeName(),
                                 "Dataset"));
    }
    if (!IsDatasetOf(node->op(), kPlain) ||
        !(stages_.contains(node->name()) ||
          CallsPureFunctions(graph_.library(), *node))) {
      return false;
    }
    if (const std::optional<std::string> generator = GeneratorOf(*node)) {
      if (cached) return false;
      if (late || IsDatasetOf(node->op(), "ShuffleAndRepeat"))
        late_.push_back(*generator);
    }
    late |= IsDatasetOf(node->op(),
                        "Cache Concatenate Repeat Shuffle ShuffleAndRepeat");
    cached |= IsDatasetOf(node->op(), "Cache");
    return absl::c_all_of(node->input(), [&](const std::string& input) {
      return Allows(input, late, cached);
    });
  }

  // Two readers of one generator got their seeds in the order that they asked.
  bool GeneratorsAreOwn() const {
    return absl::c_all_of(late_, [&](const std::string& name) {
      return absl::c_count_if(graph_.nodes(), [&](const auto& entry) {
               return GeneratorOf(*entry.second) == name;
             }) == 1;
    });
  }

 private:
  std::optional<std::string> GeneratorOf(const NodeDef& node) const {
    if (node.op() != "ShuffleDatasetV2" && node.op() != "ShuffleDatasetV3" &&
        node.op() != "ShuffleAndRepeatDatasetV2" &&
        node.op() != "RandomDatasetV2") {
      return std::nullopt;
    }
    for (const char* name :
         {"reshuffle_each_iteration", "rerandomize_each_iteration"}) {
      if (node.attr().contains(name) && !AttrOf(node, name).b())
        return std::nullopt;
    }
    const std::optional<Tensor> handle = graph_.Value(*node.input().rbegin());
    return handle ? handle->scalar<ResourceHandle>()().name() : "";
  }

  const PlanGraph& graph_;
  const absl::flat_hash_set<std::string>& stages_;
  std::vector<std::string> late_;
};

// Whether a function ran ahead as a stage, given that it has no effect.
bool IsStageAtLevel1(const PlanGraph& graph, const NodeDef& node) {
  const std::string& function =
      AttrOf(node, node.attr().contains("f") ? "f" : "predicate").func().name();
  // Stock's optimizer names the functions that it makes so.
  return !function.empty() && !absl::StartsWith(function, "fused_") &&
         !absl::StartsWith(function, "map_fusion") &&
         AllInnerNodes(graph.library(), node, [](const NodeDef& inner) {
           return !absl::StrContains(inner.op(), "Dataset");
         });
}

bool KeepsKind(const PlanContext& context, const PlanNode& node,
               const absl::flat_hash_set<std::string>& stages) {
  const std::string& op = node.def.op();
  if (!node.stages.empty()) {
    if (node.kind != &kRunOperator && node.kind != &kBatchOperator)
      return false;
    const PlanNode* first = &node;
    while (FindDataset(first->inputs[0]->def.op()).kind == &kRunOperator &&
           stages.contains(first->inputs[0]->def.name())) {
      first = first->inputs[0].get();
    }
    Judge judge(context.graph, stages);
    return judge.Allows(first->def.input(0), /*late=*/false,
                        /*cached=*/false) &&
           judge.GeneratorsAreOwn();
  }
  if (node.kind == &kShuffleOperator || node.kind == &kShuffleAndRepeatOperator)
    return node.inputs[0]->def.op() == "TensorSliceDataset";
  if (node.kind == &kFlatMapOperator)
    return ReadsFilesOnly(context.graph.library(), node.def);
  if (node.kind == &kBatchOperator) {
    return op != "ParallelBatchDataset" && !node.inputs[0]->is_stock() &&
           node.inputs[0]->kind != &kBatchOperator;
  }
  return node.kind == &kRangeOperator || node.kind == &kSlicesOperator;
}

// A run needed a function, which `ignore_errors` does not have.
void DropRunsWithNoFunction(PlanPtr* node, bool in_run) {
  const PlanNode* first = node->get();
  while (first->kind == &kRunOperator && !first->stages[0].function.program)
    first = first->inputs[0].get();
  if (!in_run && first != node->get() && first->kind != &kRunOperator) {
    *node = std::make_shared<PlanNode>(**node);
    (*node)->LeaveToStock();
  }
  const bool runs =
      (*node)->kind == &kRunOperator || (*node)->kind == &kBatchOperator;
  for (PlanPtr& input : (*node)->inputs)
    DropRunsWithNoFunction(&input, runs && !(*node)->stages.empty());
}

}  // namespace

void KeepLevel1(const PlanContext& context, PlanPtr* root) {
  absl::flat_hash_set<std::string> stages;
  for (PlanNode* node : NodesOf(**root, /*with_hidden=*/true)) {
    if (node->stages.empty() || node->kind == &kGroupOperator) continue;
    const Program* program = node->stages[0].function.program.get();
    if (program == nullptr ||
        (IsPure(program) && IsStageAtLevel1(context.graph, node->def))) {
      stages.insert(node->def.name());
    } else {
      node->LeaveToStock({node->def.op(), "its checkpoint is older", "", ""});
    }
  }
  DropRunsWithNoFunction(root, /*in_run=*/false);
  for (PlanNode* node : NodesOf(**root)) {
    if (!KeepsKind(context, *node, stages)) node->LeaveToStock();
    node->must_gain = node->kind == &kBatchOperator;
    node->hides_inputs &= !IsDatasetOf(node->def.op(), "Shard Skip");
    if (node->kind != &kFlatMapOperator) continue;
    node->inputs[0] = std::make_shared<PlanNode>(*node->inputs[0]);
    node->inputs[0]->must_gain = true;
  }
}

}  // namespace vectorized
}  // namespace tensorflow
