// SPDX-License-Identifier: Apache-2.0
// The channels of a pixel as one vector.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_PIXELS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_PIXELS_H_

#include <algorithm>
#include <cstdint>

#include "hwy/highway.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/image_loops.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {

namespace hn = hwy::HWY_NAMESPACE;

// It has four lanes, so a pixel of three is read and written with the next
// value.
inline constexpr hn::Full128<float> kPixel;
using Pixel = hn::Vec<hn::Full128<float>>;

inline bool FitsAVector(int64_t channels) {
  return channels == 3 || channels == 4;
}

inline Pixel LoadPixel(const float* values) {
  return hn::LoadU(kPixel, values);
}
inline Pixel LoadPixel(const uint8_t* values) {
  const hn::Full32<uint8_t> bytes;
  return hn::ConvertTo(
      kPixel, hn::PromoteTo(hn::Full128<int32_t>(), hn::LoadU(bytes, values)));
}
inline Pixel Times(float weight, Pixel pixel) {
  return hn::Mul(hn::Set(kPixel, weight), pixel);
}

// Calls `use` with the picture's first value, compiled for `isa`.
template <typename Use>
bool WithValues(Isa isa, const Picture& picture, Use use) {
  return picture.has_bytes
             ? RunWith(
                   isa,
                   [&] {
                     return use(reinterpret_cast<const uint8_t*>(picture.data));
                   })
             : RunWith(isa, [&] {
                 return use(reinterpret_cast<const float*>(picture.data));
               });
}

inline bool AreNumbers(const float* values, int64_t count) {
  int nans = 0;
  for (int64_t i = 0; i < count; ++i) nans |= values[i] != values[i];
  return nans == 0;
}

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_PIXELS_H_
