// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/blocks/shared_function.h"

#include <functional>
#include <vector>

#include "absl/status/status_macros.h"

namespace tensorflow {
namespace vectorized {

CallContext::CallContext(data::IteratorContext* ctx)
    : pooled_(ctx), inline_(ctx), allocator_(ctx->allocator({})) {
  *inline_.runner() = [](std::function<void()> fn) { fn(); };
}

absl::Status SharedFunction::Instantiate() const {
  absl::call_once(once_,
                  [this] { instance_ = function_.Instantiate(params_); });
  return instance_.status();
}

absl::StatusOr<std::vector<Tensor>> SharedFunction::Call(
    CallContext* ctx, const std::vector<Tensor>& arguments) const {
  ABSL_RETURN_IF_ERROR(Instantiate());
  std::vector<Tensor> results;
  // On the calling thread, the default executor could recurse once for each
  // turn of a loop.
  ABSL_RETURN_IF_ERROR(instance_->function->RunWithBorrowedArgs(
      instance_->single_threaded ? &ctx->inline_ : &ctx->pooled_, arguments,
      &results));
  return results;
}

}  // namespace vectorized
}  // namespace tensorflow
