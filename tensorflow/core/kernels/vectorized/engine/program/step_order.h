// SPDX-License-Identifier: Apache-2.0
// Puts the nodes of a graph into the order in which they run.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_STEP_ORDER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_STEP_ORDER_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/graph/graph.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program.h"

namespace tensorflow {
namespace vectorized {

struct OrderedNode {
  // Null for the end of a loop, which goes back to the entry at `loop_begin`.
  const Node* node;
  int loop_begin = 0;
};

// Each node comes after its inputs, and the nodes of a loop stay together.
// Ops with effects come as early as they can, so that the next block can soon
// pass them, and loops as late. `effects` is by node id.
absl::StatusOr<std::vector<OrderedNode>> OrderSteps(
    const Graph& graph, absl::Span<const Effect> effects);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_STEP_ORDER_H_
