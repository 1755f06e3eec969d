// SPDX-License-Identifier: Apache-2.0
// Recycles the memory of large decoded tensors.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_OUTPUT_POOL_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_OUTPUT_POOL_H_

#include "absl/status/statusor.h"
#include "tensorflow/core/framework/allocator.h"
#include "tensorflow/core/framework/tensor.h"

namespace tensorflow {
namespace vectorized {

// The C library returns a large buffer to the kernel when it is freed, and
// faulting its pages in again takes longer than decoding into them. So up to
// 32 MiB of such buffers are kept for the next batch. Other tensors come from
// `allocator`.
absl::StatusOr<Tensor> AllocateOutput(Allocator* allocator, DataType dtype,
                                      const TensorShape& shape);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_OUTPUT_POOL_H_
