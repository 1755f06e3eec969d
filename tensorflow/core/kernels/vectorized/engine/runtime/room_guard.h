// SPDX-License-Identifier: Apache-2.0
// Ends an iterator before a limit on the address space ends the process.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_ROOM_GUARD_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_ROOM_GUARD_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <utility>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/kernels/vectorized/common/address_space.h"

namespace tensorflow {
namespace vectorized {

// An error in the place of some rows would not do: `ignore_errors` would drop
// it, and those rows with it.
class RoomGuard {
 public:
  // `stop` cancels all operators.
  void Start(std::function<void()> stop) {
    stop_ = std::move(stop);
    Update();
  }

  // Looks at the limit anew.
  void Update() { capped_ = AddressSpaceIsCapped(); }
  bool capped() const { return capped_; }

  // Whether work that takes so many bytes may go on. No lock must be held.
  bool Admit(int64_t bytes) {
    const absl::Status status =
        capped_ ? CheckRoomFor(bytes) : absl::OkStatus();
    if (status.ok()) return true;
    {
      absl::MutexLock lock(mu_);
      status_.Update(status);
    }
    stop_();
    return false;
  }

  // What to tell the consumer in place of `status`.
  absl::Status Explain(const absl::Status& status) const {
    if (!absl::IsCancelled(status)) return status;
    absl::MutexLock lock(mu_);
    return status_.ok() ? status : status_;
  }

 private:
  std::function<void()> stop_;
  std::atomic<bool> capped_ = false;
  mutable absl::Mutex mu_;
  absl::Status status_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_ROOM_GUARD_H_
