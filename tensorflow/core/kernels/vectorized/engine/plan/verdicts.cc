// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/plan/verdicts.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/dataset_table.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan_graph.h"
#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"

namespace tensorflow {
namespace vectorized {
namespace {

using Standing = Verdict::Status;

bool IsNesting(const std::string& op) {
  return op == "FlatMapDataset" ||
         (absl::StrContains(op, "InterleaveDataset") &&
          op != "DirectedInterleaveDataset");
}

// Notes the datasets that a stock `flat_map` or `interleave` makes.
void ExplainInner(const FunctionLibraryDefinition& library, PlanNode* node) {
  const FunctionDef* function = library.Find(node->verdicts[0].function);
  if (!IsNesting(node->def.op()) || function == nullptr) return;
  node->generator = IsPartOfGenerator(*function);
  for (const NodeDef& def : function->node_def()) {
    const DatasetInfo info = FindDataset(def.op());
    if (!absl::StrContains(def.op(), "Dataset") ||
        info.Is(DatasetInfo::kTransparent)) {
      continue;
    }
    const auto inner = std::make_shared<PlanNode>();
    inner->def = def;
    Verdict& verdict = inner->verdicts.emplace_back(
        MakeVerdict(*inner, nullptr, /*measured=*/false));
    if (StageFunction(def) != nullptr && !node->generator) {
      verdict.status = Standing::kNot;
      verdict.obstacles = {
          {node->def.op(),
           "it is inside a transformation that stays stock's: map after that",
           verdict.function, ""}};
    }
    ExplainInner(library, inner.get());
    node->hidden.push_back(inner);
  }
}

// Of the datasets that `node` stands for, up to the one at `last`.
bool HasEffectsUpTo(const PlanNode& node, size_t last) {
  if (node.stages.empty()) return node.traits.effects;
  bool any = node.inputs[0]->traits.effects;
  for (size_t i = 0; i <= last && i < node.stages.size(); ++i)
    any |= node.stages[i].effects().draws || node.stages[i].effects().stateful;
  return any;
}

class LineWriter {
 public:
  // Returns whether the elements of `node` are batches.
  bool Add(const PlanNode& node, int depth,
           std::shared_ptr<const Meter> rows = nullptr) {
    if (rows == nullptr && !node.verdicts.empty())
      rows = node.verdicts.back().meter;
    const bool reads_its_source = node.kind == &kShuffledSlicesOperator ||
                                  node.kind == &kShuffledRecordsOperator ||
                                  node.kind == &kRepeatedTensorOperator;
    if (node.kind == &kStoredOperator) return AddStored(node, depth, rows);
    const int first = lines.size();
    bool batched = !node.inputs.empty();
    for (const PlanPtr& input : node.inputs)
      batched &= Add(*input, depth, reads_its_source ? rows : nullptr);
    for (size_t i = 0; i < node.verdicts.size(); ++i) {
      const Verdict& verdict = node.verdicts[i];
      AddLine(verdict, depth, first, batched,
              node.stages.empty() ? rows : verdict.meter);
      lines.back().effects = HasEffectsUpTo(node, i);
      lines.back().in_blocks =
          !node.is_stock() || verdict.status == Standing::kGivesBlocks;
    }
    const std::string& op = node.def.op();
    if (node.is_stock() && op == "MapAndBatchDataset" && !node.inputs.empty() &&
        !node.inputs[0]->verdicts.empty()) {
      lines.back().rows = node.inputs[0]->verdicts.back().meter;
      Verdict batch;
      batch.op = "BatchDataset";
      AddLine(std::move(batch), depth, first, batched, rows);
    }
    for (const PlanPtr& dataset : node.hidden) Add(*dataset, depth + 1);
    if (node.inner) return Add(*node.inner->root, depth + 1);
    if (!node.stages.empty()) return batched;
    if (node.kind == &kWindowsOperator) return false;
    return op != "UnbatchDataset" && !IsNesting(op) &&
           (batched || absl::StrContainsIgnoreCase(op, "batch"));
  }

