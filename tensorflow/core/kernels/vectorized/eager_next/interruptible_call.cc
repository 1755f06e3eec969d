// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/eager_next/interruptible_call.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "tensorflow/core/kernels/vectorized/common/address_space.h"
#include "tensorflow/core/platform/env.h"

namespace tensorflow {
namespace vectorized {
namespace {

// A cancelled iterator is lost, so a call that is merely slow gets this long.
constexpr absl::Duration kInterruptGrace = absl::Milliseconds(600);

struct Interrupts {
  static Interrupts& Get() {
    static Interrupts* const interrupts = new Interrupts;
    return *interrupts;
  }

  static void OnSignal(int number) {
    Interrupts& self = Get();
    const int error = errno;
    self.interrupted = self.call.load();
    self.pending = 1;
    syscall(SYS_futex, &self.pending, FUTEX_WAKE_PRIVATE, 1);
    errno = error;
    self.python_handler(number);
  }

  static void Watch() {
    for (Interrupts& self = Get();;) {
      syscall(SYS_futex, &self.pending, FUTEX_WAIT_PRIVATE, 0, nullptr);
      if (self.pending.exchange(0) == 0) continue;
      const int64_t call = self.interrupted;
      if (call != self.call) continue;
      absl::SleepFor(kInterruptGrace);
      absl::MutexLock lock(self.mu);
      if (call == self.call && self.cancellation != nullptr)
        self.cancellation->StartCancel();
    }
  }

  absl::Mutex mu;
  void (*python_handler)(int) = nullptr;
  Thread* watcher = nullptr;
  // A futex, since a semaphore would raise the wheel's tag to glibc 2.34.
  std::atomic<int32_t> pending = 0;
  // The number of the main thread's last call, and of the one that had SIGINT.
  std::atomic<int64_t> call = 0;
  std::atomic<int64_t> interrupted = 0;
  CancellationManager* cancellation = nullptr;
};

}  // namespace

void InterruptibleCall::WatchSignal() {
  Interrupts& self = Interrupts::Get();
  absl::MutexLock lock(self.mu);
  struct sigaction action;
  if (sigaction(SIGINT, nullptr, &action) != 0 ||
      (action.sa_flags & SA_SIGINFO) || action.sa_handler == SIG_DFL ||
      action.sa_handler == SIG_IGN) {
    return;
  }
  if (self.python_handler == nullptr) {
    // A thread that cannot start ends the process.
    if (!CheckRoomFor(kThreadBytes).ok()) return;
    self.watcher = Env::Default()->StartThread({}, "tf_data_interrupts",
                                               Interrupts::Watch);
    self.python_handler = action.sa_handler;
  }
  // Any other may be one that calls ours.
  if (action.sa_handler != self.python_handler) return;
  action.sa_handler = Interrupts::OnSignal;
  sigaction(SIGINT, &action, nullptr);
}

InterruptibleCall::InterruptibleCall(CancellationManager* cancellation) {
  static thread_local const bool is_main = syscall(SYS_gettid) == getpid();
  if (cancellation == nullptr || !is_main) return;
  Interrupts& self = Interrupts::Get();
  absl::MutexLock lock(self.mu);
  // A `py_function` may read another pipeline within the call.
  active_ = self.cancellation == nullptr;
  if (!active_) return;
  self.cancellation = cancellation;
  ++self.call;
}

InterruptibleCall::~InterruptibleCall() {
  if (!active_) return;
  Interrupts& self = Interrupts::Get();
  absl::MutexLock lock(self.mu);
  self.cancellation = nullptr;
}

}  // namespace vectorized
}  // namespace tensorflow
