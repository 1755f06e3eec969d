// SPDX-License-Identifier: Apache-2.0
// Loops along the middle axis of three, over plain buffers.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_AXIS_LOOPS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_AXIS_LOOPS_H_

#include <cstdint>

#include "tensorflow/core/kernels/vectorized/common/isa.h"

namespace tensorflow {
namespace vectorized {

struct AxisShape {
  int64_t outer, length, inner;
};

// The largest or the least values, and the first place of each if `places` is
// given. No value is NaN.
template <typename T>
void FindExtremes(Isa isa, const T* values, AxisShape shape, bool largest,
                  T* extremes, int32_t* places);

// They wrap around.
template <typename T>
void SumIntegers(Isa isa, const T* values, AxisShape shape, T* sums);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_AXIS_LOOPS_H_
