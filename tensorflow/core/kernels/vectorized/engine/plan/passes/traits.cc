// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/plan/passes/traits.h"

#include <iterator>
#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/dataset_table.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/inner_nodes.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/seeds.h"
#include "tensorflow/core/kernels/vectorized/engine/program/compile.h"

namespace tensorflow {
namespace vectorized {
namespace {

void Inherit(const Traits& input, Traits* traits) {
  traits->shares_state |= input.shares_state;
  traits->needed_only |= input.needed_only;
  traits->effects |= input.effects;
  traits->unsaved_state |= input.unsaved_state;
  absl::c_copy(input.seeded, std::back_inserter(traits->seeded));
  traits->reads |= input.reads;
  traits->acts |= input.acts;
  traits->may_wait |= input.may_wait;
  traits->calls_python |= input.calls_python;
  traits->asynchronous |= input.asynchronous;
  traits->varies |= input.varies;
}

// For a function that an operator calls.
void Inherit(const Function& function, Traits* traits) {
  if (function.program == nullptr) return;
  const Effects& effects = function.program->effects;
  if (effects.seeded) traits->seeded.push_back(function);
  traits->unsaved_state |=
      effects.stateful || !function.program->counts_all_draws;
  traits->needed_only |= effects.stateful;
  traits->effects |= effects.stateful || effects.draws;
  traits->reads |= effects.reads;
  traits->acts |= effects.acts;
  traits->may_wait |= effects.may_wait;
  traits->calls_python |= effects.calls_python;
}

bool Varies(const PlanContext& context, int binding) {
  const PlanGraph::Operand& operand = context.graph.bound()[binding];
  return context.options.symbolic_checkpoints && context.options.level > 1 &&
         operand.type == DT_VARIANT &&
         MayGetOtherSeeds(context.graph, operand.tensor,
                          context.outer.has_value());
}

// Whether stock's iterator may be called before its rows are needed, if its
// inputs' may.
bool IsBounded(const PlanContext& context, const PlanNode& node,
               const Traits& traits) {
  const DatasetInfo info = FindDataset(node.def.op());
  if (context.options.splits && !context.outer) return false;
  if (node.def.op() == "FlatMapDataset")
    return ReadsFilesOnly(context.graph.library(), node.def);
  // A plain shuffle takes its own seeds when it is opened.
  const Traits& late =
      node.def.op() == "ShuffleDatasetV3" ? node.inputs[0]->traits : traits;
  return info.Is(DatasetInfo::kBounded) &&
         !(info.Is(DatasetInfo::kOpensLate) && late.shares_state);
}

void AddThoseOfStock(const PlanContext& context, const PlanNode& node,
                     Traits* traits) {
  traits->varies = Varies(context, node.dataset);
  traits->seeded.clear();
  const std::string& op = node.def.op();
  if (op.empty()) {
    const bool is_window =
        context.outer && context.outer->takes_windows &&
        !context.graph.Producer(context.graph.bound()[node.dataset].tensor);
    traits->needed_only = traits->reads = traits->acts = traits->may_wait =
        !is_window;
    return;
  }
  NodeDef calls = node.def;
  calls.set_op("NoOp");
  const Effects effects = EffectsOfNode(context.graph.library(), calls,
                                        /*tables_are_static=*/false);
  traits->effects |= effects.stateful || effects.draws;
  traits->unsaved_state |= effects.stateful || effects.draws;
  const bool unknown = !IsBounded(context, node, *traits);
  traits->reads = traits->may_wait = true;
  traits->acts |= effects.acts || unknown;
  // Other functions run on stock's own threads.
  traits->calls_python = node.generator;
  // A segment below takes each call of a stock iterator as certain demand.
  traits->needed_only |= traits->effects || unknown ||
                         (context.options.level > 3 && effects.acts) ||
                         (node.HasOperators() && traits->shares_state);
  traits->shares_state |=
      absl::StartsWith(op, "Cache") || absl::StartsWith(op, "Shuffle");
}

void AddThoseOfOperator(const PlanContext& context, const PlanNode& node,
                        Traits* traits) {
  for (const auto& [name, bindings] : node.arguments) {
    for (const int binding : bindings)
      traits->varies |= Varies(context, binding);
  }
  for (const Stage& stage : node.stages) {
    Inherit(stage.function, traits);
    traits->needed_only |= context.options.level > 3 && stage.effects().acts;
  }
  for (const auto& [name, function] : node.functions) Inherit(function, traits);
  if (node.inner) {
    Inherit(node.inner->function, traits);
    // Each call makes the state anew. Any from outside is `needed_only`.
    Traits inner = node.inner->root->traits;
    inner.shares_state = false;
    Inherit(inner, traits);
  }
  if (node.kind == &kCacheOperator) {
    traits->shares_state = true;
    // A new process fills it again, which must be with the first epoch.
    traits->generators.clear();
  }
}

}  // namespace

Traits TraitsOf(const PlanContext& context, const PlanNode& node) {
  const DatasetInfo info = FindDataset(node.def.op());
  Traits traits;
  traits.reads = traits.may_wait =
      info.Is(DatasetInfo::kReader) || node.kind == &kCacheFileOperator;
  traits.asynchronous =
      WorksAhead(node.def.op()) || (info.kind == &kParallelInterleaveOperator &&
                                    node.kind != &kWindowsOperator);
  traits.shares_state = info.Is(DatasetInfo::kSeeded);
  // An inner dataset's generator is made with it, out of reach.
  if (traits.shares_state && !context.outer)
    traits.generators.push_back(node.Binding("seed_generator"));
  for (const PlanPtr& input : node.inputs) {
    Inherit(input->traits, &traits);
    absl::c_copy(input->traits.generators,
                 std::back_inserter(traits.generators));
  }
  (node.is_stock() ? AddThoseOfStock : AddThoseOfOperator)(context, node,
                                                           &traits);
  return traits;
}

}  // namespace vectorized
}  // namespace tensorflow
