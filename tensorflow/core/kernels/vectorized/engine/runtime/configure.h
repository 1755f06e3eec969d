// SPDX-License-Identifier: Apache-2.0
// What an iterator's options and its host allow the engine.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_CONFIGURE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_CONFIGURE_H_

#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/runtime.h"

namespace tensorflow {
namespace vectorized {

// Fills in the settings of `runtime`, and returns those for its queue.
WorkQueue::Limits Configure(data::IteratorContext* ctx, Runtime* runtime);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_CONFIGURE_H_
