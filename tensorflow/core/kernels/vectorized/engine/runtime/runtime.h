// SPDX-License-Identifier: Apache-2.0
// What the operators of one segment share.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_RUNTIME_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_RUNTIME_H_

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
#include "tensorflow/core/kernels/vectorized/engine/runtime/scheduler.h"
#include "tensorflow/core/platform/denormal.h"
#include "tensorflow/core/platform/setround.h"

namespace tensorflow {
namespace vectorized {

class StockContext;

// The kernels with state. They last as long as the outermost iterator, so that
// random numbers go on through `repeat` and from one inner dataset to the next.
class KernelStates {
 public:
  absl::StatusOr<std::shared_ptr<const ProgramInstance>> Instance(
      const Function& function) {
    if (function.program->effect == Effect::kNone) {
      return ProgramInstance::Create(function.program);
    }
    absl::MutexLock lock(mu_);
    std::shared_ptr<const ProgramInstance>& instance =
        instances_[function.site];
    if (instance == nullptr) {
      ABSL_ASSIGN_OR_RETURN(instance,
                            ProgramInstance::Create(function.program));
    }
    return instance;
  }

 private:
  absl::Mutex mu_;
  absl::flat_hash_map<std::string, std::shared_ptr<const ProgramInstance>>
      instances_;
};

struct Runtime {
  RoomGuard room;
  std::shared_ptr<Scheduler> scheduler;
  std::shared_ptr<KernelStates> kernels;
  StockContext* stock = nullptr;
  Allocator* batch_allocator = cpu_allocator();
  bool symbolic = false;
  // Whether checkpoints may leave out the counters of random ops, which then
  // start again with the first row that is not yet used.
  bool counters_restart = false;
  int intra_op_threads = 1'000'000;
  // So that each epoch and inner dataset need not start with one row. Guarded
  // by the scheduler's lock.
  std::map<const PlanNode*, BlockSizer> sizers;
};

// Makes this thread compute as those do that run stock's functions.
class ScopedFunctionThread {
 public:
  explicit ScopedFunctionThread(const Runtime& runtime);
  ~ScopedFunctionThread();

 private:
  const port::ScopedFlushDenormal flush_;
  const port::ScopedSetRound round_;
  const int previous_threads_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_RUNTIME_H_
