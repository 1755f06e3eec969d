// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/plan/planner.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/kernels/vectorized/common/dataset_graph.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/dataset_table.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/example_function.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/functions.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/level1.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/seeds.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/verdicts.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/windows.h"
#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"

namespace tensorflow {
namespace vectorized {
namespace {

using Draft = std::shared_ptr<PlanNode>;
using Outcome = Verdict::Status;

DataTypeVector TypesOf(const NodeDef& node) {
  if (FindDataset(node.op()).Is(DatasetInfo::kReader) &&
      !node.attr().contains("output_types")) {
    return {DT_STRING};
  }
  DataTypeVector types;
  const char* name =
      node.attr().contains("output_types") ? "output_types" : "Toutput_types";
  for (const int type : AttrOf(node, name).list().type()) {
    types.push_back(static_cast<DataType>(type));
  }
  return types;
}

bool IsShuffle(const DatasetInfo& info) {
  return info.kind == &kShuffleOperator ||
         info.kind == &kShuffleAndRepeatOperator;
}

// Whether stock's iterator reads its input and calls its function on threads of
// its own.
bool WorksAhead(const NodeDef& node) {
  return node.op() == "PrefetchDataset" || node.op() == "MapAndBatchDataset" ||
         node.op() == kParseExampleDataset ||
         (absl::StartsWith(node.op(), "Parallel") &&
          !absl::StrContains(node.op(), "Interleave"));
}

bool MayReorder(const NodeDef& node) {
  return AttrOf(node, "deterministic").s() == "false" ||
         AttrOf(node, "sloppy").b();
}

void Inherit(const Traits& input, Traits* traits) {
  traits->shares_state |= input.shares_state;
  traits->needed_only |= input.needed_only;
  traits->effects |= input.effects;
  traits->reads |= input.reads;
  traits->acts |= input.acts;
  traits->may_wait |= input.may_wait;
  traits->calls_python |= input.calls_python;
  traits->asynchronous |= input.asynchronous;
  traits->varies |= input.varies;
}

// For a function that an operator calls.
void Inherit(const Effects& effects, Traits* traits) {
  traits->needed_only |= effects.stateful;
  traits->effects |= effects.stateful || effects.draws;
  traits->reads |= effects.reads;
  traits->acts |= effects.acts;
  traits->may_wait |= effects.may_wait;
  traits->calls_python |= effects.calls_python;
}

void AddInput(PlanPtr input, PlanNode* node) {
  Inherit(input->traits, &node->traits);
  absl::c_copy(input->traits.generators,
               std::back_inserter(node->traits.generators));
  node->inputs.push_back(std::move(input));
}

// Whether the operators down from `node` are better than stock's iterators.
bool Gains(const PlanNode& node, int level) {
  if (node.is_stock()) return false;
  // Stock's loses rows when it is restored in a file with a header.
  if (node.kind == &kCsvOperator && level > 1) return true;
  return absl::c_any_of(
             node.stages,
             [](const Stage& stage) { return stage.function.program; }) ||
         node.kind == &kWindowsOperator || node.kind == &kScanOperator ||
         (node.inner && Gains(*node.inner->root, level)) ||
         absl::c_any_of(node.inputs, [&](const PlanPtr& input) {
           return Gains(*input, level) ||
                  (!input->is_stock() &&
                   FindDataset(node.def.op()).Is(DatasetInfo::kRegroups));
         });
}

// The op, if any, for whose sake the whole pipeline stays as written. Some
// check the names of stock's iterators around them. Others write over a tensor,
// which under `vectorize` may stand for many rows.
std::string OpThatNeedsStock(const PlanGraph& graph, int level) {
  std::string found;
  const auto check = [&](const NodeDef& node) {
    if (absl::EndsWith(node.op(), "AssertNextDataset") ||
        node.op() == "AssertPrevDataset" ||
        (level > 3 && WritesInPlace(node.op()))) {
      found = node.op();
    }
  };
  for (const auto& [name, node] : graph.nodes()) check(*node);
  for (const std::string& name : graph.library().ListFunctionNames())
    absl::c_for_each(graph.library().Find(name)->node_def(), check);
  return found;
}

// An op that reads a file, if a row may read more than one.
const Step* SecondFileRead(const Program& program) {
  const auto is_in_loop = [&](int step) {
    return absl::c_any_of(program.regions, [&](const Region& region) {
      return region.has_loop && region.begin <= step && step < region.end;
    });
  };
  int reads = 0;
  for (size_t i = 0; i < program.steps.size(); ++i) {
    const Step& step = program.steps[i];
    if (step.kind == Step::Kind::kKernel && step.def().op() == "ReadFile" &&
        (++reads > 1 || is_in_loop(i))) {
      return &step;
    }
  }
  return nullptr;
}

// What the int64 result of a program is at least, if that is taken from a
// constant. Otherwise 0.
int64_t LeastResult(const Program& program) {
  int slot = program.results[0];
  for (auto step = program.steps.rbegin(); step != program.steps.rend();
       ++step) {
    if (slot != step->output) continue;
    if (step->kind == Step::Kind::kConstant) {
      const auto values = step->value.flat<int64_t>();
      return values.size() == 0
                 ? 0
                 : *std::min_element(values.data(),
                                     values.data() + values.size());
    }
    if (!IsAnyOf(step->def().op(), {"Gather", "Identity", "StridedSlice"}))
      break;
    slot = step->inputs[0].slot;
  }
  return 0;
}

class Planner {
 public:
  // What is known of the function whose body is being planned.
  struct Outer {
    bool static_tables;
    bool takes_windows;
  };

  Planner(FunctionLibraryRuntime* runtime, PlanGraph* graph,
          const PlanOptions& options, std::optional<Outer> outer = std::nullopt)
      : runtime_(runtime),
        graph_(*graph),
        options_(options),
        outer_(outer),
        functions_(runtime, graph, options.site,
                   outer ? std::optional(outer->static_tables) : std::nullopt) {
  }

  // The plan for a dataset that a stock iterator reads.
  absl::StatusOr<PlanPtr> ForStock(const std::string& tensor) {
    const std::string origin = Origin(tensor);
    if (const auto known = for_stock_.find(origin); known != for_stock_.end())
      return known->second;
    const NodeDef* def = graph_.Producer(origin);
    PlanPtr node;
    // Stock's `prefetch` does well with the few large elements at the end.
    if (def != nullptr && def->op() != "PrefetchDataset") {
      ABSL_ASSIGN_OR_RETURN(node, AsOperator(*def));
    }
    if (node == nullptr || !Gains(*node, options_.level)) {
      ABSL_ASSIGN_OR_RETURN(node, AsStock(origin));
    }
    return for_stock_[origin] = std::move(node);
  }

  absl::StatusOr<PlanPtr> AllAsStock(const std::string& tensor,
                                     const std::string& hider) {
    return AsStock(Origin(tensor), hider);
  }

  // The plan for one that an operator reads.
  absl::StatusOr<PlanPtr> ForOperator(const std::string& tensor) {
    const std::string origin = Origin(tensor);
    const NodeDef* def = graph_.Producer(origin);
    if (def == nullptr) return AsStock(origin);
    if (options_.level == 1 && FindDataset(def->op()).kind == &kBatchOperator) {
      return ForStock(origin);
    }
    ABSL_ASSIGN_OR_RETURN(const PlanPtr node, AsOperator(*def));
    return node != nullptr ? node : AsStock(origin);
  }

 private:
  std::string Origin(const std::string& tensor) const {
    return graph_.Origin(tensor, /*past_vectorize=*/options_.level > 1);
  }
  const NodeDef* Source(const NodeDef& def) const {
    return graph_.Producer(Origin(def.input(0)));
  }

  Verdict VerdictOf(const NodeDef& def,
                    Outcome status = Outcome::kPassesThrough,
                    const Program* program = nullptr) const {
    return MakeVerdict(def, status, program, options_.measured);
  }

  bool Varies(const std::string& dataset) const {
    return options_.symbolic_checkpoints && options_.level > 1 &&
           MayDrawOtherSeeds(graph_, dataset, outer_.has_value());
  }

  // A node for `def` that has no inputs yet.
  absl::StatusOr<Draft> Start(const NodeDef& def, const OperatorKind* kind) {
    const auto node = std::make_shared<PlanNode>();
    node->kind = kind;
    node->def = def;
    node->types = TypesOf(def);
    if (def.attr().contains("_cardinality"))
      node->cardinality = AttrOf(def, "_cardinality").i();
    const DatasetInfo info = FindDataset(def.op());
    const bool gives = info.Is(DatasetInfo::kReader) ||
                       (kind && info.Is(DatasetInfo::kSource));
    node->verdicts = {VerdictOf(
        def, gives ? Outcome::kGivesBlocks : Outcome::kPassesThrough)};
    ABSL_ASSIGN_OR_RETURN(const PlanGraph::Operands operands,
                          graph_.OperandsOf(def));
    for (size_t i = 0; kind != nullptr && i < operands.others.size(); ++i) {
      node->arguments.push_back(graph_.Bind(operands.others[i]));
    }
    for (const PlanGraph::Operand& operand : operands.others) {
      if (operand.type != DT_VARIANT) continue;
      node->traits.varies |= Varies(operand.tensor);
      if (outer_ || info.Is(DatasetInfo::kSource)) continue;
      ABSL_ASSIGN_OR_RETURN(node->hidden.emplace_back(),
                            AsStock(Origin(operand.tensor), def.op()));
    }
    node->traits.reads = node->traits.may_wait = info.Is(DatasetInfo::kReader);
    node->traits.asynchronous =
        WorksAhead(def) || info.kind == &kParallelInterleaveOperator;
    node->traits.shares_state = info.Is(DatasetInfo::kSeeded);
    // An inner dataset's generator is made with it, out of reach.
    if (node->traits.shares_state && !outer_)
      node->traits.generators.push_back(graph_.Bind(operands.others.back()));
    return node;
  }

