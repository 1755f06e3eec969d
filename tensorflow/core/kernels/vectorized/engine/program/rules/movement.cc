// SPDX-License-Identifier: Apache-2.0
// One rule for all ops that only move values about.
//
// Stock's kernel runs once on the positions of a row's values in place of the
// values. Its results say where each value of the real results comes from, with
// no need to know the op's axes, masks or modes.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {

namespace rules {
namespace {

// A larger row pays for a call of its own.
constexpr int64_t kMaxValues = 1 << 16;

// With shorter runs, it is faster to go value by value.
constexpr int64_t kMinRunBytes = 24;

constexpr int kZeros = -1;

// Consecutive values of a result that are consecutive in an input.
struct Run {
  int input;
  int32_t from;
  int32_t to;
  int32_t length;
};

struct Route {
  std::vector<Run> runs;
  // The position of each value, if all come from one input.
  std::vector<int32_t> positions;
};

struct Routes {
  std::string key;  // The shapes and arguments that these are for.
  std::vector<Route> results;
};

// `starts[i]` is the first position of input `i`. Position 0 is padding.
Route Trace(const Tensor& positions, absl::Span<const int32_t> starts) {
  Route route;
  const auto* position = static_cast<const int32_t*>(positions.data());
  bool one_input = true;
  for (int32_t to = 0; to < positions.NumElements(); ++to) {
    const int input =
        absl::c_upper_bound(starts, position[to]) - starts.begin() - 1;
    const int32_t from = input == kZeros ? 0 : position[to] - starts[input];
    Run* last = route.runs.empty() ? nullptr : &route.runs.back();
    one_input &= input != kZeros && (last == nullptr || last->input == input);
    if (one_input) route.positions.push_back(from);
    if (last != nullptr && last->input == input &&
        (input == kZeros || last->from + last->length == from)) {
      ++last->length;
    } else {
      route.runs.push_back({input, from, to, 1});
    }
  }
  if (!one_input) route.positions = {};
  return route;
}

std::shared_ptr<const Routes> FindRoutes(RuleCall& call, Inputs data) {
  const int count = call.num_inputs();
  std::string key;
  int64_t values = 0;
  for (int i = 0; i < count; ++i) {
    const TensorShape shape = call.shape(i);
    for (const auto dim : shape) absl::StrAppend(&key, dim.size, ",");
    absl::StrAppend(&key, ";");
    values += shape.num_elements();
    if (values > kMaxValues) return nullptr;
    if (!data.Has(i, count)) {
      absl::StrAppend(&key, call.column(i).values().tensor_data());
    }
  }
  for (const Tensor& result : call.first()) {
    if (result.NumElements() > kMaxValues) return nullptr;
  }
  const auto known =
      std::static_pointer_cast<const Routes>(call.step().rule_memo.Get());
  if (known != nullptr && known->key == key) return known;

  std::vector<Tensor> inputs, outputs;
  std::vector<int32_t> starts;
  for (int32_t i = 0, next = 1; i < count; ++i) {
    starts.push_back(next);
    if (!data.Has(i, count)) {
      inputs.push_back(call.column(i).values());
      continue;
    }
    const Tensor& positions = inputs.emplace_back(DT_INT32, call.shape(i));
    auto* first = static_cast<int32_t*>(positions.data());
    std::iota(first, first + positions.NumElements(), next);
    next += positions.NumElements();
  }
  if (!call.Call(absl::MakeSpan(inputs), &outputs, /*twin=*/true))
    return nullptr;
  auto routes = std::make_shared<Routes>();
  routes->key = std::move(key);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].shape() != call.first()[i].shape()) return nullptr;
    routes->results.push_back(Trace(outputs[i], starts));
  }
  call.step().rule_memo.Set(routes);
  return routes;
}

void Follow(const RuleCall& call, const Route& route,
            absl::Span<const Tensor> inputs, Tensor* result) {
  const int64_t size = RowScalars(*result), rows = call.rows();
  const int64_t width = DataTypeSize(result->dtype());
  const auto stride = [&](int input) {
    return call.shared(input) ? 0 : RowScalars(inputs[input]);
  };
  if (width > 0 && !route.positions.empty() &&
      size * width < kMinRunBytes * static_cast<int64_t>(route.runs.size())) {
    const int input = route.runs[0].input;
    return PermuteRows(width, inputs[input].data(), stride(input),
                       route.positions.data(), size, rows, result->data());
  }
  // So many rows stay in the cache while each run goes over them.
  const int64_t group = 1 + (16 << 10) / (size * std::max<int64_t>(width, 8));
  char* const out = static_cast<char*>(result->data());
  for (int64_t first = 0; first < rows; first += group) {
    const int64_t end = std::min(first + group, rows);
    for (const Run& run : route.runs) {
      if (width > 0 && run.input != kZeros) {
        CopyStrided(static_cast<const char*>(inputs[run.input].data()) +
                        (first * stride(run.input) + run.from) * width,
                    stride(run.input) * width, run.length * width, end - first,
                    out + (first * size + run.to) * width, size * width);
        continue;
      }
      for (int64_t row = first; row < end; ++row) {
        if (run.input == kZeros) {
          std::memset(out + (row * size + run.to) * width, 0,
                      run.length * width);
        } else {
          CopyScalars(inputs[run.input], row * stride(run.input) + run.from,
                      run.length, result, row * size + run.to);
        }
      }
    }
  }
}

bool MoveValuesOf(RuleCall& call, Inputs data) {
  std::vector<Tensor> inputs;
  if (!call.GetAll(&inputs) || !call.CopiesOfStringsFit()) return false;
  const std::shared_ptr<const Routes> routes = FindRoutes(call, data);
  if (routes == nullptr) return false;
  std::vector<Tensor> results;
  for (const Route& route : routes->results) {
    const Tensor& first = call.first()[results.size()];
    if (const int input = route.runs.size() == 1 ? route.runs[0].input : kZeros;
        input != kZeros && !call.shared(input) &&
        RowScalars(inputs[input]) == first.NumElements()) {
      results.push_back(inputs[input]);
      continue;
    }
    absl::StatusOr<Tensor> result =
        AllocateRows(RowAllocator(), first.dtype(), call.rows(), first.shape());
    if (!result.ok()) return false;
    if (first.NumElements() > 0) Follow(call, route, inputs, &*result);
    results.push_back(*std::move(result));
  }
  return call.ReturnFlat(results);
}

}  // namespace

bool Move(RuleCall& call) {
  return MoveValuesOf(call, call.step().info->varying);
}

bool Gather(RuleCall& call) {
  if (call.shared(1)) return MoveValuesOf(call, Inputs::At(0));
  // Rows of indices into one table are one more dimension of indices.
  return call.shared(0) && call.step().def().attr().at("batch_dims").i() == 0 &&
         Integers(call.column(2).values())[0] == 0 &&
         call.CopiesOfStringsFit() && Lookup(call);
}

void OnPositions(NodeDef* node) {
  const bool gather = node->op() == "GatherV2";
  (*node->mutable_attr())[gather ? "Tparams" : "T"].set_type(DT_INT32);
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
