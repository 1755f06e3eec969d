// SPDX-License-Identifier: Apache-2.0
// The deferring rules, by the files that define them, which op_table.cc gives
// to the ops.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_RULES_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_RULES_H_

#include "tensorflow/core/framework/node_properties.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {

class Call;

// formulas.cc
bool Elementwise(Call& call);
// The results are strided views of one input.
bool Viewed(Call& call);
// These two read no values.
bool Shapes(Call& call);
bool Filled(Call& call);

// resizes.cc
bool Resize(Call& call);
bool ScaleAndTranslate(Call& call);
bool CropAndResize(Call& call);

// pictures.cc
bool Transform(Call& call);
bool Depthwise(Call& call);
// A matrix product that makes one value of three channels.
bool Grey(Call& call);
bool ConvertColors(Call& call);
bool ComplexMagnitude(Call& call);
bool Histogram(Call& call);

}  // namespace deferred

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_RULES_H_
