// SPDX-License-Identifier: Apache-2.0
// The loops of all ways to resize.

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include "tensorflow/core/kernels/vectorized/engine/program/deferred/image_loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/pixels.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {
namespace {

float Blend(float low, float high, float weight) {
  return low + (high - low) * weight;
}

// Like all below, it may read and write one value past the end.
void Stretch(const float* line, const std::vector<Between>& columns,
             int64_t channels, float* out) {
  for (const Between& x : columns) {
    if (FitsAVector(channels)) {
      const Pixel low = LoadPixel(line + x.low);
      const Pixel rise = hn::Sub(LoadPixel(line + x.high), low);
      hn::StoreU(hn::Add(low, Times(x.weight, rise)), kPixel, out);
    } else {
      for (int64_t c = 0; c < channels; ++c)
        out[c] = Blend(line[x.low + c], line[x.high + c], x.weight);
    }
    out += channels;
  }
}

// `line` starts at the column `first`.
void SumColumns(const float* line, int64_t first, int64_t channels,
                const Taps& columns, float zero, const Window& window,
                float* out) {
  for (int64_t x = window.left; x < window.right; ++x, out += channels) {
    const Taps::Tap *const begin = columns.begin(x), *const end =
                                                         columns.end(x);
    if (FitsAVector(channels)) {
      Pixel sum = hn::Set(kPixel, zero);
      for (const Taps::Tap* tap = begin; tap < end; ++tap) {
        sum = hn::Add(sum,
                      Times(tap->weight,
                            LoadPixel(line + (tap->place - first) * channels)));
      }
      hn::StoreU(sum, kPixel, out);
      continue;
    }
    for (int64_t c = 0; c < channels; ++c) {
      float sum = zero;
      for (const Taps::Tap* tap = begin; tap < end; ++tap)
        sum += tap->weight * line[(tap->place - first) * channels + c];
      out[c] = sum;
    }
  }
}

// The old columns that a window reads, from the first to past the last.
std::pair<int64_t, int64_t> ColumnsOf(const Taps& columns,
                                      const Window& window) {
  int64_t first = std::numeric_limits<int32_t>::max(), end = 0;
  for (auto* tap = columns.begin(window.left);
       tap < columns.begin(window.right); ++tap) {
    first = std::min<int64_t>(first, tap->place);
    end = std::max<int64_t>(end, tap->place + 1);
  }
  return {std::min(first, end), end};
}

template <typename T>
void AddScaled(float weight, const T* __restrict values, int64_t count,
               float* __restrict sums) {
  for (int64_t i = 0; i < count; ++i) sums[i] += weight * values[i];
}

}  // namespace

// Each old line is stretched once, though two new ones may need it.
bool BlendNeighbors(Isa isa, const Picture& picture, const Between* lines,
                    const Between* columns, float outside,
                    const Window& window) {
  const int64_t channels = picture.channels;
  int64_t first = picture.width - 1, end = 0;
  std::vector<Between> own(columns + window.left, columns + window.right);
  std::vector<int64_t> outsiders;
  for (const Between& x : own) {
    if (x.low < 0) {
      outsiders.push_back(&x - own.data());
      continue;
    }
    first = std::min(first, x.low);
    end = std::max(end, x.high + 1);
  }
  for (Between& x : own) {
    x.high = x.low < 0 ? 0 : (x.high - first) * channels;
    x.low = x.low < 0 ? 0 : (x.low - first) * channels;
  }
  const int64_t old_size = std::max<int64_t>(end - first, 1) * channels,
                size = own.size() * channels;
  std::vector<float> line(old_size + 1), upper(size + 1), lower(size + 1);
  return WithValues(isa, picture, [&](const auto* values) {
    int64_t upper_at = -1, lower_at = -1;
    const auto stretch = [&](int64_t y, std::vector<float>& to) {
      std::copy_n(values + (y * picture.width + first) * channels, old_size,
                  line.data());
      Stretch(line.data(), own, channels, to.data());
      return y;
    };
    for (int64_t place = window.top; place < window.bottom; ++place) {
      const Between y = lines[place];
      float* const out = window.Line<float>(place, channels);
      if (y.low < 0) {
        std::fill_n(out, size, outside);
        continue;
      }
      if (y.low != upper_at && y.low == lower_at) {
        std::swap(upper, lower);
        std::swap(upper_at, lower_at);
      }
      if (y.low != upper_at) upper_at = stretch(y.low, upper);
      if (y.high != lower_at) lower_at = stretch(y.high, lower);
      std::transform(upper.data(), upper.data() + size, lower.data(), out,
                     [&](float a, float b) { return Blend(a, b, y.weight); });
      if (!picture.has_bytes && !AreNumbers(out, size)) return false;
      for (const int64_t x : outsiders)
        std::fill_n(out + x * channels, channels, outside);
    }
    return true;
  });
}

