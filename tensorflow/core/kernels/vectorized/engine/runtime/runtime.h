// SPDX-License-Identifier: Apache-2.0
// What the operators of one segment share.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_RUNTIME_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_RUNTIME_H_

#include <atomic>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/block_sizer.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/room_guard.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/work_queue.h"
#include "tensorflow/core/platform/denormal.h"
#include "tensorflow/core/platform/random.h"
#include "tensorflow/core/platform/setround.h"

namespace tensorflow {
namespace vectorized {

class StockContext;

// The kernels with state. They last as long as the outermost iterator, so that
// random numbers go on through `repeat` and from one inner dataset to the next.
class KernelStates {
 public:
  using InstancePtr = std::shared_ptr<const ProgramInstance>;

  // `salt` counts only for the call that makes it.
  absl::StatusOr<InstancePtr> Instance(const Function& function,
                                       uint64_t salt) {
    absl::MutexLock lock(mu_);
    InstancePtr& instance = instances_[function.site];
    if (instance == nullptr) {
      ABSL_ASSIGN_OR_RETURN(
          instance, ProgramInstance::Create(function.program, {{salt}}));
    }
    return instance;
  }

  // Null if it has not been made.
  InstancePtr Find(const Function& function) {
    absl::MutexLock lock(mu_);
    const auto found = instances_.find(function.site);
    return found == instances_.end() ? nullptr : found->second;
  }

  // What tells the random numbers of one opening of a segment from all others.
  struct Opening {
    uint64_t salt;
    int64_t count;
  };

  // Any `name` will do that each opening of the segment has, and no other.
  Opening NextOpening(const std::string& name) {
    absl::MutexLock lock(mu_);
    Opening& opening =
        openings_.try_emplace(name, Opening{random::New64(), 0}).first->second;
    ++opening.count;
    return opening;
  }

  void SetOpening(const std::string& name, const Opening& opening) {
    absl::MutexLock lock(mu_);
    openings_[name] = opening;
  }

 private:
  absl::Mutex mu_;
  absl::flat_hash_map<std::string, InstancePtr> instances_ ABSL_GUARDED_BY(mu_);
  absl::flat_hash_map<std::string, Opening> openings_ ABSL_GUARDED_BY(mu_);
};

struct Runtime {
  RoomGuard room;
  std::shared_ptr<WorkQueue> queue;
  // What AUTOTUNE gives a stage that may wait off the processor, and what it
  // may hold in all.
  int waiting_threads = 1;
  int64_t ram_budget = std::numeric_limits<int64_t>::max();
  std::shared_ptr<KernelStates> kernels;
  KernelStates::Opening opening = {};
  StockContext* stock = nullptr;
  // For a batch that is fused with its map, which stock pins for a GPU.
  Allocator* fused_batch_allocator = cpu_allocator();
  // Whether operators that work ahead start as they are opened.
  std::atomic<bool> warm_start = false;
  bool symbolic = false;
  // How many threads one kernel may use.
  int intra_op_threads = 1;
  // Whether the thread that made the iterator flushes denormal floats.
  bool maker_flushes = true;
  // So that each epoch and inner dataset need not start with one row. Guarded
  // by the queue's lock.
  std::map<const PlanNode*, BlockSizer> sizers;
};

// Makes this thread compute as those do that run stock's functions.
class ScopedFunctionThread {
 public:
  // The threads of an unbounded pool have no settings of their own.
  explicit ScopedFunctionThread(const Runtime& runtime, bool unbounded = false);
  ~ScopedFunctionThread();

 private:
  const port::ScopedRestoreFlushDenormalState denormals_;
  const port::ScopedSetRound round_;
  const int previous_threads_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_RUNTIME_H_
