// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/operators/row_store.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr int64_t kMaxBytesToCopy = 2 << 10;
// A power of two, so that a place is found without a division.
constexpr int64_t kChunkRows = 64;

}  // namespace

absl::Status RowStore::Put(Column* column, int64_t row, int64_t place, Component* to) {
  const Tensor& stack = column->values();
  if (column->stacked() && !to->shape && stack.dtype() != DT_VARIANT &&
      RowScalars(stack) * std::max(DataTypeSize(stack.dtype()), 1) <= kMaxBytesToCopy) {
    to->shape = column->RowShape(row);
  }
  bool copies = column->stacked() && to->shape && to->shape->dims() + 1 == stack.dims();
  for (int d = 1; copies && d < stack.dims(); ++d) {
    copies = to->shape->dim_size(d - 1) == stack.dim_size(d);
  }
  if (!copies) {
    if (static_cast<int64_t>(to->loose.size()) <= place) to->loose.resize(place + 1);
    ABSL_ASSIGN_OR_RETURN(Tensor tensor, column->TakeRow(row));
    // A view that came as a row of its own belongs to a cache or a source.
    ABSL_ASSIGN_OR_RETURN(to->loose[place], column->stacked() ? Detached(std::move(tensor)) : std::move(tensor));
    return absl::OkStatus();
  }
  const size_t chunk = place / kChunkRows;
  if (to->chunks.size() <= chunk) to->chunks.resize(chunk + 1);
  if (to->chunks[chunk].dim_size(0) == 0) {
    ABSL_ASSIGN_OR_RETURN(to->chunks[chunk], AllocateRows(RowAllocator(), stack.dtype(), kChunkRows, *to->shape));
  }
  column->MoveRows(row, 1, &to->chunks[chunk], place % kChunkRows * to->shape->num_elements());
  return absl::OkStatus();
}

absl::StatusOr<int64_t> RowStore::Put(Block* block, int64_t row) {
  if (free_.empty()) free_.push_back(size_++);
  const int64_t place = free_.back();
  if (row == 0) row_bytes_ = 1 + block->Bytes() / block->rows();
  for (size_t c = 0; c < components_.size(); ++c) {
    ABSL_RETURN_IF_ERROR(Put(&block->columns()[c], row, place, &components_[c]));
  }
  free_.pop_back();
  return place;
}

absl::StatusOr<Column> RowStore::Get(absl::Span<const int64_t> places, bool keep, Component* from) {
  const auto is_loose = [&](size_t place) {
    return place < from->loose.size() && from->loose[place].has_value();
  };
  if (absl::c_none_of(places, is_loose)) {
    const int64_t size = from->shape->num_elements();
    ABSL_ASSIGN_OR_RETURN(Tensor stack,
           AllocateRows(cpu_allocator(), from->chunks[places[0] / kChunkRows].dtype(),
                        places.size(), *from->shape));
    for (size_t i = 0; i < places.size(); ++i) {
      Tensor& chunk = from->chunks[places[i] / kChunkRows];
      const int64_t at = places[i] % kChunkRows * size;
      keep ? CopyScalars(chunk, at, size, &stack, i * size)
           : MoveScalars(&chunk, at, size, &stack, i * size);
    }
    return Column::Stacked(std::move(stack));
  }
  std::vector<Tensor> rows;
  rows.reserve(places.size());
  for (const int64_t place : places) {
    if (is_loose(place)) {
      rows.push_back(keep ? *from->loose[place]
                          : *std::exchange(from->loose[place], std::nullopt));
    } else {
      ABSL_ASSIGN_OR_RETURN(rows.emplace_back(), CopyOfRow(RowAllocator(), from->chunks[place / kChunkRows],
                                            place % kChunkRows));
    }
  }
  return Column::Loose(std::move(rows));
}

Block RowStore::Get(absl::Span<const int64_t> places, bool keep) {
  std::vector<Column> columns;
  for (Component& component : components_) {
    absl::StatusOr<Column> column = Get(places, keep, &component);
    if (!column.ok()) return Block::Error(column.status());
    columns.push_back(*std::move(column));
  }
  if (!keep) free_.insert(free_.end(), places.begin(), places.end());
  return Block(std::move(columns));
}

}  // namespace vectorized
}  // namespace tensorflow
