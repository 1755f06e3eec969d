// SPDX-License-Identifier: Apache-2.0
// Weighted sums of neighbouring values, in the order of their places.

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <vector>

#include "tensorflow/core/kernels/vectorized/engine/program/deferred/image_loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {
namespace {

// Within these, no product or sum underflows or overflows.
constexpr float kLeastFactor = 1e-12;
constexpr float kMostFactor = 1e12;

#if defined(__x86_64__)
template <typename Loop>
__attribute__((target("avx2,fma"), flatten)) void RunFused(Loop loop) {
  loop([](float a, float b, float sum) { return __builtin_fmaf(a, b, sum); });
}
#endif

// Calls `loop` with what adds a product to a sum.
template <typename Loop>
void WithProducts(Isa isa, [[maybe_unused]] bool fused, Loop loop) {
#if defined(__x86_64__)
  if (fused) return RunFused(loop);
#endif
  RunWith(isa, [&] {
    loop([](float a, float b, float sum) { return sum + a * b; });
  });
}

bool AreModerate(Isa isa, const float* values, int64_t count) {
  return AreWithin(isa, values, count, kLeastFactor, kMostFactor);
}

}  // namespace

bool CanFuse([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  return isa == Isa::kAvx2 && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

bool FilterChannels(Isa isa, bool fused, const Picture& picture,
                    const Filter& filter, const Window& window) {
  // It is a multiple of each number of channels, and fills six registers.
  constexpr int kRun = 48;
  const int64_t channels = picture.channels,
                taps = filter.height * filter.width;
  const int64_t size = (window.right - window.left) * channels,
                padded = size + (filter.width - 1) * channels + kRun;
  if (!AreModerate(isa, filter.weights, taps * channels)) return false;
  std::vector<float> weights(taps * kRun);
  for (size_t i = 0; i < weights.size(); ++i)
    weights[i] = filter.weights[i / kRun * channels + i % channels];
  // The last lines, between zeros. Each new one takes the place of the oldest.
  std::vector<float> lines(filter.height * padded);
  std::vector<const float*> sources(taps);
  const int64_t first = window.left - filter.left,
                begin = std::max<int64_t>(first, 0),
                end = std::min(first + padded / channels, picture.width);
  for (int64_t n = 0; n + 1 < window.bottom - window.top + filter.height; ++n) {
    float* const line = &lines[n % filter.height * padded];
    const int64_t old = window.top - filter.top + n;
    std::fill_n(line, padded, 0.0f);
    if (old >= 0 && old < picture.height) {
      std::copy_n(reinterpret_cast<const float*>(picture.data) +
                      (old * picture.width + begin) * channels,
                  (end - begin) * channels, line + (begin - first) * channels);
      if (!AreModerate(isa, line, padded)) return false;
    }
    const int64_t done = n + 1 - filter.height;
    if (done < 0) continue;
    for (int64_t tap = 0; tap < taps; ++tap) {
      sources[tap] =
          &lines[(done + tap / filter.width) % filter.height * padded +
                 tap % filter.width * channels];
    }
    float* const out = window.Line<float>(window.top + done, channels);
    WithProducts(isa, fused, [&](auto add) {
      for (int64_t at = 0; at < size; at += kRun) {
        float sums[kRun] = {};
        for (int64_t tap = 0; tap < taps; ++tap) {
          const float *const from = sources[tap] + at, *const by =
                                                           &weights[tap * kRun];
#pragma GCC unroll 1
          for (int i = 0; i < kRun; ++i) sums[i] = add(by[i], from[i], sums[i]);
        }
        std::copy_n(sums, std::min<int64_t>(kRun, size - at), out + at);
      }
    });
  }
  return true;
}

bool WeighChannels(Isa isa, bool fused, const float* __restrict rgb,
                   const float* weights, int64_t pixels,
                   float* __restrict out) {
  const float red = weights[0], green = weights[1], blue = weights[2];
  // Then no product is -0, so it does not matter what a sum starts with.
  if (std::min({red, green, blue}) <= 0 || !AreModerate(isa, weights, 3) ||
      !AreModerate(isa, rgb, 3 * pixels)) {
    return false;
  }
  WithProducts(isa, fused, [=](auto add) {
    for (int64_t i = 0; i < pixels; ++i)
      out[i] = add(rgb[3 * i + 2], blue,
                   add(rgb[3 * i + 1], green, rgb[3 * i] * red));
  });
  return true;
}

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow
