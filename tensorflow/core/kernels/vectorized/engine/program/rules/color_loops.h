// SPDX-License-Identifier: Apache-2.0
// The loops of the rules that change colors, over plain buffers. Each does
// stock's float operations in stock's order.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_COLOR_LOOPS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_COLOR_LOOPS_H_

#include <cstdint>

#include "tensorflow/core/kernels/vectorized/common/isa.h"

namespace tensorflow {
namespace vectorized {

void AdjustContrast(Isa isa, const float* image, int64_t pixels,
                    int64_t channels, float factor, float* out);

// For RGB pixels whose values are ordinary, and far from overflow. The hue
// moves by one circle at most.
void AdjustSaturation(Isa isa, const float* image, int64_t pixels, float factor,
                      float* out);
void AdjustHue(Isa isa, const float* image, int64_t pixels, float delta,
               float* out);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_COLOR_LOOPS_H_
