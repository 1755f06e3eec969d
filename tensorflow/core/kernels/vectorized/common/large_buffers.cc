// SPDX-License-Identifier: Apache-2.0
// One pool of large buffers for all threads.

#include "tensorflow/core/kernels/vectorized/common/large_buffers.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

namespace tensorflow {
namespace vectorized {
namespace {

constexpr size_t kSizeStep = 32 << 10;
// The kernel allows a process only so many mappings, 65,530 by default.
constexpr size_t kMostBuffers = 4096;
// From here on, huge pages save more faults than they waste memory.
constexpr size_t kMinHugeBytes = 4 << 20;
// So that buffers of several sizes need not take turns.
constexpr size_t kSlackBytes = 16 << 20;
// What it keeps while little is in use, as between two epochs.
constexpr size_t kIdleBytes = 128 << 20;

}  // namespace

void* LargeBuffers::Take(size_t* bytes) {
  const size_t size = *bytes = (*bytes + kSizeStep - 1) / kSizeStep * kSizeStep;
  std::vector<std::pair<size_t, void*>> spare;
  {
    const std::lock_guard lock(mu_);
    if (used_buffers_ == kMostBuffers) return nullptr;
    ++used_buffers_;
    const auto take = [&](auto kept) {
      kept_bytes_ -= spare.emplace_back(*kept).first;
      kept_.erase(kept);
    };
    const auto fit = kept_.lower_bound(size);
    const bool fits = fit != kept_.end() && fit->first <= size + size / 8;
    if (fits) {
      *bytes = fit->first;
      take(fit);
    }
    most_used_bytes_ = std::max(most_used_bytes_, used_bytes_ += *bytes);
    if (fits) return spare[0].second;
    while (!kept_.empty() &&
           used_bytes_ + kept_bytes_ > most_used_bytes_ + kSlackBytes) {
      const auto larger = kept_.lower_bound(size);
      take(larger == kept_.begin() ? larger : std::prev(larger));
    }
  }
  // Pages that are there already need not fault in again.
  void* buffer = spare.empty() ? mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                               : mremap(spare[0].second, spare[0].first, size,
                                        MREMAP_MAYMOVE);
  for (size_t i = buffer != MAP_FAILED; i < spare.size(); ++i)
    munmap(spare[i].second, spare[i].first);
  if (buffer != MAP_FAILED && size >= kMinHugeBytes)
    madvise(buffer, size, MADV_HUGEPAGE);
  if (buffer != MAP_FAILED) return buffer;
  const std::lock_guard lock(mu_);
  --used_buffers_;
  used_bytes_ -= size;
  return nullptr;
}

void LargeBuffers::GiveBack(void* buffer, size_t bytes) {
  std::vector<std::pair<size_t, void*>> spare;
  {
    const std::lock_guard lock(mu_);
    --used_buffers_;
    used_bytes_ -= bytes;
    // It is the next of its size to be taken, since it may still be in a cache.
    kept_.emplace_hint(kept_.lower_bound(bytes), bytes, buffer);
    kept_bytes_ += bytes;
    while (kept_bytes_ > std::max(kIdleBytes, 4 * used_bytes_)) {
      kept_bytes_ -= spare.emplace_back(*kept_.rbegin()).first;
      kept_.erase(std::prev(kept_.end()));
    }
  }
  for (const auto& [size, start] : spare) munmap(start, size);
}

}  // namespace vectorized
}  // namespace tensorflow
