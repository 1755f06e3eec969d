// SPDX-License-Identifier: Apache-2.0
// Pieces of iterator checkpoints.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_CHECKPOINT_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_CHECKPOINT_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/framework/dataset.h"

namespace tensorflow {
namespace vectorized {

absl::Status WriteTensors(data::IteratorStateWriter* writer,
                          absl::string_view prefix, absl::string_view key,
                          absl::Span<const Tensor> tensors);

absl::StatusOr<std::vector<Tensor>> ReadTensors(
    data::IteratorContext* ctx, data::IteratorStateReader* reader,
    absl::string_view prefix, absl::string_view key);

// Fails unless 0 <= `value` < `limit`, as when the checkpoint is of another
// pipeline.
absl::Status CheckRestored(absl::string_view prefix, absl::string_view key,
                           int64_t value, int64_t limit);

// Holds back the symbolic checkpoint of an input until the consumer has had
// all that was read from it. Without symbolic checkpoints it does nothing.
class DeferredCheckpoint {
 public:
  // Calls `read` with a context that keeps what the input reports.
  void Call(data::IteratorContext* ctx,
            absl::FunctionRef<void(data::IteratorContext*)> read);

  // Reports it all to `ctx`.
  void Commit(data::IteratorContext* ctx);

 private:
  std::optional<data::MemoryCheckpoint> held_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_CHECKPOINT_H_