  // `hider` is the op, if any, for whose sake all inputs stay as written.
  absl::StatusOr<PlanPtr> AsStock(const std::string& origin,
                                  std::string hider = "") {
    const NodeDef* def = graph_.Producer(origin);
    Draft node = std::make_shared<PlanNode>();
    if (def != nullptr && absl::StrContains(def->op(), "Dataset")) {
      ABSL_ASSIGN_OR_RETURN(node, Start(*def, nullptr));
      if (options_.measured && WorksAhead(*def))
        node->verdicts[0].meter =
            std::make_shared<Meter>(0, /*works_ahead=*/true);
      ABSL_RETURN_IF_ERROR(ExplainStock(*def, hider, node.get()));
      if (hider.empty() && (outer_ || HidesInputs(*def))) hider = def->op();
      ABSL_ASSIGN_OR_RETURN(const PlanGraph::Operands operands,
                            graph_.OperandsOf(*def));
      for (const std::string& input : operands.datasets) {
        ABSL_ASSIGN_OR_RETURN(
            PlanPtr plan,
            hider.empty() ? ForStock(input) : AsStock(Origin(input), hider));
        AddInput(std::move(plan), node.get());
      }
      NodeDef calls = *def;
      calls.set_op("NoOp");
      const Effects effects =
          EffectsOfNode(graph_.library(), calls, /*tables_are_static=*/false);
      Traits& traits = node->traits;
      traits.effects |= effects.stateful || effects.draws;
      const bool unknown = !IsBounded(*node);
      traits.reads = traits.may_wait = true;
      traits.acts |= effects.acts || unknown;
      // Other functions run on stock's own threads.
      traits.calls_python = node->generator;
      // To a segment below, each call of a stock iterator is a need.
      traits.needed_only |= traits.effects || unknown ||
                            (options_.level > 3 && effects.acts) ||
                            (node->HasOperators() && traits.shares_state);
      node->traits.shares_state |= absl::StartsWith(def->op(), "Cache") ||
                                   absl::StartsWith(def->op(), "Shuffle");
    } else {
      Traits& traits = node->traits;
      traits.needed_only = traits.reads = traits.acts = traits.may_wait =
          def != nullptr || !outer_ || !outer_->takes_windows;
      NodeDef unknown;
      unknown.set_op("Dataset");
      if (!outer_) node->verdicts = {VerdictOf(unknown)};
    }
    node->traits.varies = Varies(origin);
    node->dataset = graph_.Bind({origin, DT_VARIANT});
    return node;
  }

  // Whether stock's iterator may be called before its rows are needed, if its
  // inputs' may.
  bool IsBounded(const PlanNode& node) const {
    const NodeDef& def = node.def;
    const DatasetInfo info = FindDataset(def.op());
    if (options_.splits && !outer_) return false;
    if (def.op() == "FlatMapDataset")
      return ReadsFilesOnly(graph_.library(), def);
    // A plain shuffle draws its own seeds when it is opened.
    const PlanNode& late =
        def.op() == "ShuffleDatasetV3" ? *node.inputs[0] : node;
    return info.Is(DatasetInfo::kBounded) &&
           !(info.Is(DatasetInfo::kOpensLate) && late.traits.shares_state);
  }

  bool HidesInputs(const NodeDef& def) const {
    // One reads its input by index, and the other plans its own.
    return def.op() == "GlobalShuffleDataset" ||
           def.op() == "OptimizeDatasetV1000" || SkipsSpecially(def);
  }

  // Stock does not check the records that `skip` and `shard` pass over, and an
  // error among them makes it forget its place in a turn of `interleave`.
  bool SkipsSpecially(const NodeDef& def) const {
    if (options_.level == 1 ||
        (def.op() != "SkipDataset" && def.op() != "ShardDataset")) {
      return false;
    }
    const NodeDef* input = Source(def);
    return input != nullptr && SkipsItsOwnWay(graph_, *input);
  }

