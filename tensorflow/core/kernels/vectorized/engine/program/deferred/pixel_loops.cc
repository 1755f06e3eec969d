// SPDX-License-Identifier: Apache-2.0
// Loops in which each pixel, or each complex number, is on its own.

#include <algorithm>
#include <cmath>
#include <limits>

#include "tensorflow/core/kernels/vectorized/engine/program/deferred/image_loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {
namespace {

// Within these, no step of a change of color underflows or overflows.
bool AreColors(Isa isa, const float* values, int64_t pixels) {
  return AreWithin(isa, values, 3 * pixels, 1e-12, 1e12);
}

float Unit(float value) { return std::min(std::max(value, 0.0f), 1.0f); }

}  // namespace

bool RgbToHsv(Isa isa, const float* __restrict rgb, int64_t pixels,
              float* __restrict out) {
  if (!AreColors(isa, rgb, pixels)) return false;
  RunWith(isa, [=] {
    for (int64_t i = 0; i < 3 * pixels; i += 3) {
      const float r = rgb[i], g = rgb[i + 1], b = rgb[i + 2];
      const float high = std::max(r, std::max(g, b)),
                  range = high - std::min(r, std::min(g, b));
      const float unit = 1 / range * (1.0f / 6), share = range / high;
      const float from_green = unit * (b - r) + 2.0f / 6,
                  from_blue = unit * (r - g) + 4.0f / 6;
      float hue = g == high ? from_green : from_blue;
      hue = r == high ? unit * (g - b) : hue;
      hue = range > 0 ? hue : 0;
      out[i] = hue < 0 ? hue + 1 : hue;
      out[i + 1] = high > 0 ? share : 0;
      out[i + 2] = high;
    }
  });
  return true;
}

bool HsvToRgb(Isa isa, const float* __restrict hsv, int64_t pixels,
              float* __restrict out) {
  if (!AreColors(isa, hsv, pixels)) return false;
  RunWith(isa, [=] {
    for (int64_t i = 0; i < 3 * pixels; i += 3) {
      const float sixths = hsv[i] * 6, saturation = hsv[i + 1],
                  value = hsv[i + 2];
      const auto channel = [=](float pure) {
        return (1 - saturation + saturation * Unit(pure)) * value;
      };
      out[i] = channel(std::abs(sixths - 3) - 1);
      out[i + 1] = channel(2 - std::abs(sixths - 2));
      out[i + 2] = channel(2 - std::abs(sixths - 4));
    }
  });
  return true;
}

// The C library's `hypotf` goes through doubles too.
bool Magnitudes(Isa isa, const float* __restrict pairs, int64_t count,
                float* __restrict out) {
  return RunWith(isa, [=] {
    int usual = 1;
    for (int64_t i = 0; i < count; ++i) {
      const double real = pairs[2 * i], imaginary = pairs[2 * i + 1];
      const float size = std::sqrt(real * real + imaginary * imaginary);
      out[i] = size;
      usual &= size <= std::numeric_limits<float>::max();
    }
    return usual != 0;
  });
}

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow
