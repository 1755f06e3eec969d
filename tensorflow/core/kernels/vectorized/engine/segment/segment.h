// SPDX-License-Identifier: Apache-2.0
// A tree of operators, as a dataset that stock's iterators can read.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_SEGMENT_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_SEGMENT_H_

#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan.h"

namespace tensorflow {
namespace vectorized {

// It stands in for `original`. `level` is that of the plan.
core::RefCountPtr<data::DatasetBase> MakeSegment(
    const data::DatasetBase* original, PlanPtr root, Bindings bindings,
    int level);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_SEGMENT_H_
