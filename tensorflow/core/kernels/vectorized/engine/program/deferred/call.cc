// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/deferred/call.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/rules.h"
#include "tensorflow/core/util/work_sharder.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {
namespace {

// For the shapes of a step's inputs, which producer agrees with stock, or -1.
using Agreements = std::map<Axes, int>;
// Stock's kernel runs for any further ones.
constexpr size_t kMostShapes = 16;

// Bits that look random, and that a vector computes.
uint32_t Scrambled(uint32_t number) {
  number *= 0x9e3779b1;
  number = (number ^ number >> 15) * 0x85ebca6b;
  return number ^ number >> 13;
}

Tensor RandomRow(const Array& like, uint32_t* numbers) {
  Tensor row(RowAllocator(), like.dtype(), TensorShape(like.row_dims()));
  if (!row.IsInitialized()) return row;
  const auto fill = [&](auto from_bits) {
    using T = decltype(from_bits(0));
    T* const values = static_cast<T*>(row.data());
    const uint32_t count = row.TotalBytes() / sizeof(T), first = *numbers;
    for (uint32_t i = 0; i < count; ++i)
      values[i] = from_bits(Scrambled(first + i) >> 1);
    *numbers += count;
  };
  if (like.dtype() == DT_FLOAT || like.dtype() == DT_COMPLEX64) {
    // The weights of a filter are small, and positive.
    const float least = like.row_size() < 64 ? 0.01 : -1;
    fill([=](int32_t bits) { return least + bits * 1.7e-9f; });
  } else if (like.dtype() == DT_INT32) {
    fill([](int32_t bits) { return bits % 320 - 20; });
  } else {
    fill([](int32_t bits) { return static_cast<uint8_t>(bits >> 8); });
  }
  return row;
}

int64_t AverageRowSize(const Operand& input, int64_t rows) {
  if (input.arrays != nullptr) {
    int64_t size = 0;
    for (const ArrayPtr& array : *input.arrays) size += array->row_size();
    return size / input.arrays->size();
  }
  const Column& column = *input.column;
  if (column.shared()) return column.values().NumElements();
  if (column.stacked()) return RowScalars(column.values());
  return column.Bytes() / rows / DataTypeSize(column.dtype());
}

bool IsShared(const Operand& input) {
  return input.arrays
             ? input.arrays->size() == 1 && input.arrays->front()->rows() == 1
             : input.column->shared();
}

// Returns whether the rows lie side by side, and makes them if they are small.
bool MakeRegular(const Operand& input) {
  if (input.arrays != nullptr) return input.arrays->size() == 1;
  Column& column = *input.column;
  if (column.loose() && column.WorthStacking()) {
    // A failure to allocate comes before any row is moved.
    if (absl::StatusOr<Tensor> stack = std::move(column).Stack(); stack.ok())
      column = Column::Stacked(*std::move(stack));
  }
  return column.stacked();
}

ArrayPtr ArrayOfAll(const Operand& input) {
  return input.arrays ? input.arrays->front()
                      : std::make_shared<Array>(*input.column);
}

ArrayPtr ArrayOfRow(const Operand& input, int64_t row) {
  if (input.arrays == nullptr)
    return std::make_shared<Array>(input.column->Slice(row, row + 1));
  const Arrays& arrays = *input.arrays;
  return arrays.size() > 1 ? arrays[row]
                           : Array::Slice(arrays[0], row, row + 1);
}

}  // namespace

Tensor Call::Argument(int index) const {
  return input(index)->Row(caller_, 0).value_or(Tensor());
}

void Call::Add(Dims dims, Formula formula, std::optional<Producer> producer) {
  Axes all = {rows_};
  all.insert(all.end(), dims.begin(), dims.end());
  origin_.index = results_.size();
  Return(std::make_shared<Array>(result_type(origin_.index), std::move(all),
                                 origin_, std::move(formula),
                                 std::move(producer)));
}

void Call::Return(Dims dims, Formula formula) {
  Add(dims, std::move(formula), std::nullopt);
}

bool Call::Return(Dims dims, Producer producer) {
  return ReturnFirstThatAgrees(dims, {std::move(producer)}, {}, /*tries=*/1);
}

bool Call::ReturnLikeStock(Dims dims, std::vector<Producer> producers,
                           int tries) {
  Axes key = {GetPerThreadMaxParallelism()};
  for (int i = 0; i < num_inputs(); ++i)
    key.insert(key.end(), this->dims(i).begin(), this->dims(i).end());
  return ReturnFirstThatAgrees(dims, std::move(producers), std::move(key),
                               tries);
}

bool Call::ReturnFirstThatAgrees(Dims dims, std::vector<Producer> producers,
                                 Axes key, int tries) {
  // A stock kernel that cannot allocate its result says so itself.
  constexpr int64_t kMostValues = int64_t{1} << 31;
  if (!Packing::Takes(dims) || Product(dims) == 0 ||
      Product(dims) > kMostValues)
    return false;
  auto known =
      std::static_pointer_cast<const Agreements>(step().rule_memo.Get());
  if (known == nullptr || known->count(key) == 0) {
    auto more = known ? std::make_shared<Agreements>(*known)
                      : std::make_shared<Agreements>();
    const std::optional<int> agrees = more->size() < kMostShapes
                                          ? Compare(dims, producers, tries)
                                          : std::nullopt;
    if (!agrees) return false;
    (*more)[key] = *agrees;
    step().rule_memo.Set(known = more);
  }
  const int index = known->at(key);
  if (index >= 0) Add(dims, {}, std::move(producers[index]));
  return index >= 0;
}

// Nothing if these arguments cannot tell.
std::optional<int> Call::Compare(Dims dims,
                                 const std::vector<Producer>& producers,
                                 int tries) const {
  uint32_t random = 1;
  std::vector<bool> differs(producers.size());
  for (; tries > 0 && absl::c_linear_search(differs, false); --tries) {
    std::vector<Tensor> inputs;
    std::vector<const char*> data;
    for (int i = 0; i < num_inputs(); ++i) {
      inputs.push_back(step().info->varying.Has(i, num_inputs())
                           ? RandomRow(*input(i), &random)
                           : Argument(i));
      if (!inputs.back().IsInitialized()) return std::nullopt;
      data.push_back(static_cast<const char*>(inputs.back().data()));
    }
    Tensor expected, actual(RowAllocator(), result_type(), TensorShape(dims));
    // A kernel may keep its first weights, or write over an input that is its
    // own.
    const absl::StatusOr<KernelPtr> kernel =
        caller_->host().MakeKernel(step().node);
    if (std::vector<Tensor> copies = inputs;
        !actual.IsInitialized() || !kernel.ok() ||
        !caller_
             ->Call(kernel->get(), step().plain, absl::MakeSpan(copies),
                    {&expected, 1})
             .ok()) {
      return std::nullopt;
    }
    for (size_t p = 0; p < producers.size(); ++p) {
      const auto& [grid, write] = producers[p];
      for (int64_t picture = 0; picture < grid[0]; ++picture) {
        char* const out = static_cast<char*>(actual.data()) +
                          actual.TotalBytes() / grid[0] * picture;
        if (!write(data.data(), picture,
                   {0, grid[1], 0, grid[2], grid[2], out}))
          return std::nullopt;
      }
      if (expected.shape() != actual.shape() ||
          expected.tensor_data() != actual.tensor_data())
        differs[p] = true;
    }
  }
  const auto first = absl::c_find(differs, false);
  return first == differs.end() ? -1 : first - differs.begin();
}

const ArrayPtr& Call::last_result(int result) const {
  static const ArrayPtr& none = *new ArrayPtr;
  return last_results_.empty() ? none : last_results_[result];
}

bool Call::Run(DeferRule rule, std::vector<ArrayPtr> inputs) {
  constexpr size_t kMostAxes = 6;
  origin_.operands = std::move(inputs);
  last_results_ = std::exchange(results_, {});
  rows_ = 1;
  for (int i = 0; i < num_inputs(); ++i) {
    if (input(i)->dims().size() > kMostAxes ||
        (input(i)->row_size() == 0 &&
         step().info->varying.Has(i, num_inputs()))) {
      return false;
    }
    rows_ = std::max(rows_, input(i)->rows());
  }
  return rule(*this);
}

Deferral Defer(const Step& step, int position, absl::Span<const Operand> inputs,
               int64_t rows, int64_t max_bytes, KernelCaller* caller) {
  // Fewer values are not worth a formula.
  constexpr int64_t kManyValues = 256;
  const OpInfo& info = *step.info;
  const int count = inputs.size();
  bool has_arrays = false, all_shared = true, has_large_tensors = false;
  int64_t row_size = 0;
  for (const Operand& input : inputs) has_arrays |= input.arrays != nullptr;
  if (info.defers == Defers::kIfInputDoes && !has_arrays) return {{}, rows};
  for (int i = 0; i < count; ++i) {
    const Operand& input = inputs[i];
    if (input.column && (DataTypeSize(input.column->dtype()) == 0 ||
                         !DataTypeCanUseMemcpy(input.column->dtype()))) {
      return {{}, rows};
    }
    all_shared &= IsShared(input);
    if (!info.varying.Has(i, count)) continue;
    const int64_t size = AverageRowSize(input, rows);
    row_size = std::max(row_size, size);
    // No other rule would stack these.
    has_large_tensors |= input.column && input.column->loose() &&
                         size * DataTypeSize(input.column->dtype()) > kLargeRow;
  }
  const bool always = info.defers == Defers::kAlways;
  if (!has_arrays && !always &&
      (all_shared ? 1 : rows) * row_size < kManyValues)
    return {{}, rows};
  bool together = rows == 1 || all_shared || row_size < kLargeRow;
  for (int i = 0; together && rows > 1 && i < count; ++i)
    together = IsShared(inputs[i]) ||
               (info.varying.Has(i, count) && MakeRegular(inputs[i]));
  if (!together && !always && row_size < kLargeRow && !has_large_tensors)
    return {{}, rows};

  std::vector<ArrayPtr> arrays(count);
  for (int i = 0; i < count; ++i) {
    if (together || IsShared(inputs[i])) arrays[i] = ArrayOfAll(inputs[i]);
    if (inputs[i].arrays == nullptr) continue;
    const bool read_again = !step.inputs[i].last_use && info.defer != Shapes &&
                            info.defer != Filled;
    for (const ArrayPtr& array : *inputs[i].arrays) {
      if (read_again || (!together && IsShared(inputs[i]))) array->Share();
    }
  }
  Call call(step, position, caller);
  Deferral deferral{std::vector<Arrays>(step.num_outputs), rows};
  for (int64_t row = 0, bytes = 0; row < (together ? 1 : rows); ++row) {
    for (int i = 0; !together && i < count; ++i) {
      if (!IsShared(inputs[i])) arrays[i] = ArrayOfRow(inputs[i], row);
    }
    if (!call.Run(info.defer, arrays)) return {{}, rows};
    for (int r = 0; r < step.num_outputs; ++r) {
      deferral.results[r].push_back(call.results()[r]);
      if (!call.results()[r]->known()) bytes += call.results()[r]->bytes();
    }
    if (bytes > 0 && bytes > max_bytes && rows > 1 && !all_shared) {
      const double share = 1.0 * std::max<int64_t>(max_bytes, 0) / bytes;
      return {{}, together ? std::min<int64_t>(rows * share, rows - 1) : row};
    }
  }
  return deferral;
}

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow
