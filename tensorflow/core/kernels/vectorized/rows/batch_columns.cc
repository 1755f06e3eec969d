// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/rows/batch_columns.h"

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

using Encoding = Column::Encoding;

// The last tensor of a column's index is the one that it was decoded from.
// Before that come the row splits, or else these two. Entries are sorted by
// row.
const Tensor& Indices(const Column& sparse) { return sparse.index()[0]; }
const Tensor& DenseShape(const Column& sparse) { return sparse.index()[1]; }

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

absl::StatusOr<int64_t> CountRows(absl::Span<const RowRange> ranges,
                                  int64_t rows) {
  for (const RowRange& range : ranges) {
    if (__builtin_add_overflow(rows, range.end - range.begin, &rows) ||
        rows == std::numeric_limits<int64_t>::max()) {
      return absl::InvalidArgumentError("the number of rows overflows int64");
    }
  }
  return rows;
}

absl::StatusOr<Column> DecodeRagged(const Tensor& encoded) {
  const auto* ragged = encoded.scalar<Variant>()().get<RaggedTensorVariant>();
  const Tensor& values = ragged->values();
  std::vector<Tensor> index = ragged->nested_splits();
  if (values.dims() == 0) {
    return absl::InvalidArgumentError(
        "expected a batch of rank 1 or more, got a scalar");
  }
  int64_t rows = values.dim_size(0);
  for (auto splits = index.rbegin(); splits != index.rend(); ++splits) {
    if (!AreSplitsOf(*splits, rows)) {
      return absl::InvalidArgumentError(
          absl::StrCat("expected row splits that rise from 0 to ", rows,
                       ", got ", splits->DebugString()));
    }
    rows = splits->NumElements() - 1;
  }
  index.push_back(encoded);
  return Column::Indexed(Encoding::kRagged, rows, values, std::move(index));
}

absl::StatusOr<Column> DecodeSparse(const Tensor& encoded) {
  Tensor indices = *SparsePart(encoded, 0);
  Tensor values = *SparsePart(encoded, 1);
  const Tensor& dense_shape = *SparsePart(encoded, 2);
  const int64_t entries = values.NumElements();
  const int64_t rank = dense_shape.NumElements();
  if (indices.dtype() != DT_INT64 || dense_shape.dtype() != DT_INT64 ||
      values.dims() != 1 || indices.dims() != 2 || rank == 0 ||
      indices.dim_size(0) != entries || indices.dim_size(1) != rank ||
      Int64s(dense_shape)[0] < 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "expected a sparse batch of rank 1 or more, got indices of shape ",
        indices.shape().DebugString(), ", values of shape ",
        values.shape().DebugString(), " and the dense shape ",
        dense_shape.SummarizeValue(rank)));
  }
  const int64_t rows = Int64s(dense_shape)[0];
  const auto row_of = [&](int64_t i) { return Int64s(indices)[i * rank]; };
  bool sorted = true;
  for (int64_t i = 0; i < entries; ++i) {
    if (row_of(i) < 0 || row_of(i) >= rows) {
      return absl::InvalidArgumentError(
          absl::StrCat("expected sparse entries in ", rows,
                       " rows, got one in row ", row_of(i)));
    }
    sorted &= i == 0 || row_of(i - 1) <= row_of(i);
  }
  if (!sorted) {
    std::vector<int64_t> order(entries);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
      return row_of(a) < row_of(b);
    });
    ABSL_ASSIGN_OR_RETURN(indices, GatherRows(cpu_allocator(), indices, order));
    ABSL_ASSIGN_OR_RETURN(values, GatherRows(cpu_allocator(), values, order));
  }
  return Column::Indexed(Encoding::kSparse, rows, values,
                         {indices, dense_shape, encoded});
}

absl::StatusOr<Tensor> JoinValues(Allocator* allocator,
                                  absl::Span<const RowRange> ranges,
                                  int64_t padding_rows, const Tensor* padding) {
  const Tensor& first = ranges[0].source->values();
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
    CopyRows(source->values(), begin, end - begin, &result, row);
    row += end - begin;
  }
  FillRows(padding, &result, row);
  return result;
}

absl::StatusOr<Tensor> JoinRagged(Allocator* allocator,
                                  std::vector<RowRange> ranges,
                                  int64_t padding_rows, const Tensor* padding) {
  const Column& first = *ranges[0].source;
  RaggedTensorVariant result;
  // Each level turns ranges of its rows into ranges of the next one's.
  for (size_t level = 0; level + 1 < first.index().size(); ++level) {
    const DataType dtype = first.index()[level].dtype();
    ABSL_ASSIGN_OR_RETURN(const int64_t rows,
                          CountRows(ranges, std::exchange(padding_rows, 0)));
    ABSL_ASSIGN_OR_RETURN(Tensor splits,
                          AllocateRows(allocator, dtype, rows + 1, {}));
    int64_t row = 0, values = 0;
    for (RowRange& range : ranges) {
      const Tensor& from = range.source->index()[level];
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

absl::StatusOr<Tensor> JoinSparse(Allocator* allocator,
                                  absl::Span<const RowRange> ranges,
                                  int64_t padding_rows) {
  std::vector<RowRange> entries;
  for (const auto& [source, begin, end] : ranges) {
    entries.push_back({source, FirstEntry(Indices(*source), begin),
                       FirstEntry(Indices(*source), end)});
  }
  const int64_t rank = DenseShape(*ranges[0].source).NumElements();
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
    CopyRows(Indices(*source), begin, end - begin, &indices, entry);
    for (int64_t n = begin; n < end; ++n) {
      Int64s(indices)[entry++ * rank] += row - ranges[i].begin;
    }
    row += ranges[i].end - ranges[i].begin;
    // As in `batch`, the other dimensions grow to fit every row.
    for (int64_t d = 1; d < rank; ++d) {
      Int64s(shape)[d] =
          std::max(Int64s(shape)[d], Int64s(DenseShape(*source))[d]);
    }
  }
  Tensor encoded(DT_VARIANT, {3});
  encoded.vec<Variant>()(0) = indices;
  encoded.vec<Variant>()(1) = values;
  encoded.vec<Variant>()(2) = shape;
  return encoded;
}

// Fails if `encoded` has no rows or is inconsistent.
absl::StatusOr<Column> Decode(const Tensor& encoded) {
  const bool variant = encoded.dtype() == DT_VARIANT;
  if (variant && encoded.dims() == 0 &&
      encoded.scalar<Variant>()().get<RaggedTensorVariant>() != nullptr) {
    return DecodeRagged(encoded);
  }
  if (variant && encoded.shape() == TensorShape({3}) &&
      SparsePart(encoded, 0) && SparsePart(encoded, 1) &&
      SparsePart(encoded, 2)) {
    return DecodeSparse(encoded);
  }
  if (encoded.dims() > 0) return Column::Stacked(encoded);
  return absl::InvalidArgumentError(
      "expected a batch of rank 1 or more, got a scalar");
}

}  // namespace

const Tensor& Encoded(const Column& column) {
  return column.stacked() ? column.values() : column.index().back();
}

absl::StatusOr<Tensor> JoinRows(Allocator* allocator,
                                absl::Span<const RowRange> ranges,
                                int64_t padding_rows, const Tensor* padding) {
  const Column& first = *ranges[0].source;
  if (ranges.size() == 1 && padding_rows == 0 && ranges[0].begin == 0 &&
      ranges[0].end == first.rows()) {
    return Encoded(first);
  }
  const Column* checked = &first;
  for (const RowRange& range : ranges) {
    const Column& other = *range.source;
    if (std::exchange(checked, &other) == &other) continue;
    if (other.encoding() != first.encoding() ||
        other.index().size() != first.index().size() ||
        (first.encoding() == Encoding::kSparse &&
         DenseShape(other).NumElements() != DenseShape(first).NumElements())) {
      return absl::InvalidArgumentError(
          "expected ragged or sparse batches of one kind and rank");
    }
    if (!SameRows(other.values(), first.values())) {
      return absl::InvalidArgumentError(absl::StrCat(
          "expected rows of shape ", RowShape(first.values()).DebugString(),
          " like the batch's first, got ",
          RowShape(other.values()).DebugString()));
    }
  }
  switch (first.encoding()) {
    case Encoding::kRagged:
      return JoinRagged(allocator, {ranges.begin(), ranges.end()}, padding_rows,
                        padding);
    case Encoding::kSparse:
      return JoinSparse(allocator, ranges, padding_rows);
    default:
      return JoinValues(allocator, ranges, padding_rows, padding);
  }
}

absl::StatusOr<std::vector<Column>> DecodeBatch(
    absl::string_view op, absl::Span<const Tensor> element) {
  std::vector<Column> components;
  components.reserve(element.size());
  for (size_t i = 0; i < element.size(); ++i) {
    absl::StatusOr<Column> component = Decode(element[i]);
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
