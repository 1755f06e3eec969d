// SPDX-License-Identifier: Apache-2.0
// Rules for ops that compute each value on its own.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/node_def_builder.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {

namespace rules {
namespace {

template <typename T>
const T* Data(const Tensor& tensor) {
  return static_cast<const T*>(tensor.data());
}

bool IsFloat(DataType dtype) { return dtype == DT_FLOAT || dtype == DT_DOUBLE; }

bool HoldsNan(const Tensor& tensor) {
  const int64_t count = tensor.NumElements();
  if (tensor.dtype() == DT_FLOAT) return HasNan(Data<float>(tensor), count);
  return tensor.dtype() == DT_DOUBLE && HasNan(Data<double>(tensor), count);
}

// Whether two operands may have different NaNs in one position.
bool NansMayMeet(const Tensor& a, const Tensor& b) {
  if (a.data() == b.data() && a.shape() == b.shape()) return false;
  const bool a_first = a.NumElements() < b.NumElements();
  return HoldsNan(a_first ? a : b) && HoldsNan(a_first ? b : a);
}

int64_t ResultSize(const RuleCall& call) {
  return call.first()[0].NumElements();
}

bool IsConstant(const RuleCall& call, int input) {
  return call.shared(input) && call.shape(input).num_elements() == 1;
}

// Makes each input a vector of all values or one scalar, if that is all that
// they need.
bool Flatten(const RuleCall& call, absl::Span<Tensor> inputs) {
  for (int i = 0; i < call.num_inputs(); ++i) {
    if (!IsConstant(call, i) &&
        (call.shared(i) || call.shape(i).num_elements() != ResultSize(call))) {
      return false;
    }
  }
  for (int i = 0; i < call.num_inputs(); ++i) {
    inputs[i] =
        Reshaped(inputs[i], IsConstant(call, i)
                                ? TensorShape()
                                : TensorShape({inputs[i].NumElements()}));
  }
  return true;
}

// Whether to broadcast `shape` to `result` is to repeat all its values.
bool Repeats(const TensorShape& shape, const TensorShape& result) {
  int d = 0;
  while (d < shape.dims() && shape.dim_size(d) == 1) ++d;
  for (; d < shape.dims(); ++d) {
    if (shape.dim_size(d) !=
        result.dim_size(result.dims() - shape.dims() + d)) {
      return false;
    }
  }
  return true;
}

// A vector of `size` values, which repeats those of `tensor`.
std::optional<Tensor> Repeated(const Tensor& tensor, int64_t size) {
  const int64_t period = tensor.NumElements();
  if (period == size) return Reshaped(tensor, {size});
  absl::StatusOr<Tensor> result =
      AllocateRows(RowAllocator(), tensor.dtype(), size, {});
  if (!result.ok()) return std::nullopt;
  CopyScalars(tensor, 0, period, &*result, 0);
  for (int64_t done = period; done < size; done *= 2) {
    CopyScalars(*result, 0, std::min(done, size - done), &*result, done);
  }
  return *std::move(result);
}

// The operator of an op that `CombineRows` can compute, or else zero.
char OperatorOf(const Step& step) {
  const std::string& name = step.def().op();
  if (step.node->input_types[0] != DT_FLOAT) return 0;
  return name == "Add" || name == "AddV2"     ? '+'
         : name == "Sub"                      ? '-'
         : name == "Mul"                      ? '*'
         : name == "Div" || name == "RealDiv" ? '/'
                                              : 0;
}

// Eigen broadcasts short operands several times more slowly than this.
bool CombineFloats(RuleCall& call, absl::Span<const Tensor> inputs) {
  const char op = OperatorOf(call.step());
  if (op == 0) return false;
  const int64_t size = ResultSize(call);
  std::optional<Tensor> repeated[2];
  FloatRows operands[2];
  for (int i = 0; i < 2; ++i) {
    const int64_t own = call.shape(i).num_elements();
    operands[i] = {Data<float>(inputs[i]), call.shared(i) ? 0 : own,
                   own == 1 && size > 1};
    if (own == 1 || own == size) continue;
    if (!call.shared(i) || !Repeats(call.shape(i), call.first()[0].shape()) ||
        !(repeated[i] = Repeated(inputs[i], size))) {
      return false;
    }
    operands[i].data = Data<float>(*repeated[i]);
  }
  absl::StatusOr<Tensor> result = AllocateRows(
      RowAllocator(), DT_FLOAT, call.rows(), call.first()[0].shape());
  if (!result.ok()) return false;
  CombineRows(op, operands[0], operands[1], call.rows(), size,
              static_cast<float*>(result->data()));
  return call.ReturnFlat({*result});
}

bool CallOn(RuleCall& call, absl::Span<Tensor> inputs) {
  std::vector<Tensor> outputs;
  return call.Call(inputs, &outputs) && call.ReturnFlat(outputs);
}

bool Broadcast(RuleCall& call, absl::Span<Tensor> inputs) {
  if (ResultSize(call) == 0 || !call.CopiesOfStringsFit()) return false;
  if (Flatten(call, inputs)) return CallOn(call, inputs);
  if (CombineFloats(call, inputs)) return true;
  const int rank = call.first()[0].dims();
  for (int i = 0; i < call.num_inputs(); ++i) {
    // `==` gives a scalar for shapes that do not match.
    if (call.shape(i).dims() > rank) return false;
    if (call.shared(i)) continue;
    TensorShape shape = inputs[i].shape();
    while (shape.dims() <= rank) shape.InsertDim(1, 1);
    inputs[i] = Reshaped(inputs[i], shape);
  }
  return CallOn(call, inputs);
}

// How many float32 values stock's kernels compute at once. The remainder of a
// tensor goes through scalar code. Returns 0 if that cannot be told.
int ProbeLanes(const KernelHost& host) {
  constexpr int kMostLanes = 16, kTrials = 64;
  NodeDef node;
  if (!NodeDefBuilder("lanes", "Exp")
           .Input("x", 0, DT_FLOAT)
           .Finalize(&node)
           .ok()) {
    return 0;
  }
  const absl::StatusOr<KernelPtr> kernel = host.MakeKernel(node);
  if (!kernel.ok()) return 0;
  KernelCaller caller(host, nullptr);
  const auto first_exp = [&](float x, int size) {
    Tensor input(DT_FLOAT, {size}), output;
    std::fill_n(static_cast<float*>(input.data()), size, x);
    return caller.Call(kernel->get(), true, {&input, 1}, {&output, 1}).ok()
               ? *Data<float>(output)
               : 0;
  };
  for (int lanes = 2; lanes <= kMostLanes; lanes *= 2) {
    for (int i = 0; i < kTrials; ++i) {
      const float x = 0.37f * i - 9;
      if (first_exp(x, lanes) != first_exp(x, 1)) return lanes;
    }
  }
  return 0;
}

// Computes `count` positions from `begin` on of each row, with `chunk` values
// in each call of the kernel.
bool CallOnPart(RuleCall& call, absl::Span<const Tensor> inputs, int64_t begin,
                int64_t count, int64_t chunk, Tensor* result) {
  const int64_t total = call.rows() * count, size = ResultSize(call);
  if (total == 0) return true;
  const DataType dtype = result->dtype();
  const int64_t width = DataTypeSize(dtype);
  std::vector<Tensor> parts(inputs.begin(), inputs.end()), outputs;
  for (Tensor& part : parts) {
    if (part.dims() == 0) continue;
    Tensor values(RowAllocator(), dtype, {total});
    if (!values.IsInitialized()) return false;
    CopyStrided(Data<char>(part) + begin * width, size * width, count * width,
                call.rows(), static_cast<char*>(values.data()), count * width);
    part = std::move(values);
  }
  Tensor done;
  if (chunk >= total) {
    if (!call.Call(absl::MakeSpan(parts), &outputs)) return false;
    done = outputs[0];
  } else {
    done = Tensor(RowAllocator(), dtype, {total});
    if (!done.IsInitialized()) return false;
    std::vector<Tensor> chunks = parts;
    for (int64_t at = 0; at < total; at += chunk) {
      const int64_t length = std::min(chunk, total - at);
      outputs.clear();
      for (size_t i = 0; i < parts.size(); ++i) {
        if (parts[i].dims() == 0) continue;
        if (chunks[i].NumElements() != length) {
          chunks[i] = Tensor(RowAllocator(), dtype, {length});
        }
        CopyScalars(parts[i], at, length, &chunks[i], 0);
      }
      if (!call.Call(absl::MakeSpan(chunks), &outputs)) return false;
      CopyScalars(outputs[0], 0, length, &done, at);
    }
  }
  CopyStrided(Data<char>(done), count * width, count * width, call.rows(),
              static_cast<char*>(result->data()) + begin * width, size * width);
  return true;
}

template <typename T>
bool FitsIn(const Tensor& values, DataType integer) {
  const int bits = std::min(8 * DataTypeSize(integer), 32);
  const bool is_signed = !DataTypeIsUnsigned(integer);
  const T high = int64_t{1} << std::min(bits - is_signed, 31);
  return AreBetween<T>(Data<T>(values), values.NumElements(),
                       is_signed ? -high : -1, high);
}

// Whether a cast gives the same on any path.
bool CastsAlike(const Tensor& values, DataType to) {
  const DataType from = values.dtype();
  const int64_t count = values.NumElements();
  if (IsFloat(from)) {
    if (IsFloat(to) || to == DT_BOOL) return IsOrdinary(values);
    return from == DT_FLOAT ? FitsIn<float>(values, to)
                            : FitsIn<double>(values, to);
  }
  if (!IsFloat(to) || DataTypeSize(from) < 4 || from == DT_INT32) return true;
  // Wide integers may be rounded twice.
  constexpr int64_t kExact = int64_t{1} << 31;
  return from == DT_UINT32
             ? AreBetween<int32_t>(Data<int32_t>(values), count, -1, kExact - 1)
             : AreBetween<int64_t>(Data<int64_t>(values), count,
                                   from == DT_INT64 ? -kExact : -1, kExact);
}

}  // namespace

bool Arithmetic(RuleCall& call) {
  std::vector<Tensor> inputs;
  if (!call.GetAll(&inputs)) return false;
  if (inputs.size() == 2 && IsFloat(call.first()[0].dtype()) &&
      NansMayMeet(inputs[0], inputs[1])) {
    return false;
  }
  const std::string& op = call.step().def().op();
  if ((op == "Ceil" || op == "Floor") && !IsOrdinary(inputs[0])) return false;
  return Broadcast(call, absl::MakeSpan(inputs));
}

bool ArithmeticOnRow(const Step& step, absl::Span<Tensor> inputs,
                     Tensor* result) {
  constexpr int64_t kRepeats = 64;
  const int small = inputs[1].NumElements() < inputs[0].NumElements();
  Tensor& large = inputs[1 - small];
  const int64_t period = inputs[small].NumElements(),
                size = large.NumElements();
  if (period < 2 || period > kRepeats || size < 4 * kRepeats * period ||
      inputs[small].dims() > large.dims() || OperatorOf(step) == 0 ||
      !Repeats(inputs[small].shape(), large.shape()) ||
      HoldsNan(inputs[small])) {
    return false;
  }
  const int64_t width = kRepeats * period;
  const std::optional<Tensor> repeated = Repeated(inputs[small], width);
  absl::StatusOr<Tensor> out =
      large.RefCountIsOne()
          ? large
          : AllocateTensor(RowAllocator(), DT_FLOAT, large.shape());
  if (!repeated || !out.ok()) return false;
  const auto combine = [&](int64_t at, int64_t rows, int64_t count) {
    FloatRows operands[2];
    operands[small] = {Data<float>(*repeated), 0, false};
    operands[1 - small] = {Data<float>(large) + at, count, false};
    CombineRows(OperatorOf(step), operands[0], operands[1], rows, count,
                static_cast<float*>(out->data()) + at);
  };
  combine(0, size / width, width);
  combine(size - size % width, 1, size % width);
  *result = *std::move(out);
  return true;
}

bool Comparing(RuleCall& call) {
  std::vector<Tensor> inputs;
  return call.GetAll(&inputs) && absl::c_all_of(inputs, IsOrdinary) &&
         Broadcast(call, absl::MakeSpan(inputs));
}

bool Unbroadcast(RuleCall& call) {
  const int64_t size = ResultSize(call), total = call.rows() * size;
  std::vector<Tensor> inputs;
  if (size == 0 || !call.GetAll(&inputs) || !call.CopiesOfStringsFit()) {
    return false;
  }
  const std::string& op = call.step().def().op();
  if (op != "Select" && !absl::c_all_of(inputs, IsOrdinary)) return false;
  // These take scalars for all inputs but the first.
  if ((op == "ClipByValue" || op == "StringJoin") && !call.shared(0) &&
      Flatten(call, absl::MakeSpan(inputs))) {
    return CallOn(call, absl::MakeSpan(inputs));
  }
  for (int i = 0; i < call.num_inputs(); ++i) {
    const int64_t own = call.shape(i).num_elements();
    if (own != size && !IsConstant(call, i)) return false;
    std::optional<Tensor> values = Repeated(inputs[i], total);
    if (!values) return false;
    inputs[i] = *std::move(values);
  }
  // `AddN` starts with an input that it can write over, if there is one.
  const std::vector<Tensor> held = inputs;
  return CallOn(call, absl::MakeSpan(inputs));
}

bool InLanes(RuleCall& call) {
  const DataType dtype = call.first()[0].dtype();
  if (!IsFloat(dtype)) return Arithmetic(call);
  static const int float_lanes = ProbeLanes(call.host());
  const int lanes = float_lanes * sizeof(float) / DataTypeSize(dtype);
  const int64_t size = ResultSize(call);
  std::vector<Tensor> inputs;
  if (lanes < 2 || size == 0 || !call.GetAll(&inputs) ||
      !Flatten(call, absl::MakeSpan(inputs))) {
    return false;
  }
  const int64_t rest = size % lanes;
  // Which NaN comes out depends on how the compiler unrolled the kernel's loop.
  if (std::vector<Tensor> outputs; rest == 0) {
    return call.Call(absl::MakeSpan(inputs), &outputs) &&
           !HoldsNan(outputs[0]) && call.ReturnFlat(outputs);
  }
  absl::StatusOr<Tensor> result =
      AllocateRows(RowAllocator(), dtype, call.rows(), {size});
  return result.ok() &&
         CallOnPart(call, inputs, 0, size - rest, call.rows() * size,
                    &*result) &&
         CallOnPart(call, inputs, size - rest, rest, lanes - 1, &*result) &&
         !HoldsNan(*result) && call.ReturnFlat({*result});
}

bool Cast(RuleCall& call) {
  std::vector<Tensor> inputs;
  return call.GetAll(&inputs) &&
         CastsAlike(inputs[0], call.first()[0].dtype()) &&
         CallOn(call, absl::MakeSpan(inputs));
}

bool HasOddType(const NodeProperties& node) {
  const auto odd = [](DataType dtype) {
    return !IsFloat(dtype) && dtype != DT_BOOL && dtype != DT_STRING &&
           !(DataTypeIsInteger(dtype) && dtype < DT_FLOAT8_E5M2);
  };
  return absl::c_any_of(node.input_types, odd) ||
         absl::c_any_of(node.output_types, odd);
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
