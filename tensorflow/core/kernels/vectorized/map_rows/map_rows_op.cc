// SPDX-License-Identifier: Apache-2.0
// The kernel that calls a function on each row of a batch.

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"

namespace tensorflow {
namespace vectorized {
namespace {

class MapRowsOp : public OpKernel {
 public:
  explicit MapRowsOp(OpKernelConstruction* ctx) : OpKernel(ctx) {
    OP_REQUIRES_OK(ctx, ctx->GetAttr("f", &function_));
    OP_REQUIRES_OK(ctx, ctx->GetAttr("output_shapes", &shapes_));
    OP_REQUIRES_OK(ctx, ctx->GetAttr("max_output_bytes", &max_bytes_));
    DataTypeVector arguments;
    OP_REQUIRES_OK(ctx, ctx->GetAttr("Targuments", &arguments));
    num_arguments_ = arguments.size();
    OP_REQUIRES(ctx, static_cast<int>(shapes_.size()) == num_outputs(),
                absl::InvalidArgumentError(
                    absl::StrCat("Expected ", num_outputs(),
                                 " output_shapes, got ", shapes_.size())));
  }

  void Compute(OpKernelContext* ctx) override {
    OP_REQUIRES_VALUE(const int64_t rows, ctx, CountRows(ctx));
    std::vector<Tensor> outputs(num_outputs());
    // Not OP_REQUIRES_OK, which logs: a block that is cancelled or too large is
    // no fault, and a kernel in the function has logged its own.
    const absl::Status status =
        rows == 0 ? MakeEmpty(ctx, &outputs) : Run(ctx, rows, &outputs);
    if (!status.ok()) return ctx->SetStatus(status);
    for (int i = 0; i < num_outputs(); ++i) {
      ctx->set_output(i, std::move(outputs[i]));
    }
  }

 private:
  using Handle = FunctionLibraryRuntime::Handle;

  absl::StatusOr<int64_t> CountRows(OpKernelContext* ctx) const {
    for (int i = 0; i < num_arguments_; ++i) {
      const Tensor& argument = ctx->input(i);
      if (argument.dims() == 0 ||
          argument.dim_size(0) != ctx->input(0).dim_size(0)) {
        return absl::InvalidArgumentError(absl::StrCat(
            "MapRows: expected arguments with the same number of rows, got "
            "shapes ",
            ctx->input(0).shape().DebugString(), " and ",
            argument.shape().DebugString()));
      }
    }
    return ctx->input(0).dim_size(0);
  }

  absl::Status MakeEmpty(OpKernelContext* ctx,
                         std::vector<Tensor>* outputs) const {
    for (int i = 0; i < num_outputs(); ++i) {
      TensorShape shape({0});
      for (int d = 0; d < shapes_[i].dims(); ++d) {
        ABSL_RETURN_IF_ERROR(shape.AddDimWithStatus(
            std::max<int64_t>(shapes_[i].dim_size(d), 0)));
      }
      ABSL_RETURN_IF_ERROR(
          ctx->allocate_temp(output_type(i), shape, &(*outputs)[i]));
    }
    return absl::OkStatus();
  }

  // A kernel can be shared between runtimes, whose handles differ.
  absl::StatusOr<Handle> Instantiate(FunctionLibraryRuntime* runtime) {
    absl::MutexLock lock(mu_);
    if (const auto found = handles_.find(runtime); found != handles_.end()) {
      return found->second;
    }
    FunctionLibraryRuntime::InstantiateOptions options;
    options.create_kernels_eagerly = true;
    options.executor_type = "SINGLE_THREADED_EXECUTOR";
    const AttrSlice attrs(&function_.attr());
    Handle handle;
    if (!runtime->Instantiate(function_.name(), attrs, options, &handle).ok()) {
      // That executor refuses some graphs, such as lowered control flow.
      options.executor_type.clear();
      ABSL_RETURN_IF_ERROR(
          runtime->Instantiate(function_.name(), attrs, options, &handle));
    }
    return handles_[runtime] = handle;
  }

