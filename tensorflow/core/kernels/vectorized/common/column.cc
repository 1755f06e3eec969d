// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/common/column.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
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

constexpr int64_t kMaxBytesToStack = 8 << 10;

// From this size, a view of a row costs less than a copy.
constexpr int64_t kMinBytesToView = 256;

bool StackTogether(const std::vector<Column>& parts) {
  const TensorShape shape = parts[0].RowShape(0);
  return absl::c_all_of(parts, [&](const Column& part) {
    return (part.OwnsStrings() || part.WorthStacking()) &&
           part.RowShape(0) == shape;
  });
}

// Loose rows are left alone, since they may be on their way to a call each.
bool PackTogether(const std::vector<Column>& parts) {
  const int rank = parts[0].RowShape(0).dims();
  return HasPlainValues(parts[0].dtype()) &&
         absl::c_all_of(parts,
                        [&](const Column& part) {
                          return (!part.loose() || part.rows() == 1) &&
                                 Packing::Takes(part.RowShape(0).dim_sizes()) &&
                                 part.RowShape(0).dims() == rank &&
                                 part.Bytes() <=
                                     (part.shared() ? 1 : part.rows()) *
                                         kMaxBytesToStack;
                        }) &&
         !absl::c_all_of(parts,
                         [](const Column& part) { return part.loose(); });
}

bool ShareOneValue(const std::vector<Column>& parts) {
  const Tensor& first = parts[0].values();
  return absl::c_all_of(parts, [&](const Column& part) {
    return part.shared() && part.values().data() == first.data() &&
           part.values().shape() == first.shape();
  });
}

bool CanGiveUpRows(const Column& part) {
  return part.OwnsStrings() ||
         (part.stacked() && DataTypeCanUseMemcpy(part.dtype()));
}

// The runs of an `interleave` have one row each, so they must cost little.
template <typename Visit>
void MoveRuns(const std::vector<Column>& parts, Visit visit, Tensor* stack) {
  std::vector<char*> from;
  for (const Column& part : parts)
    from.push_back(static_cast<char*>(const_cast<void*>(part.RowData(0))));
  char* to = static_cast<char*>(stack->data());
  const size_t row_bytes = RowScalars(*stack) * ScalarWidth(stack->dtype());
  const auto move_each = [&](auto bytes, auto move) {
    visit([&](int part, int64_t count) {
      for (; count > 0; --count, to += bytes, from[part] += bytes)
        move(from[part], bytes);
    });
  };
  if (stack->dtype() == DT_STRING) {
    return move_each(row_bytes, [&](char* row, size_t bytes) {
      std::move(reinterpret_cast<tstring*>(row),
                reinterpret_cast<tstring*>(row + bytes),
                reinterpret_cast<tstring*>(to));
    });
  }
  WithRowBytes(row_bytes, [&](auto bytes) {
    move_each(bytes, [&](char* row, auto size) { std::memcpy(to, row, size); });
  });
}

// Joins `rows` rows of `parts`. `visit` calls its argument with the part and
// the length of each run of them.
template <typename Visit>
absl::StatusOr<Column> Join(std::vector<Column> parts, int64_t rows,
                            Visit visit) {
  if (parts.size() == 1) return std::move(parts[0]);
  if (ShareOneValue(parts))
    return (parts[0].lasts() ? Column::Lasting : Column::Shared)(
        parts[0].values(), rows);
  std::vector<int64_t> next(parts.size());
  if (StackTogether(parts)) {
    ABSL_ASSIGN_OR_RETURN(Tensor stack,
                          AllocateRows(cpu_allocator(), parts[0].dtype(), rows,
                                       parts[0].RowShape(0)));
    if (stack.NumElements() > 0 && absl::c_all_of(parts, CanGiveUpRows)) {
      MoveRuns(parts, visit, &stack);
      return Column::Stacked(std::move(stack));
    }
    int64_t at = 0;
    visit([&](int part, int64_t count) {
      at = parts[part].MoveRows(next[part], count, &stack, at);
      next[part] += count;
    });
    return Column::Stacked(std::move(stack));
  }
  if (PackTogether(parts)) {
    auto packing = std::make_shared<Packing>(parts[0].RowShape(0).dims(), rows);
    visit([&](int index, int64_t count) {
      const Column& part = parts[index];
      for (int64_t& row = next[index]; count-- > 0; ++row) {
        part.packed()
            ? packing->Add(part.packing().dims(part.first_row() + row))
            : packing->Add(part.RowShape(0).dim_sizes());
      }
    });
    ABSL_ASSIGN_OR_RETURN(
        Tensor flat,
        AllocateRows(RowAllocator(), parts[0].dtype(), packing->total(), {}));
    absl::c_fill(next, 0);
    int64_t at = 0;
    visit([&](int part, int64_t count) {
      at = parts[part].MoveRows(next[part], count, &flat, at);
      next[part] += count;
    });
    return Column::Packed(flat, std::move(packing));
  }
  std::vector<Tensor> loose;
  loose.reserve(rows);
  absl::Status status;
  visit([&](int part, int64_t count) {
    while (count-- > 0 && status.ok()) {
      absl::StatusOr<Tensor> row = parts[part].TakeRow(next[part]++);
      status = row.status();
      if (row.ok()) loose.push_back(*std::move(row));
    }
  });
  ABSL_RETURN_IF_ERROR(status);
  return Column::Loose(std::move(loose));
}

}  // namespace

