// SPDX-License-Identifier: Apache-2.0
// Finds the steps that give the results of a function.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_COMPONENTS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_COMPONENTS_H_

#include "tensorflow/core/kernels/vectorized/engine/program/program.h"

namespace tensorflow {
namespace vectorized {

// Sets `Step::component` and `Program::hands_on_strings`.
void FindComponents(Program* program);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_COMPONENTS_H_
