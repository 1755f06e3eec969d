// SPDX-License-Identifier: Apache-2.0
// The tensors of a batch, made before its rows.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_BATCH_BUFFERS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_BATCH_BUFFERS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/block.h"

namespace tensorflow {
namespace vectorized {

// Large rows come a few at a time. Each thread writes its own into their
// places, so that nothing is left to stack. Copies share the tensors.
class BatchBuffers {
 public:
  BatchBuffers() = default;

  // Only components with large rows of a known shape get a tensor.
  BatchBuffers(Allocator* allocator, const DataTypeVector& types,
               absl::Span<const PartialTensorShape> shapes, int64_t rows);

  bool empty() const { return tensors_.empty(); }

  // The same batch, without its first `rows` rows.
  BatchBuffers After(int64_t rows) const;

  // An aligned vector for the first `rows` rows of a component, if those have
  // this type and `values` values in all.
  std::optional<Tensor> Place(int component, DataType dtype, int64_t rows,
                              int64_t values) const;

  // Makes the columns of `block` views of the first rows, where they fit.
  void Fill(Block* block) const;

  // The tensor that component `c` of `parts` is, whole and in order, if any.
  static const Tensor* Whole(absl::Span<const Block> parts, int c);

 private:
  std::vector<std::optional<Tensor>> tensors_;
  int64_t first_ = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_BATCH_BUFFERS_H_
