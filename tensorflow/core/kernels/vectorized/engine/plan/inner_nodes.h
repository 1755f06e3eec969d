// SPDX-License-Identifier: Apache-2.0
// Looks into the functions that a dataset op calls.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_INNER_NODES_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_INNER_NODES_H_

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/framework/function.h"

namespace tensorflow {
namespace vectorized {

// Whether `test` holds for the nodes of the functions of `node`, and of those
// that they call.
bool AllInnerNodes(const FunctionLibraryDefinition& library,
                   const NodeDef& node,
                   absl::FunctionRef<bool(const NodeDef&)> test);

// Whether `op` is a version of one of `kinds`, such as "Map Filter".
bool IsDatasetOf(absl::string_view op, absl::string_view kinds);

// Whether the function of a `flat_map` makes a file reader and nothing else.
bool ReadsFilesOnly(const FunctionLibraryDefinition& library,
                    const NodeDef& flat_map);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_INNER_NODES_H_
