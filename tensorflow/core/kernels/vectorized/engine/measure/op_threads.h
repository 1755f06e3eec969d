// SPDX-License-Identifier: Apache-2.0
// Follows an op's work to the threads that its kernel shares it with.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_OP_THREADS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_OP_THREADS_H_

#include <functional>
#include <limits>
#include <memory>
#include <utility>

#include "absl/base/call_once.h"
#include "tensorflow/core/framework/device_base.h"
#include "tensorflow/core/kernels/vectorized/engine/measure/eigen_device.h"
#include "tensorflow/core/kernels/vectorized/engine/measure/meter.h"
#include "tensorflow/core/platform/threadpool.h"
#include "tensorflow/core/platform/threadpool_interface.h"
#include "tensorflow/core/util/work_sharder.h"

namespace tensorflow {
namespace vectorized {

class OpThreads {
 public:
  explicit OpThreads(DeviceBase* device) : device_(device) {}

  // The device whose threads the current op should use. A measured op gets the
  // same threads, so that its work is divided and rounded in the same way.
  DeviceBase* Get() const {
    if (Span::Current().step < 0) return device_;
    absl::call_once(once_,
                    [&] { metered_ = std::make_unique<Metered>(device_); });
    return metered_.get();
  }

 private:
  class Pool final : public thread::ThreadPoolInterface {
   public:
    explicit Pool(Eigen::ThreadPoolInterface* pool) : pool_(pool) {}

    void Schedule(std::function<void()> work) override {
      pool_->Schedule(Span::Shared(std::move(work)));
    }
    void ScheduleWithHint(std::function<void()> work, int start,
                          int end) override {
      pool_->ScheduleWithHint(Span::Shared(std::move(work)), start, end);
    }
    int NumThreads() const override { return pool_->NumThreads(); }
    int CurrentThreadId() const override { return pool_->CurrentThreadId(); }

   private:
    Eigen::ThreadPoolInterface* const pool_;
  };

  class Metered final : public DeviceBase {
   public:
    explicit Metered(DeviceBase* device)
        : DeviceBase(device->env()),
          threads_(*device->tensorflow_cpu_worker_threads()),
          pool_(threads_.workers->AsEigenThreadPool()),
          workers_(&pool_) {
      threads_.workers = &workers_;
      set_tensorflow_cpu_worker_threads(&threads_);
      const ScopedPerThreadMaxParallelism all(std::numeric_limits<int>::max());
      set_eigen_cpu_device(
          DeviceOnPool(*device->eigen_cpu_device(), &pool_).get());
    }

   private:
    CpuWorkerThreads threads_;
    Pool pool_;
    thread::ThreadPool workers_;
  };

  DeviceBase* const device_;
  mutable absl::once_flag once_;
  mutable std::unique_ptr<Metered> metered_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_OP_THREADS_H_
