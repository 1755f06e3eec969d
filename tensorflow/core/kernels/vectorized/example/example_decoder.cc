// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/example/example_decoder.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "tensorflow/core/kernels/vectorized/common/parallel_rows.h"
#include "tensorflow/core/kernels/vectorized/example/example_wire.h"
#include "tensorflow/core/kernels/vectorized/example/output_pool.h"

namespace tensorflow {
namespace vectorized {
namespace {

using Config = example::FastParseExampleConfig;

constexpr int64_t kNanosecondsPerList = 10;
constexpr int64_t kScannedBytesPerNanosecond = 16;
constexpr int64_t kWrittenValuesPerNanosecond = 1;
// Rows are decoded feature by feature, in tiles that stay in the cache. A
// tile's lists fill an odd number of cache lines, so columns fall into
// different sets.
constexpr int64_t kTileRows = 20;

// One feature and its outputs.
struct FeatureColumn {
  enum Layout { kFixed, kPadded, kSparse, kRagged };

  Layout layout;
  DataType dtype;
  const Config::Dense* dense = nullptr;
  DataType splits_dtype = DT_INT64;

  int64_t width = 0;  // The most values in a row.
  Tensor values = {};
  void* data = nullptr;  // Of `values`.
  Tensor indices = {};
  // The list of each row, unless the layout is fixed.
  std::unique_ptr<ValueList[]> lists = nullptr;
  // Where the values of each row start, if the layout is sparse or ragged.
  std::vector<int64_t> starts = {};
};

// Features of a fixed length are decoded as their records are scanned. The
// lists of the others are counted and kept, and decoded into their places once
// their outputs have been allocated.
class Decoder {
 public:
  Decoder(absl::Span<const tstring> records, const DecodeOptions& options)
      : records_(records), rows_(records.size()), options_(options) {}

  bool Decode(const Config& config, example::Result* result) {
    if (rows_ == 0 || !Plan(config)) return false;
    result->dense_values.resize(config.dense.size());
    int64_t bytes = 0, varying = 0;
    for (const tstring& record : records_) bytes += record.size();
    int64_t time = bytes / kScannedBytesPerNanosecond;
    for (size_t i = 0; i < columns_.size(); ++i) {
      FeatureColumn& column = columns_[i];
      if (column.layout == FeatureColumn::kFixed) {
        if (!Allocate(i, result)) return false;
        time += FillTime(column);
        continue;
      }
      column.lists.reset(new (std::nothrow) ValueList[rows_]);
      if (column.lists == nullptr) return false;
      time += rows_ * kNanosecondsPerList;
      ++varying;
    }
    if (!InRanges(time, &Decoder::Scan)) return false;
    if (varying == 0) return true;

    time = 0;
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].layout == FeatureColumn::kFixed) continue;
      if (!Allocate(i, result)) return false;
      time += FillTime(columns_[i]);
    }
    return InRanges(time, &Decoder::FillVarying);
  }

 private:
  bool InRanges(int64_t nanoseconds,
                bool (Decoder::*method)(int64_t, int64_t)) {
    return ForRowRanges(options_.workers, rows_, nanoseconds,
                        [&](int64_t begin, int64_t end) {
                          return (this->*method)(begin, end)
                                     ? absl::OkStatus()
                                     : absl::UnimplementedError("");
                        })
        .ok();
  }

  bool Add(const tstring& name, FeatureColumn column) {
    const DataType dtype = column.dtype;
    keys_.push_back({name, dtype == DT_INT64   ? ListKind::kInt64
                           : dtype == DT_FLOAT ? ListKind::kFloat
                                               : ListKind::kBytes});
    columns_.push_back(std::move(column));
    return dtype == DT_INT64 || dtype == DT_FLOAT || dtype == DT_STRING;
  }

  bool Plan(const Config& config) {
    const size_t size =
        config.dense.size() + config.sparse.size() + config.ragged.size();
    keys_.reserve(size);
    columns_.reserve(size);
    bool usual = true;
    for (const Config::Dense& dense : config.dense) {
      usual &= dense.elements_per_stride > 0 &&
               Add(dense.feature_name,
                   {dense.variable_length ? FeatureColumn::kPadded
                                          : FeatureColumn::kFixed,
                    dense.dtype, &dense});
    }
    for (const Config::Sparse& sparse : config.sparse) {
      usual &= Add(sparse.feature_name, {FeatureColumn::kSparse, sparse.dtype});
    }
    for (const Config::Ragged& ragged : config.ragged) {
      usual &= Add(ragged.feature_name, {FeatureColumn::kRagged, ragged.dtype,
                                         nullptr, ragged.splits_dtype});
    }
    return usual;
  }

