// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/plan/lower.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/kernels/vectorized/common/dataset_graph.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/dataset_table.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/example_function.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/verdicts.h"

namespace tensorflow {
namespace vectorized {
namespace {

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

bool MayReorder(const NodeDef& node) {
  return AttrOf(node, "deterministic").s() == "false" ||
         AttrOf(node, "sloppy").b();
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

// Stock does not check the records that `skip` and `shard` pass over, and an
// error among them makes it forget its place in a block of `interleave`.
bool SkipsItsOwnWay(const PlanGraph& graph, const NodeDef& def) {
  if (absl::StartsWith(def.op(), "TFRecordDataset")) return true;
  if (def.op() != "FlatMapDataset" && def.op() != "InterleaveDataset")
    return false;
  const int block_length = 2 + AttrOf(def, "Targuments").list().type_size();
  if (def.op() == "InterleaveDataset" &&
      graph.Int(def.input(block_length)) != 1)
    return true;
  const FunctionDef* function =
      graph.library().Find(AttrOf(def, "f").func().name());
  if (function == nullptr || function->ret_size() != 1) return false;
  const PlanGraph body(function->node_def(), graph.library());
  const NodeDef* inner =
      body.Producer(body.Origin(function->ret().begin()->second));
  return inner != nullptr && SkipsItsOwnWay(body, *inner);
}

class Lowering {
 public:
  explicit Lowering(const PlanContext& context)
      : context_(context),
        graph_(context.graph),
        options_(context.options),
        functions_(context.runtime, &graph_, options_.level, options_.site,
                   context.outer ? std::optional(context.outer->static_tables)
                                 : std::nullopt) {}

  absl::StatusOr<PlanPtr> NodeFor(const std::string& tensor) {
    const std::string origin =
        graph_.Origin(tensor, /*past_vectorize=*/options_.level > 1);
    if (const auto known = nodes_.find(origin); known != nodes_.end())
      return known->second;
    auto node = std::make_shared<PlanNode>();
    node->dataset = graph_.Bind({origin, DT_VARIANT});
    const NodeDef* def = graph_.Producer(origin);
    if (def != nullptr && absl::StrContains(def->op(), "Dataset")) {
      ABSL_RETURN_IF_ERROR(Describe(*def, node.get()));
      ABSL_RETURN_IF_ERROR(GiveOperator(*def, node.get()));
      const bool is_stage = StageFunction(*def) && !node->stages.empty();
      node->verdicts = {MakeVerdict(
          *node, is_stage ? node->stages[0].function.program.get() : nullptr,
          options_.measured)};
      if (def->attr().contains(kBlockReader)) {
        ABSL_ASSIGN_OR_RETURN(node, AsStored(node));
      }
    }
    return nodes_[origin] = std::move(node);
  }

 private:
  absl::Status Describe(const NodeDef& def, PlanNode* node) {
    node->def = def;
    node->types = TypesOf(def);
    if (def.attr().contains("_cardinality"))
      node->cardinality = AttrOf(def, "_cardinality").i();
    ABSL_ASSIGN_OR_RETURN(const PlanGraph::Operands operands,
                          graph_.OperandsOf(def));
    for (const std::string& input : operands.datasets) {
      ABSL_ASSIGN_OR_RETURN(node->inputs.emplace_back(), NodeFor(input));
    }
    const OpDef* op;
    NameRangeMap ranges;
    ABSL_RETURN_IF_ERROR(graph_.library().LookUpOpDef(def.op(), &op));
    ABSL_RETURN_IF_ERROR(NameRangesForNode(def, *op, &ranges, nullptr));
    const int first = operands.datasets.size();
    for (const auto& [name, range] : ranges) {
      if (range.first < first) continue;
      std::vector<int>& bindings = node->arguments[std::string(name)];
      for (int i = range.first; i < range.second; ++i)
        bindings.push_back(graph_.Bind(operands.others[i - first]));
    }
    for (const PlanGraph::Operand& operand : operands.others) {
      if (operand.type != DT_VARIANT || context_.outer ||
          FindDataset(def.op()).Is(DatasetInfo::kSource)) {
        continue;
      }
      ABSL_ASSIGN_OR_RETURN(node->hidden.emplace_back(),
                            NodeFor(operand.tensor));
    }
    // One reads its input by index, and the other plans its own.
    node->hides_inputs =
        def.op() == "GlobalShuffleDataset" ||
        def.op() == "OptimizeDatasetV1000" ||
        ((def.op() == "SkipDataset" || def.op() == "ShardDataset") &&
         SkipsItsOwnWay(graph_, node->inputs[0]->def));
    return absl::OkStatus();
  }

  // `def` is the graph's own, by whose address functions are told apart.
  absl::Status GiveOperator(const NodeDef& def, PlanNode* node) {
    const DatasetInfo info = FindDataset(def.op());
    if (info.kind == nullptr || options_.level < info.level ||
        !Fits(*node, info)) {
      return absl::OkStatus();
    }
    absl::StatusOr<bool> runs = true;
    if (StageFunction(def) != nullptr || info.kind == &kRunOperator) {
      runs = AddStage(def, node);
    } else if (info.Is(DatasetInfo::kNests)) {
      runs = AddNested(def, node);
    } else if (info.kind == &kScanOperator) {
      runs = AddFunctions(def, {"f"}, node);
    } else if (info.kind == &kGroupOperator || info.kind == &kReducerOperator) {
      runs = AddGrouping(def, info.kind == &kReducerOperator, node);
    }
    ABSL_RETURN_IF_ERROR(runs.status());
    *runs ? void(node->kind = info.kind) : node->LeaveToStock();
    return absl::OkStatus();
  }

  std::optional<Tensor> ValueOf(const PlanNode& node, const char* name) const {
    return graph_.Value(graph_.bound()[node.Binding(name)].tensor);
  }

  // Whether the op's operator covers these arguments, in this place.
  bool Fits(const PlanNode& node, const DatasetInfo& info) const {
    const NodeDef& def = node.def;
    if (options_.splits && !context_.outer &&
        !info.Is(DatasetInfo::kWithSplits))
      return false;
    if (info.kind == &kRangeOperator) {
      const DataTypeVector& types = node.types;
      return types.size() == 1 &&
             (types[0] == DT_INT64 || types[0] == DT_INT32 ||
              types[0] == DT_FLOAT || types[0] == DT_DOUBLE);
    }
    // Without seeds, it chooses some that its graph does not tell.
    if (def.op() == "RandomDataset") {
      return context_.Int(node, "seed").value_or(0) != 0 ||
             context_.Int(node, "seed2").value_or(0) != 0;
    }
    // The resources of these are made with the dataset, out of reach.
    if (info.Is(DatasetInfo::kSeeded)) return !context_.outer;
    // With a larger `block_length`, its order at the end depends on timing.
    if (def.op() == "LegacyParallelInterleaveDatasetV2")
      return context_.Int(node, "block_length") == 1;
    if (info.kind == &kCacheOperator) {
      const std::optional<Tensor> file = ValueOf(node, "filename");
      return !context_.outer && !options_.symbolic_checkpoints && file &&
             file->NumElements() == 1 && file->flat<tstring>()(0).empty();
    }
    if (info.kind == &kScanOperator) {
      return !def.attr().contains("use_default_device") ||
             AttrOf(def, "use_default_device").b();
    }
    if (info.kind == &kRebatchOperator && !IsPlainRebatch(node)) return false;
    if (info.kind == &kGroupOperator || info.kind == &kRebatchOperator ||
        info.kind == &kSparseBatchOperator || info.kind == &kReducerOperator) {
      return !options_.symbolic_checkpoints;
    }
    return !node.hides_inputs && !AttrOf(def, "require_non_empty").b();
  }

  // Whether its sizes are positive, and all its rows have one known shape.
  bool IsPlainRebatch(const PlanNode& node) const {
    const std::optional<Tensor> sizes = ValueOf(node, "batch_sizes");
    const auto has_static_rows = [](const TensorShapeProto& shape) {
      return shape.dim_size() > 0 &&
             std::all_of(shape.dim().begin() + 1, shape.dim().end(),
                         [](const auto& dim) { return dim.size() >= 0; });
    };
    return sizes && sizes->NumElements() > 0 &&
           std::all_of(sizes->flat<int64_t>().data(),
                       sizes->flat<int64_t>().data() + sizes->NumElements(),
                       [](int64_t size) { return size > 0; }) &&
           !absl::c_linear_search(node.types, DT_VARIANT) &&
           absl::c_all_of(AttrOf(node.def, "output_shapes").list().shape(),
                          has_static_rows);
  }

  // These return whether the functions are ones that the operator can call.

  absl::StatusOr<bool> AddStage(const NodeDef& def, PlanNode* node) {
    Stage& stage = node->stages.emplace_back();
    stage.op = def.op();
    stage.name = NameOf(def).empty() ? def.op() : NameOf(def);
    stage.input_types = node->inputs[0]->types;
    stage.any_order = MayReorder(def);
    stage.log_warning = AttrOf(def, "log_warning").b();
    stage.batch_size = node->Binding("batch_size");
    stage.parallel_calls = node->Binding("num_parallel_calls");
    const char* name = StageFunction(def);
    if (name == nullptr) {
      stage.kind = Stage::Kind::kIgnoreErrors;
      return true;
    }
    if (AttrOf(def, "force_synchronous").b()) {
      node->obstacle = {"map", "it must not run ahead: drop `synchronous=True`",
                        "", ""};
      return false;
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
    const Program* program = planned.function.program.get();
    if (program == nullptr) {
      node->obstacle = planned.obstacle;
    } else if (program->effects.stateful && stage.any_order) {
      node->obstacle = {
          "map",
          "its calls may wait for each other: drop `deterministic=False`", "",
          ""};
    } else if (stage.kind != Stage::Kind::kMap &&
               program->result_types != DataTypeVector{DT_BOOL}) {
      node->obstacle = {def.op(), "its predicate must return one boolean", "",
                        ""};
    }
    return program != nullptr && node->obstacle.op.empty();
  }

  absl::StatusOr<bool> AddFunctions(const NodeDef& def,
                                    absl::Span<const char* const> names,
                                    PlanNode* node) {
    for (const char* name : names) {
      ABSL_ASSIGN_OR_RETURN(const FunctionPlanner::Planned planned,
                            functions_.Plan(def, name));
      const bool may_draw = options_.level > 3 && def.op() == "ScanDataset";
      if (!IsPure(planned.function.program.get(), may_draw)) return false;
      node->functions[name] = planned.function;
    }
    return true;
  }

  // `flat_map` and `interleave`.
  absl::StatusOr<bool> AddNested(const NodeDef& def, PlanNode* node) {
    const PlanNode& input = *node->inputs[0];
    // A symbolic checkpoint would have to hold the element, which may be a
    // dataset.
    if (options_.symbolic_checkpoints &&
        absl::c_linear_search(input.types, DT_VARIANT)) {
      return false;
    }
    ABSL_ASSIGN_OR_RETURN(node->inner,
                          MakeInnerPlan(context_, &functions_, def, "f",
                                        input.def.op() == "WindowDataset"));
    // One dataset that blocks must not hold up the others.
    return node->inner &&
           !(MayReorder(def) && node->inner->root->traits.needed_only);
  }

  // The key is a stage.
  absl::StatusOr<bool> AddGrouping(const NodeDef& def, bool reduces,
                                   PlanNode* node) {
    ABSL_ASSIGN_OR_RETURN(
        const bool pure,
        reduces ? AddFunctions(
                      def,
                      {"key_func", "init_func", "reduce_func", "finalize_func"},
                      node)
                : AddFunctions(def, {"key_func", "window_size_func"}, node));
    const auto gives_int = [&](const char* name) {
      return node->functions[name].program->result_types ==
             DataTypeVector{DT_INT64};
    };
    if (!pure || !gives_int("key_func")) return false;
    Stage& stage = node->stages.emplace_back();
    stage.kind = Stage::Kind::kKey;
    stage.function = node->functions.extract("key_func").mapped();
    stage.op = stage.name = def.op();
    stage.input_types = node->inputs[0]->types;
    if (reduces) return !stage.input_types.empty();
    if (!gives_int("window_size_func") ||
        !node->inputs[0]->def.attr().contains("output_shapes")) {
      return false;
    }
    node->min_rows = LeastResult(*node->functions["window_size_func"].program);
    ABSL_ASSIGN_OR_RETURN(
        node->inner, MakeInnerPlan(context_, &functions_, def, "reduce_func",
                                   /*takes_windows=*/true));
    return node->inner.has_value();
  }

  // An operator that reads either stock's dataset, or its files in blocks.
  absl::StatusOr<PlanPtr> AsStored(const PlanPtr& written) {
    if (options_.symbolic_checkpoints || options_.splits ||
        options_.level == kAsWritten) {
      return written;
    }
    const auto node = std::make_shared<PlanNode>(*written);
    node->kind = &kStoredOperator;
    node->as_written = written;
    node->hidden.clear();
    node->verdicts[0].status = Verdict::Status::kGivesBlocks;
    node->inputs = {written, nullptr};
    if (const std::string& name = AttrOf(node->def, kBlockReader).s();
        !name.empty()) {
      ABSL_ASSIGN_OR_RETURN(node->inputs[1], NodeFor(name));
      node->arguments["files"] = {
          graph_.Bind({AttrOf(node->def, kStoredFiles).s(), DT_STRING})};
      return node;
    }
    PlanNode& file = *(node->inputs[1] = std::make_shared<PlanNode>(*node));
    file.kind = &kCacheFileOperator;
    file.inputs.clear();
    file.verdicts.clear();
    return node;
  }

  const PlanContext& context_;
  PlanGraph& graph_;
  const PlanOptions& options_;
  FunctionPlanner functions_;
  absl::flat_hash_map<std::string, PlanPtr> nodes_;
};

}  // namespace

absl::StatusOr<PlanPtr> Lower(const PlanContext& context,
                              const std::string& dataset) {
  return Lowering(context).NodeFor(dataset);
}

}  // namespace vectorized
}  // namespace tensorflow
