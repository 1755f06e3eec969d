// SPDX-License-Identifier: Apache-2.0
// The loops of a projective transform.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <vector>

#include "tensorflow/core/kernels/vectorized/engine/program/deferred/image_loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/pixels.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {
namespace {

// Within this, each whole number that places are folded by is exact as a float.
constexpr float kFarthest = 1 << 22;

float Whole(float value) { return static_cast<int32_t>(value); }

// Unlike `?:`, it never becomes a branch, which would keep a loop from vectors.
float Either(bool first, float a, float b) {
  int32_t bits[2];
  std::memcpy(&bits[0], &a, sizeof(a));
  std::memcpy(&bits[1], &b, sizeof(b));
  bits[0] = (bits[0] & -int32_t{first}) | (bits[1] & (int32_t{first} - 1));
  std::memcpy(&a, &bits[0], sizeof(a));
  return a;
}

float Reflected(float at, float size) {
  const float period = 2 * size, laps = period * Whole(std::abs(at) / period);
  const float before = laps + at, after = at - laps;
  return Either(at < 0, Either(before < -size, before + period, -before - 1),
                Either(at > size - 1,
                       Either(after >= size, period - after - 1, after), at));
}

float Wrapped(float at, float size) {
  const float laps = Whole(std::abs(at) / (size - 1));
  return Either(at < 0, at + size * (laps + 1),
                Either(at > size - 1, at - size * laps, at));
}

// Takes places outside the picture to those whose values they have.
void Fold(Warp::Fill fill, float size, float* places, int count) {
  if (fill == Warp::Fill::kConstant) return;
  if (size > 1 && fill == Warp::Fill::kReflect) {
    for (int i = 0; i < count; ++i) places[i] = Reflected(places[i], size);
  } else if (size > 1 && fill == Warp::Fill::kWrap) {
    for (int i = 0; i < count; ++i) places[i] = Wrapped(places[i], size);
  }
  for (int i = 0; i < count; ++i)
    places[i] = std::min(std::max(places[i], 0.0f), size - 1);
}

// Where the pixels of one line come from.
class Sources {
 public:
  Sources(const Picture& picture, const Warp& warp, const Window& window)
      : count(window.right - window.left),
        xs(count),
        ys(count),
        lefts(count),
        tops(count),
        firsts(count),
        picture_(picture),
        warp_(warp),
        left_(window.left) {}

  bool Find(int64_t line) {
    const float* const t = warp_.transform;
    const float y = line, down[] = {t[1] * y, t[4] * y, t[7] * y};
    const float t0 = t[0], t2 = t[2], t3 = t[3], t5 = t[5], t6 = t[6];
    float *const x_at = xs.data(), *const y_at = ys.data();
    const int n = count, left = left_;
    const bool affine = t6 == 0 && t[7] == 0;
    int near = 1;
    for (int i = 0; i < n; ++i) {
      const float x = left + i, depth = t6 * x + down[2] + 1;
      const float across = t0 * x + down[0] + t2, along = t3 * x + down[1] + t5;
      x_at[i] = affine ? across : across / depth;
      y_at[i] = affine ? along : along / depth;
      near &= (std::abs(x_at[i]) < kFarthest) & (std::abs(y_at[i]) < kFarthest);
    }
    if (!near) return false;
    Fold(warp_.fill, picture_.width, x_at, n);
    Fold(warp_.fill, picture_.height, y_at, n);
    ToWhole(x_at, lefts.data());
    ToWhole(y_at, tops.data());
    // A vector must not read past the picture's last value.
    const uint32_t reach = warp_.bilinear, width = picture_.width,
                   height = picture_.height,
                   last = (height - reach) * width - 2 * reach;
    const int32_t *const columns = lefts.data(), *const lines = tops.data();
    int32_t* const pixels = firsts.data();
    for (int i = 0; i < n; ++i) {
      const uint32_t column = columns[i], row = lines[i];
      const uint32_t pixel = row * width + column;
      pixels[i] =
          (column < width - reach) & (row < height - reach) & (pixel < last)
              ? pixel
              : -1;
    }
    return true;
  }

  const int count;
  std::vector<float> xs, ys;
  std::vector<int32_t> lefts, tops;
  // The number of that pixel, or -1 if it or a neighbour is not in the picture.
  std::vector<int32_t> firsts;

 private:
  void ToWhole(const float* places, int32_t* whole) const {
    // With this, a half goes away from zero, and nothing less does.
    constexpr float kAlmostHalf = 0.49999997f;
    const int n = count;
    if (warp_.bilinear) {
      for (int i = 0; i < n; ++i) whole[i] = std::floor(places[i]);
    } else {
      for (int i = 0; i < n; ++i)
        whole[i] = places[i] + std::copysign(kAlmostHalf, places[i]);
    }
  }

  const Picture& picture_;
  const Warp& warp_;
  const int left_;
};

template <typename T>
void PickLine(const T* values, int64_t channels, T fill, const Sources& from,
              T* out) {
  const int32_t* const firsts = from.firsts.data();
  const auto pick = [&](auto size) {
    const std::vector<T> outside(size, fill);
    const T* const filler = outside.data();
    for (int i = 0, n = from.count; i < n; ++i) {
      std::memcpy(out + i * size,
                  firsts[i] < 0 ? filler : values + firsts[i] * size,
                  size * sizeof(T));
    }
  };
  if (channels == 1) return pick(std::integral_constant<int64_t, 1>());
  if (channels == 3) return pick(std::integral_constant<int64_t, 3>());
  if (channels == 4) return pick(std::integral_constant<int64_t, 4>());
  pick(channels);
}

// The weights of the pixels around each source.
struct Weights {
  void Find(const float* __restrict places, const int32_t* __restrict lows,
            int count) {
    low.resize(count);
    high.resize(count);
    float *const of_low = low.data(), *const of_high = high.data();
    for (int i = 0; i < count; ++i) {
      const float below = lows[i];
      of_low[i] = below + 1 - places[i];
      of_high[i] = places[i] - below;
    }
  }

  std::vector<float> low, high;
};

// For a pixel whose sources may lie outside the picture.
template <typename T>
__attribute__((noinline)) void BlendAtEdge(const T* values,
                                           const Picture& picture, float fill,
                                           int64_t left, int64_t top,
                                           const float (&weights)[4],
                                           float* out) {
  const T* corners[4];
  for (int k = 0; k < 4; ++k) {
    const int64_t row = top + k / 2, column = left + k % 2;
    corners[k] =
        row >= 0 && row < picture.height && column >= 0 &&
                column < picture.width
            ? values + (row * picture.width + column) * picture.channels
            : nullptr;
  }
  const auto [of_left, of_right, of_top, of_bottom] = weights;
  for (int64_t c = 0; c < picture.channels; ++c) {
    const auto at = [&](int k) -> float {
      return corners[k] ? corners[k][c] : fill;
    };
    out[c] = of_top * (of_left * at(0) + of_right * at(1)) +
             of_bottom * (of_left * at(2) + of_right * at(3));
  }
}

// It writes one value past the end.
template <typename T>
void BlendLine(const T* values, const Picture& picture, float fill,
               const Sources& from, const Weights& across, const Weights& down,
               float* out) {
  const int64_t channels = picture.channels, line = picture.width * channels;
  const float *const of_left = across.low.data(),
                     *const of_right = across.high.data(),
                     *const of_top = down.low.data(),
                     *const of_bottom = down.high.data();
  const int32_t* const firsts = from.firsts.data();
  const auto blend = [&](int i, auto load) {
    const T* const first = values + firsts[i] * channels;
    const auto between = [&](const T* left) {
      return hn::Add(Times(of_left[i], load(left)),
                     Times(of_right[i], load(left + channels)));
    };
    return hn::Add(Times(of_top[i], between(first)),
                   Times(of_bottom[i], between(first + line)));
  };
  for (int i = 0, count = from.count; i < count; ++i, out += channels) {
    if (firsts[i] >= 0 && FitsAVector(channels)) {
      hn::StoreU(blend(i, [](const T* pixel) { return LoadPixel(pixel); }),
                 kPixel, out);
    } else if (firsts[i] >= 0 && channels == 1) {
      *out = hn::GetLane(
          blend(i, [](const T* value) { return hn::Set(kPixel, *value); }));
    } else {
      BlendAtEdge(values, picture, fill, from.lefts[i], from.tops[i],
                  {of_left[i], of_right[i], of_top[i], of_bottom[i]}, out);
    }
  }
}

}  // namespace

bool WarpPicture(Isa isa, const Picture& picture, const Warp& warp,
                 const Window& window) {
  Sources sources(picture, warp, window);
  const int64_t channels = picture.channels, size = sources.count * channels;
  std::vector<float> blended(size + 1);
  Weights across, down;
  return WithValues(isa, picture, [&](const auto* values) {
    using T = std::remove_const_t<std::remove_pointer_t<decltype(values)>>;
    const T fill = warp.fill_value;
    for (int64_t y = window.top; y < window.bottom; ++y) {
      T* const out = window.Line<T>(y, channels);
      if (!sources.Find(y)) return false;
      if (!warp.bilinear) {
        PickLine(values, channels, fill, sources, out);
        continue;
      }
      across.Find(sources.xs.data(), sources.lefts.data(), sources.count);
      down.Find(sources.ys.data(), sources.tops.data(), sources.count);
      BlendLine(values, picture, fill, sources, across, down, blended.data());
      if (!picture.has_bytes && !AreNumbers(blended.data(), size)) return false;
      std::copy_n(blended.data(), size, out);
    }
    return true;
  });
}

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow
