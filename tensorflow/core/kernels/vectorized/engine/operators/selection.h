// SPDX-License-Identifier: Apache-2.0
// Reads only some rows of a dataset that is restored for that purpose.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_SELECTION_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_SELECTION_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"

namespace tensorflow {
namespace vectorized {

struct Selection {
  // For each of the next rows, errors too. None follows those.
  std::vector<bool> wanted;
  // So many rows come before those.
  int64_t skip = 0;
};

// Whether the rows can be selected from the input of `node`, which then need
// not compute the others. `saved` is as `Input::Save` gives it.
bool PassesSelectionOn(const PlanNode& node, const Saved& saved);

// Restores the dataset of `scope` as `Input::Restore` does. The result gives
// the rows of its selection, and has no checkpoints.
absl::StatusOr<std::unique_ptr<Operator>> RestoreSelected(
    const std::string& key, const Saved& parent, const Scope& scope);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_SELECTION_H_
