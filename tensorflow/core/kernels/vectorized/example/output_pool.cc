// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/example/output_pool.h"

#include <cstddef>
#include <deque>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/status/status_macros.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/framework/allocation_description.pb.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr int64_t kMinBytes = 1 << 20;
constexpr int64_t kMaxBytes = 32 << 20;

// Holds byte tensors that nobody uses, the oldest first.
class Pool {
 public:
  static Pool& Get() {
    static absl::NoDestructor<Pool> pool;
    return *pool;
  }

  // At least `bytes`, and at most an eighth more.
  absl::StatusOr<Tensor> Take(int64_t bytes) {
    {
      absl::MutexLock lock(mu_);
      for (auto it = free_.end(); it != free_.begin();) {
        const int64_t size = (--it)->NumElements();
        if (size < bytes || size > bytes + bytes / 8) continue;
        Tensor storage = std::move(*it);
        free_.erase(it);
        bytes_ -= size;
        return storage;
      }
    }
    return AllocateTensor(cpu_allocator(), DT_UINT8, {bytes});
  }

  void Give(Tensor storage) {
    absl::MutexLock lock(mu_);
    bytes_ += free_.emplace_back(std::move(storage)).NumElements();
    for (; bytes_ > kMaxBytes; free_.pop_front()) {
      bytes_ -= free_.front().NumElements();
    }
  }

 private:
  absl::Mutex mu_;
  std::deque<Tensor> free_ ABSL_GUARDED_BY(mu_);
  int64_t bytes_ ABSL_GUARDED_BY(mu_) = 0;
};

class PooledBuffer : public TensorBuffer {
 public:
  PooledBuffer(Tensor storage, size_t size)
      : TensorBuffer(storage.data()),
        storage_(std::move(storage)),
        size_(size) {}
  ~PooledBuffer() override { Pool::Get().Give(std::move(storage_)); }

  size_t size() const override { return size_; }
  TensorBuffer* root_buffer() override { return this; }
  void FillAllocationDescription(AllocationDescription* proto) const override {
    proto->set_requested_bytes(size_);
    proto->set_allocated_bytes(storage_.NumElements());
  }

 private:
  Tensor storage_;
  const size_t size_;
};

}  // namespace

absl::StatusOr<Tensor> AllocateOutput(Allocator* allocator, DataType dtype,
                                      const TensorShape& shape) {
  const int64_t count = shape.num_elements();
  const int64_t bytes = count > kMaxBytes ? 0 : count * DataTypeSize(dtype);
  if (bytes < kMinBytes || bytes > kMaxBytes) {
    return AllocateTensor(allocator, dtype, shape);
  }
  ABSL_ASSIGN_OR_RETURN(Tensor storage, Pool::Get().Take(bytes));
  return Tensor(dtype, shape,
                core::RefCountPtr<TensorBuffer>(
                    new PooledBuffer(std::move(storage), bytes)));
}

}  // namespace vectorized
}  // namespace tensorflow
