// SPDX-License-Identifier: Apache-2.0
// Sorts the places of numbers, by counting their digits.

#include "tensorflow/core/kernels/vectorized/engine/program/rules/sorting.h"

#include <array>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

namespace tensorflow {
namespace vectorized {
namespace {

// Fewer values are sorted by counting those that come before each.
constexpr int32_t kMinValuesForDigits = 48;

// A number that is less for a greater value.
template <typename T>
uint64_t KeyOf(T value) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
  // This makes one key of -0, +0 and whatever else compares as zero.
  if (value == 0) value = 0;
  Bits bits;
  std::memcpy(&bits, &value, sizeof(T));
  return std::is_floating_point_v<T> && (bits & kSign) ? bits
                                                       : Bits(~(bits ^ kSign));
}

}  // namespace

template <typename T>
const int32_t* Sorter::GreatestFirst(const T* values, int32_t count) {
  order_.resize(count);
  if (count < kMinValuesForDigits) {
    for (int32_t i = 0; i < count; ++i) {
      int32_t before = 0;
      for (int32_t j = 0; j < i; ++j) before += values[j] >= values[i];
      for (int32_t j = i + 1; j < count; ++j) before += values[j] > values[i];
      order_[before] = i;
    }
    return order_.data();
  }
  keys_.resize(count);
  other_.resize(count);
  std::iota(order_.begin(), order_.end(), 0);
  std::array<std::array<int32_t, 256>, sizeof(T)> counts = {};
  for (int32_t i = 0; i < count; ++i) {
    keys_[i] = KeyOf(values[i]);
    for (size_t d = 0; d < sizeof(T); ++d) ++counts[d][keys_[i] >> 8 * d & 255];
  }
  for (size_t d = 0; d < sizeof(T); ++d) {
    auto& starts = counts[d];
    if (starts[keys_[0] >> 8 * d & 255] == count) continue;
    int32_t sum = 0;
    for (int32_t& start : starts) start = std::exchange(sum, sum + start);
    for (const int32_t i : order_)
      other_[starts[keys_[i] >> 8 * d & 255]++] = i;
    order_.swap(other_);
  }
  return order_.data();
}

template const int32_t* Sorter::GreatestFirst(const float*, int32_t);
template const int32_t* Sorter::GreatestFirst(const double*, int32_t);
template const int32_t* Sorter::GreatestFirst(const int32_t*, int32_t);
template const int32_t* Sorter::GreatestFirst(const int64_t*, int32_t);

}  // namespace vectorized
}  // namespace tensorflow
