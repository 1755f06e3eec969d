// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/rows/component.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/framework/variant.h"
#include "tensorflow/core/kernels/ragged_tensor_variant.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"

namespace tensorflow {
namespace vectorized {
namespace {

int64_t Split(const Tensor& splits, int64_t i) {
  return splits.dtype() == DT_INT32 ? static_cast<int32_t*>(splits.data())[i]
                                    : static_cast<int64_t*>(splits.data())[i];
}

void SetSplit(Tensor* splits, int64_t i, int64_t value) {
  if (splits->dtype() == DT_INT32) {
    static_cast<int32_t*>(splits->data())[i] = value;
  } else {
    static_cast<int64_t*>(splits->data())[i] = value;
  }
}

bool AreSplitsOf(const Tensor& splits, int64_t values) {
  const int64_t size = splits.NumElements();
  if ((splits.dtype() != DT_INT32 && splits.dtype() != DT_INT64) ||
      splits.dims() != 1 || size == 0 || Split(splits, 0) != 0) {
    return false;
  }
  for (int64_t i = 1; i < size; ++i) {
    if (Split(splits, i) < Split(splits, i - 1)) return false;
  }
  return Split(splits, size - 1) == values;
}

const Tensor* SparsePart(const Tensor& encoded, int i) {
  return static_cast<const Variant*>(encoded.data())[i].get<Tensor>();
}

int64_t* Int64s(const Tensor& tensor) {
  return static_cast<int64_t*>(tensor.data());
}

// The first entry of sorted sparse `indices` in `row` or after it.
int64_t FirstEntry(const Tensor& indices, int64_t row) {
  int64_t low = 0, high = indices.dim_size(0);
  const int64_t rank = indices.dim_size(1);
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    if (Int64s(indices)[middle * rank] < row) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

absl::StatusOr<int64_t> CountRows(absl::Span<const Component::Range> ranges,
                                  int64_t rows) {
  for (const Component::Range& range : ranges) {
    if (__builtin_add_overflow(rows, range.end - range.begin, &rows) ||
        rows == std::numeric_limits<int64_t>::max()) {
      return absl::InvalidArgumentError("the number of rows overflows int64");
    }
  }
  return rows;
}

}  // namespace

absl::StatusOr<Component> Component::Decode(const Tensor& encoded) {
  Component component;
  component.encoded_ = component.values_ = encoded;
  const bool variant = encoded.dtype() == DT_VARIANT;
  if (variant && encoded.dims() == 0 &&
      encoded.scalar<Variant>()().get<RaggedTensorVariant>() != nullptr) {
    ABSL_RETURN_IF_ERROR(component.DecodeRagged());
  } else if (variant && encoded.shape() == TensorShape({3}) &&
             SparsePart(encoded, 0) && SparsePart(encoded, 1) &&
             SparsePart(encoded, 2)) {
    ABSL_RETURN_IF_ERROR(component.DecodeSparse());
  } else if (encoded.dims() > 0) {
    component.rows_ = encoded.dim_size(0);
  } else {
    return absl::InvalidArgumentError(
        "expected a batch of rank 1 or more, got a scalar");
  }
  return component;
}

absl::Status Component::DecodeRagged() {
  const auto* ragged = encoded_.scalar<Variant>()().get<RaggedTensorVariant>();
  kind_ = Kind::kRagged;
  values_ = ragged->values();
  splits_ = ragged->nested_splits();
  if (values_.dims() == 0) {
    return absl::InvalidArgumentError(
        "expected a batch of rank 1 or more, got a scalar");
  }
  rows_ = values_.dim_size(0);
  for (auto splits = splits_.rbegin(); splits != splits_.rend(); ++splits) {
    if (!AreSplitsOf(*splits, rows_)) {
      return absl::InvalidArgumentError(
          absl::StrCat("expected row splits that rise from 0 to ", rows_,
                       ", got ", splits->DebugString()));
    }
    rows_ = splits->NumElements() - 1;
  }
  return absl::OkStatus();
}

absl::Status Component::DecodeSparse() {
  kind_ = Kind::kSparse;
  indices_ = *SparsePart(encoded_, 0);
  values_ = *SparsePart(encoded_, 1);
  dense_shape_ = *SparsePart(encoded_, 2);
  const int64_t entries = values_.NumElements();
  const int64_t rank = dense_shape_.NumElements();
  if (indices_.dtype() != DT_INT64 || dense_shape_.dtype() != DT_INT64 ||
      values_.dims() != 1 || indices_.dims() != 2 || rank == 0 ||
      indices_.dim_size(0) != entries || indices_.dim_size(1) != rank ||
      Int64s(dense_shape_)[0] < 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "expected a sparse batch of rank 1 or more, got indices of shape ",
        indices_.shape().DebugString(), ", values of shape ",
        values_.shape().DebugString(), " and the dense shape ",
        dense_shape_.SummarizeValue(rank)));
  }
  rows_ = Int64s(dense_shape_)[0];
  const auto row_of = [&](int64_t i) { return Int64s(indices_)[i * rank]; };
  bool sorted = true;
  for (int64_t i = 0; i < entries; ++i) {
    if (row_of(i) < 0 || row_of(i) >= rows_) {
      return absl::InvalidArgumentError(
          absl::StrCat("expected sparse entries in ", rows_,
                       " rows, got one in row ", row_of(i)));
    }
    sorted &= i == 0 || row_of(i - 1) <= row_of(i);
  }
  if (sorted) return absl::OkStatus();
  std::vector<int64_t> order(entries);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return row_of(a) < row_of(b); });
  ABSL_ASSIGN_OR_RETURN(indices_, GatherRows(cpu_allocator(), indices_, order));
  ABSL_ASSIGN_OR_RETURN(values_, GatherRows(cpu_allocator(), values_, order));
  return absl::OkStatus();
}

