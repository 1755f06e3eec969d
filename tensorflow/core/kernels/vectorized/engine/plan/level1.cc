// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/plan/level1.h"

#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/framework/resource_handle.h"
#include "tensorflow/core/framework/variant.h"
#include "tensorflow/core/kernels/vectorized/common/dataset_graph.h"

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

bool IsDatasetOf(absl::string_view op, absl::string_view kinds) {
  return absl::c_any_of(absl::StrSplit(kinds, ' '),
                        [&](absl::string_view kind) {
                          return IsVersionOf(op, absl::StrCat(kind, "Dataset"));
                        });
}

// The nodes of the functions of `node`, and of those that they call.
bool AllInnerNodes(const FunctionLibraryDefinition& library,
                   const NodeDef& node,
                   absl::FunctionRef<bool(const NodeDef&)> test) {
  GraphDef graph;
  *graph.add_node() = node;
  const FunctionLibraryDefinition reached = library.ReachableDefinitions(graph);
  return absl::c_all_of(
      reached.ListFunctionNames(), [&](const std::string& name) {
        return absl::c_all_of(reached.Find(name)->node_def(), test);
      });
}

bool IsPure(const FunctionLibraryDefinition& library, const NodeDef& node) {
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

// Finds the seed generators that are drawn from after the first element.
class Judge {
 public:
  Judge(const PlanGraph& graph,
        absl::FunctionRef<bool(const NodeDef&)> is_stage)
      : graph_(graph), is_stage_(is_stage) {}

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
        !(is_stage_(*node) || IsPure(graph_.library(), *node))) {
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
  const absl::FunctionRef<bool(const NodeDef&)> is_stage_;
  std::vector<std::string> late_;
};

}  // namespace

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

bool ReadsFilesOnly(const FunctionLibraryDefinition& library,
                    const NodeDef& flat_map) {
  int readers = 0;
  return AllInnerNodes(library, flat_map,
                       [&](const NodeDef& inner) {
                         const bool reader = IsDatasetOf(
                             inner.op(), "FixedLengthRecord TFRecord TextLine");
                         readers += reader;
                         return reader ||
                                IsAnyOf(inner.op(),
                                        {"Const", "Identity", "NoOp"});
                       }) &&
         readers == 1;
}

bool ReadAheadAtLevel1(const PlanGraph& graph, const std::string& dataset,
                       absl::FunctionRef<bool(const NodeDef&)> is_stage) {
  Judge judge(graph, is_stage);
  return judge.Allows(dataset, /*late=*/false, /*cached=*/false) &&
         judge.GeneratorsAreOwn();
}

}  // namespace vectorized
}  // namespace tensorflow
