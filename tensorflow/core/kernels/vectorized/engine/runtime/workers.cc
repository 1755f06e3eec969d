// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/runtime/workers.h"

#include <unistd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/data/unbounded_thread_pool.h"
#include "tensorflow/core/kernels/vectorized/common/address_space.h"
#include "tensorflow/core/kernels/vectorized/engine/measure/meter.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr char kWorkerName[] = "tf_data_vectorized";

// A forked process has none of its parent's threads, so it gets its own pool.
data::UnboundedThreadPool& WorkerPool() {
  static absl::Mutex mu(absl::kConstInit);
  static data::UnboundedThreadPool* pool = nullptr;
  static pid_t owner = 0;
  absl::MutexLock lock(mu);
  if (std::exchange(owner, getpid()) != getpid()) {
    pool = new data::UnboundedThreadPool(Env::Default(), kWorkerName);
  }
  return *pool;
}

thread_local bool is_worker = false;

}  // namespace

std::shared_ptr<void> StartWorker(std::function<void()> work) {
  if (!CheckRoomFor(kThreadBytes).ok()) return nullptr;
  return WorkerPool().get_thread_factory()->StartThread(
      kWorkerName, [work = Span::Shared(std::move(work))] {
        // It serves all stages.
        const Span idle = Span::Idle();
        is_worker = true;
        work();
      });
}

absl::Status RunOnWorker(absl::FunctionRef<void()> work) {
  if (is_worker) {
    work();
    return absl::OkStatus();
  }
  const Span idle = Span::Idle();
  return StartWorker(work) != nullptr
             ? absl::OkStatus()
             : absl::ResourceExhaustedError(
                   "There is no room for a thread to run a pipeline's Python "
                   "on, under the limit of `ulimit -v`.");
}

}  // namespace vectorized
}  // namespace tensorflow
