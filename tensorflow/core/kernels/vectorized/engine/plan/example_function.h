// SPDX-License-Identifier: Apache-2.0
// The function that `parse_example_dataset` applies to each element.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_EXAMPLE_FUNCTION_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_EXAMPLE_FUNCTION_H_

#include "tensorflow/core/framework/function.pb.h"
#include "tensorflow/core/framework/node_def.pb.h"

namespace tensorflow {
namespace vectorized {

inline constexpr char kParseExampleDataset[] = "ParseExampleDatasetV2";

// Its arguments are the records, and the defaults of the dense features.
FunctionDef ExampleFunction(const NodeDef& dataset);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_EXAMPLE_FUNCTION_H_
