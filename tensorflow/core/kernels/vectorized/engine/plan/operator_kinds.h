// SPDX-License-Identifier: Apache-2.0
// The operators, which dataset_table.cc gives to the dataset ops. These files
// of operators/ define them.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_OPERATOR_KINDS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_OPERATOR_KINDS_H_

#include "tensorflow/core/kernels/vectorized/engine/plan/plan.h"

namespace tensorflow {
namespace vectorized {

// cache.cc
extern const OperatorKind kCacheOperator;
// cache_file.cc
extern const OperatorKind kCacheFileOperator;
// flat_map.cc
extern const OperatorKind kFlatMapOperator, kGroupOperator;
// merging.cc
extern const OperatorKind kInterleaveOperator, kParallelInterleaveOperator,
    kChooseOperator;
// stages.cc
extern const OperatorKind kRunOperator, kTakeWhileOperator, kPrefetchOperator;
// reducer.cc
extern const OperatorKind kReducerOperator;
// regrouping.cc
extern const OperatorKind kBatchOperator, kPaddedBatchOperator,
    kSparseBatchOperator;
// scan.cc
extern const OperatorKind kScanOperator;
// shuffle.cc
extern const OperatorKind kShuffleOperator, kShuffleAndRepeatOperator;
// shuffled_records.cc
extern const OperatorKind kShuffledRecordsOperator;
// slicing.cc
extern const OperatorKind kTakeOperator, kSkipOperator, kShardOperator,
    kRepeatOperator, kConcatenateOperator, kZipOperator,
    kAssertCardinalityOperator;
// sources.cc
extern const OperatorKind kRangeOperator, kRandomOperator, kSlicesOperator,
    kTensorOperator, kRepeatedTensorOperator, kShuffledSlicesOperator;
// stored.cc
extern const OperatorKind kStoredOperator;
// text_files.cc
extern const OperatorKind kTextLinesOperator, kCsvOperator;
// unbatching.cc
extern const OperatorKind kUnbatchOperator, kRebatchOperator;
// windows.cc
extern const OperatorKind kWindowsOperator;

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_OPERATOR_KINDS_H_
