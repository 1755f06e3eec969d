// SPDX-License-Identifier: Apache-2.0
// Calls stock's kernels directly, with no executor.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_KERNEL_CALL_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_KERNEL_CALL_H_

#include <atomic>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/framework/resource_mgr.h"
#include "tensorflow/core/kernels/vectorized/common/origins.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program.h"

namespace tensorflow {

class FunctionLibraryDefinition;
class ProcessFunctionLibraryRuntime;

namespace vectorized {

// A device, and a library of the functions that its kernels may call.
class KernelHost {
 public:
  // On the device of `runtime`.
  static absl::StatusOr<std::shared_ptr<const KernelHost>> Create(
      FunctionLibraryRuntime* runtime,
      const FunctionLibraryDefinition& library);
  ~KernelHost();

  absl::StatusOr<KernelPtr> MakeKernel(
      const std::shared_ptr<const NodeProperties>& node) const;
  absl::StatusOr<KernelPtr> MakeKernel(const NodeDef& node) const;

  FunctionLibraryRuntime* runtime() const { return runtime_; }
  const FunctionLibraryDefinition& library() const { return *library_; }

 private:
  friend class KernelCaller;

  KernelHost() = default;

  std::unique_ptr<FunctionLibraryDefinition> library_;
  std::unique_ptr<ProcessFunctionLibraryRuntime> process_;
  FunctionLibraryRuntime* runtime_ = nullptr;
  DeviceBase* device_ = nullptr;
  ResourceMgr* resources_ = nullptr;
  // The same, but with an allocator for small tensors.
  std::unique_ptr<DeviceBase> plain_device_;
};

// For one thread.
class KernelCaller {
 public:
  KernelCaller(const KernelHost& host, CancellationManager* cancellation,
               const std::atomic<bool>* pausing = nullptr);
  ~KernelCaller();

  // The kernel may write over an input that no one else holds. If `plain`, it
  // needs nothing of its device but memory and threads. An error names the op.
  absl::Status Call(OpKernel* kernel, bool plain, absl::Span<Tensor> inputs,
                    absl::Span<Tensor> outputs);

  // Lets `InParallel` use so many threads, since no other work needs them.
  void set_threads(int threads) { threads_ = threads; }
  int threads() const { return threads_; }
  const KernelHost& host() const { return host_; }
  const DeviceBase::CpuWorkerThreads& workers() const;
  // Calls `work` on ranges that cover `count` items, which take about
  // `nanoseconds` in all. Returns whether each call gave true.
  bool InParallel(
      int64_t count, int64_t nanoseconds,
      absl::FunctionRef<bool(int64_t begin, int64_t end)> work) const;

  // Notes a file that was read for a row, and hands over the last few.
  void NoteFile(absl::string_view path) {
    Origins files({Source::Make(Source::Kind::kFile, path)});
    files.Add(files_);
    files_ = std::move(files);
  }
  Origins TakeFiles() { return std::exchange(files_, {}); }

  // Frees the resources that last for one call of a function.
  void EndFunctionCall() { step_.reset(); }

  bool cancelled() const {
    CancellationManager* manager = params_.cancellation_manager;
    return manager != nullptr && manager->IsCancelled();
  }

  // Whether a checkpoint is waiting for this thread.
  bool pausing() const { return pausing_ != nullptr && *pausing_; }

 private:
  const KernelHost& host_;
  const std::atomic<bool>* const pausing_;
  int threads_ = 1;
  Origins files_;
  std::function<void(std::function<void()>)> runner_;
  std::unique_ptr<ScopedStepContainer> step_;
  std::vector<TensorValue> inputs_;
  std::vector<AllocatorAttributes> attributes_;
  OpKernelContext::Params params_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_KERNEL_CALL_H_
