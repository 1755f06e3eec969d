// SPDX-License-Identifier: Apache-2.0
// Lets Ctrl-C reach a call that keeps Python's main thread waiting.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_EAGER_NEXT_INTERRUPTIBLE_CALL_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_EAGER_NEXT_INTERRUPTIBLE_CALL_H_

#include "tensorflow/core/framework/cancellation.h"

namespace tensorflow {
namespace vectorized {

// Python runs its handlers only once the call has returned. So a call that is
// still there some time after SIGINT is cancelled.
class InterruptibleCall {
 public:
  // Listens ahead of Python's handler, until the program sets another.
  static void WatchSignal();

  // Does nothing on another thread, or if `cancellation` is null.
  explicit InterruptibleCall(CancellationManager* cancellation);
  ~InterruptibleCall();
  InterruptibleCall(const InterruptibleCall&) = delete;

 private:
  bool active_ = false;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_EAGER_NEXT_INTERRUPTIBLE_CALL_H_
