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
constexpr int64_t kWrittenBytesPerNanosecond = 8;
// Rows are decoded feature by feature, in tiles that stay in the cache.
constexpr int64_t kTileRows = 64;

// One feature and its outputs.
struct Column {
  enum Layout { kFixed, kPadded, kSparse, kRagged };

  Layout layout;
  DataType dtype;
  const Config::Dense* dense = nullptr;
  DataType splits_dtype = DT_INT64;

  int64_t width = 0;  // The most values in a row.
  Tensor values = {};
  Tensor indices = {};
  // Where the values of each row start, if the layout is sparse or ragged.
  std::vector<int64_t> starts = {};
};

// Reads all records once to find their lists, allocates the outputs, and then
// decodes each list into its place.
class Decoder {
 public:
  Decoder(absl::Span<const tstring> records, const DecodeOptions& options)
      : records_(records),
        rows_(records.size()),
        stride_(rows_ < kTileRows ? rows_ : (rows_ + 3) / 4 * 4 | 4),
        options_(options) {}

  bool Decode(const Config& config, example::Result* result) {
    if (rows_ == 0 || !Plan(config)) return false;
    const int64_t num_lists = stride_ * columns_.size();
    lists_.reset(new (std::nothrow) ValueList[num_lists]());
    int64_t bytes = 0;
    for (const tstring& record : records_) bytes += record.size();
    const int64_t list_time = num_lists * kNanosecondsPerList;
    if (lists_ == nullptr ||
        !InRanges(list_time + bytes / kScannedBytesPerNanosecond,
                  &Decoder::Scan)) {
      return false;
    }
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (!Allocate(i, result)) return false;
      bytes += columns_[i].values.NumElements() * sizeof(int64_t);
    }
    return InRanges(list_time + bytes / kWrittenBytesPerNanosecond,
                    &Decoder::Fill);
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

  bool Add(const tstring& name, Column column) {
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
                   {dense.variable_length ? Column::kPadded : Column::kFixed,
                    dense.dtype, &dense});
    }
    for (const Config::Sparse& sparse : config.sparse) {
      usual &= Add(sparse.feature_name, {Column::kSparse, sparse.dtype});
    }
    for (const Config::Ragged& ragged : config.ragged) {
      usual &= Add(ragged.feature_name, {Column::kRagged, ragged.dtype, nullptr,
                                         ragged.splits_dtype});
    }
    return usual;
  }

  ValueList* Lists(size_t column) const { return &lists_[column * stride_]; }

  bool Scan(int64_t begin, int64_t end) {
    ExampleScanner scanner(keys_);
    for (int64_t tile = begin; tile < end; tile += kTileRows) {
      const int64_t tile_end = std::min(end, tile + kTileRows);
      for (int64_t row = tile; row < tile_end; ++row) {
        if (!scanner.Scan(records_[row], lists_.get() + row, stride_))
          return false;
      }
      for (size_t i = 0; i < columns_.size(); ++i) {
        if (columns_[i].layout == Column::kFixed) continue;
        for (int64_t row = tile; row < tile_end; ++row) {
          ValueList& list = Lists(i)[row];
          const int64_t count = CountValues(options_.isa, keys_[i].kind, list);
          if (count < 0) return false;
          list.count = count;
        }
      }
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
    Column& column = columns_[i];
    const absl::Span<const ValueList> lists(Lists(i), rows_);
    if (column.layout != Column::kFixed) {
      for (const ValueList& list : lists) {
        column.width = std::max<int64_t>(column.width, list.count);
      }
    }
    if (column.dense != nullptr) {
      return AllocateDense(lists, &column,
                           &result->dense_values.emplace_back());
    }
    column.starts.resize(rows_ + 1);
    for (int64_t row = 0; row < rows_; ++row) {
      column.starts[row + 1] = column.starts[row] + lists[row].count;
    }
    if (!NewTensor(column.dtype, {column.starts.back()}, &column.values)) {
      return false;
    }
    return column.layout == Column::kSparse ? AllocateSparse(&column, result)
                                            : AllocateRagged(column, result);
  }

  bool AllocateDense(absl::Span<const ValueList> lists, Column* column,
                     Tensor* output) {
    const int64_t stride = column->dense->elements_per_stride;
    const PartialTensorShape& shape = column->dense->shape;
    absl::InlinedVector<int64_t, 6> dims = {rows_};
    for (int d = 0; d < shape.dims(); ++d) dims.push_back(shape.dim_size(d));
    if (column->layout == Column::kFixed) {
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
    return true;
  }

  bool AllocateSparse(Column* column, example::Result* result) {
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

  bool AllocateRagged(const Column& column, example::Result* result) {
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

  bool Fill(int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; tile += kTileRows) {
      const int64_t tile_end = std::min(end, tile + kTileRows);
      for (size_t i = 0; i < columns_.size(); ++i) {
        const DataType dtype = columns_[i].dtype;
        if (!(dtype == DT_INT64   ? FillColumn<int64_t>(i, tile, tile_end)
              : dtype == DT_FLOAT ? FillColumn<float>(i, tile, tile_end)
                                  : FillColumn<tstring>(i, tile, tile_end))) {
          return false;
        }
      }
    }
    return true;
  }

  template <typename T>
  bool FillColumn(size_t i, int64_t begin, int64_t end) const {
    const Column& column = columns_[i];
    const ValueList* lists = Lists(i);
    const Isa isa = options_.isa;
    const int64_t width = column.width;
    T* values = static_cast<T*>(column.values.data());
    bool ok = true;
    if (column.dense == nullptr) {
      for (int64_t row = begin; row < end; ++row) {
        ok &= DecodeValues(isa, lists[row], lists[row].count,
                           values + column.starts[row]);
      }
      if (column.layout == Column::kSparse) FillIndices(column, begin, end);
      return ok;
    }
    const Tensor& default_value = column.dense->default_value;
    const T* defaults = static_cast<const T*>(default_value.data());
    if (column.layout == Column::kPadded) {
      for (int64_t row = begin; row < end; ++row) {
        T* out = values + row * width;
        ok &= DecodeValues(isa, lists[row], lists[row].count, out);
        std::fill(out + lists[row].count, out + width, defaults[0]);
      }
      return ok;
    }
    for (int64_t row = begin; row < end; ++row) {
      if (lists[row].present()) {
        ok &= DecodeValues(isa, lists[row], width, values + row * width);
      } else if (default_value.NumElements() == width) {
        std::copy_n(defaults, width, values + row * width);
      } else {
        return false;
      }
    }
    return ok;
  }

  void FillIndices(const Column& column, int64_t begin, int64_t end) const {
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
  // An odd number of cache lines, so that the columns fall into different sets.
  const int64_t stride_;
  const DecodeOptions& options_;
  std::vector<FeatureKey> keys_;
  std::vector<Column> columns_;
  std::unique_ptr<ValueList[]> lists_;  // Column by column.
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
