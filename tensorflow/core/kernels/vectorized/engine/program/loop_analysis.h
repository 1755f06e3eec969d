// SPDX-License-Identifier: Apache-2.0
// Works out how the trips of each loop depend on each other.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_LOOP_ANALYSIS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_LOOP_ANALYSIS_H_

#include "tensorflow/core/kernels/vectorized/engine/program/program.h"

namespace tensorflow {
namespace vectorized {

// Sets the program's `loops`. Its uses must have been analyzed.
void AnalyzeLoops(Program* program);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_LOOP_ANALYSIS_H_
