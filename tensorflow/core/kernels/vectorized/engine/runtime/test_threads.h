// SPDX-License-Identifier: Apache-2.0
// Threads for tests, which sanitizers can follow.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_TEST_THREADS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_TEST_THREADS_H_

#include <functional>
#include <memory>
#include <thread>
#include <utility>

namespace tensorflow {
namespace vectorized {

// A `WorkQueue::StartThread`.
inline std::shared_ptr<void> StartTestThread(std::function<void()> work) {
  return std::shared_ptr<std::thread>(new std::thread(std::move(work)),
                                      [](std::thread* thread) {
                                        thread->join();
                                        delete thread;
                                      });
}

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_TEST_THREADS_H_
