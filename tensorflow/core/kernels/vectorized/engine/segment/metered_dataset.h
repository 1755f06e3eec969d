// SPDX-License-Identifier: Apache-2.0
// Measures a stock iterator that another one reads.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_METERED_DATASET_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_METERED_DATASET_H_

#include <memory>

#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/engine/measure/meter.h"

namespace tensorflow {
namespace vectorized {

// Neither checkpoints nor the autotuner see the result's own iterator.
core::RefCountPtr<data::DatasetBase> MakeMetered(
    const data::DatasetBase* original, std::shared_ptr<Meter> meter);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_METERED_DATASET_H_
