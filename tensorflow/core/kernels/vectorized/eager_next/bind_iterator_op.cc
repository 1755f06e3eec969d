// SPDX-License-Identifier: Apache-2.0
// Lets Python run stock's `IteratorGetNext` kernel without dispatching an eager
// op, which costs several times what the kernel does.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "tensorflow/c/eager/c_api.h"
#include "tensorflow/c/eager/c_api_experimental.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tensor_internal.h"
#include "tensorflow/core/common_runtime/process_function_library_runtime.h"
#include "tensorflow/core/framework/cancellation.h"
#include "tensorflow/core/framework/collective.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/framework/variant.h"
#include "tensorflow/core/framework/variant_encode_decode.h"
#include "tensorflow/core/platform/denormal.h"

namespace tensorflow {
namespace vectorized {
namespace {

// The kernel, with all that an eager op would get from its runtime.
class BoundIterator {
 public:
  BoundIterator(OpKernelContext* ctx, std::shared_ptr<OpKernel> kernel)
      : kernel_(std::move(kernel)),
        resource_(ctx->input(0)),
        runner_(*ctx->runner()),
        attributes_(kernel_->num_outputs()),
        device_(ctx->device()),
        resources_(ctx->resource_manager()),
        step_id_(ctx->step_id()),
        inline_kernels_(ctx->run_all_kernels_inline()),
        denormals_(port::GetDenormalState()) {
    if (ctx->collective_executor() != nullptr)
      collectives_ = tsl::core::GetNewRef(ctx->collective_executor());
  }

  // An op's own library ends with the cache of kernels, which `set_seed`
  // clears.
  absl::Status CopyLibrary(FunctionLibraryRuntime* library) {
    return library->Clone(&definitions_, &libraries_, &library_,
                          /*skip_flib_def=*/true);
  }

  absl::Status GetNext(TFE_Context* eager, TFE_TensorHandle** components) {
    const port::ScopedRestoreFlushDenormalState restore;
    port::SetDenormalState(denormals_);
    CancellationManager cancellation;
    const TensorValue input(&resource_);
    OpKernelContext::Params params;
    params.op_kernel = kernel_.get();
    params.inputs = {&input, 1};
    params.output_attr_array = attributes_.data();
    params.device = device_;
    params.function_library = library_;
    params.resource_manager = resources_;
    params.step_id = step_id_;
    params.runner = &runner_;
    params.run_all_kernels_inline = inline_kernels_;
    params.collective_executor = collectives_.get();
    params.cancellation_manager = &cancellation;
    OpKernelContext ctx(&params, attributes_.size());
    kernel_->Compute(&ctx);
    if (!ctx.status().ok()) return ctx.status();
    const std::unique_ptr<TF_Status, void (*)(TF_Status*)> unused(
        TF_NewStatus(), TF_DeleteStatus);
    for (size_t i = 0; i < attributes_.size(); ++i) {
      TensorInterface tensor(std::move(*ctx.mutable_output(i)));
      TF_Tensor wrapper{&tensor};
      components[i] =
          TFE_NewTensorHandleFromTensor(eager, &wrapper, unused.get());
    }
    return absl::OkStatus();
  }

 private:
  const std::shared_ptr<OpKernel> kernel_;
  Tensor resource_;
  std::function<void(std::function<void()>)> runner_;
  const std::vector<AllocatorAttributes> attributes_;
  DeviceBase* const device_;
  std::unique_ptr<FunctionLibraryDefinition> definitions_;
  std::unique_ptr<ProcessFunctionLibraryRuntime> libraries_;
  FunctionLibraryRuntime* library_ = nullptr;
  ResourceMgr* const resources_;
  const int64_t step_id_;
  const bool inline_kernels_;
  const port::DenormalState denormals_;
  core::RefCountPtr<CollectiveExecutor> collectives_;
};

// It means nothing in another process.
struct IteratorOwner {
  std::string TypeName() const { return "vectorized::BoundIterator"; }
  void Encode(VariantTensorData*) const {}
  bool Decode(const VariantTensorData&) { return false; }

  std::shared_ptr<BoundIterator> iterator;
};

// Returns a status code. The caller owns the handles in `results`. After an
// error, the first two results are where its message begins and ends, until
// this thread calls again.
int GetNextOf(BoundIterator* iterator, TFE_Context* eager, void** results) {
  const absl::Status status =
      iterator->GetNext(eager, reinterpret_cast<TFE_TensorHandle**>(results));
  if (status.ok()) return 0;
  thread_local std::string message;
  message = status.message();
  results[0] = message.data();
  results[1] = message.data() + message.size();
  return status.raw_code();
}

class BindIteratorOp : public OpKernel {
 public:
  explicit BindIteratorOp(OpKernelConstruction* ctx) : OpKernel(ctx) {
    NodeDef node = def();
    node.set_name("IteratorGetNext");
    node.set_op("IteratorGetNext");
    absl::Status status;
    kernel_ = CreateOpKernel(ctx->device_type(), ctx->device(), cpu_allocator(),
                             node, ctx->graph_def_version(), &status);
    OP_REQUIRES_OK(ctx, status);
  }

  void Compute(OpKernelContext* ctx) override {
    const auto iterator = std::make_shared<BoundIterator>(ctx, kernel_);
    OP_REQUIRES_OK(ctx, iterator->CopyLibrary(ctx->function_library()));
    Tensor owner(DT_VARIANT, {});
    owner.scalar<Variant>()() = IteratorOwner{iterator};
    ctx->set_output(0, owner);
    ctx->set_output(1, Tensor(reinterpret_cast<uint64_t>(&GetNextOf)));
    ctx->set_output(2, Tensor(reinterpret_cast<uint64_t>(iterator.get())));
  }

 private:
  std::shared_ptr<OpKernel> kernel_;
};

REGISTER_KERNEL_BUILDER(Name("BindIteratorV1000").Device(DEVICE_CPU),
                        BindIteratorOp);

}  // namespace

}  // namespace vectorized
}  // namespace tensorflow
