// SPDX-License-Identifier: Apache-2.0
// The rule that writes an Example for each row.

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "tensorflow/core/kernels/vectorized/common/string_arena.h"
#include "tensorflow/core/kernels/vectorized/common/wire.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"
#include "tensorflow/core/kernels/vectorized/example_writer/feature_codec.h"

namespace tensorflow {
namespace vectorized {
namespace rules {
namespace {

// Whether each row is a sparse vector with values at 0, 1, 2 and so on.
bool AreSparseLists(const RowReader& values, const RowReader& indices,
                    const RowReader& shapes, int64_t rows) {
  if (values.rank() != 1 || indices.rank() != 2 || shapes.rank() != 1)
    return false;
  for (int64_t row = 0; row < rows; ++row) {
    if (indices.dims(row)[0] != values.size(row) || indices.dims(row)[1] != 1 ||
        shapes.size(row) != 1) {
      return false;
    }
    for (int64_t i = 0; i < values.size(row); ++i) {
      if (indices.data<int64_t>(row)[i] != i) return false;
    }
  }
  return true;
}

}  // namespace

bool SerializeExample(RuleCall& call) {
  std::deque<RowReader> inputs;
  for (int i = 0; i < call.num_inputs(); ++i) {
    if (!inputs.emplace_back(call.column(i)).ok()) return false;
  }
  const auto& keys = call.attr("keys").list().s();
  const int count = keys.size(), sparse = call.attr("num_sparse").i();
  for (int i = count - sparse; i < count; ++i) {
    if (!AreSparseLists(inputs[i], inputs[i + sparse], inputs[i + 2 * sparse],
                        call.rows())) {
      return false;
    }
  }
  std::vector<ExampleEncoder::Feature> features;
  for (int i = 0; i < count; ++i)
    features.push_back({keys[i], FeatureCodec(inputs[i].dtype())});
  const std::optional<char*> result = call.Allocate(DT_STRING, TensorShape());
  if (!result) return false;
  auto* const out = reinterpret_cast<tstring*>(*result);
  ExampleEncoder encoder(features);
  StringArena arena;
  for (int64_t row = 0, bytes = 0; row < call.rows(); ++row) {
    for (int i = 0; i < count; ++i)
      encoder.Set(i, inputs[i].data(row), inputs[i].size(row));
    const size_t size = encoder.Measure();
    if (size > kMaxMessageBytes || !call.Fits(bytes += size)) return false;
    encoder.Write(arena.Allocate(size, out + row));
  }
  return true;
}

bool SerializesABatch(const NodeProperties& node) {
  return node.node_def.attr().at("batch_dims").i() > 0;
}

}  // namespace rules
}  // namespace vectorized
}  // namespace tensorflow
