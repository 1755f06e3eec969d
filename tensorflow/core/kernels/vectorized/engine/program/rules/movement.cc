// SPDX-License-Identifier: Apache-2.0
// One rule for all ops that only move values about.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "tensorflow/core/kernels/vectorized/common/string_arena.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/route_cache.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {
namespace rules {
namespace {

// Rows of so many bytes stay in the cache while each run goes over them.
constexpr int64_t kGroupBytes = 16 << 10;

// Copies a run for `rows` rows of `input`, whose results have `size` values.
bool Follow(RuleCall& call, const Run& run, const RowReader& input, int64_t row,
            int64_t rows, int64_t size, char* out) {
  const int64_t width = input.width();
  Run::Loop loops[] = {
      run.inner, run.outer, {rows, input.stride() / width, size}};
  // The longest loop goes inside, unless it would leave the cache.
  for (const int i : {1, 2}) {
    if (loops[0].count < std::min<int64_t>(loops[i].count, 8))
      std::swap(loops[0], loops[i]);
  }
  const auto& [count, from_step, to_step] = loops[0];
  const int64_t bytes = run.length * width;
  for (int64_t i = 0; i < loops[2].count; ++i) {
    for (int64_t j = 0; j < loops[1].count; ++j) {
      char* to =
          out + (run.to + i * loops[2].to_step + j * loops[1].to_step) * width;
      if (run.input == Run::kZeros) {
        for (int64_t k = 0; input.dtype() != DT_STRING && k < count; ++k) {
          std::memset(to + k * to_step * width, 0, bytes);
        }
        continue;
      }
      const char* from =
          input.data(row) +
          (run.from + i * loops[2].from_step + j * loops[1].from_step) * width;
      if (input.dtype() != DT_STRING) {
        CopyStrided(from, from_step * width, bytes, count, to, to_step * width);
        continue;
      }
      for (int64_t k = 0; k < count; ++k) {
        if (run.length == 1 &&
            StringArena::CopyShort(
                reinterpret_cast<const tstring*>(from)[k * from_step],
                reinterpret_cast<tstring*>(to) + k * to_step))
          continue;
        if (!call.Copy(DT_STRING, from + k * from_step * width, run.length,
                       to + k * to_step * width))
          return false;
      }
    }
  }
  return true;
}

// The input that has just the values of a result, or else -1.
int SameValuesAs(const RuleCall& call, const std::deque<RowReader>& inputs,
                 const RoutesOfRows& routes, int result) {
  int input = -1;
  for (size_t row = 0; row < routes.rows.size(); ++row) {
    const std::vector<Run>& runs = routes.of(row)[result].runs;
    if (runs.size() != 1 || runs[0].input == Run::kZeros ||
        (row > 0 && runs[0].input != input))
      return -1;
    input = runs[0].input;
    if (runs[0].length != inputs[input].size(row) || runs[0].inner.count > 1 ||
        runs[0].outer.count > 1)
      return -1;
  }
  return call.shared(input) ? -1 : input;
}

bool GiveResult(RuleCall& call, const std::deque<RowReader>& inputs,
                const RoutesOfRows& routes, int result) {
  const bool alike = routes.rows.size() == 1;
  const Route& first = routes.of(0)[result];
  if (!CanStack(first.shape)) return false;
  std::shared_ptr<Packing> packing;
  if (!alike) {
    packing = std::make_shared<Packing>(first.dims.size(), call.rows());
    for (const Routes* each : routes.rows) {
      if ((*each)[result].dims.size() != first.dims.size()) return false;
      packing->Add((*each)[result].dims);
    }
    if (!packing->valid()) return false;
  }
  if (const int input = SameValuesAs(call, inputs, routes, result);
      input >= 0) {
    const Column& column = call.column(input);
    std::vector<Tensor> rows;
    for (int64_t row = 0; column.loose() && row < call.rows(); ++row) {
      rows.push_back(
          Reshaped(column.loose_row(row), routes.of(row)[result].shape));
    }
    call.Return(
        column.loose() ? Column::Loose(std::move(rows))
        : alike ? Column::Stacked(Reshaped(column.FlatView(),
                                           WithRows(call.rows(), first.shape)))
                : Column::Packed(column.FlatView(), std::move(packing)));
    return true;
  }

  const DataType dtype = call.result_type(result);
  std::optional<char*> out =
      alike ? call.Allocate(dtype, first.shape) : call.Allocate(dtype, packing);
  if (!out) return false;
  const int64_t width = ScalarWidth(dtype);
  const bool regular =
      alike && absl::c_all_of(inputs, [](const RowReader& rows) {
        return rows.regular();
      });
  const int64_t group =
      regular ? 1 + kGroupBytes / (1 + first.shape.num_elements() * width) : 1;
  // Any input of the result's type tells the width of padding.
  const int data = call.step().info->varying.Has(0, call.num_inputs()) ? 0 : 1;
  for (int64_t row = 0; row < call.rows(); row += group) {
    const Route& route = routes.of(row)[result];
    const int64_t rows = std::min(group, call.rows() - row),
                  size = route.shape.num_elements();
    for (const Run& run : route.runs) {
      if (!Follow(call, run,
                  inputs[run.input == Run::kZeros ? data : run.input], row,
                  rows, size, *out))
        return false;
    }
    *out += rows * size * width;
  }
  return true;
}

}  // namespace

bool Move(RuleCall& call) {
  // To view a loose row is no faster than stock's kernel.
  if (call.step().info->twin == nullptr &&
      (call.column(0).loose() || call.shared(0)))
    return false;
  std::deque<RowReader> inputs;
  for (int i = 0; i < call.num_inputs(); ++i) {
    if (!inputs.emplace_back(call.column(i)).ok() || inputs.back().width() == 0)
      return false;
  }
  RoutesOfRows routes;
  if (!FindRoutes(call, inputs, &routes)) return false;
  for (int result = 0; result < call.step().num_outputs; ++result) {
    if (!GiveResult(call, inputs, routes, result)) return false;
  }
  return true;
}

void OnPositions(NodeDef* node) {
  const bool gather = node->op() == "GatherV2";
  (*node->mutable_attr())[gather ? "Tparams" : "T"].set_type(DT_INT32);
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
