// SPDX-License-Identifier: Apache-2.0
// Checkpoints of format 2.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_FORMAT2_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_FORMAT2_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/saved.h"

namespace tensorflow {
namespace vectorized {

// Writes `saved` under `prefix`, and reads it back.
absl::Status WriteSaved(SavedPtr saved, const std::string& prefix,
                        bool symbolic, data::IteratorStateWriter* writer);
absl::StatusOr<SavedPtr> ReadSaved(data::IteratorContext* ctx,
                                   const std::string& prefix,
                                   data::IteratorStateReader* reader);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_FORMAT2_H_
