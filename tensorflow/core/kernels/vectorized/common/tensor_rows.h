// SPDX-License-Identifier: Apache-2.0
// Allocates tensors of any dtype and moves rows between them. No function needs
// its arguments to be aligned, and every tensor that one returns is.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_TENSOR_ROWS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_TENSOR_ROWS_H_

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/allocator.h"
#include "tensorflow/core/framework/tensor.h"
#include "tensorflow/core/framework/tensor_shape.h"

namespace tensorflow {
namespace vectorized {

// Whether the values are numbers or strings.
inline bool HasPlainValues(DataType dtype) {
  return dtype != DT_VARIANT && dtype != DT_RESOURCE;
}

// The distance in bytes between two such values.
inline int64_t ScalarWidth(DataType dtype) {
  return dtype == DT_STRING ? sizeof(tstring) : DataTypeSize(dtype);
}

inline absl::Span<const tstring> StringsOf(const Tensor& tensor) {
  return {static_cast<const tstring*>(tensor.data()),
          static_cast<size_t>(tensor.NumElements())};
}

// Calls `use` with `bytes`, as a constant if that is a scalar's size, so that a
// `memcpy` of it in a loop needs no call.
template <typename Use>
void WithRowBytes(size_t bytes, Use use) {
  bytes == 4   ? use(std::integral_constant<size_t, 4>())
  : bytes == 8 ? use(std::integral_constant<size_t, 8>())
               : use(bytes);
}

// The shape of one row of `batch`, which has at least one dimension.
TensorShape RowShape(const Tensor& batch);

// The number of scalars in one row of `batch`.
inline int64_t RowScalars(const Tensor& batch) {
  return batch.NumElements() == 0 ? 0 : batch.NumElements() / batch.dim_size(0);
}

// `shape` with a first dimension of `rows`, which is known to fit.
TensorShape WithRows(int64_t rows, const TensorShape& shape);

// A view of `tensor` with another shape of the same size.
Tensor Reshaped(const Tensor& tensor, const TensorShape& shape);

// The size of the whole buffer that `tensor` may be a view of.
int64_t BytesKeptAlive(const Tensor& tensor);

// `tensor`, or a copy if it or its strings are views that keep much more alive.
absl::StatusOr<Tensor> Detached(Tensor tensor);

// Gives each string bytes of its own, for an op that may keep some of them.
absl::Status CopySharedStrings(absl::Span<Tensor> tensors);

// Replaces with a copy each tensor whose memory belongs to someone else, such
// as a NumPy array that its maker may fill again.
absl::Status CopyBorrowed(absl::Span<Tensor> tensors);

// Whether the rows of two batches have the same dtype and shape.
bool SameRows(const Tensor& a, const Tensor& b);

// The bytes that `tensor` holds, with those of its strings and variants.
int64_t HeldBytes(const Tensor& tensor);
int64_t HeldBytes(absl::Span<const Tensor> tensors);
int64_t HeldBytesOfRows(const Tensor& batch, int64_t row, int64_t count);

// What a tensor takes besides its values.
inline constexpr int64_t kBytesPerTensor = 160;

// For rows and for the values within a function, which are soon freed.
Allocator* RowAllocator();
// Lets it keep freed buffers for that many cores.
void KeepRowBuffersFor(int cores);

// These allocate a tensor, or say why they cannot.
absl::StatusOr<Tensor> AllocateTensor(Allocator* allocator, DataType dtype,
                                      const TensorShape& shape);
absl::StatusOr<Tensor> AllocateRows(Allocator* allocator, DataType dtype,
                                    int64_t rows, const TensorShape& row_shape);

// Copies `count` scalars. Positions are flat, and the dtypes are the same.
void CopyScalars(const Tensor& from, int64_t from_index, int64_t count,
                 Tensor* to, int64_t to_index);

// Copies `count` rows between batches that have the SameRows.
void CopyRows(const Tensor& from, int64_t from_row, int64_t count, Tensor* to,
              int64_t to_row);

// Like CopyScalars, but takes the strings or variants of `from` if no one else
// has them.
void MoveScalars(Tensor* from, int64_t from_index, int64_t count, Tensor* to,
                 int64_t to_index);

// Fills the rows from `row` on with the scalar `value`, or with zeros if that
// is null.
void FillRows(const Tensor* value, Tensor* batch, int64_t row);

// Rows `begin` to `end`, which share the buffer of `batch` if they are aligned.
absl::StatusOr<Tensor> SliceRows(Allocator* allocator, const Tensor& batch,
                                 int64_t begin, int64_t end);

// A copy of one row, without the leading dimension.
absl::StatusOr<Tensor> CopyOfRow(Allocator* allocator, const Tensor& batch,
                                 int64_t row);

// A copy of the given rows.
absl::StatusOr<Tensor> GatherRows(Allocator* allocator, const Tensor& batch,
                                  absl::Span<const int64_t> rows);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_TENSOR_ROWS_H_
