// SPDX-License-Identifier: Apache-2.0
// Compiles a function once for all the pipelines that have it.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_PROGRAM_CACHE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_PROGRAM_CACHE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "tensorflow/core/kernels/vectorized/engine/program/compile.h"

namespace tensorflow {
namespace vectorized {

// As `Compile`, which takes milliseconds. A pipeline may be made anew for each
// call of a `tf.function` or each element of a `flat_map`, or have one function
// in many places. So a device keeps its last small programs.
absl::StatusOr<std::shared_ptr<const Program>> CompileOnce(
    FunctionLibraryRuntime* runtime, const FunctionLibraryDefinition& library,
    const NameAttrList& function, const Resources& resources,
    Obstacle* obstacle);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_PROGRAM_CACHE_H_
