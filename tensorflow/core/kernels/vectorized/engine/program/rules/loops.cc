// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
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

template <typename Op>
void Combine(Op op, FloatRows left, FloatRows right, int64_t rows, int64_t size,
             float* out) {
  for (int64_t row = 0; row < rows; ++row, out += size) {
    const float* a = left.data + row * left.row_stride;
    const float* b = right.data + row * right.row_stride;
    if (left.scalar) {
      const float value = *a;
      for (int64_t i = 0; i < size; ++i) out[i] = op(value, b[i]);
    } else if (right.scalar) {
      const float value = *b;
      for (int64_t i = 0; i < size; ++i) out[i] = op(a[i], value);
    } else {
      for (int64_t i = 0; i < size; ++i) out[i] = op(a[i], b[i]);
    }
  }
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

void CombineRows(Isa isa, char op, FloatRows left, FloatRows right,
                 int64_t rows, int64_t size, float* out) {
  RunWith(isa, [=] {
    switch (op) {
      case '+':
        return Combine(std::plus<>(), left, right, rows, size, out);
      case '-':
        return Combine(std::minus<>(), left, right, rows, size, out);
      case '*':
        return Combine(std::multiplies<>(), left, right, rows, size, out);
      default:
        return Combine(std::divides<>(), left, right, rows, size, out);
    }
  });
}

void LookUpBytes(const uint8_t* __restrict from, int64_t count,
                 const float* __restrict table, int channels,
                 float* __restrict out) {
  const auto look_up = [&](auto period) {
    int64_t i = 0;
    for (; i + 12 <= count; i += 12) {
      for (int j = 0; j < 12; ++j)
        out[i + j] = table[from[i + j] * period + j % period];
    }
    for (; i < count; ++i) out[i] = table[from[i] * period + i % period];
  };
  channels == 1 ? look_up(std::integral_constant<int64_t, 1>())
                : look_up(std::integral_constant<int64_t, 3>());
}

void BytesToFloats(Isa isa, const uint8_t* from, int64_t count, float* out) {
  RunWith(isa, [=] { std::copy_n(from, count, out); });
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

void CopyStrided(const char* from, int64_t from_stride, int64_t bytes,
                 int64_t rows, char* to, int64_t to_stride) {
  const auto each_row = [=](auto size) {
    // To repeat one value takes vector instructions.
    if constexpr (!std::is_integral_v<decltype(size)>) {
      if (from_stride == 0 && to_stride == bytes) {
        std::array<char, decltype(size)::value> value;
        std::memcpy(value.data(), from, size);
        for (int64_t row = 0; row < rows; ++row)
          std::memcpy(to + row * size, value.data(), size);
        return;
      }
    }
#pragma GCC unroll 4
    for (int64_t row = 0; row < rows; ++row) {
      std::memcpy(to + row * to_stride, from + row * from_stride, size);
    }
  };
  // A pixel of three channels is common.
  if (bytes == 1) return each_row(std::integral_constant<size_t, 1>());
  if (bytes == 2) return each_row(std::integral_constant<size_t, 2>());
  if (bytes == 3) return each_row(std::integral_constant<size_t, 3>());
  if (bytes == 4) return each_row(std::integral_constant<size_t, 4>());
  if (bytes == 8) return each_row(std::integral_constant<size_t, 8>());
  if (bytes == 12) return each_row(std::integral_constant<size_t, 12>());
  each_row(bytes);
}

}  // namespace vectorized
}  // namespace tensorflow
