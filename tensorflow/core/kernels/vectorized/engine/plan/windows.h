// SPDX-License-Identifier: Apache-2.0
// Recognizes a `flat_map` that makes one batch of each window.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_WINDOWS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_WINDOWS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "tensorflow/core/kernels/vectorized/engine/plan/plan_graph.h"

namespace tensorflow {
namespace vectorized {

struct WindowBatches {
  // The component of the window that each one of the batch comes from.
  std::vector<int> components;
  // A window with fewer rows gives no batch.
  int64_t min_rows = 0;
};

// `function` takes the datasets of a window of up to `size` rows. It may zip
// them before or after it batches them.
std::optional<WindowBatches> MatchWindowBatches(
    const FunctionLibraryDefinition& library, const FunctionDef& function,
    int64_t size);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_WINDOWS_H_
