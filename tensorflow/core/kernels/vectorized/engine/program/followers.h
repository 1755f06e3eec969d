// SPDX-License-Identifier: Apache-2.0
// Finds the chains of float arithmetic that one pass over a column computes.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_FOLLOWERS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_FOLLOWERS_H_

#include "tensorflow/core/kernels/vectorized/engine/program/program.h"

namespace tensorflow {
namespace vectorized {

// Sets the `followers` of each step. Its uses must have been analyzed.
void FindFollowers(Program* program);

// Fills in `Step::component` and `Program::hands_on_strings`.
void FindComponents(Program* program);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_FOLLOWERS_H_