  absl::Status Run(OpKernelContext* ctx, int64_t rows,
                   std::vector<Tensor>* outputs) {
    FunctionLibraryRuntime* runtime = ctx->function_library();
    if (runtime == nullptr) {
      // As under constant folding, which then leaves the op as it is.
      return absl::UnimplementedError("MapRows needs a function library.");
    }
    ABSL_ASSIGN_OR_RETURN(const Handle handle, Instantiate(runtime));
    FunctionLibraryRuntime::Options options(ctx->step_id());
    options.rendezvous = ctx->rendezvous();
    options.cancellation_manager = ctx->cancellation_manager();
    options.step_container = ctx->step_container();
    options.runner = ctx->runner();
    options.run_all_kernels_inline = true;

    Allocator* allocator = ctx->get_allocator({});
    std::vector<Tensor> arguments, results;
    for (int i = 0; i < ctx->num_inputs(); ++i) {
      arguments.push_back(ctx->input(i));
    }
    int64_t bytes = 0;
    for (int64_t row = 0; row < rows; ++row) {
      if (options.cancellation_manager != nullptr &&
          options.cancellation_manager->IsCancelled()) {
        return absl::CancelledError("MapRows was cancelled.");
      }
      for (int i = 0; i < num_arguments_; ++i) {
        ABSL_ASSIGN_OR_RETURN(arguments[i],
                              CopyOfRow(allocator, ctx->input(i), row));
      }
      results.clear();
      ABSL_RETURN_IF_ERROR(
          runtime->RunSync(options, handle, arguments, &results));
      // The first row stands for all, since their room is allocated with it.
      const int64_t row_bytes = HeldBytes(results);
      bytes += row_bytes;
      if (max_bytes_ >= 0 &&
          (bytes > max_bytes_ || (row == 0 && row_bytes > max_bytes_ / rows))) {
        return absl::ResourceExhaustedError(absl::StrCat(
            "MapRows: expected results of at most ", max_bytes_, " bytes for ",
            rows, " rows, got ", bytes, " bytes up to row ", row));
      }
      ABSL_RETURN_IF_ERROR(Store(allocator, results, row, rows, outputs));
    }
    return absl::OkStatus();
  }

  absl::Status Store(Allocator* allocator, const std::vector<Tensor>& results,
                     int64_t row, int64_t rows,
                     std::vector<Tensor>* outputs) const {
    if (results.size() != outputs->size()) {
      return absl::InvalidArgumentError(
          absl::StrCat("MapRows: expected ", outputs->size(), " results, got ",
                       results.size()));
    }
    for (int i = 0; i < num_outputs(); ++i) {
      const Tensor& result = results[i];
      Tensor& output = (*outputs)[i];
      const bool fits = row == 0 ? shapes_[i].IsCompatibleWith(result.shape())
                                 : RowShape(output) == result.shape();
      if (!fits || result.dtype() != output_type(i)) {
        return absl::InvalidArgumentError(absl::StrCat(
            "MapRows, row ", row, ": expected result ", i, " to be ",
            DataTypeString(output_type(i)), " of shape ",
            row == 0 ? shapes_[i].DebugString()
                     : RowShape(output).DebugString(),
            ", got ", DataTypeString(result.dtype()), " of shape ",
            result.shape().DebugString()));
      }
      if (row == 0) {
        ABSL_ASSIGN_OR_RETURN(output, AllocateRows(allocator, result.dtype(),
                                                   rows, result.shape()));
      }
      CopyScalars(result, 0, result.NumElements(), &output,
                  row * result.NumElements());
    }
    return absl::OkStatus();
  }

  NameAttrList function_;
  std::vector<PartialTensorShape> shapes_;
  int64_t max_bytes_;
  int num_arguments_;

  absl::Mutex mu_;
  absl::flat_hash_map<FunctionLibraryRuntime*, Handle> handles_
      ABSL_GUARDED_BY(mu_);
};

REGISTER_KERNEL_BUILDER(Name("MapRowsV1000").Device(DEVICE_CPU), MapRowsOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