Column Column::Packed(const Tensor& flat,
                      std::shared_ptr<const Packing> packing) {
  if (packing->uniform()) {
    return Stacked(Reshaped(
        flat, WithRows(packing->rows(), TensorShape(packing->dims(0)))));
  }
  Column column(Encoding::kPacked, packing->rows(),
                Reshaped(flat, {packing->total()}), {});
  column.packing_ = std::move(packing);
  return column;
}

absl::StatusOr<Column> Column::Concatenate(std::vector<Column> parts) {
  std::vector<int64_t> sizes;
  for (const Column& part : parts) sizes.push_back(part.rows());
  return Join(std::move(parts), absl::c_accumulate(sizes, int64_t{0}),
              [&](auto take) {
                for (size_t i = 0; i < sizes.size(); ++i) take(i, sizes[i]);
              });
}

absl::StatusOr<Column> Column::Merge(std::vector<Column> parts,
                                     absl::Span<const int32_t> sources) {
  return Join(std::move(parts), sources.size(), [&](auto take) {
    for (size_t begin = 0, end = 0; begin < sources.size(); begin = end) {
      while (end < sources.size() && sources[end] == sources[begin]) ++end;
      take(sources[begin], end - begin);
    }
  });
}

int64_t Column::Start(int64_t row) const {
  return packed() ? packing_->start(begin_ + row)
                  : (begin_ + row) * RowScalars(values_);
}

TensorShape Column::RowShape(int64_t row) const {
  if (packed()) return TensorShape(packing_->dims(begin_ + row));
  if (stacked()) return vectorized::RowShape(values_);
  return (shared() ? values_ : loose_row(row)).shape();
}

bool Column::Uniform() const {
  for (int64_t row = 1; loose() && row < rows_; ++row) {
    if (!loose_row(row).IsSameSize(loose_row(0))) return false;
  }
  for (int64_t row = 1; packed() && row < rows_; ++row) {
    if (packing_->dims(begin_ + row) != packing_->dims(begin_)) return false;
  }
  return true;
}

bool Column::WorthStacking() const {
  if (!HasPlainValues(dtype()) || !Uniform() ||
      !Packing::Takes(RowShape(0).dim_sizes()))
    return false;
  return dtype() == DT_STRING && !shared() ? Bytes() <= rows_ * kMaxBytesToStack
                                           : RowBytes(0) <= kMaxBytesToStack;
}

int64_t Column::Bytes() const {
  if (stacked()) return HeldBytesOfRows(values_, begin_, rows_);
  if (packed()) {
    return HeldBytesOfRows(values_, Start(0), Start(rows_) - Start(0)) +
           rows_ * (packing_->rank() + 1) * sizeof(int64_t);
  }
  if (!loose()) return HeldBytes(values_);
  return rows_ * kBytesPerTensor +
         HeldBytes(absl::MakeConstSpan(parts_).subspan(begin_, rows_));
}

int64_t Column::RowBytes(int64_t row) const {
  if (stacked()) return HeldBytesOfRows(values_, begin_ + row, 1);
  if (packed())
    return HeldBytesOfRows(values_, Start(row), packing_->size(begin_ + row));
  return HeldBytes(shared() ? values_ : loose_row(row));
}

const void* Column::RowData(int64_t row) const {
  if (shared() || loose()) return (shared() ? values_ : loose_row(row)).data();
  return static_cast<const char*>(values_.data()) +
         Start(row) * ScalarWidth(dtype());
}

Tensor Column::RowView(int64_t row) const {
  if (packed())
    return Reshaped(values_.Slice(Start(row), Start(row + 1)), RowShape(row));
  if (stacked()) return values_.SubSlice(begin_ + row);
  return shared() ? values_ : loose_row(row);
}

Tensor Column::FlatView() const {
  return Reshaped(values_, {values_.NumElements()})
      .Slice(Start(0), Start(rows_));
}

absl::StatusOr<Tensor> Column::Row(int64_t row) const {
  if (packed()) {
    ABSL_ASSIGN_OR_RETURN(
        Tensor copy, AllocateTensor(RowAllocator(), dtype(), RowShape(row)));
    CopyScalars(values_, Start(row), copy.NumElements(), &copy, 0);
    return copy;
  }
  if (!stacked()) return RowView(row);
  if (values_.dim_size(0) == 1 && values_.IsAligned())
    return Reshaped(values_, RowShape(0));
  const int64_t bytes = RowScalars(values_) * DataTypeSize(values_.dtype());
  if (values_.dtype() == DT_STRING || bytes >= kMinBytesToView) {
    Tensor view = values_.SubSlice(begin_ + row);
    if (view.IsAligned()) return view;
  }
  return CopyOfRow(RowAllocator(), values_, begin_ + row);
}

