// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/blocks/read_ahead.h"

#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/framework/resource_handle.h"
#include "tensorflow/core/framework/variant.h"

namespace tensorflow {
namespace vectorized {
namespace {

// What these yield depends on their arguments, inputs and functions alone.
constexpr absl::string_view kPlainDatasets[] = {
    "AssertCardinalityDataset",
    "BatchDataset",
    "CSVDataset",
    "CacheDataset",
    "ConcatenateDataset",
    "DirectedInterleaveDataset",
    "FilterDataset",
    "FixedLengthRecordDataset",
    "FlatMapDataset",
    "GroupByWindowDataset",
    "IgnoreErrorsDataset",
    "InterleaveDataset",
    "LegacyParallelInterleaveDataset",
    "ListDataset",
    "MapAndBatchDataset",
    "MapDataset",
    "MaxIntraOpParallelismDataset",
    "ModelDataset",
    "OptimizeDataset",
    "OptionsDataset",
    "PaddedBatchDataset",
    "ParallelBatchDataset",
    "ParallelFilterDataset",
    "ParallelInterleaveDataset",
    "ParallelMapDataset",
    "ParseExampleDataset",
    "PrefetchDataset",
    "PrivateThreadPoolDataset",
    "RandomDataset",
    "RangeDataset",
    "RebatchDataset",
    "RepeatDataset",
    "ShardDataset",
    "ShuffleAndRepeatDataset",
    "ShuffleDataset",
    "SkipDataset",
    "SparseTensorSliceDataset",
    "TFRecordDataset",
    "TakeDataset",
    "TakeWhileDataset",
    "TensorDataset",
    "TensorSliceDataset",
    "TextLineDataset",
    "UnbatchDataset",
    "WindowDataset",
    "ZipDataset"};

// These count as stateful, but have no more state than their functions.
constexpr absl::string_view kHarmlessOps[] = {"Assert",
                                              "Case",
                                              "DummyMemoryCache",
                                              "DummySeedGenerator",
                                              "If",
                                              "StatefulPartitionedCall",
                                              "While"};

// These make iterators of their inputs as they go.
constexpr absl::string_view kLateDatasets[] = {
    "ConcatenateDataset", "RepeatDataset", "ShuffleAndRepeatDataset",
    "ShuffleDataset", "CacheDataset"};

bool HoldsDatasets(const Tensor& tensor) {
  return tensor.dtype() == DT_VARIANT && tensor.NumElements() > 0 &&
         absl::StrContains(static_cast<Variant*>(tensor.data())->TypeName(),
                           "Dataset");
}

}  // namespace

bool AllNodes(const FunctionLibraryDefinition& library, const std::string& name,
              absl::FunctionRef<bool(const NodeDef&)> test) {
  const FunctionDef* function = library.Find(name);
  if (function == nullptr || !absl::c_all_of(function->node_def(), test)) {
    return false;
  }
  const FunctionLibraryDefinition callees =
      library.ReachableDefinitions(*function);
  return absl::c_all_of(callees.ListFunctionNames(), [&](const auto& callee) {
    return absl::c_all_of(callees.Find(callee)->node_def(), test);
  });
}

ReadAhead::ReadAhead(const DatasetGraph& graph,
                     const FunctionLibraryDefinition& library,
                     absl::flat_hash_set<std::string> pure_functions)
    : graph_(graph),
      library_(library),
      pure_functions_(std::move(pure_functions)) {
  for (const NodeDef& node : graph.def().node()) {
    if (const NodeDef* generator = Generator(node)) {
      ++generator_uses_[GeneratorName(*generator)];
    }
  }
}

const ReadAhead::Verdict& ReadAhead::Through(const NodeDef& node) {
  if (!verdicts_.contains(&node)) {
    Verdict verdict = Judge(node);
    verdicts_[&node] = std::move(verdict);
  }
  return verdicts_[&node];
}

ReadAhead::Verdict ReadAhead::Judge(const NodeDef& node) {
  Verdict verdict;
  if (node.op() == "Const") return verdict;
  if (node.op() == "Placeholder") {
    const absl::StatusOr<Tensor> value = graph_.Value(node);
    verdict.allowed = value.ok() && !HoldsDatasets(*value);
    return verdict;
  }
  verdict.allowed =
      node.op() == "Identity" || IsAnyOf(node.op(), kPlainDatasets);
  for (const auto& [name, attr] : node.attr()) {
    if (attr.has_func()) verdict.allowed &= IsPure(attr.func().name());
  }
  const bool late = IsAnyOf(node.op(), kLateDatasets);
  for (int i = 0; verdict.allowed && i < node.input_size(); ++i) {
    const Verdict& input = Through(graph_.Input(node, i));
    verdict.allowed = input.allowed;
    absl::c_copy(input.generators, std::back_inserter(verdict.generators));
    absl::c_copy(late ? input.generators : input.late_generators,
                 std::back_inserter(verdict.late_generators));
  }
  // A cache keeps the first order that is read to its end.
  if (IsVersionOf(node.op(), "CacheDataset") && !verdict.generators.empty()) {
    verdict.allowed = false;
  }
  if (const NodeDef* generator = Generator(node)) {
    verdict.generators.push_back(generator);
    if (IsVersionOf(node.op(), "ShuffleAndRepeatDataset")) {
      verdict.late_generators.push_back(generator);
    }
  }
  // Two readers of one generator get their seeds in the order that they ask.
  for (const NodeDef* generator : verdict.late_generators) {
    verdict.allowed &= generator_uses_[GeneratorName(*generator)] == 1;
  }
  return verdict;
}

bool ReadAhead::IsPure(const std::string& function) const {
  return pure_functions_.contains(function) ||
         AllNodes(library_, function, [this](const NodeDef& node) {
           const OpDef* op;
           if (library_.Contains(node.op()) ||
               IsAnyOf(node.op(), kPlainDatasets) ||
               IsAnyOf(node.op(), kHarmlessOps)) {
             return true;
           }
           return library_.LookUpOpDef(node.op(), &op).ok() &&
                  !op->is_stateful() &&
                  !absl::StrContains(node.op(), "Dataset") &&
                  !absl::StrContains(node.op(), "PyFunc");
         });
}

// The handle of the generator of a dataset that differs between iterations.
const NodeDef* ReadAhead::Generator(const NodeDef& node) const {
  bool differs = true;
  TryGetNodeAttr(node, "reshuffle_each_iteration", &differs);
  TryGetNodeAttr(node, "rerandomize_each_iteration", &differs);
  const bool has_handle = node.op() == "ShuffleDatasetV2" ||
                          node.op() == "ShuffleDatasetV3" ||
                          node.op() == "ShuffleAndRepeatDatasetV2" ||
                          node.op() == "RandomDatasetV2";
  return has_handle && differs ? &graph_.Input(node, -1) : nullptr;
}

std::string ReadAhead::GeneratorName(const NodeDef& node) const {
  const absl::StatusOr<Tensor> handle = graph_.Value(node);
  return handle.ok() ? handle->scalar<ResourceHandle>()().name() : "";
}

}  // namespace vectorized
}  // namespace tensorflow
