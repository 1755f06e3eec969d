// SPDX-License-Identifier: Apache-2.0
// The threads that the work queues of a process borrow.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_WORKERS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_WORKERS_H_

#include <functional>
#include <memory>
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace tensorflow {
namespace vectorized {

// A `WorkQueue::StartThread`. Its threads outlive iterators, because the C
// library gives each new thread another heap, and each heap keeps what the
// blocks of an epoch once took.
std::shared_ptr<void> StartWorker(std::function<void()> work);

// Runs `work` on such a thread, and waits for it. Signal handlers, gradient
// tapes and NumPy's settings belong to the thread of a pipeline's consumer, so
// its Python must not run there. Only if no thread can start does it fail.
absl::Status RunOnWorker(absl::FunctionRef<void()> work);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_WORKERS_H_
