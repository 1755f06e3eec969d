// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/common/batch_buffers.h"

#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr int64_t kMinRowBytes = 1 << 10;
// A larger batch may be far more than the dataset has.
constexpr int64_t kMaxBatchBytes = 256 << 20;

}  // namespace

BatchBuffers::BatchBuffers(Allocator* allocator, const DataTypeVector& types,
                           absl::Span<const PartialTensorShape> shapes,
                           int64_t rows) {
  for (size_t c = 0; c < shapes.size(); ++c) {
    TensorShape shape;
    if (!shapes[c].AsTensorShape(&shape)) continue;
    const double bytes = 1.0 * shape.num_elements() * DataTypeSize(types[c]);
    if (bytes < kMinRowBytes || bytes * rows > kMaxBatchBytes) continue;
    absl::StatusOr<Tensor> batch =
        AllocateRows(allocator == cpu_allocator() ? RowAllocator() : allocator,
                     types[c], rows, shape);
    if (!batch.ok()) continue;
    tensors_.resize(c + 1);
    tensors_[c] = *std::move(batch);
  }
}

BatchBuffers BatchBuffers::After(int64_t rows) const {
  BatchBuffers rest = *this;
  rest.first_ += rows;
  return rest;
}

std::optional<Tensor> BatchBuffers::Place(int component, DataType dtype,
                                          int64_t rows, int64_t values) const {
  if (static_cast<size_t>(component) >= tensors_.size() || !tensors_[component])
    return std::nullopt;
  const Tensor place = tensors_[component]->Slice(first_, first_ + rows);
  if (place.dtype() != dtype || place.NumElements() != values ||
      !place.IsAligned())
    return std::nullopt;
  return Reshaped(place, {values});
}

void BatchBuffers::Fill(Block* block) const {
  for (size_t c = 0; block->ok() && c < tensors_.size(); ++c) {
    Column& column = block->columns()[c];
    if (!tensors_[c] || column.dtype() != tensors_[c]->dtype() ||
        !column.Uniform() || column.RowShape(0) != RowShape(*tensors_[c])) {
      continue;
    }
    Column place =
        Column::Stacked(*tensors_[c]).Slice(first_, first_ + column.rows());
    for (int64_t row = 0; row < column.rows(); ++row) {
      void* const to = const_cast<void*>(place.RowData(row));
      if (to != column.RowData(row))
        std::memcpy(to, column.RowData(row), place.RowBytes(row));
    }
    column = std::move(place);
  }
}

const Tensor* BatchBuffers::Whole(absl::Span<const Block> parts, int c) {
  const Tensor& batch = parts[0].columns()[c].values();
  int64_t rows = 0;
  for (const Block& part : parts) {
    const Column& column = part.columns()[c];
    if (!column.stacked() || column.values().data() != batch.data() ||
        !column.values().IsSameSize(batch) || column.first_row() != rows) {
      return nullptr;
    }
    rows += column.rows();
  }
  return rows == batch.dim_size(0) && batch.IsAligned() ? &batch : nullptr;
}

}  // namespace vectorized
}  // namespace tensorflow
