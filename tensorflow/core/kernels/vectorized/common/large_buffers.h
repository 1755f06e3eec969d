// SPDX-License-Identifier: Apache-2.0
// One pool of large buffers for all threads.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_LARGE_BUFFERS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_LARGE_BUFFERS_H_

#include <cstddef>
#include <map>
#include <mutex>

namespace tensorflow {
namespace vectorized {

// The C library keeps what a thread has freed for that thread, so the buffers
// of large rows would take their size again for each thread that ever had some.
// Here the buffers that are kept and those in use take little more than the
// most that were in use at once.
class LargeBuffers {
 public:
  // Gives at least `*bytes`, and says how many. Null if it has no more to give.
  void* Take(size_t* bytes);
  void GiveBack(void* buffer, size_t bytes);

 private:
  std::mutex mu_;
  std::multimap<size_t, void*> kept_;  // By size.
  size_t kept_bytes_ = 0;
  size_t used_buffers_ = 0;
  size_t used_bytes_ = 0;
  size_t most_used_bytes_ = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_LARGE_BUFFERS_H_
