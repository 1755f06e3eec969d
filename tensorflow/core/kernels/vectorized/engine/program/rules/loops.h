// SPDX-License-Identifier: Apache-2.0
// The loops of the column rules, over plain buffers.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_LOOPS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_LOOPS_H_

#include <cstdint>
#include <limits>

#include "tensorflow/core/kernels/vectorized/common/isa.h"

namespace tensorflow {
namespace vectorized {

// Whether each of `count` values is +0, or has a magnitude within these bounds.
bool AreWithin(Isa isa, const float* values, int64_t count, float least,
               float most);

// Whether all are finite, and none is -0 or denormal.
inline bool AreOrdinary(Isa isa, const float* values, int64_t count) {
  return AreWithin(isa, values, count, std::numeric_limits<float>::min(),
                   std::numeric_limits<float>::max());
}
bool AreOrdinary(const double* values, int64_t count);

bool HasNan(const float* values, int64_t count);
bool HasNan(const double* values, int64_t count);

// Whether `low` < value < `high` for all values.
template <typename T>
bool AreBetween(const T* values, int64_t count, T low, T high) {
  int inside = 1;
  for (int64_t i = 0; i < count; ++i) {
    inside &= (values[i] > low) & (values[i] < high);
  }
  return inside;
}

// From 16-bit samples, which need not be aligned, to between -1 and 1.
void SamplesToFloats(Isa isa, const char* samples, int64_t count, float* out);

// Changes the case of the 26 letters from `first` on.
void FlipCase(Isa isa, char first, const char* text, int64_t size, char* out);

// The bits that any of the bytes has, and how many of those are 1 if all others
// are 0.
uint8_t AllBits(const uint8_t* bytes, int64_t count);
int64_t CountOnes(const uint8_t* bytes, int64_t count);

// Whether the values are 0, 1, 2 and so on.
bool CountsUp(const int64_t* values, int64_t count);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_LOOPS_H_
