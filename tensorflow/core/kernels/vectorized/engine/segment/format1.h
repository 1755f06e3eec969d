// SPDX-License-Identifier: Apache-2.0
// Reads checkpoints of format 1.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_FORMAT1_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_FORMAT1_H_

#include <string>

#include "absl/status/statusor.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/saved.h"

namespace tensorflow {
namespace data {
class IteratorContext;
}  // namespace data

namespace vectorized {

// The state of `node`, a node of a plan of level 1 whose consumer has `prefix`,
// as `Input` would have saved it. It refers to `reader`.
absl::StatusOr<Saved> ReadFormat1(data::IteratorContext* ctx,
                                  data::IteratorStateReader* reader,
                                  const PlanNode& node,
                                  const std::string& prefix);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_FORMAT1_H_
