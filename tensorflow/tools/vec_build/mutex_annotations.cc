// SPDX-License-Identifier: Apache-2.0
// Tells ThreadSanitizer what Abseil's mutex does. The wheel's Abseil is not
// instrumented, so these definitions take the place of its own and call them.

#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

#include "absl/synchronization/mutex.h"

namespace {

// Calls the wheel's definition of `kMember`, which has the same symbol as ours.
template <auto kMember, typename Result = void, typename... Args>
Result CallOriginal(Args... args) {
  static const auto original = [] {
    const auto member = kMember;
    Dl_info info;
    dladdr(*reinterpret_cast<void* const*>(&member), &info);
    return reinterpret_cast<Result (*)(Args...)>(
        dlsym(RTLD_NEXT, info.dli_sname));
  }();
  return original(args...);
}

// Between each pair of annotations, accesses are not checked. That is where a
// mutex evaluates the conditions of other threads.
class Locking {
 public:
  explicit Locking(absl::Mutex* mu) : mu_(mu) { __tsan_mutex_pre_lock(mu_, 0); }
  ~Locking() { __tsan_mutex_post_lock(mu_, 0, 0); }

 private:
  absl::Mutex* const mu_;
};

void AnnotateUnlock(absl::Mutex* mu) {
  __tsan_mutex_pre_unlock(mu, 0);
  __tsan_mutex_post_unlock(mu, 0);
}

}  // namespace

void absl::Mutex::lock() {
  const Locking locking(this);
  CallOriginal<&Mutex::lock>(this);
}

void absl::Mutex::unlock() {
  __tsan_mutex_pre_unlock(this, 0);
  CallOriginal<&Mutex::unlock>(this);
  __tsan_mutex_post_unlock(this, 0);
}

bool absl::Mutex::AwaitCommon(const Condition& condition,
                              synchronization_internal::KernelTimeout timeout) {
  AnnotateUnlock(this);
  const Locking locking(this);
  return CallOriginal<&Mutex::AwaitCommon, bool>(this, &condition, timeout);
}

bool absl::CondVar::WaitCommon(
    Mutex* mu, synchronization_internal::KernelTimeout timeout) {
  AnnotateUnlock(mu);
  const Locking locking(mu);
  return CallOriginal<&CondVar::WaitCommon, bool>(this, mu, timeout);
}
