// SPDX-License-Identifier: Apache-2.0
// Philox-4x32 with ten rounds, for eight counters at once.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_PHILOX_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_PHILOX_H_

#include <cstdint>

#include "tensorflow/core/kernels/vectorized/common/isa.h"

namespace tensorflow {
namespace vectorized {

inline constexpr int kPhiloxLanes = 8;

// Writes the 4 words of each of `kPhiloxLanes` consecutive counters. Returns
// false if `isa` has no such loop, or the first word of the counter overflows.
bool PhiloxLanes(Isa isa, const uint32_t* key, const uint32_t* counter,
                 uint32_t* out);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_PHILOX_H_
