// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/blocks/rewrite.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/kernels/vectorized/blocks/read_ahead.h"
#include "tensorflow/core/kernels/vectorized/blocks/stage_attrs.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr char kMapAndBatch[] = "MapAndBatchDataset";
constexpr char kArgumentTypes[] = "Targuments";
constexpr int64_t kAutotune = -1;

// The name of a node of the new graph.
using Name = std::string;

absl::flat_hash_set<std::string> Names(const BlockFunctions& functions) {
  absl::flat_hash_set<std::string> names;
  for (const auto& [name, unused] : functions) names.insert(name);
  return names;
}

const AttrValue& Attr(const NodeDef& node, const std::string& name) {
  const auto found = node.attr().find(name);
  return found == node.attr().end() ? AttrValue::default_instance()
                                    : found->second;
}

const std::string& FunctionName(const NodeDef& node) {
  return Attr(node, HasNodeAttr(node, "f") ? "f" : "predicate").func().name();
}

// The map in a MapAndBatchDataset.
NodeDef UnfusedMap(const NodeDef& node) {
  NodeDef map = node;
  map.set_name(absl::StrCat(node.name(), "/map"));
  map.set_op("MapDataset");
  map.clear_experimental_type();
  map.mutable_input()->DeleteSubrange(map.input_size() - 3, 3);
  for (auto& shape : *(*map.mutable_attr())["output_shapes"]
                          .mutable_list()
                          ->mutable_shape()) {
    if (shape.dim_size() > 0) shape.mutable_dim()->DeleteSubrange(0, 1);
  }
  return map;
}

class Rewriter {
 public:
  Rewriter(const DatasetGraph& graph, const FunctionLibraryDefinition& library,
           const BlockFunctions& functions)
      : graph_(graph),
        library_(library),
        functions_(functions),
        read_ahead_(graph, library, Names(functions)) {}

  absl::StatusOr<RewrittenGraph> Rewrite() && {
    *result_.def.mutable_versions() = graph_.def().versions();
    for (const NodeDef& node : graph_.def().node()) {
      if (node.op() == "_Retval") continue;
      copies_[node.name()] = &(*result_.def.add_node() = node);
    }
    ABSL_ASSIGN_OR_RETURN(result_.output, Elements(graph_.output()));
    return std::move(result_);
  }

 private:
  // The dataset that `node` reads, past any options.
  const NodeDef& Source(const NodeDef& node) const {
    const NodeDef& input = graph_.Input(node, 0);
    return input.op() == "OptionsDataset" ? Source(input) : input;
  }

  // What a stock consumer of `node` should read.
  absl::StatusOr<Name> Elements(const NodeDef& node) {
    std::optional<Name> stand_in;
    if (node.op() == "BatchDatasetV2" || node.op() == kMapAndBatch) {
      ABSL_ASSIGN_OR_RETURN(stand_in, Batch(node));
    } else {
      ABSL_ASSIGN_OR_RETURN(stand_in, Run(node, /*batch_size=*/0));
    }
    if (stand_in) return *stand_in;
    // One reads its input by index, and the other rewrites its own.
    if (node.op() != "GlobalShuffleDataset" &&
        node.op() != "OptimizeDatasetV1000") {
      for (int i = 0; i < node.input_size(); ++i) {
        const NodeDef& input = graph_.Input(node, i);
        if (input.input_size() == 0) continue;
        ABSL_ASSIGN_OR_RETURN(const Name name, Elements(input));
        copies_[node.name()]->set_input(i, name);
      }
    }
    return node.name();
  }

  // A stand-in for the source `node`, if it can hand over blocks.
  absl::StatusOr<std::optional<Name>> BlockSource(const NodeDef& node) {
    if (node.op() == "RangeDataset") return Range(node);
    if (node.op() == "TensorSliceDataset") return Slices(node, node)->name();
    if (node.op() == "FlatMapDataset") return Files(node);
    const bool repeats = node.op() == "ShuffleAndRepeatDatasetV2";
    if ((!repeats && node.op() != "ShuffleDatasetV3") ||
        Source(node).op() != "TensorSliceDataset") {
      return std::nullopt;
    }
    ABSL_ASSIGN_OR_RETURN(const int64_t buffer_size,
                          graph_.Scalar<int64_t>(node, 1));
    ABSL_ASSIGN_OR_RETURN(
        const int64_t count,
        repeats ? graph_.Scalar<int64_t>(node, 4) : absl::StatusOr<int64_t>(1));
    NodeDef* slices = Slices(node, Source(node));
    slices->add_input(graph_.Input(node, -1).name());
    AddNodeAttr("num_generators", 1, slices);
    // A negative size asks for a buffer that holds everything.
    AddNodeAttr(
        "buffer_size",
        buffer_size > 0 ? buffer_size : std::numeric_limits<int64_t>::max(),
        slices);
    AddNodeAttr("count", count, slices);
    return slices->name();
  }

  std::optional<Name> Range(const NodeDef& node) {
    const auto& types = Attr(node, "output_types").list().type();
    if (types.size() != 1 || (types[0] != DT_INT64 && types[0] != DT_INT32 &&
                              types[0] != DT_FLOAT && types[0] != DT_DOUBLE)) {
      return std::nullopt;
    }
    NodeDef* range = AddStandIn("_BlockRangeDataset", node);
    for (const std::string& input : node.input()) range->add_input(input);
    return range->name();
  }

  NodeDef* Slices(const NodeDef& original, const NodeDef& source) {
    NodeDef* slices = AddStandIn("_BlockSliceDataset", original);
    for (const std::string& input : source.input()) slices->add_input(input);
    AddNodeAttr("Tcomponents", Attr(source, "Toutput_types"), slices);
    return slices;
  }

  absl::StatusOr<std::optional<Name>> Files(const NodeDef& node) {
    int readers = 0;
    const bool plain =
        AllNodes(library_, FunctionName(node), [&](const NodeDef& inner) {
          const bool reader =
              IsAnyOf(inner.op(), {"FixedLengthRecordDataset",
                                   "TFRecordDataset", "TextLineDataset"});
          readers += reader;
          return reader || IsAnyOf(inner.op(), {"Const", "Identity", "NoOp"});
        });
    if (!plain || readers != 1) return std::nullopt;
    ABSL_ASSIGN_OR_RETURN(const Name names, Elements(graph_.Input(node, 0)));
    NodeDef* files = AddStandIn("_BlockFlatMapDataset", node);
    files->add_input(names);
    for (int i = 1; i < node.input_size(); ++i) files->add_input(node.input(i));
    AddNodeAttr("f", Attr(node, "f"), files);
    AddNodeAttr(kArgumentTypes, Attr(node, kArgumentTypes), files);
    return files->name();
  }

  absl::StatusOr<std::optional<Name>> Batch(const NodeDef& node) {
    const bool fused = node.op() == kMapAndBatch;
    ABSL_ASSIGN_OR_RETURN(const int64_t size,
                          graph_.Scalar<int64_t>(node, fused ? -3 : 1));
    ABSL_ASSIGN_OR_RETURN(const bool drop_remainder,
                          graph_.Scalar<bool>(node, -1));
    // Another fused batch below this one is not a stage.
    if (!fused && Source(node).op() == kMapAndBatch) return std::nullopt;
    ABSL_ASSIGN_OR_RETURN(std::optional<Name> rows,
                          Run(fused ? node : Source(node), size));
    if (!rows && !fused) {
      ABSL_ASSIGN_OR_RETURN(rows, BlockSource(Source(node)));
    }
    if (!rows) return rows;
    NodeDef* batch = AddStandIn("_BlockBatchDataset", node);
    batch->add_input(*rows);
    AddNodeAttr("batch_size", size, batch);
    AddNodeAttr("drop_remainder", drop_remainder, batch);
    AddNodeAttr("fused", fused, batch);
    return batch->name();
  }

  bool IsStage(const NodeDef& node) const {
    return node.op() == "IgnoreErrorsDataset" ||
           ((node.op() == "FilterDataset" ||
             IsAnyOf(node.op(), {"MapDataset", "ParallelFilterDataset",
                                 "ParallelMapDataset"})) &&
            functions_.contains(FunctionName(node)));
  }

  // A stand-in for the run of stages that ends in `last`, if there is one.
  // For a MapAndBatchDataset, it is the run that ends in its map.
  absl::StatusOr<std::optional<Name>> Run(const NodeDef& last,
                                          int64_t batch_size) {
    const bool fused = last.op() == kMapAndBatch;
    if (fused ? !functions_.contains(FunctionName(last)) : !IsStage(last)) {
      return std::nullopt;
    }
    std::vector<const NodeDef*> stages = {&last};
    while (IsStage(Source(*stages.back()))) {
      stages.push_back(&Source(*stages.back()));
    }
    absl::c_reverse(stages);
    const NodeDef& source = Source(*stages.front());
    const ReadAhead::Verdict& verdict = read_ahead_.Through(source);
    if (!verdict.allowed || absl::c_all_of(stages, [](const NodeDef* stage) {
          return FunctionName(*stage).empty();
        })) {
      return std::nullopt;
    }

    ABSL_ASSIGN_OR_RETURN(std::optional<Name> input, BlockSource(source));
    if (!input) {
      ABSL_ASSIGN_OR_RETURN(input, Elements(source));
    }
    const NodeDef& original =
        fused ? (*result_.def.add_node() = UnfusedMap(last)) : last;
    NodeDef* run = AddStandIn("_BlockRunDataset", original);
    run->add_input(*input);
    std::vector<std::string> serialized;
    DataTypeVector types;
    int64_t parallelism = 0;
    for (const NodeDef* stage : stages) {
      const auto& captured = Attr(*stage, kArgumentTypes).list().type();
      for (int i = 0; i < captured.size(); ++i) {
        run->add_input(stage->input(1 + i));
        types.push_back(static_cast<DataType>(captured[i]));
      }
      serialized.push_back(AsStage(stage == &last ? original : *stage));
      const int64_t calls = ParallelCalls(*stage);
      parallelism = std::min(parallelism, calls) == kAutotune
                        ? kAutotune
                        : std::max(parallelism, calls);
    }
    for (const NodeDef* generator : verdict.late_generators) {
      run->add_input(generator->name());
    }
    AddNodeAttr("stages", serialized, run);
    AddNodeAttr(kArgumentTypes, types, run);
    AddNodeAttr("num_generators",
                static_cast<int64_t>(verdict.late_generators.size()), run);
    AddNodeAttr("parallelism", parallelism, run);
    AddNodeAttr("batch_size", batch_size, run);
    return run->name();
  }

  // How many elements stock works on ahead of its consumer.
  int64_t ParallelCalls(const NodeDef& stage) const {
    const bool fused = stage.op() == kMapAndBatch;
    if (!fused && !absl::StartsWith(stage.op(), "Parallel")) return 0;
    return graph_.Scalar<int64_t>(stage, fused ? -2 : -1).value_or(kAutotune);
  }

  std::string AsStage(NodeDef node) const {
    const auto found = functions_.find(FunctionName(node));
    if (found != functions_.end() &&
        found->second.function.name() != found->first) {
      const BlockFunction& block = found->second;
      const bool has_loops =
          !AllNodes(library_, block.function.name(), [](const NodeDef& inner) {
            return !IsAnyOf(inner.op(), {"MapRows", "StatelessWhile", "While"});
          });
      AddNodeAttr(kBlockFunctionAttr, block.function, &node);
      AddNodeAttr(kBlockRowsAttr, block.max_rows, &node);
      AddNodeAttr(kHasLoopsAttr, has_loops, &node);
    }
    return node.SerializeAsString();
  }

  NodeDef* AddStandIn(const char* op, const NodeDef& original) {
    result_.changed = true;
    NodeDef* node = result_.def.add_node();
    node->set_name(absl::StrCat(original.name(), "/", op));
    node->set_op(op);
    node->add_input(original.name());
    return node;
  }

  const DatasetGraph& graph_;
  const FunctionLibraryDefinition& library_;
  const BlockFunctions& functions_;
  ReadAhead read_ahead_;
  RewrittenGraph result_;
  absl::flat_hash_map<std::string, NodeDef*> copies_;
};

}  // namespace

absl::StatusOr<RewrittenGraph> RewriteForBlocks(
    const DatasetGraph& graph, const FunctionLibraryDefinition& library,
    const BlockFunctions& functions) {
  return Rewriter(graph, library, functions).Rewrite();
}

}  // namespace vectorized
}  // namespace tensorflow
