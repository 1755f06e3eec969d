// SPDX-License-Identifier: Apache-2.0
// Vectorizes a pipeline, for other kernels.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPS_VECTORIZED_DATASET_OP_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPS_VECTORIZED_DATASET_OP_H_

#include <string>

#include "absl/status/statusor.h"
#include "tensorflow/core/framework/dataset.h"

namespace tensorflow {
namespace vectorized {

// While it lives, an iterator that this thread makes of a vectorized dataset
// opens nothing, since it is about to be restored.
class ScopedRestore {
 public:
  ScopedRestore() { active_ = true; }
  ~ScopedRestore() { active_ = false; }

  static bool active() { return active_; }

 private:
  static thread_local bool active_;
};

bool IsVectorized(const data::DatasetBase& dataset);

// The datasets of one site share their random counters within an iterator.
std::string NewSite();

// The caller initializes the result.
absl::StatusOr<core::RefCountPtr<data::DatasetBase>> Vectorize(
    OpKernelContext* ctx, const data::DatasetBase* input,
    const std::string& site);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPS_VECTORIZED_DATASET_OP_H_
