// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/rules/image_loops.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

namespace tensorflow {
namespace vectorized {
namespace {

float ScaleOf(const Resizing& how, int64_t size, int64_t new_size) {
  const int corner = how.align_corners && size > 1 && new_size > 1;
  return (size - corner) / static_cast<float>(new_size - corner);
}

// The two old positions around a new one, and the weight of the second.
struct Between {
  int64_t low, high;
  float weight;
};

std::vector<Between> Neighbors(const Resizing& how, int64_t size,
                               int64_t new_size, int64_t stride) {
  const float scale = ScaleOf(how, size, new_size);
  std::vector<Between> all(new_size);
  for (int64_t i = 0; i < new_size; ++i) {
    const float place =
        how.half_pixel_centers ? (i + 0.5f) * scale - 0.5f : i * scale;
    const auto index = [&](float at) {
      return std::clamp<int64_t>(at, 0, size - 1) * stride;
    };
    all[i] = {index(std::floor(place)), index(std::ceil(place)),
              place - std::floor(place)};
  }
  return all;
}

template <typename T>
T Blend(T low, T high, float weight) {
  return low + (high - low) * weight;
}

using Four = float __attribute__((vector_size(16)));

Four LoadFour(const float* values) {
  Four four;
  std::memcpy(&four, values, sizeof(four));
  return four;
}

// It reads and writes one value past the end.
void StretchLine(const float* line, const std::vector<Between>& columns,
                 int64_t channels, float* out) {
  if (channels == 3) {
    for (const Between& x : columns) {
      const Four pixel =
          Blend(LoadFour(line + x.low), LoadFour(line + x.high), x.weight);
      std::memcpy(std::exchange(out, out + 3), &pixel, sizeof(pixel));
    }
    return;
  }
  for (const Between& x : columns) {
    for (int64_t c = 0; c < channels; ++c)
      *out++ = Blend(line[x.low + c], line[x.high + c], x.weight);
  }
}

// Each old line is stretched once, though two new ones may need it.
template <typename T>
void Bilinear(const Resizing& how, const T* image, float* out) {
  const int64_t old_size = how.width * how.channels,
                size = how.new_width * how.channels;
  const std::vector<Between> columns =
      Neighbors(how, how.width, how.new_width, how.channels);
  std::vector<float> line(old_size + 1), upper(size + 1), lower(size + 1);
  int64_t upper_at = -1, lower_at = -1;
  const auto stretch = [&](int64_t at, std::vector<float>& to) {
    std::copy_n(image + at, old_size, line.data());
    StretchLine(line.data(), columns, how.channels, to.data());
    return at;
  };
  for (const Between& y :
       Neighbors(how, how.height, how.new_height, old_size)) {
    if (y.low != upper_at && y.low == lower_at) {
      std::swap(upper, lower);
      std::swap(upper_at, lower_at);
    }
    if (y.low != upper_at) upper_at = stretch(y.low, upper);
    if (y.high != lower_at) lower_at = stretch(y.high, lower);
    out = std::transform(
        upper.data(), upper.data() + size, lower.data(), out,
        [weight = y.weight](float a, float b) { return Blend(a, b, weight); });
  }
}

std::vector<int64_t> Nearest(const Resizing& how, int64_t size,
                             int64_t new_size, int64_t stride) {
  const float scale = ScaleOf(how, size, new_size);
  std::vector<int64_t> all(new_size);
  for (int64_t i = 0; i < new_size; ++i) {
    const float place = (how.half_pixel_centers ? i + 0.5f : i) * scale;
    all[i] = std::min<int64_t>(
                 how.align_corners ? std::round(place) : std::floor(place),
                 size - 1) *
             stride;
  }
  return all;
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

Rgb Turned(Rgb in, float sixths) {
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

void ResizeBilinear(Isa isa, const Resizing& how, const uint8_t* image,
                    float* out) {
  RunWith(isa, [&] { Bilinear(how, image, out); });
}
void ResizeBilinear(Isa isa, const Resizing& how, const float* image,
                    float* out) {
  RunWith(isa, [&] { Bilinear(how, image, out); });
}

void ResizeNearest(const Resizing& how, int64_t value_bytes, const char* image,
                   char* out) {
  const int64_t bytes = how.channels * value_bytes;
  const std::vector<int64_t> columns =
      Nearest(how, how.width, how.new_width, bytes);
  const auto copy = [&](auto size) {
    for (const int64_t line :
         Nearest(how, how.height, how.new_height, how.width * bytes)) {
      for (const int64_t column : columns)
        std::memcpy(std::exchange(out, out + size), image + line + column,
                    size);
    }
  };
  if (bytes == 1) return copy(std::integral_constant<size_t, 1>());
  if (bytes == 3) return copy(std::integral_constant<size_t, 3>());
  if (bytes == 12) return copy(std::integral_constant<size_t, 12>());
  copy(bytes);
}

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

void AdjustHue(Isa isa, const float* image, int64_t pixels, float turn,
               float* out) {
  ChangePixels(isa, image, pixels, out,
               [=](Rgb pixel) { return Turned(pixel, turn * 6); });
}

}  // namespace vectorized
}  // namespace tensorflow
