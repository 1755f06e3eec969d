// SPDX-License-Identifier: Apache-2.0
// The operators, which dataset_table.cc gives to the dataset ops.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_OPERATORS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_OPERATORS_H_

#include "tensorflow/core/kernels/vectorized/engine/plan/plan.h"

namespace tensorflow {
namespace vectorized {

// pipe.cc
extern const OperatorKind kRunOperator, kTakeWhileOperator, kPrefetchOperator;
// sources.cc
extern const OperatorKind kRangeOperator, kSlicesOperator, kTensorOperator,
    kShuffledSlicesOperator, kRepeatedTensorOperator;
// slicing.cc
extern const OperatorKind kTakeOperator, kSkipOperator, kShardOperator,
    kRepeatOperator, kConcatenateOperator, kZipOperator, kAssertCardinalityOperator,
    kScanOperator;
// regrouping.cc
extern const OperatorKind kBatchOperator, kPaddedBatchOperator, kUnbatchOperator,
    kWindowsOperator;
// holding.cc
extern const OperatorKind kShuffleOperator, kCacheOperator;
// merging.cc
extern const OperatorKind kFlatMapOperator, kInterleaveOperator,
    kParallelInterleaveOperator, kChooseOperator, kGroupOperator;

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_OPERATORS_H_
