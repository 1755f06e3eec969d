// SPDX-License-Identifier: Apache-2.0
// Decodes tf.SequenceExamples into columns, one row for each.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_SEQUENCE_DECODER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_SEQUENCE_DECODER_H_

#include <optional>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/column.h"
#include "tensorflow/core/kernels/vectorized/common/isa.h"

namespace tensorflow {
namespace vectorized {

struct SequenceFeature {
  std::string_view name;
  DataType dtype;
  bool has_steps;  // Otherwise it is in the context.
  // Of the feature, or of one step. A sparse feature has none.
  std::optional<TensorShape> shape = {};
  Tensor default_value = {};    // For a dense feature of the context.
  bool may_be_missing = false;  // For dense steps.
};

// Gives for each feature what stock's parser gives for a single record: the
// indices, values and shape if it is sparse, or else the values and the number
// of any steps. Returns false on any error and on any unusual record.
bool DecodeSequenceExamples(Isa isa, absl::Span<const SequenceFeature> features,
                            absl::Span<const tstring> records,
                            std::vector<std::vector<Column>>* columns);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_SEQUENCE_DECODER_H_
