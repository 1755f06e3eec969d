// SPDX-License-Identifier: Apache-2.0
// Rules for the ops that parse protocol buffers.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/settings.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {

namespace rules {
namespace {

// A tensor for each row, with the values from `starts[row]` to the next start.
std::optional<Column> Divide(Tensor values, absl::Span<const int64_t> starts) {
  std::vector<Tensor> rows;
  rows.reserve(starts.size() - 1);
  for (size_t row = 0; row + 1 < starts.size(); ++row) {
    const int64_t size = starts[row + 1] - starts[row];
    Tensor& list =
        rows.emplace_back(RowAllocator(), values.dtype(), TensorShape({size}));
    if (!list.IsInitialized()) return std::nullopt;
    MoveScalars(&values, starts[row], size, &list, 0);
  }
  return Column::Loose(std::move(rows));
}

// Splits a sparse batch into the indices, values and shapes of its rows.
bool DivideSparse(int64_t rows, const Tensor& indices, Tensor values,
                  Column* row_indices, Column* row_values, Column* row_shapes) {
  Tensor sizes(RowAllocator(), DT_INT64, {rows, 1});
  if (!sizes.IsInitialized()) return false;
  auto* size = static_cast<int64_t*>(sizes.data());
  std::fill_n(size, rows, 0);
  const auto* pairs = static_cast<const int64_t*>(indices.data());
  for (int64_t i = 0; i < indices.dim_size(0); ++i) ++size[pairs[2 * i]];
  std::vector<int64_t> starts = {0};
  std::vector<Tensor> positions;
  // Rows of one length have the same indices.
  absl::flat_hash_map<int64_t, Tensor> by_size;
  for (int64_t row = 0; row < rows; ++row) {
    starts.push_back(starts.back() + size[row]);
    const auto [entry, is_new] = by_size.try_emplace(size[row]);
    if (is_new) {
      entry->second = Tensor(RowAllocator(), DT_INT64, {size[row], 1});
      if (!entry->second.IsInitialized()) return false;
      auto* first = static_cast<int64_t*>(entry->second.data());
      std::iota(first, first + size[row], 0);
    }
    positions.push_back(entry->second);
  }
  std::optional<Column> lists = Divide(std::move(values), starts);
  if (!lists) return false;
  *row_indices = Column::Loose(std::move(positions));
  *row_values = *std::move(lists);
  *row_shapes = Column::Stacked(std::move(sizes));
  return true;
}

}  // namespace

bool ParseExample(RuleCall& call) {
  std::vector<Tensor> inputs, outputs;
  if (!GetSettings().ok() || !GetSettings()->fast_kernels ||
      call.shape(0).dims() != 0 || call.shape(1).num_elements() != 0 ||
      !call.GetAll(&inputs) ||
      !call.Call(absl::MakeSpan(inputs), &outputs, /*twin=*/true)) {
    return false;
  }
  const auto& attrs = call.step().def().attr();
  const int sparse = attrs.at("num_sparse").i();
  const int ragged = attrs.at("ragged_value_types").list().type_size();
  const int first_ragged = outputs.size() - 2 * ragged;
  std::vector<Column> results(outputs.size());
  for (int i = 0; i < sparse; ++i) {
    if (!DivideSparse(call.rows(), outputs[i], std::move(outputs[sparse + i]),
                      &results[i], &results[sparse + i],
                      &results[2 * sparse + i])) {
      return false;
    }
  }
  for (int i = 3 * sparse; i < first_ragged; ++i) {
    results[i] = Column::Stacked(std::move(outputs[i]));
  }
  for (int i = first_ragged; i < first_ragged + ragged; ++i) {
    std::optional<Column> lists =
        Divide(std::move(outputs[i]), Integers(outputs[i + ragged]));
    if (!lists) return false;
    results[i] = *std::move(lists);
    // One record has no row splits.
    results[i + ragged] = Column::Shared(call.first()[i + ragged], call.rows());
  }
  for (Column& result : results) call.Return(std::move(result));
  return true;
}

void OnBatchesOfTensors(NodeDef* node) { node->set_op("ParseTensorV1000"); }

// Stock's parsers for one record and for many differ on odd encodings.
void OnUsualExamples(NodeDef* node) {
  (*node->mutable_attr())["_usual_encoding_only"].set_b(true);
}

bool HasDenseSequence(const NodeProperties& node) {
  return absl::c_any_of(node.node_def.attr().at("dense_shapes").list().shape(),
                        [](const auto& shape) {
                          return !PartialTensorShape(shape).IsFullyDefined();
                        });
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
