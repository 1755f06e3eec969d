// SPDX-License-Identifier: Apache-2.0
// A function that is instantiated once for all the iterators of a dataset.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_SHARED_FUNCTION_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_SHARED_FUNCTION_H_

#include <functional>
#include <utility>
#include <vector>

#include "absl/base/call_once.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/common/dataset_function.h"

namespace tensorflow {
namespace vectorized {

// What a thread needs to call functions.
class CallContext {
 public:
  explicit CallContext(data::IteratorContext* ctx);

  Allocator* allocator() const { return allocator_; }
  bool cancelled() {
    return pooled_.cancellation_manager() != nullptr &&
           pooled_.cancellation_manager()->IsCancelled();
  }

 private:
  friend class SharedFunction;

  data::IteratorContext pooled_;
  data::IteratorContext inline_;  // Its runner is the calling thread.
  Allocator* allocator_;
};

// Instantiating a function runs Grappler, which can take longer than an epoch.
class SharedFunction {
 public:
  // The kernel's runtime must outlive this, as that of a rewritten graph does.
  SharedFunction(OpKernelContext* ctx, DatasetFunction function)
      : params_(ctx), runner_(*ctx->runner()), function_(std::move(function)) {
    params_.runner = &runner_;
  }

  // Does its work on the first call only.
  absl::Status Instantiate() const;

  absl::StatusOr<std::vector<Tensor>> Call(
      CallContext* ctx, const std::vector<Tensor>& arguments) const;

 private:
  data::InstantiateCapturedFunctionParams params_;
  std::function<void(std::function<void()>)> runner_;
  const DatasetFunction function_;
  mutable absl::once_flag once_;
  mutable absl::StatusOr<DatasetFunction::Instance> instance_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_SHARED_FUNCTION_H_
