// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace tensorflow {
namespace vectorized {
namespace {

template <typename Float>
using Bits = std::conditional_t<sizeof(Float) == 4, int32_t, int64_t>;

template <typename Float>
Bits<Float> BitsOf(Float value) {
  Bits<Float> bits;
  std::memcpy(&bits, &value, sizeof(bits));
  return bits;
}

// By their bits, since the processor is told to read denormals as zeros.
template <typename Float>
bool Ordinary(const Float* values, int64_t count,
              Float low = std::numeric_limits<Float>::min(),
              Float high = std::numeric_limits<Float>::max()) {
  const auto least = BitsOf(low), most = BitsOf(high);
  int ordinary = 1;
  for (int64_t i = 0; i < count; ++i) {
    const auto bits = BitsOf(values[i]);
    const auto size = bits & std::numeric_limits<Bits<Float>>::max();
    ordinary &= (bits == 0) | ((size >= least) & (size <= most));
  }
  return ordinary;
}

template <typename Float>
bool AnyNan(const Float* values, int64_t count) {
  int found = 0;
  for (int64_t i = 0; i < count; ++i) found |= values[i] != values[i];
  return found;
}

}  // namespace

bool AreWithin(Isa isa, const float* values, int64_t count, float least,
               float most) {
  return RunWith(isa, [=] { return Ordinary(values, count, least, most); });
}

bool AreOrdinary(const double* values, int64_t count) {
  return Ordinary(values, count);
}

bool HasNan(const float* values, int64_t count) {
  return AnyNan(values, count);
}
bool HasNan(const double* values, int64_t count) {
  return AnyNan(values, count);
}

void SamplesToFloats(Isa isa, const char* samples, int64_t count, float* out) {
  RunWith(isa, [=] {
    for (int64_t i = 0; i < count; ++i) {
      int16_t sample;
      std::memcpy(&sample, samples + 2 * i, 2);
      out[i] = sample * (1.0f / 32768);
    }
  });
}

void FlipCase(Isa isa, char first, const char* text, int64_t size, char* out) {
  RunWith(isa, [=] {
    std::transform(text, text + size, out, [=](char c) -> char {
      return static_cast<uint8_t>(c - first) < 26 ? c ^ ('a' ^ 'A') : c;
    });
  });
}

uint8_t AllBits(const uint8_t* bytes, int64_t count) {
  uint8_t bits = 0;
  for (int64_t i = 0; i < count; ++i) bits |= bytes[i];
  return bits;
}

int64_t CountOnes(const uint8_t* bytes, int64_t count) {
  int64_t ones = 0;
  for (int64_t i = 0; i < count; ++i) ones += bytes[i];
  return ones;
}

bool CountsUp(const int64_t* values, int64_t count) {
  int64_t differing = 0;
  for (int64_t i = 0; i < count; ++i) differing |= values[i] ^ i;
  return differing == 0;
}

}  // namespace vectorized
}  // namespace tensorflow
