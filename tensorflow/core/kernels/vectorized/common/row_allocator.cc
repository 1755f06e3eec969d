// SPDX-License-Identifier: Apache-2.0
// The allocator behind `RowAllocator()`.

#include <sched.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <deque>
#include <iterator>
#include <memory>
#include <string>

#include "absl/numeric/bits.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/framework/allocator.h"
#include "tensorflow/core/kernels/vectorized/common/large_buffers.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Aligning a small buffer by hand costs a fraction of what the C library takes.
// That library also returns a block's buffers to the kernel, whose pages then
// fault in again for the next block. So the last few are kept.
class RowBufferAllocator : public Allocator {
 public:
  std::string Name() override { return "vectorized_rows"; }
  AllocatorMemoryType GetMemoryType() const override {
    return AllocatorMemoryType::kHostPageable;
  }

  void* AllocateRaw(size_t alignment, size_t bytes) override {
    Chunk chunk{nullptr, bytes + alignment + sizeof(Chunk)};
    if (IsKept(chunk.size)) {
      const size_t step = absl::bit_floor(chunk.size) / 8;
      chunk.size = (chunk.size + step - 1) / step * step;
      Take(&chunk);
    }
    if (chunk.start == nullptr && chunk.size >= kMinPooledBytes) {
      chunk.start = large_.Take(&chunk.size);
      chunk.pooled = chunk.start != nullptr;
    }
    if (chunk.start == nullptr) chunk.start = std::malloc(chunk.size);
    if (chunk.start == nullptr) return nullptr;
    void* buffer = static_cast<Chunk*>(chunk.start) + 1;
    size_t space = bytes + alignment;
    std::align(alignment, bytes, buffer, space);
    static_cast<Chunk*>(buffer)[-1] = chunk;
    return buffer;
  }

  void DeallocateRaw(void* buffer) override {
    if (buffer == nullptr) return;
    const Chunk chunk = static_cast<Chunk*>(buffer)[-1];
    if (!IsKept(chunk.size)) return Free(chunk);
    const Kept kept{chunk, sched_getcpu()};
    absl::MutexLock lock(mu_);
    kept_bytes_ += kept_.emplace_back(kept).size;
    for (; kept_bytes_ > max_kept_bytes_; kept_.pop_front()) {
      kept_bytes_ -= kept_.front().size;
      Free(kept_.front());
    }
  }

  void KeepFor(int cores) {
    absl::MutexLock lock(mu_);
    max_kept_bytes_ = std::max(max_kept_bytes_, cores * kKeptBytesPerCore);
  }

 private:
  // What was allocated. It stands before the buffer.
  struct Chunk {
    void* start;
    size_t size;
    bool pooled = false;
  };

  struct Kept : Chunk {
    int core;  // That freed it.
  };

  static constexpr size_t kKeptBytesPerCore = 4 << 20;
  static constexpr size_t kMinPooledBytes = 256 << 10;
  static constexpr size_t kMaxChunkBytes = 2 << 20;

  static bool IsKept(size_t size) {
    return size >= 64 << 10 && size <= kMaxChunkBytes;
  }

  void Free(const Chunk& chunk) {
    chunk.pooled ? large_.GiveBack(chunk.start, chunk.size)
                 : std::free(chunk.start);
  }

  // The newest is the likeliest to be in the cache. To write over what another
  // core has in its cache takes several times as long.
  void Take(Chunk* wanted) {
    const int core = sched_getcpu();
    absl::MutexLock lock(mu_);
    for (auto chunk = kept_.rbegin(); chunk != kept_.rend(); ++chunk) {
      if (chunk->size != wanted->size || chunk->core != core) continue;
      *wanted = *chunk;
      kept_.erase(std::next(chunk).base());
      kept_bytes_ -= wanted->size;
      return;
    }
  }

  LargeBuffers large_;
  absl::Mutex mu_;
  std::deque<Kept> kept_ ABSL_GUARDED_BY(mu_);
  size_t max_kept_bytes_ ABSL_GUARDED_BY(mu_) = 2 * kKeptBytesPerCore;
  size_t kept_bytes_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace

Allocator* RowAllocator() {
  static Allocator* const allocator = new RowBufferAllocator;
  return allocator;
}

void KeepRowBuffersFor(int cores) {
  static_cast<RowBufferAllocator*>(RowAllocator())->KeepFor(cores);
}

}  // namespace vectorized
}  // namespace tensorflow
