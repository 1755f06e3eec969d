// SPDX-License-Identifier: Apache-2.0
// The components of a batch as columns, be they dense, ragged or sparse.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ROWS_BATCH_COLUMNS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ROWS_BATCH_COLUMNS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/allocator.h"
#include "tensorflow/core/framework/tensor.h"
#include "tensorflow/core/kernels/vectorized/common/column.h"

namespace tensorflow {
namespace vectorized {

// tf.data passes a whole ragged tensor as a scalar variant, and a whole sparse
// one as a vector of three. Any other tensor is its own rows.

// The tensor that `column` was decoded from.
const Tensor& Encoded(const Column& column);

struct RowRange {
  const Column* source;
  int64_t begin;
  int64_t end;
};

// Encodes the rows of `ranges`, of which there is at least one, followed by
// `padding_rows` more. Those are empty if ragged or sparse, and otherwise hold
// the scalar `padding`.
absl::StatusOr<Tensor> JoinRows(Allocator* allocator,
                                absl::Span<const RowRange> ranges,
                                int64_t padding_rows = 0,
                                const Tensor* padding = nullptr);

// Decodes an element, whose components must have the same number of rows.
// Errors start with `op`.
absl::StatusOr<std::vector<Column>> DecodeBatch(
    absl::string_view op, absl::Span<const Tensor> element);

// Adds the op and the component's index to an error.
absl::Status InComponent(absl::string_view op, int index,
                         const absl::Status& status);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ROWS_BATCH_COLUMNS_H_