  std::vector<ReportLine> lines;

 private:
  // The reader of its files has lines only for the sake of their times.
  bool AddStored(const PlanNode& node, int depth,
                 std::shared_ptr<const Meter> rows) {
    const PlanNode& written = *node.inputs[0];
    const int first = lines.size();
    const bool batched =
        !written.inputs.empty() && Add(*written.inputs[0], depth);
    AddLine(node.verdicts[0], depth, first, batched, rows);
    lines.back().in_blocks = true;
    if (node.meter() != nullptr) Add(*node.inputs[1], depth + 1);
    return batched;
  }

  void AddLine(Verdict verdict, int depth, int first, bool batched,
               std::shared_ptr<const Meter> rows) {
    // It is called once for many rows already.
    if (batched && verdict.status > Standing::kVectorized) {
      verdict.status = Standing::kPassesThrough;
      verdict.obstacles.clear();
    }
    lines.push_back({std::move(verdict), depth, first, /*in_blocks=*/false,
                     batched, /*effects=*/false, std::move(rows)});
  }
};

}  // namespace

Verdict MakeVerdict(const PlanNode& node, const Program* program,
                    bool measured) {
  const NodeDef& def = node.def;
  const DatasetInfo info = FindDataset(def.op());
  Verdict verdict;
  verdict.op = def.op();
  verdict.name = NameOf(def);
  if (info.Is(DatasetInfo::kReader) ||
      (!node.is_stock() && info.Is(DatasetInfo::kSource))) {
    verdict.status = Standing::kGivesBlocks;
  }
  for (const char* name : {"f", "predicate", "reduce_func"}) {
    verdict.function += AttrOf(def, name).func().name();
  }
  if (program != nullptr) {
    verdict.obstacles = OpsByRow(*program);
    const bool only_acts =
        program->effects.acts &&
        absl::c_none_of(program->steps, [](const Step& step) {
          return step.info && !step.info->seldom && !step.invariant;
        });
    verdict.status = verdict.obstacles.empty() ? Standing::kVectorized
                     : only_acts               ? Standing::kNot
                                               : Standing::kPartly;
  }
  if (measured) verdict.meter = std::make_shared<Meter>();
  return verdict;
}

void ExplainStock(const PlanContext& context, const std::string& hider,
                  PlanNode* node) {
  const NodeDef& def = node->def;
  const PlanOptions& options = context.options;
  if (def.op().empty() && context.outer) return;
  node->verdicts = {MakeVerdict(*node, nullptr, options.measured)};
  Verdict& verdict = node->verdicts[0];
  if (def.op().empty()) verdict.op = "Dataset";
  if (options.measured && WorksAhead(def.op())) {
    verdict.meter = std::make_shared<Meter>(
        /*works_ahead=*/true, /*has_function=*/!verdict.function.empty());
  }
  ExplainInner(context.graph.library(), node);
  const char* name = StageFunction(def);
  if (name == nullptr || options.level == kAsWritten) return;
  Obstacle obstacle = node->obstacle;
  if (!hider.empty()) {
    obstacle = {hider, "that hides it: vectorize before that, or map after it",
                "", ""};
  } else if (obstacle.op.empty()) {
    obstacle = {"checkpoint",
                "with symbolic checkpoints, all from the first op with state "
                "on stays stock's",
                "", ""};
  }
  if (obstacle.function.empty())
    obstacle.function = AttrOf(def, name).func().name();
  verdict.status = Standing::kNot;
  verdict.obstacles = {std::move(obstacle)};
}

bool IsPartOfGenerator(const FunctionDef& function) {
  return absl::c_any_of(function.node_def(), [](const NodeDef& node) {
    return node.op() == "GeneratorDataset";
  });
}

std::vector<ReportLine> ReportLinesOf(const PlanNode& root) {
  LineWriter writer;
  writer.Add(root, /*depth=*/0);
  return std::move(writer.lines);
}

}  // namespace vectorized
}  // namespace tensorflow
