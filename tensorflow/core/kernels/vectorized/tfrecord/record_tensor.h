// SPDX-License-Identifier: Apache-2.0
// A scalar string tensor that is cheap to make.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_RECORD_TENSOR_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_RECORD_TENSOR_H_

#include <cstddef>

#include "tensorflow/core/framework/allocation_description.pb.h"
#include "tensorflow/core/framework/tensor.h"

namespace tensorflow {
namespace vectorized {

// An allocator's tensor takes two allocations, one of them aligned, which for a
// short record costs more than reading it. A string needs no alignment.
inline Tensor NewRecordTensor() {
  class Buffer : public TensorBuffer {
   public:
    Buffer() : TensorBuffer(&record_) {}

    size_t size() const override { return sizeof(record_); }
    TensorBuffer* root_buffer() override { return this; }
    bool GetAllocatedBytes(size_t*) const override { return false; }
    void FillAllocationDescription(
        AllocationDescription* proto) const override {
      proto->set_requested_bytes(size());
    }

   private:
    tstring record_;
  };
  return Tensor(DT_STRING, TensorShape(),
                core::RefCountPtr<TensorBuffer>(new Buffer));
}

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_RECORD_TENSOR_H_
