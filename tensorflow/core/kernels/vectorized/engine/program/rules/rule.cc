// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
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
  if (column.dtype() == DT_VARIANT || column.dtype() == DT_RESOURCE ||
      (column.loose() && !column.WorthStacking())) {
    return nullptr;
  }
  if (column.loose() || column.values().dim_size(0) != rows_ ||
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
                    bool twin) {
  outputs->resize(first_.size());
  OpKernel* kernel = (twin ? step_.twin : step_.kernel).get();
  return kernel != nullptr &&
         caller_->Call(kernel, step_.plain, inputs, absl::MakeSpan(*outputs))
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

std::optional<std::vector<Column>> RuleCall::Run() && {
  for (const Tensor& result : first_) {
    if (result.dtype() == DT_VARIANT || result.dtype() == DT_RESOURCE ||
        result.dims() + 1 >= TensorShape::MaxDimensions()) {
      return std::nullopt;
    }
  }
  // Any row may get a copy of a shared string, though the first did not.
  for (int i = 0; HasStrings(first_) && i < num_inputs(); ++i) {
    if (shared(i) && column(i).dtype() == DT_STRING &&
        (shape(i).num_elements() > kMaxSharedStrings ||
         !Fits(1.0 * rows_ *
               (column(i).Bytes() -
                shape(i).num_elements() * sizeof(tstring))))) {
      return std::nullopt;
    }
  }
  if (!step_.info->rule(*this)) return std::nullopt;
  for (size_t i = 0; i < first_.size(); ++i) {
    if (!StartsWith(results_[i], first_[i])) return std::nullopt;
  }
  return std::move(results_);
}

bool IsOrdinary(const Tensor& tensor) {
  const int64_t count = tensor.NumElements();
  if (tensor.dtype() == DT_FLOAT) {
    return AreOrdinary(static_cast<const float*>(tensor.data()), count);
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