  static bool SkipsItsOwnWay(const PlanGraph& graph, const NodeDef& def) {
    if (absl::StartsWith(def.op(), "TFRecordDataset")) return true;
    if (def.op() != "FlatMapDataset" && def.op() != "InterleaveDataset")
      return false;
    const int turn = 2 + AttrOf(def, "Targuments").list().type_size();
    if (def.op() == "InterleaveDataset" && graph.Int(def.input(turn)) != 1)
      return true;
    const FunctionDef* function =
        graph.library().Find(AttrOf(def, "f").func().name());
    if (function == nullptr || function->ret_size() != 1) return false;
    const PlanGraph body(function->node_def(), graph.library());
    const NodeDef* inner =
        body.Producer(body.Origin(function->ret().begin()->second));
    return inner != nullptr && SkipsItsOwnWay(body, *inner);
  }

  // Says why a function of stock's dataset is called for each element.
  absl::Status ExplainStock(const NodeDef& def, const std::string& hider,
                            PlanNode* node) {
    Verdict& verdict = node->verdicts[0];
    ExplainInner(graph_.library(), node);
    const char* name = StageFunction(def);
    if (name == nullptr || options_.level == kAsWritten)
      return absl::OkStatus();
    verdict.status = Outcome::kNot;
    Obstacle obstacle{
        hider, "that hides it: vectorize before that, or map after it", "", ""};
    if (hider.empty()) {
      ABSL_ASSIGN_OR_RETURN(obstacle, ObstacleOf(def, name));
    }
    if (obstacle.op.empty()) {
      obstacle = {"checkpoint",
                  "with symbolic checkpoints, all from the first op with state "
                  "on stays stock's",
                  "", ""};
    }
    if (obstacle.function.empty())
      obstacle.function = AttrOf(def, name).func().name();
    verdict.obstacles = {std::move(obstacle)};
    return absl::OkStatus();
  }

  // Why a `map` or `filter` is no stage. It has no op if it is one.
  absl::StatusOr<Obstacle> ObstacleOf(const NodeDef& def, const char* name) {
    if (AttrOf(def, "force_synchronous").b()) {
      return Obstacle{"map", "it must not run ahead: drop `synchronous=True`",
                      "", ""};
    }
    ABSL_ASSIGN_OR_RETURN(const FunctionPlanner::Planned planned,
                          functions_.Plan(def, name));
    const Program* program = planned.function.program.get();
    if (program == nullptr) return planned.obstacle;
    if (options_.level > 3 && program->folded_effect != nullptr) {
      return ObstacleAt(program->name, program->folded_effect->def(),
                        "stock runs it once for each iterator: call it before "
                        "the pipeline, and capture its result");
    }
    if (const Step* read =
            options_.level > 3 ? SecondFileRead(*program) : nullptr;
        read != nullptr && !HasARowForEachThread(def)) {
      return ObstacleAt(program->name, read->def(),
                        "stock reads the files of one element side by side: "
                        "give each file an element of its own");
    }
    if (program->effects.stateful && MayReorder(def)) {
      return Obstacle{
          "map",
          "its calls may wait for each other: drop `deterministic=False`", "",
          ""};
    }
    if (name != absl::string_view("f") &&
        program->result_types != DataTypeVector{DT_BOOL}) {
      return Obstacle{def.op(), "its predicate must return one boolean", "",
                      ""};
    }
    if (options_.level == 1 &&
        (!IsPure(program) || !IsStageAtLevel1(graph_, def))) {
      return Obstacle{def.op(), "its checkpoint is older", "", ""};
    }
    return Obstacle{};
  }

  // Whether it is a `map` whose calls alone keep all of stock's threads busy.
  bool HasARowForEachThread(const NodeDef& def) const {
    constexpr int64_t kManyRows = 256;
    const NodeDef* source = Source(def);
    const int64_t rows = source && source->attr().contains("_cardinality")
                             ? AttrOf(*source, "_cardinality").i()
                             : -1;
    return CallsOf(def) < 0 && (rows < 0 || rows >= kManyRows);
  }

  // The `num_parallel_calls` of a `map`, or 0 if it has none that is known.
  int64_t CallsOf(const NodeDef& def) const {
    const bool fused = def.op() == "MapAndBatchDataset";
    if (!fused && def.op() != "ParallelMapDatasetV2") return 0;
    const int captured = AttrOf(def, "Targuments").list().type_size();
    return graph_.Int(def.input(1 + captured + fused)).value_or(0);
  }

  bool IsStage(const NodeDef& def) {
    const char* name = StageFunction(def);
    if (name == nullptr) return def.op() == "IgnoreErrorsDataset";
    const absl::StatusOr<Obstacle> obstacle = ObstacleOf(def, name);
    return obstacle.ok() && obstacle->op.empty();
  }

  // Null if `def` stays stock's.
  absl::StatusOr<PlanPtr> AsOperator(const NodeDef& def) {
    if (const auto known = operators_.find(&def); known != operators_.end())
      return known->second;
    ABSL_ASSIGN_OR_RETURN(PlanPtr node, PlanOperator(def));
    // To restore a symbolic checkpoint is to compute some rows again.
    if (node != nullptr && (node->traits.effects || node->traits.varies) &&
        options_.symbolic_checkpoints && options_.level > 1)
      node = nullptr;
    return operators_[&def] = std::move(node);
  }

  absl::StatusOr<PlanPtr> PlanOperator(const NodeDef& def) {
    const DatasetInfo info = FindDataset(def.op());
    if (options_.level == kAsWritten || info.kind == nullptr ||
        !Fits(def, info) || (options_.level == 1 && !FitsLevel1(def, info))) {
      return nullptr;
    }
    if (info.kind == &kRunOperator || info.kind == &kTakeWhileOperator)
      return Run(def);
    ABSL_ASSIGN_OR_RETURN(const Draft node, Start(def, info.kind));
    if (def.op() == "MapAndBatchDataset") {
      ABSL_ASSIGN_OR_RETURN(PlanPtr run, Run(def));
      if (run == nullptr) return nullptr;
      node->arguments.erase(node->arguments.begin(), node->arguments.end() - 3);
      node->verdicts[0].op = "BatchDataset";
      node->verdicts[0].function.clear();
      AddInput(std::move(run), node.get());
      return node;
    }
    if (def.attr().contains("f") && info.kind != &kScanOperator)
      return Nesting(def, node);
    if (info.kind == &kGroupOperator) return Group(def, node);
    ABSL_ASSIGN_OR_RETURN(const PlanGraph::Operands operands,
                          graph_.OperandsOf(def));
    for (const std::string& input : operands.datasets) {
      ABSL_ASSIGN_OR_RETURN(PlanPtr plan, ForOperator(input));
      AddInput(std::move(plan), node.get());
    }
    const OperatorKind* source =
        node->inputs.empty() ? nullptr : node->inputs[0]->kind;
    if (IsShuffle(info) && source == &kSlicesOperator) {
      node->kind = &kShuffledSlicesOperator;
    } else if (info.kind == &kRepeatOperator && source == &kTensorOperator) {
      node->kind = &kRepeatedTensorOperator;
    } else if (info.kind == &kCacheOperator) {
      node->traits.shares_state = true;
      // A new process fills it again, which must be with the first epoch.
      if (options_.level > 1) node->traits.generators.clear();
    } else if (info.kind == &kScanOperator) {
      ABSL_ASSIGN_OR_RETURN(node->function, PureFunction(def, "f"));
      if (!node->function) return nullptr;
      Inherit(node->function->program->effects, &node->traits);
    }
    if (options_.level == 1 && info.kind == &kBatchOperator &&
        (source == nullptr || source == &kBatchOperator)) {
      return nullptr;
    }
    return node;
  }

  // Whether the op's operator covers these arguments, in this place.
  bool Fits(const NodeDef& def, const DatasetInfo& info) const {
    if (options_.splits && !outer_ && !info.Is(DatasetInfo::kWithSplits))
      return false;
    if (info.kind == &kRangeOperator) {
      const DataTypeVector types = TypesOf(def);
      return types.size() == 1 &&
             (types[0] == DT_INT64 || types[0] == DT_INT32 ||
              types[0] == DT_FLOAT || types[0] == DT_DOUBLE);
    }

    // Without seeds, it chooses some that its graph does not tell.
    if (def.op() == "RandomDataset") {
      return graph_.Int(def.input(0)).value_or(0) != 0 ||
             graph_.Int(def.input(1)).value_or(0) != 0;
    }
    // The resources of these are made with the dataset, out of reach.
    if (info.Is(DatasetInfo::kSeeded)) return !outer_;
    // With longer turns, its order at the end depends on timing.
    if (def.op() == "LegacyParallelInterleaveDatasetV2") {
      return graph_.Int(def.input(
                 2 + AttrOf(def, "Targuments").list().type_size())) == 1;
    }
    if (info.kind == &kCacheOperator) {
      const std::optional<Tensor> file = graph_.Value(def.input(1));
      return !outer_ && !options_.symbolic_checkpoints && file &&
             file->NumElements() == 1 && file->flat<tstring>()(0).empty();
    }
    if (info.kind == &kScanOperator) {
      return !def.attr().contains("use_default_device") ||
             AttrOf(def, "use_default_device").b();
    }
    if (info.kind == &kRebatchOperator && !IsPlainRebatch(def)) return false;
    if (info.kind == &kGroupOperator || info.kind == &kRebatchOperator ||
        info.kind == &kSparseBatchOperator) {
      return !options_.symbolic_checkpoints;
    }
    return !SkipsSpecially(def) && !AttrOf(def, "require_non_empty").b();
  }

  // Whether its sizes are positive, and all its rows have one known shape.
  bool IsPlainRebatch(const NodeDef& def) const {
    const std::optional<Tensor> sizes = graph_.Value(def.input(1));
    const auto has_static_rows = [](const TensorShapeProto& shape) {
      return shape.dim_size() > 0 &&
             std::all_of(shape.dim().begin() + 1, shape.dim().end(),
                         [](const auto& dim) { return dim.size() >= 0; });
    };
    return sizes && sizes->NumElements() > 0 &&
           std::all_of(sizes->flat<int64_t>().data(),
                       sizes->flat<int64_t>().data() + sizes->NumElements(),
                       [](int64_t size) { return size > 0; }) &&
           !absl::c_linear_search(TypesOf(def), DT_VARIANT) &&
           absl::c_all_of(AttrOf(def, "output_shapes").list().shape(),
                          has_static_rows);
  }

  bool FitsLevel1(const NodeDef& def, const DatasetInfo& info) const {
    if (IsShuffle(info)) {
      return Source(def) != nullptr &&
             Source(def)->op() == "TensorSliceDataset";
    }
    if (info.kind == &kFlatMapOperator)
      return ReadsFilesOnly(graph_.library(), def);
    return info.kind == &kRunOperator || info.kind == &kRangeOperator ||
           info.kind == &kSlicesOperator ||
           (info.kind == &kBatchOperator && def.op() != "ParallelBatchDataset");
  }

  // Whether an operator may call it at any time after its row is due.
  bool IsPure(const Program* program) const {
    return program != nullptr && !program->effects.stateful &&
           !program->effects.draws &&
           (options_.level <= 3 ||
            (!program->effects.acts && program->folded_effect == nullptr));
  }

  absl::StatusOr<std::optional<Function>> PureFunction(const NodeDef& def,
                                                       const char* name) {
    ABSL_ASSIGN_OR_RETURN(const FunctionPlanner::Planned planned,
                          functions_.Plan(def, name));
    if (!IsPure(planned.function.program.get())) return std::nullopt;
    return planned.function;
  }

  absl::StatusOr<Stage> StageOf(const NodeDef& def) {
    Stage stage;
    stage.op = def.op();
    stage.name = NameOf(def).empty() ? def.op() : NameOf(def);
    stage.any_order = MayReorder(def);
    stage.log_warning = AttrOf(def, "log_warning").b();
    const char* name = StageFunction(def);
    if (name == nullptr) {
      stage.kind = Stage::Kind::kIgnoreErrors;
      return stage;
    }
    ABSL_ASSIGN_OR_RETURN(const FunctionPlanner::Planned planned,
                          functions_.Plan(def, name));
    stage.function = planned.function;
    if (name == absl::string_view("f")) {
      stage.preserve_cardinality = AttrOf(def, "preserve_cardinality").b();
      stage.unbounded_threads = AttrOf(def, "use_unbounded_threadpool").b();
    } else {
      stage.kind = def.op() == "TakeWhileDataset" ? Stage::Kind::kTakeWhile
                                                  : Stage::Kind::kFilter;
    }
    ABSL_ASSIGN_OR_RETURN(const PlanGraph::Operands operands,
                          graph_.OperandsOf(def));
    const auto last = operands.others.end();
    if (def.op() == "MapAndBatchDataset") {
      stage.batch_size = graph_.Bind(last[-3]);
      stage.parallel_calls = graph_.Bind(last[-2]);
    } else if (absl::StartsWith(def.op(), "Parallel")) {
      stage.parallel_calls = graph_.Bind(last[-1]);
    } else if (def.op() == kParseExampleDataset) {
      stage.parallel_calls = graph_.Bind(operands.others[0]);
    }
    return stage;
  }

  // The run of stages that ends in `last`. A stage that reads or acts may not
  // run far ahead, which should hold back no earlier stage. One that acts holds
  // back no later stage either.
  absl::StatusOr<PlanPtr> Run(const NodeDef& last) {
    if (!IsStage(last)) return nullptr;
    const bool ends = last.op() == "TakeWhileDataset";
    ABSL_ASSIGN_OR_RETURN(
        const Draft node,
        Start(last, ends ? &kTakeWhileOperator : &kRunOperator));
    node->verdicts.clear();
    const NodeDef* first = &last;
    // What an earlier stage reads ahead must not take a later one's numbers.
    bool draws_in_order = false;
    for (const NodeDef* def = &last;;) {
      ABSL_ASSIGN_OR_RETURN(Stage stage, StageOf(*def));
      const Effects effects = stage.effects();
      const bool alone = options_.level > 3 ? effects.acts : effects.stateful;
      // A failed batch takes back the numbers of its stage, and of no other.
      const bool starts_run =
          alone ||
          (options_.level > 3 &&
           (effects.reads || (effects.seeded && IsSerialAndFused(*def))));
      if ((alone && def != &last) || (draws_in_order && WorksAhead(*def)))
        break;
      draws_in_order |=
          options_.level > 3 && effects.seeded && !WorksAhead(*def);
      Inherit(effects, &node->traits);
      node->traits.needed_only |= alone;
      node->traits.asynchronous |= WorksAhead(*def);
      node->verdicts.push_back(VerdictOf(*def, Outcome::kPassesThrough,
                                         stage.function.program.get()));
      stage.meter = node->verdicts.back().meter;
      node->stages.push_back(std::move(stage));
      first = def;
      def = Source(*def);
      if (starts_run || def == nullptr ||
          FindDataset(def->op()).kind != &kRunOperator || !IsStage(*def)) {
        break;
      }
    }
    absl::c_reverse(node->stages);
    absl::c_reverse(node->verdicts);
    if (options_.level == 1 &&
        (absl::c_none_of(
             node->stages,
             [](const Stage& stage) { return stage.function.program; }) ||
         !ReadAheadAtLevel1(graph_, first->input(0), [&](const NodeDef& def) {
           return IsStage(def);
         }))) {
      return nullptr;
    }
    ABSL_ASSIGN_OR_RETURN(PlanPtr input, ForOperator(first->input(0)));
    SetStageTypes(input->types, node.get());
    AddInput(std::move(input), node.get());
    return node;
  }

  bool IsSerialAndFused(const NodeDef& def) const {
    return def.op() == "MapAndBatchDataset" && CallsOf(def) == 1;
  }

  static void SetStageTypes(DataTypeVector types, PlanNode* node) {
    for (Stage& stage : node->stages) {
      stage.input_types = types;
      if (stage.kind == Stage::Kind::kMap)
        types = stage.function.program->result_types;
    }
  }

  // `flat_map` and `interleave`.
  absl::StatusOr<PlanPtr> Nesting(const NodeDef& def, const Draft& node) {
    const NodeDef* source = Source(def);
    const bool windows = source != nullptr && source->op() == "WindowDataset";
    if (windows && options_.level > 1) {
      ABSL_ASSIGN_OR_RETURN(const PlanPtr sliding, Windows(def, *source));
      if (sliding != nullptr) return sliding;
    }
    ABSL_ASSIGN_OR_RETURN(PlanPtr input, options_.level == 1
                                             ? ForStock(def.input(0))
                                             : ForOperator(def.input(0)));
    // A symbolic checkpoint would have to hold the element, which may be a
    // dataset.
    if (options_.symbolic_checkpoints &&
        absl::c_linear_search(input->types, DT_VARIANT)) {
      return nullptr;
    }
    AddInput(std::move(input), node.get());
    ABSL_ASSIGN_OR_RETURN(const bool planned,
                          PlanInner(def, "f", windows, node.get()));
    // One dataset that blocks must not hold up the others.
    if (!planned || (MayReorder(def) && node->inner->root->traits.needed_only))
      return nullptr;
    return node;
  }

  absl::StatusOr<PlanPtr> Windows(const NodeDef& def, const NodeDef& window) {
    const FunctionDef* function =
        graph_.library().Find(AttrOf(def, "f").func().name());
    const std::optional<int64_t> size = graph_.Int(window.input(1));
    if (function == nullptr || !size ||
        AttrOf(def, "Targuments").list().type_size() > 0) {
      return nullptr;
    }
    std::optional<WindowBatches> batches =
        MatchWindowBatches(graph_.library(), *function, *size);
    if (!batches) return nullptr;
    ABSL_ASSIGN_OR_RETURN(const Draft node, Start(window, &kWindowsOperator));
    node->def = def;
    node->types = TypesOf(def);
    node->verdicts.push_back(VerdictOf(def));
    node->components = std::move(batches->components);
    node->min_rows = batches->min_rows;
    ABSL_ASSIGN_OR_RETURN(PlanPtr input, ForOperator(window.input(0)));
    AddInput(std::move(input), node.get());
    return node;
  }

