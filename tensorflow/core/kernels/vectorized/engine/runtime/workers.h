// SPDX-License-Identifier: Apache-2.0
// The threads that the schedulers of a process borrow.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_WORKERS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_WORKERS_H_

#include <functional>
#include <memory>

namespace tensorflow {
namespace vectorized {

// A `Scheduler::StartThread`. Its threads outlive iterators, because the C
// library gives each new thread another heap, and each heap keeps what the
// blocks of an epoch once took.
std::shared_ptr<void> StartWorker(std::function<void()> work);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_WORKERS_H_
