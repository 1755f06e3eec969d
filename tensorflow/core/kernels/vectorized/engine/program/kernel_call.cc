// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/kernel_call.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "absl/types/span.h"
#include "tensorflow/core/common_runtime/process_function_library_runtime.h"
#include "tensorflow/core/framework/device.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/framework/resource_mgr.h"
#include "tensorflow/core/kernels/vectorized/common/parallel_rows.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/measure/op_threads.h"
#include "tensorflow/core/kernels/vectorized/engine/program/one_thread_device.h"
#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"
#include "tensorflow/core/platform/denormal.h"
#include "tensorflow/core/util/work_sharder.h"

namespace tensorflow {
namespace vectorized {
namespace {

class PlainDevice : public DeviceBase {
 public:
  explicit PlainDevice(DeviceBase* device)
      : DeviceBase(device->env()), device_(device), threads_(device) {}

  Allocator* GetAllocator(AllocatorAttributes) override {
    return RowAllocator();
  }
  const CpuWorkerThreads* tensorflow_cpu_worker_threads() const override {
    return threads_.Get()->tensorflow_cpu_worker_threads();
  }
  const Eigen::ThreadPoolDevice* eigen_cpu_device() override {
    return GetPerThreadMaxParallelism() == 1
               ? OneThreadDevice()
               : threads_.Get()->eigen_cpu_device();
  }
  const DeviceAttributes& attributes() const override {
    return device_->attributes();
  }
  const std::string& name() const override { return device_->name(); }
  const DeviceNameUtils::ParsedName& parsed_name() const override {
    return device_->parsed_name();
  }
  const std::string& device_type() const override {
    return device_->device_type();
  }
  absl::Status MakeTensorFromProto(const TensorProto& proto,
                                   const AllocatorAttributes attributes,
                                   Tensor* tensor) override {
    return device_->MakeTensorFromProto(proto, attributes, tensor);
  }

 private:
  DeviceBase* const device_;
  const OpThreads threads_;
};

}  // namespace

void KernelDeleter::operator()(OpKernel* kernel) const { delete kernel; }

absl::StatusOr<std::shared_ptr<const KernelHost>> KernelHost::Create(
    FunctionLibraryRuntime* runtime, const FunctionLibraryDefinition& library) {
  std::shared_ptr<KernelHost> host(new KernelHost);
  ABSL_RETURN_IF_ERROR(runtime->Clone(&host->library_, &host->process_,
                                      &host->runtime_,
                                      /*skip_flib_def=*/true));
  ABSL_RETURN_IF_ERROR(host->library_->AddLibrary(library));
  host->device_ = host->runtime_->device();
  host->resources_ = host->runtime_->device()->resource_manager();
  host->plain_device_ = std::make_unique<PlainDevice>(host->device_);
  return host;
}

KernelHost::~KernelHost() = default;

absl::StatusOr<KernelPtr> KernelHost::MakeKernel(
    const std::shared_ptr<const NodeProperties>& node) const {
  OpKernel* kernel = nullptr;
  const absl::Status status = runtime_->CreateKernel(node, &kernel);
  if (!status.ok()) return AttachDef(status, node->node_def);
  return KernelPtr(kernel);
}

absl::StatusOr<KernelPtr> KernelHost::MakeKernel(const NodeDef& node) const {
  const OpDef* op;
  ABSL_RETURN_IF_ERROR(library_->LookUpOpDef(node.op(), &op));
  NodeDef complete = node;
  AddDefaultsToNodeDef(*op, &complete);
  std::shared_ptr<const NodeProperties> properties;
  ABSL_RETURN_IF_ERROR(NodeProperties::CreateFromNodeDef(
      std::move(complete), library_.get(), &properties));
  return MakeKernel(properties);
}

absl::Status Program::CheckArguments(const DataTypeVector& types) const {
  if (types == argument_types) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("Expected ", name, " to get the types ",
                   DataTypeVectorString(argument_types), ", got ",
                   DataTypeVectorString(types), "."));
}

KernelCaller::KernelCaller(const KernelHost& host,
                           CancellationManager* cancellation,
                           const std::atomic<bool>* pausing)
    : host_(host),
      pausing_(pausing),
      runner_([](std::function<void()> work) { work(); }) {
  params_.resource_manager = host.resources_;
  params_.function_library = host.runtime_;
  params_.cancellation_manager = cancellation;
  params_.runner = &runner_;
  params_.run_all_kernels_inline = true;
  params_.frame_iter = FrameAndIter(0, 0);
}

KernelCaller::~KernelCaller() = default;

const DeviceBase::CpuWorkerThreads& KernelCaller::workers() const {
  return *host_.plain_device_->tensorflow_cpu_worker_threads();
}

bool KernelCaller::InParallel(
    int64_t count, int64_t nanoseconds,
    absl::FunctionRef<bool(int64_t, int64_t)> work) const {
  constexpr int64_t kNanosecondsPerThread = 200'000;
  const int threads =
      std::min<int64_t>(threads_, nanoseconds / kNanosecondsPerThread);
  // The device's threads flush denormals.
  if (threads <= 1 || !port::GetDenormalState().flush_to_zero())
    return work(0, count);
  const ScopedPerThreadMaxParallelism most(threads);
  return ForRowRanges(&workers(), count, nanoseconds,
                      [&](int64_t begin, int64_t end) {
                        return work(begin, end) ? absl::OkStatus()
                                                : absl::AbortedError("");
                      })
      .ok();
}

absl::Status KernelCaller::Call(OpKernel* kernel, bool plain,
                                absl::Span<Tensor> inputs,
                                absl::Span<Tensor> outputs) {
  inputs_.clear();
  for (Tensor& input : inputs) inputs_.emplace_back(&input);
  if (attributes_.size() < outputs.size()) attributes_.resize(outputs.size());
  if (!plain && step_ == nullptr) {
    params_.step_id = FunctionLibraryRuntime::Options().step_id;
    step_ = std::make_unique<ScopedStepContainer>(
        params_.step_id,
        [resources = host_.resources_](const std::string& name) {
          resources->Cleanup(name).IgnoreError();
        });
  }
  params_.step_container = step_.get();
  params_.op_kernel = kernel;
  params_.device = plain ? host_.plain_device_.get() : host_.device_;
  params_.inputs = inputs_;
  params_.output_attr_array = attributes_.data();

  OpKernelContext ctx(&params_, outputs.size());
  AsyncOpKernel* const async = plain ? nullptr : kernel->AsAsync();
  // One that reads a dataset would take all calls to one thread of its own.
  if (async != nullptr &&
      !kernel->def().attr().contains(kReadsPlannedDataset)) {
    absl::Notification done;
    async->ComputeAsync(&ctx, [&done] { done.Notify(); });
    done.WaitForNotification();
  } else {
    kernel->Compute(&ctx);
  }
  if (!ctx.status().ok()) return AttachDef(ctx.status(), kernel->def());
  for (size_t i = 0; i < outputs.size(); ++i) {
    Tensor* output = ctx.mutable_output(i);
    if (output == nullptr || output->dtype() != kernel->output_type(i)) {
      return AttachDef(absl::InternalError(absl::StrCat(
                           "Expected output ", i, " to be of type ",
                           DataTypeString(kernel->output_type(i)))),
                       kernel->def());
    }
    outputs[i] = std::move(*output);
  }
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
