// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/rows/row_count.h"

#include <vector>

#include "absl/status/status_macros.h"
#include "tensorflow/core/kernels/vectorized/common/dataset_graph.h"

namespace tensorflow {
namespace vectorized {
namespace {

using data::DatasetBase;
using data::kUnknownCardinality;

// The map by which Python changes the encoding of ragged and sparse batches.
constexpr char kEncodeWhole[] = "encode_whole";

int64_t Times(int64_t a, int64_t b) {
  int64_t product;
  return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product)
             ? kUnknownCardinality
             : product;
}

// The batch size if `batch` drops a short last batch, or else -1.
absl::StatusOr<int64_t> FixedBatchSize(const DatasetBase* batch) {
  ABSL_ASSIGN_OR_RETURN(const DatasetGraph graph, DatasetGraph::Of(batch));
  ABSL_ASSIGN_OR_RETURN(const bool drop,
                        graph.Scalar<bool>(graph.output(), -1));
  return drop ? graph.Scalar<int64_t>(graph.output(), 1) : -1;
}

}  // namespace

int64_t CountRows(const DatasetBase* batches, int64_t rows_per_batch,
                  data::CardinalityOptions options) {
  const int64_t count = batches->Cardinality(options);
  if (count == data::kInfiniteCardinality && rows_per_batch == 0) {
    return kUnknownCardinality;
  }
  if (count <= 0) return count;
  if (rows_per_batch >= 0) return Times(count, rows_per_batch);
  if (const auto* counter = dynamic_cast<const RowCounter*>(batches)) {
    return counter->RowCount(options);
  }
  std::vector<const DatasetBase*> inputs;
  if (!batches->InputDatasets(&inputs).ok() || inputs.empty()) {
    return kUnknownCardinality;
  }
  const absl::string_view op = batches->type_string();
  if (IsAnyOf(op,
              {"BatchDataset", "PaddedBatchDataset", "ParallelBatchDataset"})) {
    const absl::StatusOr<int64_t> size = FixedBatchSize(batches);
    if (!size.ok()) return kUnknownCardinality;
    return *size < 0 ? inputs[0]->Cardinality(options) : Times(count, *size);
  }
  if (IsVersionOf(op, "ConcatenateDataset")) {
    int64_t total = 0;
    for (const DatasetBase* input : inputs) {
      const int64_t rows = CountRows(input, -1, options);
      if (rows < 0 || __builtin_add_overflow(total, rows, &total)) {
        return kUnknownCardinality;
      }
    }
    return total;
  }
  // These yield every batch of their input, each as often as the others.
  if (batches->metadata().name() == kEncodeWhole ||
      IsAnyOf(op, {"CacheDataset", "OptimizeDataset", "OptionsDataset",
                   "PrefetchDataset", "RepeatDataset", "ShuffleDataset"})) {
    const int64_t input_count = inputs[0]->Cardinality(options);
    if (input_count > 0) {
      return Times(CountRows(inputs[0], -1, options), count / input_count);
    }
  }
  return kUnknownCardinality;
}

}  // namespace vectorized
}  // namespace tensorflow
