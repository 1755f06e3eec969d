// SPDX-License-Identifier: Apache-2.0
// `reduce` of a vectorized dataset, whose function runs with no executor.
//
// Any other `reduce` is left to stock's kernel.

#include <cfenv>
#include <memory>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/base/call_once.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/common_runtime/device_mgr.h"
#include "tensorflow/core/data/captured_function.h"
#include "tensorflow/core/data/dataset_utils.h"
#include "tensorflow/core/data/root_dataset.h"
#include "tensorflow/core/framework/function_handle_cache.h"
#include "tensorflow/core/kernels/data/reduce_dataset_op.h"
#include "tensorflow/core/kernels/vectorized/engine/measure/meter.h"
#include "tensorflow/core/kernels/vectorized/engine/ops/vectorized_dataset_op.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan_graph.h"
#include "tensorflow/core/kernels/vectorized/engine/program/kernel_call.h"
#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program_cache.h"
#include "tensorflow/core/kernels/vectorized/engine/program/row_interpreter.h"
#include "tensorflow/core/platform/denormal.h"
#include "tensorflow/core/platform/setround.h"

namespace tensorflow {
namespace vectorized {
namespace {

bool ReadsVectorized(const data::DatasetBase* dataset) {
  std::vector<const data::DatasetBase*> inputs;
  while (!IsVectorized(*dataset)) {
    if (!dataset->InputDatasets(&inputs).ok() || inputs.empty()) return false;
    dataset = std::exchange(inputs, {})[0];
  }
  return true;
}

// Stock may place the function on another device, which rounds in its own way.
bool MayRoundOtherwise(const Program& program, const DeviceMgr& devices) {
  const auto has_floats = [](const Step& step) {
    return step.node &&
           absl::c_any_of(step.node->input_types, [](DataType type) {
             return DataTypeIsFloating(type) || DataTypeIsComplex(type);
           });
  };
  return devices.NumDeviceType(DEVICE_CPU) < devices.NumDevices() &&
         absl::c_any_of(program.steps, has_floats);
}

class VectorizedReduceOp : public data::ReduceDatasetOp {
 public:
  using ReduceDatasetOp::ReduceDatasetOp;

 private:
  // From this cost of a call on, the executor's threads may pay.
  static constexpr int64_t kSlowNanoseconds = 100'000;

  absl::Status DoCompute(OpKernelContext* ctx) override {
    data::DatasetBase* dataset;
    ABSL_RETURN_IF_ERROR(
        data::GetDatasetFromVariantTensor(ctx->input(0), &dataset));
    const bool planned = def().attr().contains(kReadsPlannedDataset);
    if (!planned && !ReadsVectorized(dataset))
      return ReduceDatasetOp::DoCompute(ctx);
    absl::call_once(compiled_,
                    [&] { CompileFunction(ctx->function_library()); });
    if (instance_ == nullptr) return ReduceDatasetOp::DoCompute(ctx);

    data::IteratorContext::Params params(ctx);
    FunctionHandleCache handles(params.flr);
    ResourceMgr resources;
    CancellationManager cancellation(ctx->cancellation_manager());
    params.function_handle_cache = &handles;
    params.resource_mgr = &resources;
    params.cancellation_manager = &cancellation;
    data::IteratorContext context(std::move(params));
    core::RefCountPtr<data::DatasetBase> finalized;
    if (!planned) {
      ABSL_RETURN_IF_ERROR(data::FinalizeDataset(ctx, dataset, &dataset));
      finalized.reset(dataset);
    }
    std::unique_ptr<data::IteratorBase> rows;
    ABSL_RETURN_IF_ERROR(
        dataset->MakeIterator(&context, nullptr, "ReduceIterator", &rows));
    ABSL_ASSIGN_OR_RETURN(const std::vector<Tensor> state,
                          ReduceAll(ctx, &context, rows.get()));
    ABSL_RETURN_IF_ERROR(data::VerifyTypesMatch(output_types_, state));
    ABSL_RETURN_IF_ERROR(data::VerifyShapesCompatible(output_shapes_, state));
    for (size_t i = 0; i < state.size(); ++i) ctx->set_output(i, state[i]);
    return absl::OkStatus();
  }

  void CompileFunction(FunctionLibraryRuntime* runtime) {
    Obstacle obstacle;
    const auto program =
        CompileOnce(runtime, *func_metadata_->lib_def(), func_metadata_->func(),
                    {/*static_tables=*/false, {}}, &obstacle);
    if (!program.ok() || *program == nullptr || (*program)->effects.any() ||
        (*program)->result_types != output_types_ ||
        !func_metadata_->use_inter_op_parallelism() ||
        MayRoundOtherwise(**program, *runtime->device_mgr())) {
      return;
    }
    instance_ = ProgramInstance::Create(*program).value_or(nullptr);
  }

  absl::StatusOr<std::vector<Tensor>> ReduceAll(
      OpKernelContext* ctx, data::IteratorContext* context,
      data::IteratorBase* rows) const {
    std::unique_ptr<data::CapturedFunction> function;
    std::unique_ptr<data::InstantiatedCapturedFunction> in_executor;
    ABSL_RETURN_IF_ERROR(data::CapturedFunction::Create(
        ctx, func_metadata_, "other_arguments", &function));
    KernelCaller caller(*instance_->program().host,
                        ctx->cancellation_manager());
    RowInterpreter interpreter(*instance_, &caller);
    std::vector<Tensor> state, element;
    for (int i = 1; i <= num_outputs(); ++i) state.push_back(ctx->input(i));
    for (int64_t calls = 0, slow_calls = 0; !caller.cancelled(); ++calls) {
      bool end;
      ABSL_RETURN_IF_ERROR(rows->GetNext(context, &element, &end));
      if (end) return state;
      absl::c_move(element, std::back_inserter(state));
      element.clear();
      if (in_executor != nullptr) {
        ABSL_RETURN_IF_ERROR(in_executor->Run(context, std::exchange(state, {}),
                                              &state, /*node=*/nullptr));
        continue;
      }
      const port::ScopedFlushDenormal flush;
      const port::ScopedSetRound round(FE_TONEAREST);
      const bool timed = calls < 8 || calls % 64 == 0;
      const int64_t start = timed ? Meter::Now() : 0;
      ABSL_ASSIGN_OR_RETURN(
          state, interpreter.Call(state, function->captured_inputs()));
      if (timed)
        slow_calls =
            Meter::Now() - start > kSlowNanoseconds ? slow_calls + 1 : 0;
      // One slow call may be due to anything.
      if (slow_calls > 2) {
        ABSL_RETURN_IF_ERROR(function->Instantiate(context, &in_executor));
      }
    }
    return absl::CancelledError("Operation was cancelled");
  }

  absl::once_flag compiled_;
  std::unique_ptr<ProgramInstance> instance_;
};

REGISTER_KERNEL_BUILDER(Name("ReduceDataset").Device(DEVICE_CPU).Priority(1),
                        VectorizedReduceOp);

}  // namespace

}  // namespace vectorized
}  // namespace tensorflow
