// SPDX-License-Identifier: Apache-2.0
// Runs in the engine a dataset that a function makes anew at each call.

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/base/call_once.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/planner.h"
#include "tensorflow/core/kernels/vectorized/engine/program/kernel_call.h"
#include "tensorflow/core/kernels/vectorized/engine/program/row_interpreter.h"
#include "tensorflow/core/kernels/vectorized/engine/segment/segment.h"

namespace tensorflow {
namespace vectorized {
namespace {

// It is planned once, as the function of a `flat_map` is.
class PlannedDatasetOp : public OpKernel {
 public:
  using OpKernel::OpKernel;

  void Compute(OpKernelContext* ctx) override {
    absl::call_once(planned_, [&] { status_ = Plan(ctx->function_library()); });
    OP_REQUIRES_OK(ctx, status_);
    if (instance_ == nullptr) return ctx->set_output(0, ctx->input(0));
    std::vector<Tensor> arguments;
    for (int i = 1; i < ctx->num_inputs(); ++i)
      arguments.push_back(ctx->input(i));
    KernelCaller caller(*instance_->program().host,
                        ctx->cancellation_manager());
    OP_REQUIRES_VALUE(Bindings bindings, ctx,
                      RowInterpreter(*instance_, &caller).Call(arguments, {}));
    data::DatasetBase* written;
    Tensor* handle;
    OP_REQUIRES_OK(ctx,
                   data::GetDatasetFromVariantTensor(ctx->input(0), &written));
    OP_REQUIRES_OK(ctx, ctx->allocate_output(0, {}, &handle));
    OP_REQUIRES_OK(
        ctx, data::StoreDatasetInVariantTensor(
                 MakeSegment(written, root_, std::move(bindings), kNewestLevel)
                     .release(),
                 handle));
  }

 private:
  absl::Status Plan(FunctionLibraryRuntime* runtime) {
    PlanGraph graph({}, *runtime->GetFunctionLibraryDefinition());
    FunctionPlanner functions(runtime, &graph, kNewestLevel, name(),
                              std::nullopt);
    ABSL_ASSIGN_OR_RETURN(const std::optional<InnerPlan> plan,
                          MakeInnerPlan({runtime, graph, {}}, &functions, def(),
                                        "f", /*takes_windows=*/false));
    if (!plan || plan->root->is_stock()) return absl::OkStatus();
    root_ = plan->root;
    ABSL_ASSIGN_OR_RETURN(instance_,
                          ProgramInstance::Create(plan->function.program));
    return absl::OkStatus();
  }

  absl::once_flag planned_;
  absl::Status status_;
  PlanPtr root_;
  std::unique_ptr<ProgramInstance> instance_;
};

REGISTER_KERNEL_BUILDER(Name("_PlannedDataset").Device(DEVICE_CPU),
                        PlannedDatasetOp);

}  // namespace

}  // namespace vectorized
}  // namespace tensorflow
