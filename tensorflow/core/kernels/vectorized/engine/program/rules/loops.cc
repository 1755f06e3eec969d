// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"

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
bool Ordinary(const Float* values, int64_t count) {
  using Limits = std::numeric_limits<Float>;
  const auto least = BitsOf(Limits::min()), most = BitsOf(Limits::max());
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
      for (int64_t i = 0; i < size; ++i) out[i] = op(*a, b[i]);
    } else if (right.scalar) {
      for (int64_t i = 0; i < size; ++i) out[i] = op(a[i], *b);
    } else {
      for (int64_t i = 0; i < size; ++i) out[i] = op(a[i], b[i]);
    }
  }
}

template <int kWidth>
void Permute(const char* from, int64_t from_size, const int32_t* positions,
             int64_t size, int64_t rows, char* __restrict to) {
  for (int64_t row = 0; row < rows; ++row, from += from_size * kWidth) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < size; ++i, to += kWidth) {
      std::memcpy(to, from + int64_t{positions[i]} * kWidth, kWidth);
    }
  }
}

}  // namespace

bool AreOrdinary(const float* values, int64_t count) {
  return Ordinary(values, count);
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

void CombineRows(char op, FloatRows left, FloatRows right, int64_t rows,
                 int64_t size, float* out) {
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
}

void PermuteRows(int width, const void* from, int64_t from_size,
                 const int32_t* positions, int64_t size, int64_t rows,
                 void* to) {
  const auto permute = width == 1   ? Permute<1>
                       : width == 2 ? Permute<2>
                       : width == 4 ? Permute<4>
                       : width == 8 ? Permute<8>
                                    : Permute<16>;
  permute(static_cast<const char*>(from), from_size, positions, size, rows,
          static_cast<char*>(to));
}

void CopyStrided(const char* from, int64_t from_stride, int64_t bytes,
                 int64_t rows, char* to, int64_t to_stride) {
  const auto each_row = [&](auto size) {
    for (int64_t row = 0; row < rows; ++row) {
      std::memcpy(to + row * to_stride, from + row * from_stride, size);
    }
  };
  if (bytes == 4) return each_row(std::integral_constant<size_t, 4>());
  if (bytes == 8) return each_row(std::integral_constant<size_t, 8>());
  each_row(bytes);
}

}  // namespace vectorized
}  // namespace tensorflow
