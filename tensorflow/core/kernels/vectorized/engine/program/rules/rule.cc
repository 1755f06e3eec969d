// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/kernels/vectorized/common/settings.h"
#include "tensorflow/core/kernels/vectorized/common/string_arena.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"

namespace tensorflow {
namespace vectorized {
namespace {

// To add up the lengths of more strings for each block costs too much.
constexpr int64_t kMaxSharedStrings = 1024;

bool StartsWith(const Column& column, const Tensor& row) {
  if (column.dtype() != row.dtype() || column.RowShape(0) != row.shape()) {
    return false;
  }
  const int64_t size = row.NumElements();
  if (size == 0 || column.shared()) return true;
  const void* data = column.RowData(0);
  if (row.dtype() == DT_STRING) {
    const auto* strings = static_cast<const tstring*>(row.data());
    return std::equal(strings, strings + size,
                      static_cast<const tstring*>(data));
  }
  return std::memcmp(data, row.data(), size * DataTypeSize(row.dtype())) == 0;
}

bool HasStrings(absl::Span<const Tensor> tensors) {
  return absl::c_any_of(tensors, [](const Tensor& tensor) {
    return tensor.dtype() == DT_STRING;
  });
}

}  // namespace

const Tensor* RuleCall::Get(int input) {
  Column& column = *inputs_[input];
  if (column.shared()) return &column.values();
  if (!HasPlainValues(column.dtype()) ||
      (column.loose() && !column.WorthStacking())) {
    return nullptr;
  }
  if (!column.stacked() || column.values().dim_size(0) != rows_ ||
      !column.values().IsAligned()) {
    // A failure to allocate comes before any row is moved.
    absl::StatusOr<Tensor> stack = std::move(column).Stack();
    if (!stack.ok()) return nullptr;
    column = Column::Stacked(*std::move(stack));
  }
  return &column.values();
}

bool RuleCall::GetAll(std::vector<Tensor>* tensors) {
  tensors->reserve(num_inputs());
  for (int i = 0; i < num_inputs(); ++i) {
    const Tensor* tensor = Get(i);
    if (tensor == nullptr) return false;
    tensors->push_back(*tensor);
  }
  return true;
}

std::optional<Tensor> RuleCall::Flat(int input) {
  Column& column = *inputs_[input];
  if (!column.loose()) {
    Tensor flat = column.FlatView();
    if (flat.IsAligned()) return flat;
  }
  const RowReader reader(column);
  if (!reader.ok() || (column.loose() && !Fits(column.Bytes())))
    return std::nullopt;
  std::shared_ptr<const Packing> packing = reader.Shapes();
  absl::StatusOr<Tensor> flat =
      AllocateRows(RowAllocator(), column.dtype(), packing->total(), {});
  if (!flat.ok() || !packing->valid()) return std::nullopt;
  column.MoveRows(0, rows_, &*flat, 0);
  column = Column::Packed(*flat, std::move(packing));
  return *std::move(flat);
}

std::optional<Tensor> RuleCall::PlaceInBatch(DataType dtype,
                                             int64_t values) const {
  if (site_.buffers == nullptr || step().component < 0) return std::nullopt;
  return site_.buffers->Place(step().component, dtype, rows_, values);
}

std::optional<Tensor> RuleCall::AllocateValues(DataType dtype, double count) {
  const double bytes = count * ScalarWidth(dtype);
  if (rows_ > 1 && bytes > 0 && !Fits(bytes)) {
    rows_that_fit_ = std::min<int64_t>(
        rows_ * (std::max<int64_t>(max_bytes_, 0) / bytes), rows_ - 1);
    return std::nullopt;
  }
  absl::StatusOr<Tensor> flat = AllocateRows(RowAllocator(), dtype, count, {});
  if (!flat.ok()) return std::nullopt;
  max_bytes_ -= bytes;
  return *std::move(flat);
}

std::optional<char*> RuleCall::Allocate(DataType dtype,
                                        const TensorShape& row_shape) {
  if (!CanStack(row_shape)) return std::nullopt;
  std::optional<Tensor> flat =
      PlaceInBatch(dtype, rows_ * row_shape.num_elements());
  if (!flat)
    flat = AllocateValues(dtype, 1.0 * rows_ * row_shape.num_elements());
  if (!flat) return std::nullopt;
  // A kernel may write over a loose row.
  Return(rows_ == 1
             ? Column::Loose({Reshaped(*flat, row_shape)})
             : Column::Stacked(Reshaped(*flat, WithRows(rows_, row_shape))));
  return static_cast<char*>(flat->data());
}

std::optional<char*> RuleCall::Allocate(
    DataType dtype, std::shared_ptr<const Packing> packing) {
  if (!packing->valid() || packing->rank() + 1 >= TensorShape::MaxDimensions())
    return std::nullopt;
  if (packing->uniform()) return Allocate(dtype, TensorShape(packing->dims(0)));
  const std::optional<Tensor> flat = AllocateValues(dtype, packing->total());
  if (!flat) return std::nullopt;
  Return(Column::Packed(*flat, std::move(packing)));
  return static_cast<char*>(flat->data());
}

bool RuleCall::Copy(DataType dtype, const char* from, int64_t count, char* to) {
  if (dtype != DT_STRING) {
    if (count > 0) std::memcpy(to, from, count * DataTypeSize(dtype));
    return true;
  }
  const auto* strings = reinterpret_cast<const tstring*>(from);
  for (int64_t i = 0; i < count; ++i) {
    if (StringArena::CopyShort(strings[i], reinterpret_cast<tstring*>(to) + i))
      continue;
    if ((max_bytes_ -= strings[i].size()) < 0) return false;
    reinterpret_cast<tstring*>(to)[i] = strings[i];
  }
  return true;
}

bool RuleCall::CopiesOfStringsFit() const {
  if (!HasStrings(first_)) return true;
  double scalars = 0, bytes = 0;
  for (const Tensor& result : first_) scalars += result.NumElements();
  for (int i = 0; i < num_inputs(); ++i) {
    if (column(i).dtype() != DT_STRING) continue;
    const double copies =
        scalars / std::max<int64_t>(shape(i).num_elements(), 1);
    bytes = std::max(bytes, std::max(copies, 1.0) * column(i).Bytes() *
                                (shared(i) ? rows_ : 1));
  }
  return Fits(bytes);
}

bool RuleCall::Call(absl::Span<Tensor> inputs, std::vector<Tensor>* outputs,
                    bool batch_kernel) {
  OpKernel* kernel = (batch_kernel ? step().batch_kernel : step().kernel).get();
  if (kernel == nullptr) return false;
  outputs->resize(kernel->num_outputs());
  return site_.caller
      ->Call(kernel, step().plain, inputs, absl::MakeSpan(*outputs))
      .ok();
}

bool RuleCall::ReturnFlat(absl::Span<const Tensor> outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].NumElements() != rows_ * first_[i].NumElements()) {
      return false;
    }
    Return(Column::Stacked(
        Reshaped(outputs[i], WithRows(rows_, first_[i].shape()))));
  }
  return true;
}

bool RuleCall::ReturnStacked(absl::Span<const Tensor> outputs) {
  for (const Tensor& output : outputs) {
    if (output.dims() == 0 || output.dim_size(0) != rows_) return false;
    Return(Column::Stacked(output));
  }
  return true;
}

bool RuleCall::Run(Rule rule) {
  for (const Tensor& result : first_) {
    if (!HasPlainValues(result.dtype()) || !CanStack(result.shape())) {
      return false;
    }
  }
  // Any row may get a copy of a shared string, though the first did not.
  for (int i = 0; HasStrings(first_) && i < num_inputs(); ++i) {
    if (shared(i) && column(i).dtype() == DT_STRING &&
        (shape(i).num_elements() > kMaxSharedStrings ||
         !Fits(1.0 * rows_ *
               (column(i).Bytes() -
                shape(i).num_elements() * sizeof(tstring))))) {
      return false;
    }
  }
  if (!rule(*this)) return false;
  for (size_t i = 0; i < first_.size(); ++i) {
    if (!StartsWith(results_[i], first_[i])) return false;
  }
  return true;
}

bool CanStack(const TensorShape& shape) {
  return shape.dims() + 1 < TensorShape::MaxDimensions() &&
         Packing::Takes(shape.dim_sizes());
}

Isa RuleIsa() {
  return GetSettings().ok() ? GetSettings()->isa : Isa::kPortable;
}

bool IsOrdinary(const Tensor& tensor) {
  const int64_t count = tensor.NumElements();
  if (tensor.dtype() == DT_FLOAT) {
    return AreOrdinary(RuleIsa(), static_cast<const float*>(tensor.data()),
                       count);
  }
  return tensor.dtype() != DT_DOUBLE ||
         AreOrdinary(static_cast<const double*>(tensor.data()), count);
}

std::vector<int64_t> Integers(const Tensor& tensor) {
  if (tensor.dtype() == DT_INT32) {
    const auto* first = static_cast<const int32_t*>(tensor.data());
    return {first, first + tensor.NumElements()};
  }
  const auto* first = static_cast<const int64_t*>(tensor.data());
  return {first, first + tensor.NumElements()};
}

}  // namespace vectorized
}  // namespace tensorflow
