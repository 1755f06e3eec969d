// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/plan/dataset_table.h"

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/example_function.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"

namespace tensorflow {
namespace vectorized {
namespace {

struct Family {
  absl::string_view ops;
  DatasetInfo info;
};

using D = DatasetInfo;
constexpr int kLeaf = D::kSource | D::kBounded;
constexpr int kShuffle = D::kBounded | D::kOpensLate | D::kSeeded;
constexpr int kNesting = D::kNests | D::kWithSplits;
constexpr int kBatch = D::kRegroups | D::kBounded | D::kWithSplits;

// Versions are named one by one, since their inputs differ.
constexpr Family kFamilies[] = {
    {"Identity OptimizeDatasetV1000 OptionsDataset",
     {nullptr, D::kTransparent}},

    {"RangeDataset", {&kRangeOperator, kLeaf}},
    {"TensorSliceDataset", {&kSlicesOperator, kLeaf}},
    {"TensorDataset", {&kTensorOperator, kLeaf}},
    {"TextLineDataset", {&kTextLinesOperator, D::kReader | D::kBounded}},
    {"CSVDataset CSVDatasetV2", {&kCsvOperator, D::kReader | D::kBounded}},
    {"FixedLengthRecordDataset FixedLengthRecordDatasetV2 TFRecordDataset "
     "TFRecordDatasetV2 TFRecordDatasetV1000",
     {nullptr, D::kReader | D::kBounded}},
    {"RandomDatasetV2", {&kRandomOperator, kLeaf | D::kSeeded}},
    {"RandomDataset", {&kRandomOperator, kLeaf}},
    {"ListDataset LoadDataset SnapshotChunkDataset "
     "SparseTensorSliceDataset",
     {nullptr, D::kBounded}},

    {"MapDataset ParallelMapDataset ParallelMapDatasetV2 ParseExampleDatasetV2",
     {&kRunOperator, D::kBounded | D::kWithSplits}},
    {"FilterDataset IgnoreErrorsDataset ParallelFilterDataset",
     {&kRunOperator, D::kWithSplits}},
    {"TakeWhileDataset", {&kTakeWhileOperator, D::kBounded | D::kWithSplits}},
    {"PrefetchDataset", {&kPrefetchOperator, D::kBounded | D::kWithSplits}},
    {"ScanDataset", {&kScanOperator, D::kBounded | D::kWithSplits}},

    {"TakeDataset", {&kTakeOperator, D::kBounded | D::kWithSplits}},
    {"SkipDataset", {&kSkipOperator, D::kBounded | D::kWithSplits}},
    {"ShardDataset", {&kShardOperator, D::kBounded | D::kWithSplits}},
    {"AssertCardinalityDataset", {&kAssertCardinalityOperator, D::kBounded}},
    {"RepeatDataset", {&kRepeatOperator, D::kBounded | D::kOpensLate}},
    {"ConcatenateDataset",
     {&kConcatenateOperator, D::kBounded | D::kOpensLate}},
    {"ZipDataset", {&kZipOperator, D::kBounded}},

    {"BatchDatasetV2 MapAndBatchDataset ParallelBatchDataset",
     {&kBatchOperator, kBatch}},
    {"PaddedBatchDatasetV2", {&kPaddedBatchOperator, kBatch}},
    {"UnbatchDataset", {&kUnbatchOperator, D::kRegroups | D::kWithSplits}},
    {"DenseToSparseBatchDataset", {&kSparseBatchOperator, kBatch}},
    {"RebatchDatasetV2", {&kRebatchOperator, kBatch}},
    {"RebatchDataset RebatchDatasetV1000 WindowDataset",
     {nullptr, D::kBounded}},

    {"ShuffleDatasetV3", {&kShuffleOperator, kShuffle}},
    {"ShuffleAndRepeatDatasetV2", {&kShuffleAndRepeatOperator, kShuffle}},
    {"CacheDatasetV2", {&kCacheOperator, 0}},

    {"FlatMapDataset", {&kFlatMapOperator, kNesting}},
    {"InterleaveDataset", {&kInterleaveOperator, kNesting}},
    {"LegacyParallelInterleaveDatasetV2 ParallelInterleaveDatasetV4",
     {&kParallelInterleaveOperator, kNesting}},
    {"DirectedInterleaveDataset", {&kChooseOperator, 0}},
    {"GroupByWindowDataset", {&kGroupOperator, D::kWithSplits}},
    {"ExperimentalGroupByReducerDataset GroupByReducerDataset",
     {&kReducerOperator, D::kWithSplits, /*level=*/4}},
};

}  // namespace

bool WorksAhead(absl::string_view op) {
  return op == "PrefetchDataset" || op == "MapAndBatchDataset" ||
         op == kParseExampleDataset ||
         (absl::StartsWith(op, "Parallel") &&
          !absl::StrContains(op, "Interleave"));
}

DatasetInfo FindDataset(absl::string_view op) {
  for (const Family& family : kFamilies) {
    if (absl::c_linear_search(absl::StrSplit(family.ops, ' '), op))
      return family.info;
  }
  return {};
}

}  // namespace vectorized
}  // namespace tensorflow