  int64_t FillTime(const FeatureColumn& column) const {
    return rows_ * kNanosecondsPerList +
           column.values.NumElements() / kWrittenValuesPerNanosecond;
  }

  bool Scan(int64_t begin, int64_t end) {
    const int64_t stride = std::min(end - begin, kTileRows);
    ExampleScanner scanner(keys_, stride);
    // FeatureColumn by column.
    std::vector<ValueList> lists(stride * columns_.size());
    for (int64_t tile = begin; tile < end; tile += kTileRows) {
      const int64_t tile_end = std::min(end, tile + kTileRows);
      if (tile > begin) absl::c_fill(lists, ValueList{});
      for (int64_t row = tile; row < tile_end; ++row) {
        if (!scanner.Scan(records_[row], lists.data() + (row - tile))) {
          return false;
        }
      }
      for (size_t i = 0; i < columns_.size(); ++i) {
        const ValueList* own = &lists[i * stride];
        if (!(columns_[i].layout == FeatureColumn::kFixed
                  ? Fill(columns_[i], own, tile, tile_end)
                  : CountAndKeep(i, own, tile, tile_end))) {
          return false;
        }
      }
    }
    return true;
  }

  bool CountAndKeep(size_t i, const ValueList* list, int64_t begin,
                    int64_t end) {
    for (int64_t row = begin; row < end; ++row, ++list) {
      const int64_t count = CountValues(options_.isa, keys_[i].kind, *list);
      if (count < 0) return false;
      columns_[i].lists[row] = {list->data, list->size,
                                static_cast<uint32_t>(count)};
    }
    return true;
  }

  bool NewTensor(DataType dtype, absl::Span<const int64_t> dims, Tensor* out) {
    TensorShape shape;
    if (!TensorShape::BuildTensorShape(dims, &shape).ok()) return false;
    absl::StatusOr<Tensor> tensor =
        AllocateOutput(options_.allocator, dtype, shape);
    if (tensor.ok()) *out = *std::move(tensor);
    return tensor.ok();
  }

  // Drops the first dimension where there is no batch.
  absl::Span<const int64_t> Batched(absl::Span<const int64_t> dims) const {
    return dims.subspan(options_.single);
  }

  bool Allocate(size_t i, example::Result* result) {
    FeatureColumn& column = columns_[i];
    const absl::Span<const ValueList> lists(column.lists.get(),
                                            column.lists ? rows_ : 0);
    for (const ValueList& list : lists) {
      column.width = std::max<int64_t>(column.width, list.count);
    }
    if (column.dense != nullptr) {
      return AllocateDense(lists, &column, &result->dense_values[i]);
    }
    column.starts.resize(rows_ + 1);
    for (int64_t row = 0; row < rows_; ++row) {
      column.starts[row + 1] = column.starts[row] + lists[row].count;
    }
    if (!NewTensor(column.dtype, {column.starts.back()}, &column.values)) {
      return false;
    }
    column.data = column.values.data();
    return column.layout == FeatureColumn::kSparse
               ? AllocateSparse(&column, result)
               : AllocateRagged(column, result);
  }

  bool AllocateDense(absl::Span<const ValueList> lists, FeatureColumn* column,
                     Tensor* output) {
    const int64_t stride = column->dense->elements_per_stride;
    const PartialTensorShape& shape = column->dense->shape;
    absl::InlinedVector<int64_t, 6> dims = {rows_};
    for (int d = 0; d < shape.dims(); ++d) dims.push_back(shape.dim_size(d));
    if (column->layout == FeatureColumn::kFixed) {
      column->width = stride;
    } else {
      dims[1] = column->width / stride;
      if (stride > 1 && absl::c_any_of(lists, [stride](const ValueList& list) {
            return list.count % stride != 0;
          })) {
        return false;
      }
    }
    if (!NewTensor(column->dtype, Batched(dims), output)) return false;
    column->values = *output;
    column->data = output->data();
    return true;
  }

  bool AllocateSparse(FeatureColumn* column, example::Result* result) {
    const int64_t dims[] = {rows_, column->width};
    const absl::Span<const int64_t> dense_shape = Batched(dims);
    const int64_t rank = dense_shape.size();
    Tensor& shape = result->sparse_shapes.emplace_back();
    if (!NewTensor(DT_INT64, {column->starts.back(), rank}, &column->indices) ||
        !NewTensor(DT_INT64, {rank}, &shape)) {
      return false;
    }
    absl::c_copy(dense_shape, static_cast<int64_t*>(shape.data()));
    result->sparse_indices.push_back(column->indices);
    result->sparse_values.push_back(column->values);
    return true;
  }

  bool AllocateRagged(const FeatureColumn& column, example::Result* result) {
    result->ragged_values.push_back(column.values);
    Tensor& splits = result->ragged_splits.emplace_back();
    if (!NewTensor(column.splits_dtype, {options_.single ? 0 : rows_ + 1},
                   &splits)) {
      return false;
    }
    if (column.splits_dtype == DT_INT64) {
      std::copy_n(column.starts.begin(), splits.NumElements(),
                  static_cast<int64_t*>(splits.data()));
      return true;
    }
    if (column.splits_dtype != DT_INT32) return false;
    std::copy_n(column.starts.begin(), splits.NumElements(),
                static_cast<int32_t*>(splits.data()));
    return column.starts.back() <= std::numeric_limits<int32_t>::max();
  }

  bool FillVarying(int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; tile += kTileRows) {
      const int64_t tile_end = std::min(end, tile + kTileRows);
      for (const FeatureColumn& column : columns_) {
        if (column.layout != FeatureColumn::kFixed &&
            !Fill(column, &column.lists[tile], tile, tile_end)) {
          return false;
        }
      }
    }
    return true;
  }

  // `lists` starts with the list of row `begin`.
  bool Fill(const FeatureColumn& column, const ValueList* lists, int64_t begin,
            int64_t end) const {
    return column.dtype == DT_INT64 ? FillAs<int64_t>(column, lists, begin, end)
           : column.dtype == DT_FLOAT
               ? FillAs<float>(column, lists, begin, end)
               : FillAs<tstring>(column, lists, begin, end);
  }

  template <typename T>
  bool FillAs(const FeatureColumn& column, const ValueList* list, int64_t begin,
              int64_t end) const {
    const Isa isa = options_.isa;
    const int64_t width = column.width;
    T* values = static_cast<T*>(column.data);
    bool ok = true;
    if (column.dense == nullptr) {
      for (int64_t row = begin; row < end; ++row, ++list) {
        ok &=
            DecodeValues(isa, *list, list->count, values + column.starts[row]);
      }
      if (column.layout == FeatureColumn::kSparse)
        FillIndices(column, begin, end);
      return ok;
    }
    const Tensor& defaults = column.dense->default_value;
    if (column.layout == FeatureColumn::kPadded) {
      const T& padding = *static_cast<const T*>(defaults.data());
      for (int64_t row = begin; row < end; ++row, ++list) {
        T* out = values + row * width;
        ok &= DecodeValues(isa, *list, list->count, out);
        std::fill(out + list->count, out + width, padding);
      }
      return ok;
    }
    for (int64_t row = begin; row < end; ++row, ++list) {
      T* out = values + row * width;
      if (list->present()) {
        ok &= DecodeValues(isa, *list, width, out);
      } else if (defaults.NumElements() == width) {
        std::copy_n(static_cast<const T*>(defaults.data()), width, out);
      } else {
        return false;
      }
    }
    return ok;
  }

  void FillIndices(const FeatureColumn& column, int64_t begin,
                   int64_t end) const {
    const bool single = options_.single;
    int64_t* out = static_cast<int64_t*>(column.indices.data()) +
                   column.starts[begin] * (single ? 1 : 2);
    for (int64_t row = begin; row < end; ++row) {
      const int64_t count = column.starts[row + 1] - column.starts[row];
      for (int64_t i = 0; i < count; ++i) {
        if (!single) *out++ = row;
        *out++ = i;
      }
    }
  }

  const absl::Span<const tstring> records_;
  const int64_t rows_;
  const DecodeOptions& options_;
  std::vector<FeatureKey> keys_;
  std::vector<FeatureColumn> columns_;
};

}  // namespace

bool DecodeExamples(const Config& config, absl::Span<const tstring> records,
                    const DecodeOptions& options, example::Result* result) {
  if (Decoder(records, options).Decode(config, result)) return true;
  *result = {};
  return false;
}

}  // namespace vectorized
}  // namespace tensorflow
