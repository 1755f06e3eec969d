// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/deferred/array.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/measure/meter.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {
namespace {

// What a value of a kernel takes about.
constexpr int64_t kValuesPerNanosecond = 1;

// A part of a kernel's result that stays in the cache. A kernel prepares a
// little for each.
constexpr int64_t kStripBytes = 256 << 10;
constexpr int64_t kMinStripLines = 16;

// Where a view lies along each axis of what it is of.
struct Extent {
  Axes first, low, high;
  // For each axis of the view: the one that it goes along, and by how many.
  Axes along, paces;
};

// Nothing if some step of the view is not one along a single axis of `dims`.
std::optional<Extent> ExtentOf(Dims own, const View& view, Dims dims) {
  const Axes dense = DenseStrides(dims);
  Extent extent;
  for (size_t a = 0; a < dims.size(); ++a)
    extent.first.push_back(view.offset / dense[a] % dims[a]);
  extent.low = extent.high = extent.first;
  for (size_t d = 0; d < own.size(); ++d) {
    const int64_t step = own[d] == 1 ? 0 : view.strides[d];
    size_t a = 0;
    while (step != 0 && dense[a] > std::abs(step)) ++a;
    if (step % dense[a] != 0) return std::nullopt;
    extent.along.push_back(a);
    extent.paces.push_back(step / dense[a]);
    (step < 0 ? extent.low : extent.high)[a] += step / dense[a] * (own[d] - 1);
    if (extent.low[a] < 0 || extent.high[a] >= dims[a]) return std::nullopt;
  }
  return extent;
}

Axes DimsOf(const Column& column) {
  const TensorShape shape = column.RowShape(0);
  Axes dims = {column.shared() ? 1 : column.rows()};
  for (int d = 0; d < shape.dims(); ++d) dims.push_back(shape.dim_size(d));
  return dims;
}

char* BytesOf(const Tensor& tensor) {
  return static_cast<char*>(tensor.data());
}

}  // namespace

int64_t Product(Dims dims) {
  return absl::c_accumulate(dims, int64_t{1}, std::multiplies<>());
}

Axes DenseStrides(Dims dims) {
  Axes strides(dims.size());
  int64_t step = 1;
  for (int d = dims.size() - 1; d >= 0; step *= dims[d--]) strides[d] = step;
  return strides;
}

bool View::IsDense(Dims own) const {
  int64_t step = 1;
  for (int d = own.size() - 1; d >= 0; step *= own[d--]) {
    if (own[d] > 1 && strides[d] != step) return false;
  }
  return true;
}

std::optional<View> View::Through(Dims own, Dims dims,
                                  const View& inner) const {
  // Axes that `inner` goes along at one pace are one.
  Axes merged = {1}, merged_strides = {0};
  for (size_t d = 0; d < dims.size(); ++d) {
    if (dims[d] == 1) continue;
    if (merged.back() > 1 &&
        merged_strides.back() != inner.strides[d] * dims[d]) {
      merged.push_back(1);
      merged_strides.push_back(0);
    }
    merged.back() *= dims[d];
    merged_strides.back() = inner.strides[d];
  }
  const std::optional<Extent> extent = ExtentOf(own, *this, merged);
  if (!extent) return std::nullopt;
  View view{inner.offset, {}};
  for (size_t a = 0; a < merged.size(); ++a)
    view.offset += extent->first[a] * merged_strides[a];
  for (size_t d = 0; d < own.size(); ++d)
    view.strides.push_back(extent->paces[d] * merged_strides[extent->along[d]]);
  return view;
}

Array::Array(const Column& column)
    : dtype_(column.dtype()),
      dims_(DimsOf(column)),
      row_size_(Product(row_dims())),
      shared_(column.shared()),
      known_(true),
      values_(column.shared() || column.loose() ? column.RowView(0)
                                                : column.FlatView()) {}

Array::Array(DataType dtype, Axes dims, Origin origin, Formula formula,
             std::optional<Producer> producer)
    : dtype_(dtype),
      dims_(std::move(dims)),
      row_size_(Product(row_dims())),
      origin_(std::move(origin)),
      formula_(std::move(formula)),
      producer_(std::move(producer)) {
  for (const ArrayPtr& operand : origin_.operands) {
    if (!operand->known()) depth_ = std::max(depth_, operand->depth_ + 1);
  }
}

ArrayPtr Array::Slice(const ArrayPtr& array, int64_t begin, int64_t end) {
  Axes dims = array->dims_;
  dims[0] = end - begin;
  Formula formula = Read(
      array, dims, {begin * array->row_size_, DenseStrides(dims)}, kMostTerms);
  return std::make_shared<Array>(array->dtype_, dims,
                                 Origin{nullptr, -1, begin, {array}},
                                 std::move(formula));
}

Formula Array::Read(const ArrayPtr& array, Dims dims, const View& view,
                    size_t most_terms) {
  Formula formula;
  if (!array->known()) {
    const absl::MutexLock lock(array->mu_);
    const size_t terms = array->formula_.size();
    // Otherwise some of its values would be computed more than once.
    const bool is_read_once =
        !array->reused_ && Product(dims) <= Product(array->dims_);
    if (terms == 1 || (is_read_once && terms <= most_terms))
      formula = array->formula_;
    if (terms == 1 && array->reused_) formula[0].array->Share();
  }
  bool fits = !formula.empty();
  for (Term& term : formula) {
    if (term.op != nullptr || !fits) continue;
    std::optional<View> inner = view.Through(dims, array->dims_, term.view);
    if ((fits = inner.has_value())) term.view = *std::move(inner);
  }
  if (fits) return formula;
  return {{nullptr, {}, DataTypeSize(array->dtype_), array, view}};
}

absl::StatusOr<Tensor> Array::Values(KernelCaller* caller,
                                     const Tensor* place) {
  if (known()) return values_;
  const absl::MutexLock lock(mu_);
  if (known()) return values_;
  {
    const Span span =
        Span::Step(origin_.step ? origin_.position : Span::Current().step,
                   /*serial=*/false);
    ABSL_ASSIGN_OR_RETURN(values_, Compute(caller, place));
  }
  known_.store(true, std::memory_order_release);
  origin_ = {};
  formula_ = {};
  producer_.reset();
  return values_;
}

absl::StatusOr<Tensor> Array::Row(KernelCaller* caller, int64_t row) {
  ABSL_ASSIGN_OR_RETURN(const Tensor values, Values(caller));
  return Column::Stacked(Reshaped(values, TensorShape(dims_)))
      .Row(rows() == 1 ? 0 : row);
}

absl::StatusOr<Tensor> Array::Allocate() const {
  return AllocateRows(RowAllocator(), dtype_, rows() * row_size_, {});
}

absl::StatusOr<Tensor> Array::Compute(KernelCaller* caller,
                                      const Tensor* place) {
  if (formula_.size() == 1 && formula_[0].view.IsDense(dims_)) {
    const ArrayPtr& array = formula_[0].array;
    const View& view = formula_[0].view;
    const int64_t size = rows() * row_size_, whole = Product(array->dims_);
    if (size == whole) return array->Values(caller, place);
    // A small part must not keep the whole alive.
    if (array->known() && place == nullptr && 2 * size >= whole)
      return Reshaped(array->values_, {whole})
          .Slice(view.offset, view.offset + size);
  }
  if (place == nullptr) {
    ABSL_ASSIGN_OR_RETURN(const Array* spare, SpareLeaf(caller));
    if (spare != nullptr) return EvaluateOver(caller, spare->values_);
  }
  ABSL_ASSIGN_OR_RETURN(const Tensor out, place ? *place : Allocate());
  Axes high;
  for (size_t a = 0; producer_ && a < 3; ++a)
    high.push_back(producer_->grid[a] - 1);
  ABSL_ASSIGN_OR_RETURN(const bool done,
                        producer_
                            ? Produce(caller, {0, 0, 0}, high, BytesOf(out))
                            : Evaluate(caller, BytesOf(out)));
  if (done) return out;
  ABSL_RETURN_IF_ERROR(ComputeByStock(caller, BytesOf(out)));
  return out;
}

int64_t Array::FormulaNanoseconds() const {
  constexpr int64_t kTermsPerNanosecond = 8;
  return row_size_ * rows() * (1 + formula_.size()) / kTermsPerNanosecond;
}

absl::StatusOr<bool> Array::Evaluate(KernelCaller* caller, char* out) const {
  std::vector<Tensor> held;
  std::vector<TileTerm> terms;
  terms.reserve(formula_.size());
  const auto read = [&](size_t t) -> absl::Status {
    const Term& term = formula_[t];
    ABSL_ASSIGN_OR_RETURN(held.emplace_back(),
                          term.array->ValuesFor(caller, dims_, term.view));
    terms[t].data = BytesOf(held.back()) + term.view.offset * term.width;
    return absl::OkStatus();
  };
  // The first leaf that may be computed along the way.
  int streamed = -1;
  for (const Term& term : formula_) {
    terms.push_back(
        {term.op, term.inputs, term.width, nullptr, term.view.strides.data()});
    if (term.op != nullptr) continue;
    if (streamed < 0 && rows() == 1 && !term.array->known() &&
        term.array->bytes() > 4 * kStripBytes) {
      streamed = terms.size() - 1;
    } else {
      ABSL_RETURN_IF_ERROR(read(terms.size() - 1));
    }
  }
  if (streamed >= 0) {
    ABSL_ASSIGN_OR_RETURN(const std::optional<bool> done,
                          EvaluateInStrips(caller, terms, streamed, out));
    if (done) return *done;
    ABSL_RETURN_IF_ERROR(read(streamed));
  }
  const Tiles tiles(RuleIsa(), std::move(terms), dims_.data(), dims_.size());
  return caller->InParallel(tiles.count(), FormulaNanoseconds(),
                            [&](int64_t begin, int64_t end) {
                              return tiles.Write(begin, end, out) == end;
                            });
}

absl::StatusOr<std::optional<bool>> Array::EvaluateInStrips(
    KernelCaller* caller, std::vector<TileTerm> terms, int leaf,
    char* out) const {
  Array& source = *formula_[leaf].array;
  const View& view = formula_[leaf].view;
  const absl::MutexLock lock(source.mu_);
  if (!source.producer_ || source.reused_ || source.rows() > 1)
    return std::nullopt;
  const auto& grid = source.producer_->grid;
  const std::optional<Extent> whole = ExtentOf(dims_, view, grid);
  // Our first long axis must be the only one that goes along the pictures, or
  // else along the lines of one.
  const size_t axis =
      absl::c_find_if(dims_, [](int64_t size) { return size > 1; }) -
      dims_.begin();
  if (!whole || axis == dims_.size() || whole->paces[axis] == 0)
    return std::nullopt;
  const int64_t along = whole->along[axis];
  for (size_t d = axis + 1; d < dims_.size(); ++d) {
    if (whole->paces[d] != 0 && whole->along[d] <= along) return std::nullopt;
  }
  if (along > 1 || std::abs(whole->paces[axis]) > 1) return std::nullopt;
  source.reused_ = true;
  ABSL_ASSIGN_OR_RETURN(const std::vector<Tensor> operands,
                        source.Operands(caller));
  const int64_t width = terms[leaf].width,
                line_bytes = grid[2] * grid[3] * width,
                picture_bytes = grid[1] * line_bytes, length = dims_[axis];
  const int64_t step =
      along == 0 ? 1
                 : std::max<int64_t>(kStripBytes / line_bytes, kMinStripLines);
  const auto evaluate = [&](int64_t strip, int64_t end) {
    const Tensor buffer(RowAllocator(), DT_UINT8,
                        {along == 0 ? picture_bytes : step * line_bytes});
    std::vector<TileTerm> own = terms;
    Axes dims = dims_;
    for (; strip < end && buffer.IsInitialized(); ++strip) {
      const int64_t first = strip * step;
      dims[axis] = std::min(step, length - first);
      const View part{view.offset + first * view.strides[axis], view.strides};
      const Extent extent = *ExtentOf(dims, part, grid);
      const auto &low = extent.low, &high = extent.high;
      if (!source.Write(operands, 0, low[0],
                        {low[1], high[1] + 1, low[2], high[2] + 1, grid[2],
                         BytesOf(buffer)}))
        return false;
      for (size_t t = 0; t < terms.size(); ++t) {
        if (terms[t].data != nullptr)
          own[t].data =
              terms[t].data + first * terms[t].strides[axis] * terms[t].width;
      }
      own[leaf].data =
          BytesOf(buffer) +
          (part.offset * width - low[0] * picture_bytes - low[1] * line_bytes);
      const Tiles tiles(RuleIsa(), own, dims.data(), dims.size());
      if (tiles.Write(0, tiles.count(), out + bytes() / length * first) <
          tiles.count())
        return false;
    }
    return strip == end;
  };
  const Span span = Span::Step(source.origin_.position, /*serial=*/false);
  return caller->InParallel((length + step - 1) / step,
                            row_size_ / kValuesPerNanosecond, evaluate);
}

absl::StatusOr<Tensor> Array::ValuesFor(KernelCaller* caller, Dims dims,
                                        const View& view) {
  if (!known() && rows() == 1 && !reused_.exchange(true)) {
    const absl::MutexLock lock(mu_);
    const std::optional<Extent> part =
        producer_ ? ExtentOf(dims, view, producer_->grid) : std::nullopt;
    int64_t size = part ? producer_->grid[3] : row_size_;
    for (int a = 0; part && a < 3; ++a)
      size *= part->high[a] - part->low[a] + 1;
    if (size < row_size_) {
      const Span span = Span::Step(origin_.position, /*serial=*/false);
      ABSL_ASSIGN_OR_RETURN(const Tensor out, Allocate());
      ABSL_ASSIGN_OR_RETURN(const bool done, Produce(caller, part->low,
                                                     part->high, BytesOf(out)));
      if (done) return out;
    }
  }
  return Values(caller);
}

absl::StatusOr<std::vector<Tensor>> Array::Operands(
    KernelCaller* caller) const {
  std::vector<Tensor> operands;
  for (const ArrayPtr& operand : origin_.operands) {
    ABSL_ASSIGN_OR_RETURN(operands.emplace_back(), operand->Values(caller));
  }
  return operands;
}

bool Array::Write(absl::Span<const Tensor> operands, int64_t row,
                  int64_t picture, Window window) const {
  absl::InlinedVector<const char*, 4> inputs;
  for (const ArrayPtr& operand : origin_.operands) {
    inputs.push_back(
        BytesOf(operands[inputs.size()]) +
        (operand->rows() == 1 ? 0 : operand->bytes() / rows() * row));
  }
  return producer_->write(inputs.data(), picture, window);
}

absl::StatusOr<bool> Array::Produce(KernelCaller* caller, Dims low, Dims high,
                                    char* out) const {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Tensor> operands, Operands(caller));
  const auto& grid = producer_->grid;
  const int64_t pictures = high[0] - low[0] + 1, lines = high[1] - low[1] + 1;
  const int64_t line_bytes = bytes() / rows() / grid[0] / grid[1];
  const auto write = [&](int64_t begin, int64_t end) {
    while (begin < end) {
      const int64_t row = begin / lines / pictures,
                    picture = low[0] + begin / lines % pictures,
                    top = low[1] + begin % lines,
                    count = std::min(end - begin, lines - begin % lines);
      char* const first =
          out + ((row * grid[0] + picture) * grid[1] + top) * line_bytes;
      if (!Write(operands, row, picture,
                 {top, top + count, low[2], high[2] + 1, grid[2], first}))
        return false;
      begin += count;
    }
    return true;
  };
  const int64_t all = rows() * pictures * lines;
  return caller->InParallel(
      all, all * (high[2] - low[2] + 1) * grid[3] / kValuesPerNanosecond,
      write);
}

absl::Status Array::ComputeByStock(KernelCaller* caller, char* out) const {
  const int64_t row_bytes = bytes() / rows();
  if (origin_.step == nullptr) {
    ABSL_ASSIGN_OR_RETURN(const Tensor all,
                          origin_.operands[0]->Values(caller));
    std::memcpy(out, BytesOf(all) + origin_.index * row_bytes, bytes());
    return absl::OkStatus();
  }
  std::vector<Tensor> inputs(origin_.operands.size()),
      results(origin_.step->num_outputs);
  for (int64_t row = 0; row < rows(); ++row) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      ABSL_ASSIGN_OR_RETURN(inputs[i], origin_.operands[i]->Row(caller, row));
    }
    ABSL_RETURN_IF_ERROR(
        caller->Call(origin_.step->kernel.get(), origin_.step->plain,
                     absl::MakeSpan(inputs), absl::MakeSpan(results)));
    const Tensor& result = results[origin_.index];
    if (result.NumElements() != row_size_) {
      return absl::InternalError(absl::StrCat(
          "Expected ", origin_.step->def().op(), " to give ", row_size_,
          " values, got ", result.shape().DebugString(), "."));
    }
    std::memcpy(out + row * row_bytes, result.data(), row_bytes);
  }
  return absl::OkStatus();
}

Arrays TakeRest(Arrays* arrays, int64_t kept, int64_t rows) {
  if (kept == rows) return {};
  if (kept == 0) return std::exchange(*arrays, {});
  const ArrayPtr first = arrays->front();
  if (arrays->size() > 1) {
    Arrays rest(arrays->begin() + kept, arrays->end());
    arrays->resize(kept);
    return rest;
  }
  if (first->rows() == 1) return {first};
  *arrays = {Array::Slice(first, 0, kept)};
  return {Array::Slice(first, kept, rows)};
}

absl::StatusOr<Column> AsColumn(
    const Arrays& arrays, int64_t rows, KernelCaller* caller,
    absl::FunctionRef<std::optional<Tensor>(int64_t values)> place) {
  Array& first = *arrays[0];
  const DataType dtype = first.dtype();
  if (first.rows() == 1 && (rows > 1 || first.shared()) &&
      absl::c_count(arrays, arrays[0]) == static_cast<int64_t>(arrays.size())) {
    ABSL_ASSIGN_OR_RETURN(Tensor value, first.Row(caller, 0));
    return Column::Shared(std::move(value), rows);
  }
  if (arrays.size() == 1) {
    const std::optional<Tensor> out = place(rows * first.row_size());
    ABSL_ASSIGN_OR_RETURN(const Tensor values,
                          first.Values(caller, out ? &*out : nullptr));
    // A kernel may write over a loose row.
    return rows == 1 && values.IsAligned()
               ? Column::Loose(
                     {Reshaped(values, TensorShape(first.row_dims()))})
               : Column::Stacked(Reshaped(values, TensorShape(first.dims())));
  }
  const int rank = first.row_dims().size();
  auto shapes = std::make_shared<Packing>(rank, rows);
  for (const ArrayPtr& array : arrays) {
    if (static_cast<int>(array->row_dims().size()) == rank)
      shapes->Add(array->row_dims());
  }
  std::optional<Tensor> all;
  if (shapes->rows() == rows && shapes->uniform()) all = place(shapes->total());
  if (!all && shapes->rows() == rows && shapes->total() < rows * kLargeRow) {
    ABSL_ASSIGN_OR_RETURN(
        all, AllocateRows(RowAllocator(), dtype, shapes->total(), {}));
  }
  std::vector<Tensor> loose;
  for (int64_t row = 0; row < rows; ++row) {
    if (!all) {
      ABSL_ASSIGN_OR_RETURN(loose.emplace_back(), arrays[row]->Row(caller, 0));
      continue;
    }
    const Tensor out = all->Slice(shapes->start(row), shapes->start(row + 1));
    ABSL_ASSIGN_OR_RETURN(const Tensor values,
                          arrays[row]->Values(caller, &out));
    if (values.data() != out.data())
      std::memcpy(out.data(), values.data(), arrays[row]->bytes());
  }
  return all ? Column::Packed(*all, std::move(shapes))
             : Column::Loose(std::move(loose));
}

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow
