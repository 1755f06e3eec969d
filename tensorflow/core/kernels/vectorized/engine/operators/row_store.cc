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
#include "tensorflow/core/kernels/vectorized/common/string_arena.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Of a row that is a tensor of its own, and of one that is copied in any case.
constexpr int64_t kMaxBytesToCopy = 2 << 10;
constexpr int64_t kMaxStackedBytes = 8 << 10;
// A view of such a row takes about as much.
constexpr int64_t kMaxBytesOfLastingRows = 128;
constexpr int64_t kMaxStringBytesToCopy = 32 << 10;
constexpr int64_t kChunkRows = 64;
constexpr size_t kRowsAhead = 16;

}  // namespace

inline char* RowStore::Component::At(size_t place) const {
  return chunk_data_[place / kChunkRows] + place % kChunkRows * bytes_;
}

void RowStore::Component::CopyStrings(char* from, char* to, bool keep,
                                      StringArena* arena) const {
  auto* out = reinterpret_cast<tstring*>(to);
  for (tstring& text : absl::MakeSpan(reinterpret_cast<tstring*>(from),
                                      bytes_ / sizeof(tstring))) {
    if (StringArena::CopyShort(text, out)) {
      ++out;
    } else if (!keep && !StringArena::Holds(text)) {
      *out++ = std::move(text);
    } else {
      arena->Assign(text, out++);
    }
  }
}

int64_t RowStore::Component::PutFrom(Column* column, bool lasts, bool copies) {
  source_ = column;
  source_lasts_ = lasts;
  source_data_ = nullptr;
  if (column->loose() && !lasts && column->WorthStacking() &&
      column->RowBytes(0) <= kMaxBytesToCopy) {
    // A failure to allocate comes before any row is moved.
    if (auto stack = std::move(*column).Stack(); stack.ok())
      *column = Column::Stacked(*std::move(stack));
  }
  if (!column->stacked()) return 0;
  const DataType dtype = column->dtype();
  const TensorShape shape = column->RowShape(0);
  const int64_t bytes = shape.num_elements() * ScalarWidth(dtype);
  if (dtype_ == DT_INVALID && bytes > 0 &&
      bytes <= (lasts ? kMaxBytesOfLastingRows : kMaxStackedBytes)) {
    dtype_ = dtype;
    shape_ = shape;
    bytes_ = bytes;
  }
  if (dtype != dtype_ || shape != shape_) return 0;
  source_data_ = static_cast<char*>(column->values().data()) +
                 column->first_row() * bytes_;
  copies_source_ = copies || !column->values().RefCountIsOne();
  return bytes_;
}

absl::Status RowStore::Component::Put(absl::Span<const int64_t> places,
                                      int64_t size) {
  if (source_data_ == nullptr) {
    loose_.resize(size);
    for (size_t row = 0; row < places.size(); ++row) {
      ABSL_ASSIGN_OR_RETURN(Tensor tensor, source_->TakeRow(row));
      ABSL_ASSIGN_OR_RETURN(
          loose_[places[row]],
          source_lasts_ ? std::move(tensor) : Detached(std::move(tensor)));
    }
    return absl::OkStatus();
  }
  chunk_data_.resize(size / kChunkRows + 1);
  for (const int64_t place : places) {
    if (chunk_data_[place / kChunkRows] != nullptr) continue;
    ABSL_ASSIGN_OR_RETURN(
        Tensor rows, AllocateRows(RowAllocator(), dtype_, kChunkRows, shape_));
    chunk_data_[place / kChunkRows] =
        static_cast<char*>(chunks_.emplace_back(std::move(rows)).data());
  }
  // A string that is put in must get bytes of its own.
  StringArena arena(/*apart=*/true);
  WithRowBytes(bytes_, [&](auto bytes) {
    for (size_t row = 0; row < places.size(); ++row) {
      Copy(source_data_ + row * bytes, At(places[row]), bytes,
           /*keep=*/copies_source_, &arena);
    }
  });
  return absl::OkStatus();
}

absl::StatusOr<Column> RowStore::Component::Get(
    absl::Span<const int64_t> places, bool keep) {
  const auto is_loose = [&](size_t place) {
    return place < loose_.size() && loose_[place].has_value();
  };
  StringArena arena;
  if (loose_.empty() || absl::c_none_of(places, is_loose)) {
    ABSL_ASSIGN_OR_RETURN(Tensor stack, AllocateRows(cpu_allocator(), dtype_,
                                                     places.size(), shape_));
    char* to = static_cast<char*>(stack.data());
    WithRowBytes(bytes_, [&](auto bytes) {
      for (size_t i = 0; i < places.size(); ++i, to += bytes) {
        if (i + kRowsAhead < places.size())
          __builtin_prefetch(At(places[i + kRowsAhead]));
        Copy(At(places[i]), to, bytes, keep, &arena);
      }
    });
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
      Copy(At(place), static_cast<char*>(rows.back().data()), bytes_, keep,
           &arena);
    }
  }
  return Column::Loose(std::move(rows));
}

void RowStore::PutFrom(Block* block,
                       absl::FunctionRef<bool(const Tensor&)> lasts) {
  source_ = block;
  // A few rows tell enough.
  const int64_t rows = std::min<int64_t>(block->rows(), 16);
  row_bytes_ = 1 + block->Slice(0, rows).Bytes() / rows;
  heap_row_bytes_ = row_bytes_;
  for (size_t c = 0; c < components_.size(); ++c) {
    Column& column = block->columns()[c];
    heap_row_bytes_ -= components_[c].PutFrom(
        &column, lasts(column.loose() ? column.loose_row(0) : column.values()),
        copies_strings_ && row_bytes_ <= kMaxStringBytesToCopy);
  }
}

absl::Status RowStore::Put(absl::Span<const int64_t> places) {
  if (!places.empty()) origins_.Put(source_->origins(), places, size_);
  for (size_t c = 0; !places.empty() && c < components_.size(); ++c) {
    ABSL_RETURN_IF_ERROR(components_[c].Put(places, size_));
  }
  return absl::OkStatus();
}

Block RowStore::Get(absl::Span<const int64_t> places, bool keep) {
  std::vector<Column> columns;
  for (Component& component : components_) {
    absl::StatusOr<Column> column = component.Get(places, keep);
    if (!column.ok()) return Block::Error(column.status());
    columns.push_back(*std::move(column));
  }
  if (!keep) vacant_.insert(vacant_.end(), places.begin(), places.end());
  return Block(std::move(columns), origins_.Get(places));
}

}  // namespace vectorized
}  // namespace tensorflow
