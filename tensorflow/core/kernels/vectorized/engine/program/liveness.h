// SPDX-License-Identifier: Apache-2.0
// Works out where the values of a program are last read.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_LIVENESS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_LIVENESS_H_

#include "tensorflow/core/kernels/vectorized/engine/program/program.h"

namespace tensorflow {
namespace vectorized {

// Given the steps and their slots, sets the regions, which slots are used, and
// which use of each is the last. Returns a sum whose order cannot be known, if
// there is one.
const Step* AnalyzeUses(Program* program);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_LIVENESS_H_
