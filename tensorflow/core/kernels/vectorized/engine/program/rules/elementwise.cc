// SPDX-License-Identifier: Apache-2.0
// Rules for ops that compute each value on its own.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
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

bool IsShortFloat(DataType dtype) {
  return dtype == DT_HALF || dtype == DT_BFLOAT16;
}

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

bool CallOn(RuleCall& call, absl::Span<Tensor> inputs) {
  std::vector<Tensor> outputs;
  return call.Call(inputs, &outputs) && call.ReturnFlat(outputs);
}

bool Broadcast(RuleCall& call, absl::Span<Tensor> inputs) {
  if (ResultSize(call) == 0 || !call.CopiesOfStringsFit()) return false;
  if (Flatten(call, inputs)) return CallOn(call, inputs);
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

// Calls the kernel on `total` values of each input that is no scalar, `chunk`
// at a time.
std::optional<Tensor> CallInChunks(RuleCall& call, std::vector<Tensor> parts,
                                   int64_t total, int64_t chunk) {
  std::vector<Tensor> outputs;
  if (chunk >= total) {
    if (!call.Call(absl::MakeSpan(parts), &outputs)) return std::nullopt;
    return outputs[0];
  }
  Tensor done(RowAllocator(), call.result_type(), {total});
  if (!done.IsInitialized()) return std::nullopt;
  std::vector<Tensor> chunks = parts;
  for (int64_t at = 0; at < total; at += chunk) {
    const int64_t length = std::min(chunk, total - at);
    outputs.clear();
    for (size_t i = 0; i < parts.size(); ++i) {
      if (parts[i].dims() == 0) continue;
      if (chunks[i].NumElements() != length) {
        chunks[i] = Tensor(RowAllocator(), done.dtype(), {length});
      }
      CopyScalars(parts[i], at, length, &chunks[i], 0);
    }
    if (!call.Call(absl::MakeSpan(chunks), &outputs)) return std::nullopt;
    CopyScalars(outputs[0], 0, length, &done, at);
  }
  return done;
}

// The values `begin` to `begin + count` of `rows` rows of `size` values.
struct Stretch {
  int64_t begin, count, rows, size;
};

// Computes some stretches of `result`, with `chunk` values in each call.
bool CallOnStretches(RuleCall& call, absl::Span<const Tensor> inputs,
                     absl::Span<const Stretch> stretches, int64_t chunk,
                     char* result) {
  int64_t total = 0;
  for (const Stretch& each : stretches) total += each.count * each.rows;
  if (total == 0) return true;
  const int64_t width = DataTypeSize(call.result_type());
  const auto copy = [&](char* all, char* picked, bool back) {
    for (const auto& [begin, count, rows, size] : stretches) {
      char* first = all + begin * width;
      const int64_t bytes = count * width;
      back ? CopyStrided(RuleIsa(), picked, bytes, {rows, bytes, size * width},
                         first)
           : CopyStrided(RuleIsa(), first, bytes, {rows, size * width, bytes},
                         picked);
      picked += count * rows * width;
    }
  };
  std::vector<Tensor> parts(inputs.begin(), inputs.end());
  for (Tensor& part : parts) {
    if (part.dims() == 0) continue;
    Tensor values(RowAllocator(), part.dtype(), {total});
    if (!values.IsInitialized()) return false;
    copy(static_cast<char*>(part.data()), static_cast<char*>(values.data()),
         /*back=*/false);
    part = std::move(values);
  }
  const std::optional<Tensor> done =
      CallInChunks(call, std::move(parts), total, chunk);
  // Which NaN comes out depends on how the compiler unrolled the kernel's loop.
  if (!done || HoldsNan(*done)) return false;
  copy(result, static_cast<char*>(done->data()), /*back=*/true);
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
  const std::string& op = call.op();
  if ((op == "Ceil" || op == "Floor") && !IsOrdinary(inputs[0])) return false;
  return Broadcast(call, absl::MakeSpan(inputs));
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
  const std::string& op = call.op();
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
  const DataType dtype = call.result_type();
  int leader = 0;
  for (int i = 0; i < call.num_inputs(); ++i) {
    if (!IsConstant(call, i)) leader = i;
  }
  bool uniform = true;
  for (int i = 0; i < call.num_inputs(); ++i)
    uniform &= call.column(i).Uniform();
  if (!IsFloat(dtype)) return uniform ? Arithmetic(call) : OnValues(call);
  static const int float_lanes = ProbeLanes(*call.site().host);
  const int lanes = float_lanes * sizeof(float) / DataTypeSize(dtype);
  if (lanes < 2) return false;
  std::vector<Tensor> inputs;
  std::vector<Stretch> groups, rests;
  const auto divide = [&](int64_t begin, int64_t rows, int64_t size) {
    groups.push_back({begin, size - size % lanes, rows, size});
    rests.push_back({begin + size - size % lanes, size % lanes, rows, size});
  };
  std::optional<char*> result;
  if (uniform) {
    const int64_t size = ResultSize(call);
    if (size == 0 || !call.GetAll(&inputs) ||
        !Flatten(call, absl::MakeSpan(inputs)))
      return false;
    if (std::vector<Tensor> outputs; size % lanes == 0) {
      return call.Call(absl::MakeSpan(inputs), &outputs) &&
             !HoldsNan(outputs[0]) && call.ReturnFlat(outputs);
    }
    divide(0, call.rows(), size);
    result = call.Allocate(dtype, call.first()[0].shape());
  } else {
    for (int i = 0; i < call.num_inputs(); ++i) {
      if (i != leader && (!call.shared(i) || call.shape(i).dims() > 0))
        return false;
      const std::optional<Tensor> values =
          i == leader ? call.Flat(i) : call.column(i).values();
      if (!values) return false;
      inputs.push_back(*values);
    }
    const RowReader rows(call.column(leader));
    const std::shared_ptr<const Packing> packing = rows.Shapes();
    for (int64_t row = 0; row < call.rows(); ++row)
      divide(packing->start(row), 1, packing->size(row));
    result = call.Allocate(dtype, packing);
  }
  return result &&
         CallOnStretches(call, inputs, groups,
                         std::numeric_limits<int64_t>::max(), *result) &&
         CallOnStretches(call, inputs, rests, lanes - 1, *result);
}

bool Cast(RuleCall& call) {
  std::vector<Tensor> inputs;
  if (!call.GetAll(&inputs)) return false;
  // Between float32 and 16 bits, all ways round alike but for odd values.
  if (IsShortFloat(inputs[0].dtype())) {
    return CallOn(call, absl::MakeSpan(inputs)) &&
           IsOrdinary(call.results()[0].values());
  }
  return (IsShortFloat(call.result_type())
              ? IsOrdinary(inputs[0])
              : CastsAlike(inputs[0], call.result_type())) &&
         CallOn(call, absl::MakeSpan(inputs));
}

bool CastsOddType(const NodeProperties& node) {
  const DataType from = node.input_types[0], to = node.output_types[0];
  return HasOddType(node) && !(from == DT_FLOAT && IsShortFloat(to)) &&
         !(IsShortFloat(from) && to == DT_FLOAT);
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
