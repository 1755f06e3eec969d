// SPDX-License-Identifier: Apache-2.0
// The rows of one component of a batch, be it dense, ragged or sparse.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ROWS_COMPONENT_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ROWS_COMPONENT_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/allocator.h"
#include "tensorflow/core/framework/tensor.h"

namespace tensorflow {
namespace vectorized {

// tf.data passes a whole ragged tensor as a scalar variant, and a whole sparse
// one as a vector of three. Any other tensor is its own rows.
class Component {
 public:
  struct Range {
    const Component* source;
    int64_t begin;
    int64_t end;
  };

  // Fails if `encoded` has no rows or is inconsistent.
  static absl::StatusOr<Component> Decode(const Tensor& encoded);

  // Encodes the rows of `ranges`, of which there is at least one, followed by
  // `padding_rows` more. Those are empty if ragged or sparse, and otherwise
  // hold the scalar `padding`.
  static absl::StatusOr<Tensor> Concatenate(Allocator* allocator,
                                            absl::Span<const Range> ranges,
                                            int64_t padding_rows = 0,
                                            const Tensor* padding = nullptr);

  int64_t rows() const { return rows_; }
  const Tensor& encoded() const { return encoded_; }

 private:
  enum class Kind { kDense, kRagged, kSparse };

  absl::Status DecodeRagged();
  absl::Status DecodeSparse();

  static absl::StatusOr<Tensor> JoinValues(Allocator* allocator,
                                           absl::Span<const Range> ranges,
                                           int64_t padding_rows,
                                           const Tensor* padding);
  static absl::StatusOr<Tensor> JoinRagged(Allocator* allocator,
                                           std::vector<Range> ranges,
                                           int64_t padding_rows,
                                           const Tensor* padding);
  static absl::StatusOr<Tensor> JoinSparse(Allocator* allocator,
                                           absl::Span<const Range> ranges,
                                           int64_t padding_rows);

  Kind kind_ = Kind::kDense;
  int64_t rows_ = 0;
  Tensor encoded_;
  Tensor values_;
  std::vector<Tensor> splits_;  // Ragged.
  Tensor indices_;              // Sparse, with entries sorted by row.
  Tensor dense_shape_;          // Sparse.
};

// Decodes an element, whose components must have the same number of rows.
// Errors start with `op`.
absl::StatusOr<std::vector<Component>> DecodeBatch(
    absl::string_view op, absl::Span<const Tensor> element);

// Adds the op and the component's index to an error.
absl::Status InComponent(absl::string_view op, int index,
                         const absl::Status& status);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ROWS_COMPONENT_H_
