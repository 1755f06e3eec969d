// SPDX-License-Identifier: Apache-2.0
// Does what an eager `IteratorGetNext` does, without dispatching an op.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_EAGER_NEXT_BOUND_ITERATOR_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_EAGER_NEXT_BOUND_ITERATOR_H_

#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "tensorflow/c/eager/c_api.h"
#include "tensorflow/core/common_runtime/eager/context.h"
#include "tensorflow/core/framework/collective.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/framework/tensor_shape.h"
#include "tensorflow/core/framework/types.h"
#include "tensorflow/core/kernels/data/iterator_ops.h"

namespace tensorflow {
namespace vectorized {

// An iterator on the host's CPU, with all that the op would get from the eager
// runtime. It holds no element and no position, so the iterator may be saved,
// restored and read by others at any time. It is thread-safe.
class BoundIterator {
 public:
  // Returns null unless `resource` owns an iterator. `context` and `resource`
  // must outlive the result, which is of no use once `context` has a server.
  static std::unique_ptr<BoundIterator> Create(
      TFE_Context* context, TFE_TensorHandle* resource, DataTypeVector types,
      std::vector<PartialTensorShape> shapes);

  // Gives a new handle for each of the types, or the op's error and no handle.
  absl::Status GetNext(absl::Span<TFE_TensorHandle*> components);

 private:
  BoundIterator(EagerContext* context, data::IteratorResource* iterator,
                DataTypeVector types, std::vector<PartialTensorShape> shapes);

  EagerContext* const context_;
  data::IteratorResource* const iterator_;
  const DataTypeVector types_;
  const std::vector<PartialTensorShape> shapes_;
  const std::unique_ptr<CollectiveExecutor::Handle> collectives_;
  OpKernelContext::Params params_;
  // The iterator only reads it, so all calls share one.
  std::unique_ptr<OpKernelContext> kernel_context_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_EAGER_NEXT_BOUND_ITERATOR_H_