  absl::StatusOr<PlanPtr> Group(const NodeDef& def, const Draft& node) {
    ABSL_ASSIGN_OR_RETURN(const std::optional<Function> key,
                          PureFunction(def, "key_func"));
    ABSL_ASSIGN_OR_RETURN(node->function,
                          PureFunction(def, "window_size_func"));
    const NodeDef* source = Source(def);
    const auto gives_int = [](const std::optional<Function>& function) {
      return function &&
             function->program->result_types == DataTypeVector{DT_INT64};
    };
    if (!gives_int(key) || !gives_int(node->function) || source == nullptr ||
        !source->attr().contains("output_shapes")) {
      return nullptr;
    }
    ABSL_ASSIGN_OR_RETURN(PlanPtr input, ForOperator(def.input(0)));
    const auto keyed = std::make_shared<PlanNode>();
    keyed->kind = &kRunOperator;
    keyed->def = *source;
    keyed->types = input->types;
    Stage& stage = keyed->stages.emplace_back();
    stage.kind = Stage::Kind::kKey;
    stage.function = *key;
    stage.op = stage.name = def.op();
    stage.input_types = input->types;
    keyed->types.push_back(DT_INT64);
    Inherit(key->program->effects, &keyed->traits);
    AddInput(std::move(input), keyed.get());
    AddInput(keyed, node.get());
    node->min_rows = LeastResult(*node->function->program);
    ABSL_ASSIGN_OR_RETURN(
        const bool planned,
        PlanInner(def, "reduce_func", /*windows=*/true, node.get()));
    return planned ? node : nullptr;
  }

  // Plans the function that makes a dataset of each element, if it has no
  // effect.
  absl::StatusOr<bool> PlanInner(const NodeDef& def, const char* name,
                                 bool windows, PlanNode* node) {
    const FunctionDef* function =
        graph_.library().Find(AttrOf(def, name).func().name());
    if (function == nullptr || function->ret_size() != 1 ||
        IsPartOfGenerator(*function))
      return false;
    PlanGraph body(function->node_def(), graph_.library());
    PlanOptions options = options_;
    options.site = functions_.SiteOf(def, name);
    ABSL_ASSIGN_OR_RETURN(const bool tables,
                          functions_.HasStaticTables(def, name));
    // A captured dataset may be any.
    windows &=
        !absl::c_linear_search(AttrOf(def, name == absl::string_view("f")
                                               ? "Targuments"
                                               : "Treduce_func_other_arguments")
                                   .list()
                                   .type(),
                               DT_VARIANT);
    ABSL_ASSIGN_OR_RETURN(
        PlanPtr root, Planner(runtime_, &body, options, Outer{tables, windows})
                          .ForOperator(function->ret().begin()->second));
    if (node->kind == &kParallelInterleaveOperator) {
      const auto ahead = std::make_shared<PlanNode>();
      ahead->kind = &kPrefetchOperator;
      ahead->types = node->types;
      AddInput(std::move(root), ahead.get());
      root = ahead;
    }
    ABSL_ASSIGN_OR_RETURN(const FunctionPlanner::Planned planned,
                          functions_.PlanWithResults(def, name, body.bound()));
    if (!IsPure(planned.function.program.get())) return false;
    Inherit(planned.function.program->effects, &node->traits);
    // Each call makes the state anew. Any from outside is `needed_only`.
    Traits inherited = root->traits;
    inherited.shares_state = false;
    Inherit(inherited, &node->traits);
    node->inner = InnerPlan{planned.function, std::move(root)};
    return true;
  }

  FunctionLibraryRuntime* const runtime_;
  PlanGraph& graph_;
  const PlanOptions options_;
  const std::optional<Outer> outer_;
  FunctionPlanner functions_;
  absl::flat_hash_map<std::string, PlanPtr> for_stock_;
  absl::flat_hash_map<const NodeDef*, PlanPtr> operators_;
};

}  // namespace

absl::StatusOr<PlanPtr> MakePlan(FunctionLibraryRuntime* runtime,
                                 PlanGraph* graph, const std::string& dataset,
                                 const PlanOptions& options) {
  Planner planner(runtime, graph, options);
  const std::string op = OpThatNeedsStock(*graph, options.level);
  return op.empty() ? planner.ForStock(dataset)
                    : planner.AllAsStock(dataset, op);
}

}  // namespace vectorized
}  // namespace tensorflow
