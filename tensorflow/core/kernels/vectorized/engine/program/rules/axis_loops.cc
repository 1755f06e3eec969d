// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/rules/axis_loops.h"

#include <algorithm>
#include <functional>
#include <type_traits>

namespace tensorflow {
namespace vectorized {
namespace {

// So many values side by side fill a few vectors.
constexpr int64_t kLanes = 32;
constexpr int64_t kShortRun = 4 * kLanes;

// `combine` must give the same in any order.
template <typename T, typename Combine>
void Fold(const T* __restrict values, AxisShape shape, T* __restrict out,
          Combine combine) {
  const auto [outer, length, inner] = shape;
  // A few values of many places go side by side.
  const int64_t group = inner < kLanes && length >= kShortRun ? kLanes : 1;
  for (int64_t o = 0; o < outer; ++o, out += inner, values += length * inner) {
    T lanes[kLanes * kLanes];
    T* const results = group > 1 ? lanes : out;
    const int64_t width = group * inner, whole = length - length % group;
    std::copy_n(values, width, results);
    for (int64_t at = group; at < whole; at += group) {
      for (int64_t i = 0; i < width; ++i)
        results[i] = combine(results[i], values[at * inner + i]);
    }
    for (int64_t i = 0; group > 1 && i < inner; ++i) {
      T result = lanes[i];
      for (int64_t at = 1; at < group; ++at)
        result = combine(result, lanes[at * inner + i]);
      for (int64_t at = whole; at < length; ++at)
        result = combine(result, values[at * inner + i]);
      out[i] = result;
    }
  }
}

// Calls `use` with a part of the runs, of which each is short and lies side by
// side. That part has them along its middle axis, where vectors can take them.
template <typename T, typename Use>
void InParts(const T* __restrict values, AxisShape shape, Use use) {
  constexpr int64_t kRuns = 2 * kLanes;
  T part[kRuns * kShortRun];
  for (int64_t first = 0; first < shape.outer; first += kRuns) {
    const int64_t runs = std::min(kRuns, shape.outer - first);
    for (int64_t at = 0; at < shape.length; ++at) {
      for (int64_t run = 0; run < runs; ++run)
        part[at * runs + run] = values[(first + run) * shape.length + at];
    }
    use(part, AxisShape{1, shape.length, runs}, first);
  }
}

// The same for any shape. `use` also gets the place of its first result.
template <typename T, typename Use>
void SideBySide(const T* values, AxisShape shape, Use use) {
  shape.inner == 1 && shape.length < kShortRun ? InParts(values, shape, use)
                                               : use(values, shape, 0);
}

// The first place at which each extreme is.
template <typename T>
void Locate(const T* __restrict values, AxisShape shape,
            const T* __restrict extremes, int32_t* __restrict places) {
  const auto [outer, length, inner] = shape;
  for (int64_t o = 0; o < outer; ++o) {
    if (inner >= kLanes) {
      for (int32_t at = length - 1; at >= 0; --at) {
        for (int64_t i = 0; i < inner; ++i)
          places[i] = values[at * inner + i] == extremes[i] ? at : places[i];
      }
    }
    for (int64_t i = 0; inner < kLanes && i < inner; ++i) {
      int32_t place = 0;
      while (values[place * inner + i] != extremes[i]) ++place;
      places[i] = place;
    }
    values += length * inner;
    extremes += inner;
    places += inner;
  }
}

}  // namespace

template <typename T>
void FindExtremes(Isa isa, const T* values, AxisShape shape, bool largest,
                  T* extremes, int32_t* places) {
  RunWith(isa, [=] {
    SideBySide(values, shape, [=](const T* part, AxisShape own, int64_t first) {
      largest ? Fold(part, own, extremes + first,
                     [](T a, T b) { return a < b ? b : a; })
              : Fold(part, own, extremes + first,
                     [](T a, T b) { return b < a ? b : a; });
      if (places != nullptr)
        Locate(part, own, extremes + first, places + first);
    });
  });
}

template <typename T>
void SumIntegers(Isa isa, const T* values, AxisShape shape, T* sums) {
  using Bits = std::make_unsigned_t<T>;
  RunWith(isa, [=] {
    SideBySide(reinterpret_cast<const Bits*>(values), shape,
               [=](const Bits* part, AxisShape own, int64_t first) {
                 Fold(part, own, reinterpret_cast<Bits*>(sums) + first,
                      std::plus<Bits>());
               });
  });
}

template void FindExtremes(Isa, const uint8_t*, AxisShape, bool, uint8_t*,
                           int32_t*);
template void FindExtremes(Isa, const int32_t*, AxisShape, bool, int32_t*,
                           int32_t*);
template void FindExtremes(Isa, const int64_t*, AxisShape, bool, int64_t*,
                           int32_t*);
template void FindExtremes(Isa, const float*, AxisShape, bool, float*,
                           int32_t*);
template void FindExtremes(Isa, const double*, AxisShape, bool, double*,
                           int32_t*);
template void SumIntegers(Isa, const int32_t*, AxisShape, int32_t*);
template void SumIntegers(Isa, const int64_t*, AxisShape, int64_t*);

}  // namespace vectorized
}  // namespace tensorflow
