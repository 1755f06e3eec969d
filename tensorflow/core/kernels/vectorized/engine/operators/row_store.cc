// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/operators/row_store.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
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
// A view of such a row takes about as much.
constexpr int64_t kMaxBytesOfLastingRows = 128;
constexpr int64_t kChunkRows = 64;
constexpr size_t kRowsAhead = 8;

// A string's bytes were written by another core, or long ago.
void PrefetchString(const char* row) {
  const char* const bytes = reinterpret_cast<const tstring*>(row)->data();
  __builtin_prefetch(bytes);
  __builtin_prefetch(bytes + 64);
}

}  // namespace

char* RowStore::Component::At(int64_t place) const {
  return chunk_data_[place / kChunkRows] + place % kChunkRows * bytes_;
}

// A place keeps the room of its short strings for the next row.
void RowStore::Component::Copy(char* from, char* to, bool keep,
                               StringArena* arena) const {
  if (dtype_ != DT_STRING) return void(std::memcpy(to, from, bytes_));
  auto* out = reinterpret_cast<tstring*>(to);
  for (tstring& text : absl::MakeSpan(reinterpret_cast<tstring*>(from),
                                      bytes_ / sizeof(tstring))) {
    if (StringArena::CopyShort(text, out)) {
      ++out;
    } else if (!keep && text.size() > StringArena::kMaxStringBytes) {
      *out++ = std::move(text);
    } else if (arena != nullptr) {
      arena->Assign(text, out++);
    } else {
      (out++)->assign(std::as_const(text).data(), text.size());
    }
  }
}

void RowStore::Component::PutFrom(Column* column, bool lasts) {
  source_ = column;
  source_lasts_ = lasts;
  source_data_ = nullptr;
  if (!column->stacked()) return;
  const DataType dtype = column->dtype();
  const TensorShape shape = column->RowShape(0);
  const int64_t bytes = shape.num_elements() * ScalarWidth(dtype);
  if (dtype_ == DT_INVALID && bytes > 0 &&
      bytes <= (lasts ? kMaxBytesOfLastingRows : kMaxBytesToCopy)) {
    dtype_ = dtype;
    shape_ = shape;
    bytes_ = bytes;
  }
  if (dtype != dtype_ || shape != shape_) return;
  source_data_ = static_cast<char*>(column->values().data()) +
                 column->first_row() * bytes_;
  source_is_shared_ = !column->values().RefCountIsOne();
}

absl::Status RowStore::Component::Put(int64_t row, int64_t place) {
  if (source_data_ == nullptr) {
    if (static_cast<int64_t>(loose_.size()) <= place)
      loose_.resize(place + kChunkRows);
    ABSL_ASSIGN_OR_RETURN(Tensor tensor, source_->TakeRow(row));
    ABSL_ASSIGN_OR_RETURN(loose_[place], source_lasts_
                                             ? std::move(tensor)
                                             : Detached(std::move(tensor)));
    return absl::OkStatus();
  }
  const size_t chunk = place / kChunkRows;
  if (chunk_data_.size() <= chunk) chunk_data_.resize(chunk + 1);
  if (chunk_data_[chunk] == nullptr) {
    ABSL_ASSIGN_OR_RETURN(
        Tensor rows, AllocateRows(RowAllocator(), dtype_, kChunkRows, shape_));
    chunk_data_[chunk] =
        static_cast<char*>(chunks_.emplace_back(std::move(rows)).data());
  }
  if (dtype_ == DT_STRING &&
      row + static_cast<int64_t>(kRowsAhead) < source_->rows()) {
    PrefetchString(source_data_ + (row + kRowsAhead) * bytes_);
  }
  Copy(source_data_ + row * bytes_, At(place), /*keep=*/source_is_shared_);
  return absl::OkStatus();
}

absl::StatusOr<Column> RowStore::Component::Get(
    absl::Span<const int64_t> places, bool keep) {
  const auto is_loose = [&](size_t place) {
    return place < loose_.size() && loose_[place].has_value();
  };
  if (absl::c_none_of(places, is_loose)) {
    ABSL_ASSIGN_OR_RETURN(Tensor stack, AllocateRows(cpu_allocator(), dtype_,
                                                     places.size(), shape_));
    char* to = static_cast<char*>(stack.data());
    StringArena arena;
    for (size_t i = 0; i < places.size(); ++i, to += bytes_) {
      if (i + 2 * kRowsAhead < places.size())
        __builtin_prefetch(At(places[i + 2 * kRowsAhead]));
      if (dtype_ == DT_STRING && i + kRowsAhead < places.size())
        PrefetchString(At(places[i + kRowsAhead]));
      Copy(At(places[i]), to, keep, &arena);
    }
    return Column::Stacked(std::move(stack));
  }
  std::vector<Tensor> rows;
  rows.reserve(places.size());
  for (const int64_t place : places) {
    if (is_loose(place)) {
      rows.push_back(keep ? *loose_[place]
                          : *std::exchange(loose_[place], std::nullopt));
    } else {
      ABSL_ASSIGN_OR_RETURN(rows.emplace_back(),
                            AllocateTensor(RowAllocator(), dtype_, shape_));
      Copy(At(place), static_cast<char*>(rows.back().data()), keep);
    }
  }
  return Column::Loose(std::move(rows));
}

void RowStore::PutFrom(Block* block,
                       absl::FunctionRef<bool(const Tensor&)> lasts) {
  // A few rows tell enough.
  const int64_t rows = std::min<int64_t>(block->rows(), 16);
  row_bytes_ = 1 + block->Slice(0, rows).Bytes() / rows;
  for (size_t c = 0; c < components_.size(); ++c) {
    Column& column = block->columns()[c];
    components_[c].PutFrom(
        &column, lasts(column.loose() ? column.loose_row(0) : column.values()));
  }
}

absl::StatusOr<int64_t> RowStore::Put(int64_t row) {
  const int64_t place = free_.empty() ? size_ : free_.back();
  for (Component& component : components_) {
    ABSL_RETURN_IF_ERROR(component.Put(row, place));
  }
  free_.empty() ? void(++size_) : free_.pop_back();
  return place;
}

Block RowStore::Get(absl::Span<const int64_t> places, bool keep) {
  std::vector<Column> columns;
  for (Component& component : components_) {
    absl::StatusOr<Column> column = component.Get(places, keep);
    if (!column.ok()) return Block::Error(column.status());
    columns.push_back(*std::move(column));
  }
  if (!keep) free_.insert(free_.end(), places.begin(), places.end());
  return Block(std::move(columns));
}

}  // namespace vectorized
}  // namespace tensorflow