absl::StatusOr<Tensor> Column::TakeRow(int64_t row) {
  if (loose()) return std::move(parts_[begin_ + row]);
  if (rows_ == 1 || !OwnsStrings()) return Row(row);
  ABSL_ASSIGN_OR_RETURN(Tensor own,
                        AllocateTensor(RowAllocator(), DT_STRING, RowShape(0)));
  MoveRows(row, 1, &own, 0);
  return own;
}

Column Column::TakeFront(int64_t rows) {
  if (rows == rows_) return std::exchange(*this, Column());
  Column front;
  if (loose()) {
    const auto first = std::make_move_iterator(parts_.begin() + begin_);
    front = Loose({first, first + rows});
  } else if (OwnsStrings()) {
    // With a tensor of its own, each part can still give up its strings.
    absl::StatusOr<Tensor> own =
        AllocateRows(RowAllocator(), DT_STRING, rows, RowShape(0));
    if (own.ok()) MoveRows(0, rows, &*own, 0);
    front = own.ok() ? Stacked(*std::move(own)) : Slice(0, rows);
  } else {
    front = Slice(0, rows);
  }
  begin_ += rows;
  rows_ -= rows;
  return front;
}

void Column::DropFront(int64_t rows) {
  if (loose()) std::fill_n(parts_.begin() + begin_, rows, Tensor());
  begin_ += rows;
  rows_ -= rows;
}

Column Column::Slice(int64_t begin, int64_t end) const {
  if (loose()) {
    const auto first = parts_.begin() + begin_;
    return Loose({first + begin, first + end});
  }
  Column slice(encoding_, end - begin, values_, {});
  slice.begin_ = begin_ + begin;
  slice.packing_ = packing_;
  slice.lasts_ = lasts_;
  return slice;
}

absl::StatusOr<Column> Column::Gather(absl::Span<const int64_t> rows) const {
  if (shared()) return (lasts_ ? Lasting : Shared)(values_, rows.size());
  if (stacked()) {
    ABSL_ASSIGN_OR_RETURN(
        Tensor stack, GatherRows(cpu_allocator(),
                                 values_.Slice(begin_, begin_ + rows_), rows));
    if (dtype() == DT_VARIANT) {
      ABSL_ASSIGN_OR_RETURN(stack, Detached(std::move(stack)));
    }
    return Stacked(std::move(stack));
  }
  if (packed()) {
    auto packing = std::make_shared<Packing>(packing_->rank(), rows.size());
    for (const int64_t row : rows) packing->Add(packing_->dims(begin_ + row));
    ABSL_ASSIGN_OR_RETURN(Tensor flat, AllocateRows(RowAllocator(), dtype(),
                                                    packing->total(), {}));
    for (size_t i = 0; i < rows.size(); ++i) {
      CopyScalars(values_, Start(rows[i]), packing->size(i), &flat,
                  packing->start(i));
    }
    ABSL_ASSIGN_OR_RETURN(flat, Detached(std::move(flat)));
    return Packed(flat, std::move(packing));
  }
  std::vector<Tensor> loose;
  loose.reserve(rows.size());
  for (const int64_t row : rows) {
    ABSL_ASSIGN_OR_RETURN(loose.emplace_back(), DataTypeCanUseMemcpy(dtype())
                                                    ? loose_row(row)
                                                    : Detached(loose_row(row)));
  }
  return Loose(std::move(loose));
}

absl::StatusOr<Tensor> Column::Stack() && {
  if (stacked()) {
    if (rows_ == values_.dim_size(0) && values_.IsAligned()) {
      return std::move(values_);
    }
    return SliceRows(cpu_allocator(), values_, begin_, begin_ + rows_);
  }
  ABSL_ASSIGN_OR_RETURN(
      Tensor stack, AllocateRows(cpu_allocator(), dtype(), rows_, RowShape(0)));
  MoveRows(0, rows_, &stack, 0);
  return stack;
}

int64_t Column::MoveRows(int64_t row, int64_t count, Tensor* to, int64_t at) {
  if (stacked() || packed()) {
    const int64_t size = Start(row + count) - Start(row);
    MoveScalars(&values_, Start(row), size, to, at);
    return at + size;
  }
  if (shared()) {
    const int64_t size = values_.NumElements(), total = count * size;
    CopyScalars(values_, 0, std::min(size, total), to, at);
    // What is copied at once stays in the cache.
    for (int64_t done = size, run = size; done < total; done += run) {
      run = std::min(run < 1024 ? done : run, total - done);
      CopyScalars(*to, at, run, to, at + done);
    }
    return at + total;
  }
  for (const int64_t end = row + count; row < end; ++row) {
    Tensor from = std::move(parts_[begin_ + row]);
    MoveScalars(&from, 0, from.NumElements(), to, at);
    at += from.NumElements();
  }
  return at;
}

}  // namespace vectorized
}  // namespace tensorflow