void PickNeighbors(const Picture& picture, int64_t value_bytes,
                   const int64_t* lines, const int64_t* columns,
                   const Window& window) {
  const int64_t bytes = picture.channels * value_bytes;
  const auto copy = [&](auto size) {
    for (int64_t y = window.top; y < window.bottom; ++y) {
      const char* const line = picture.data + lines[y] * picture.width * size;
      char* const out = window.out + (y - window.top) * window.width * size;
      for (int64_t x = window.left, right = window.right; x < right; ++x)
        std::memcpy(out + x * size, line + columns[x] * size, size);
    }
  };
  if (bytes == 1) return copy(std::integral_constant<int64_t, 1>());
  if (bytes == 3) return copy(std::integral_constant<int64_t, 3>());
  if (bytes == 4) return copy(std::integral_constant<int64_t, 4>());
  if (bytes == 12) return copy(std::integral_constant<int64_t, 12>());
  copy(bytes);
}

bool SumLinesFirst(Isa isa, const Picture& picture, const Taps& lines,
                   const Taps& columns, float zero, const Window& window) {
  const int64_t channels = picture.channels;
  const std::pair<int64_t, int64_t> read = ColumnsOf(columns, window);
  const int64_t old_size = (read.second - read.first) * channels,
                size = (window.right - window.left) * channels;
  std::vector<float> line(old_size + 1), sums(size + 1);
  return WithValues(isa, picture, [&](const auto* values) {
    for (int64_t y = window.top; y < window.bottom; ++y) {
      std::fill(line.begin(), line.end(), zero);
      for (auto* tap = lines.begin(y); tap < lines.end(y); ++tap) {
        AddScaled(tap->weight,
                  values + (tap->place * picture.width + read.first) * channels,
                  old_size, line.data());
      }
      SumColumns(line.data(), read.first, channels, columns, zero, window,
                 sums.data());
      if (!AreNumbers(sums.data(), size)) return false;
      std::copy_n(sums.data(), size, window.Line<float>(y, channels));
    }
    return true;
  });
}

bool SumColumnsFirst(Isa isa, const Picture& picture, const Taps& lines,
                     const Taps& columns, float scale, const Window& window) {
  const int64_t channels = picture.channels;
  const std::pair<int64_t, int64_t> read = ColumnsOf(columns, window);
  const int64_t old_size = (read.second - read.first) * channels,
                size = (window.right - window.left) * channels;
  std::vector<float> line(old_size + 1), sums(size + 1);
  return WithValues(isa, picture, [&](const auto* values) {
    for (int64_t y = window.top, summed = -1; y < window.bottom; ++y) {
      float* const out = window.Line<float>(y, channels);
      std::fill_n(out, size, 0.0f);
      for (auto* tap = lines.begin(y); tap < lines.end(y); ++tap) {
        if (std::exchange(summed, tap->place) != tap->place) {
          std::copy_n(values + (summed * picture.width + read.first) * channels,
                      old_size, line.data());
          SumColumns(line.data(), read.first, channels, columns, -0.0f, window,
                     sums.data());
        }
        AddScaled(tap->weight, sums.data(), size, out);
      }
      for (int64_t i = 0; i < size; ++i) out[i] *= scale;
      if (!AreNumbers(out, size)) return false;
    }
    return true;
  });
}

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow
