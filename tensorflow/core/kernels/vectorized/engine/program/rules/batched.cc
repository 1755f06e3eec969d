// SPDX-License-Identifier: Apache-2.0
// Rules for ops whose kernel can take all rows at once, or need not see them.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {

namespace rules {

bool View(RuleCall& call) {
  const Tensor& first = call.first()[0];
  if (first.dtype() == call.column(0).dtype() &&
      first.shape() == call.shape(0)) {
    call.Return(call.column(0));
    return true;
  }
  const Tensor* stack = call.Get(0);
  if (stack == nullptr) return false;
  if (first.dtype() == stack->dtype()) return call.ReturnFlat({*stack});
  Tensor cast;
  return cast.BitcastFrom(*stack, first.dtype(),
                          WithRows(call.rows(), first.shape()))
             .ok() &&
         call.ReturnFlat({cast});
}

bool OfShape(RuleCall& call) {
  for (const Tensor& result : call.first()) {
    call.Return(Column::Shared(result, call.rows()));
  }
  return true;
}

bool Assert(RuleCall& call) {
  const Tensor* conditions = call.Get(0);
  if (conditions == nullptr) return false;
  const auto* first = static_cast<const bool*>(conditions->data());
  const bool* end = first + conditions->NumElements();
  return std::find(first, end, false) == end;
}

bool AnyRank(RuleCall& call) {
  // Other arguments would be broadcast against the rows.
  if (call.op() == "Substr" && call.shape(1).dims() > 0) return false;
  std::vector<Tensor> inputs, outputs;
  return call.GetAll(&inputs) &&
         call.Call(absl::MakeSpan(inputs), &outputs,
                   /*batch_kernel=*/call.step().batch_kernel != nullptr) &&
         call.ReturnStacked(outputs);
}

bool Batched(RuleCall& call) {
  std::vector<Tensor> inputs, outputs;
  if (!call.GetAll(&inputs)) return false;
  TensorShape merged = call.shape(0);
  merged.set_dim(0, merged.dim_size(0) * call.rows());
  inputs[0] = Reshaped(inputs[0], merged);
  return call.Call(absl::MakeSpan(inputs), &outputs) &&
         call.ReturnFlat(outputs);
}

bool Transform(RuleCall& call) {
  // Within this, no NaN arises, whose bits would depend on its place in a
  // vector.
  constexpr float kLargest = 1e20;
  const Tensor* stack = call.Get(0);
  return stack != nullptr &&
         AreBetween(static_cast<const float*>(stack->data()),
                    stack->TotalBytes() / sizeof(float), -kLargest, kLargest) &&
         AnyRank(call);
}

bool IsNotSingle(const NodeProperties& node) {
  return node.input_types[0] != DT_FLOAT && node.input_types[0] != DT_COMPLEX64;
}

bool Reduce(RuleCall& call) {
  std::vector<Tensor> inputs, outputs;
  if (!call.GetAll(&inputs) || !IsOrdinary(inputs[0])) return false;
  const std::vector<int64_t> axes = Integers(inputs[1]);
  inputs[1] = Tensor(inputs[1].dtype(), inputs[1].shape());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = axes[i] + (axes[i] >= 0);
    if (inputs[1].dtype() == DT_INT32) {
      static_cast<int32_t*>(inputs[1].data())[i] = axis;
    } else {
      static_cast<int64_t*>(inputs[1].data())[i] = axis;
    }
  }
  return call.Call(absl::MakeSpan(inputs), &outputs) &&
         call.ReturnStacked(outputs);
}

bool Sum(RuleCall& call) {
  // Stock may share a longer sum among threads.
  constexpr int64_t kMaxFloats = 8 << 10;
  if (!DataTypeIsFloating(call.result_type())) return Reduce(call);
  const TensorShape shape = call.shape(0);
  if (call.op() == "Cumsum" || shape.num_elements() > kMaxFloats) return false;
  // Each sum must be of values that lie side by side.
  const std::vector<int64_t> axes = Integers(call.column(1).values());
  const int kept = shape.dims() - axes.size();
  return absl::c_all_of(axes,
                        [&](int64_t axis) {
                          return (axis < 0 ? axis + shape.dims() : axis) >=
                                 kept;
                        }) &&
         Reduce(call) && IsOrdinary(call.results()[0].values());
}

bool TakesVariants(const NodeProperties& node) {
  return !HasPlainValues(node.input_types[0]) ||
         ScalarWidth(node.input_types[0]) == 0;
}

bool HasInnerAxis(const NodeProperties& node) {
  return node.node_def.attr().at("axis").i() != -1 || GivesStrings(node);
}

bool GivesStrings(const NodeProperties& node) {
  return node.output_types[0] == DT_STRING;
}

bool TakesFloats(const NodeProperties& node) {
  return DataTypeIsFloating(node.input_types[0]) || HasOddType(node);
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
