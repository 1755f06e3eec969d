// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/rules/color_loops.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace tensorflow {
namespace vectorized {
namespace {

float Blend(float low, float high, float weight) {
  return low + (high - low) * weight;
}

struct Rgb {
  float r, g, b;
};

// The pixel of a sixth of the color circle. These have no branches, so that the
// compiler takes several pixels at once.
Rgb InSector(int sector, float high, float middle, float low) {
  const auto pick = [&](int high_in, int middle_in) {
    const float other = (middle_in >> sector & 1) ? middle : low;
    return (high_in >> sector & 1) ? high : other;
  };
  return {pick(0b100001, 0b010010), pick(0b000110, 0b001001),
          pick(0b011000, 0b100100)};
}

float Less(float value, float period) {
  return value >= period ? value - period : value;
}

Rgb Saturated(Rgb in, float factor) {
  const auto [r, g, b] = in;
  const float high = std::max(r, std::max(g, b)),
              range = high - std::min(r, std::min(g, b));
  const float unit = 1.0f / (6.0f * range), ratio = range / high;
  const float from_green = unit * (b - r) + 2.0 / 6.0,
              from_blue = unit * (r - g) + 4.0 / 6.0;
  float hue = g == high ? from_green : from_blue;
  hue = r == high ? unit * (g - b) : hue;
  hue = range <= 0 ? 0 : hue;
  hue = (hue < 0 ? hue + 1 : hue) * 6;
  const float chroma =
      std::min(1.0f, std::max(0.0f, (high > 0 ? ratio : 0) * factor)) * high;
  const float middle =
                  chroma * (1 - std::abs(Less(Less(Less(hue, 2), 2), 2) - 1)),
              base = high - chroma;
  const Rgb out = InSector(hue, chroma, middle, 0);
  return {out.r + base, out.g + base, out.b + base};
}

Rgb WithHueShifted(Rgb in, float sixths) {
  const auto [r, g, b] = in;
  const float most = r < g ? g : r, least = r < g ? r : g;
  const bool below = b<least, above = b> most;
  const float high = above ? b : most, low = below ? b : least;
  const float middle = below ? least : above ? most : b;
  const int among = r < g ? 2 : 5;
  const int old_sector = below ? r < g : above ? 4 - (r < g) : among;
  const float ratio = (middle - low) / (high - low);
  float hue = old_sector + (old_sector & 1 ? 1 - ratio : ratio);
  hue = (high == low ? 0 : hue) + sixths;
  hue = Less(Less(hue < 0 ? hue + 6 : hue, 6), 6);
  const int sector = hue;
  const float part = hue - sector;
  return InSector(sector, high,
                  low + (sector & 1 ? 1 - part : part) * (high - low), low);
}

template <typename Change>
void ChangePixels(Isa isa, const float* __restrict image, int64_t pixels,
                  float* __restrict out, Change change) {
  RunWith(isa, [=] {
    for (int64_t i = 0; i < 3 * pixels; i += 3) {
      const Rgb pixel = change(Rgb{image[i], image[i + 1], image[i + 2]});
      out[i] = pixel.r;
      out[i + 1] = pixel.g;
      out[i + 2] = pixel.b;
    }
  });
}

}  // namespace

void AdjustContrast(Isa isa, const float* image, int64_t pixels,
                    int64_t channels, float factor, float* out) {
  RunWith(isa, [=] {
    // The mean adds the second half of the pixels to the first, again and
    // again.
    std::copy_n(image, pixels * channels, out);
    for (int64_t left = pixels; left > 1; left -= left / 2) {
      const float* second = out + (left - left / 2) * channels;
      for (int64_t i = 0, count = left / 2 * channels; i < count; ++i)
        out[i] += second[i];
    }
    std::vector<float> means(std::min<int64_t>(pixels, 64) * channels);
    for (int64_t c = 0; c < channels; ++c) means[c] = out[c] * (1.0f / pixels);
    for (size_t i = channels; i < means.size(); ++i)
      means[i] = means[i - channels];
    for (int64_t at = 0; at < pixels * channels; at += means.size()) {
      const int64_t count =
          std::min<int64_t>(means.size(), pixels * channels - at);
      std::transform(
          means.data(), means.data() + count, image + at, out + at,
          [=](float mean, float value) { return Blend(mean, value, factor); });
    }
  });
}

void AdjustSaturation(Isa isa, const float* image, int64_t pixels, float factor,
                      float* out) {
  ChangePixels(isa, image, pixels, out,
               [=](Rgb pixel) { return Saturated(pixel, factor); });
}

void AdjustHue(Isa isa, const float* image, int64_t pixels, float delta,
               float* out) {
  ChangePixels(isa, image, pixels, out,
               [=](Rgb pixel) { return WithHueShifted(pixel, delta * 6); });
}

}  // namespace vectorized
}  // namespace tensorflow