absl::StatusOr<Tensor> Component::Concatenate(Allocator* allocator,
                                              absl::Span<const Range> ranges,
                                              int64_t padding_rows,
                                              const Tensor* padding) {
  const Component& first = *ranges[0].source;
  if (ranges.size() == 1 && padding_rows == 0 && ranges[0].begin == 0 &&
      ranges[0].end == first.rows_) {
    return first.encoded_;
  }
  const Component* checked = &first;
  for (const Range& range : ranges) {
    const Component& other = *range.source;
    if (std::exchange(checked, &other) == &other) continue;
    if (other.kind_ != first.kind_ ||
        other.splits_.size() != first.splits_.size() ||
        other.dense_shape_.NumElements() != first.dense_shape_.NumElements()) {
      return absl::InvalidArgumentError(
          "expected ragged or sparse batches of one kind and rank");
    }
    if (!SameRows(other.values_, first.values_)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "expected rows of shape ", RowShape(first.values_).DebugString(),
          " like the batch's first, got ",
          RowShape(other.values_).DebugString()));
    }
  }
  switch (first.kind_) {
    case Kind::kRagged:
      return JoinRagged(allocator, {ranges.begin(), ranges.end()}, padding_rows,
                        padding);
    case Kind::kSparse:
      return JoinSparse(allocator, ranges, padding_rows);
    default:
      return JoinValues(allocator, ranges, padding_rows, padding);
  }
}

absl::StatusOr<Tensor> Component::JoinValues(Allocator* allocator,
                                             absl::Span<const Range> ranges,
                                             int64_t padding_rows,
                                             const Tensor* padding) {
  const Tensor& first = ranges[0].source->values_;
  if (ranges.size() == 1 && padding_rows == 0) {
    return SliceRows(allocator, first, ranges[0].begin, ranges[0].end);
  }
  if (padding_rows > 0 && padding != nullptr &&
      padding->dtype() != first.dtype()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "expected a padding value of type ", DataTypeString(first.dtype()),
        ", got ", DataTypeString(padding->dtype())));
  }
  ABSL_ASSIGN_OR_RETURN(const int64_t rows, CountRows(ranges, padding_rows));
  ABSL_ASSIGN_OR_RETURN(Tensor result, AllocateRows(allocator, first.dtype(),
                                                    rows, RowShape(first)));
  int64_t row = 0;
  for (const auto& [source, begin, end] : ranges) {
    CopyRows(source->values_, begin, end - begin, &result, row);
    row += end - begin;
  }
  FillRows(padding, &result, row);
  return result;
}

absl::StatusOr<Tensor> Component::JoinRagged(Allocator* allocator,
                                             std::vector<Range> ranges,
                                             int64_t padding_rows,
                                             const Tensor* padding) {
  const Component& first = *ranges[0].source;
  RaggedTensorVariant result;
  // Each level turns ranges of its rows into ranges of the next one's.
  for (size_t level = 0; level < first.splits_.size(); ++level) {
    const DataType dtype = first.splits_[level].dtype();
    ABSL_ASSIGN_OR_RETURN(const int64_t rows,
                          CountRows(ranges, std::exchange(padding_rows, 0)));
    ABSL_ASSIGN_OR_RETURN(Tensor splits,
                          AllocateRows(allocator, dtype, rows + 1, {}));
    int64_t row = 0, values = 0;
    for (Range& range : ranges) {
      const Tensor& from = range.source->splits_[level];
      const int64_t begin = Split(from, range.begin);
      const int64_t end = Split(from, range.end);
      const int64_t offset = values;
      if (__builtin_add_overflow(values, end - begin, &values) ||
          (dtype == DT_INT32 && values > std::numeric_limits<int32_t>::max())) {
        return absl::InvalidArgumentError(absl::StrCat(
            "the values overflow row splits of type ", DataTypeString(dtype)));
      }
      for (int64_t i = range.begin; i < range.end; ++i) {
        SetSplit(&splits, row++, Split(from, i) - begin + offset);
      }
      range = {range.source, begin, end};
    }
    while (row <= rows) SetSplit(&splits, row++, values);
    result.append_splits(splits);
  }
  ABSL_ASSIGN_OR_RETURN(*result.mutable_values(),
                        JoinValues(allocator, ranges, padding_rows, padding));
  Tensor encoded(DT_VARIANT, {});
  encoded.scalar<Variant>()() = std::move(result);
  return encoded;
}

absl::StatusOr<Tensor> Component::JoinSparse(Allocator* allocator,
                                             absl::Span<const Range> ranges,
                                             int64_t padding_rows) {
  std::vector<Range> entries;
  for (const auto& [source, begin, end] : ranges) {
    entries.push_back({source, FirstEntry(source->indices_, begin),
                       FirstEntry(source->indices_, end)});
  }
  const int64_t rank = ranges[0].source->dense_shape_.NumElements();
  ABSL_ASSIGN_OR_RETURN(const Tensor values,
                        JoinValues(allocator, entries, 0, nullptr));
  ABSL_ASSIGN_OR_RETURN(
      Tensor indices,
      AllocateRows(allocator, DT_INT64, values.NumElements(), {rank}));
  ABSL_ASSIGN_OR_RETURN(Tensor shape,
                        AllocateRows(allocator, DT_INT64, rank, {}));
  FillRows(nullptr, &shape, 0);
  ABSL_ASSIGN_OR_RETURN(Int64s(shape)[0], CountRows(ranges, padding_rows));

  int64_t row = 0, entry = 0;
  for (size_t i = 0; i < ranges.size(); ++i) {
    const auto& [source, begin, end] = entries[i];
    CopyRows(source->indices_, begin, end - begin, &indices, entry);
    for (int64_t n = begin; n < end; ++n) {
      Int64s(indices)[entry++ * rank] += row - ranges[i].begin;
    }
    row += ranges[i].end - ranges[i].begin;
    // As in `batch`, the other dimensions grow to fit every row.
    for (int64_t d = 1; d < rank; ++d) {
      Int64s(shape)[d] =
          std::max(Int64s(shape)[d], Int64s(source->dense_shape_)[d]);
    }
  }
  Tensor encoded(DT_VARIANT, {3});
  encoded.vec<Variant>()(0) = indices;
  encoded.vec<Variant>()(1) = values;
  encoded.vec<Variant>()(2) = shape;
  return encoded;
}

absl::StatusOr<std::vector<Component>> DecodeBatch(
    absl::string_view op, absl::Span<const Tensor> element) {
  std::vector<Component> components;
  components.reserve(element.size());
  for (size_t i = 0; i < element.size(); ++i) {
    absl::StatusOr<Component> component = Component::Decode(element[i]);
    if (component.ok() && i > 0 && component->rows() != components[0].rows()) {
      component = absl::InvalidArgumentError(
          absl::StrCat("expected ", components[0].rows(),
                       " rows like component 0, got ", component->rows()));
    }
    ABSL_RETURN_IF_ERROR(InComponent(op, i, component.status()));
    components.push_back(*std::move(component));
  }
  return components;
}

absl::Status InComponent(absl::string_view op, int index,
                         const absl::Status& status) {
  if (status.ok()) return status;
  return absl::Status(status.code(), absl::StrCat(op, ", component ", index,
                                                  ": ", status.message(), "."));
}

}  // namespace vectorized
}  // namespace tensorflow
