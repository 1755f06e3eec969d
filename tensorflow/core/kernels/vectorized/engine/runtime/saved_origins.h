// SPDX-License-Identifier: Apache-2.0
// The origins of the rows that a checkpoint holds.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_SAVED_ORIGINS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_SAVED_ORIGINS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "tensorflow/core/kernels/vectorized/common/origins.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/saved.h"

namespace tensorflow {
namespace vectorized {

void SaveOrigins(const Origins& origins, int64_t rows, Saved* saved);

// They are empty if `saved` has none.
absl::StatusOr<Origins> RestoreOrigins(const Saved& saved, int64_t rows);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_SAVED_ORIGINS_H_
