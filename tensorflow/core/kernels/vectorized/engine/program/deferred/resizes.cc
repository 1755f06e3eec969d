// SPDX-License-Identifier: Apache-2.0
// Rules for all ways to resize: which old places make each new one.

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tensorflow/core/kernels/image/sampling_kernels.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/batch_of_pictures.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/call.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/rules.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {
namespace {

// One axis of a resize.
struct Scaling {
  float scale() const {
    const int corner = align_corners && size > 1 && new_size > 1;
    return (size - corner) / static_cast<float>(new_size - corner);
  }
  // Where a new place lies among the old ones.
  float At(int64_t place) const {
    return half_pixel_centers ? (place + 0.5f) * scale() - 0.5f
                              : place * scale();
  }
  int32_t Inside(int64_t place) const {
    return std::clamp<int64_t>(place, 0, size - 1);
  }

  int64_t size, new_size;
  bool align_corners, half_pixel_centers;
};

std::vector<Between> Neighbors(const Scaling& axis) {
  std::vector<Between> all(axis.new_size);
  for (int64_t i = 0; i < axis.new_size; ++i) {
    const float at = axis.At(i), low = std::floor(at);
    all[i] = {axis.Inside(low), axis.Inside(std::ceil(at)), at - low};
  }
  return all;
}

std::vector<int64_t> Nearest(const Scaling& axis) {
  std::vector<int64_t> all(axis.new_size);
  for (int64_t i = 0; i < axis.new_size; ++i) {
    const float at = (axis.half_pixel_centers ? i + 0.5f : i) * axis.scale();
    all[i] = axis.Inside(axis.align_corners ? std::round(at) : std::floor(at));
  }
  return all;
}

// Makes the weights of the last place add up to 1. Returns false if they are
// too small for that.
bool Normalize(Taps* taps) {
  const auto first = taps->taps.begin() + taps->ends.back();
  float total = 0;
  for (auto tap = first; tap != taps->taps.end(); ++tap) total += tap->weight;
  if (std::abs(total) < 1000 * std::numeric_limits<float>::min()) return false;
  for (auto tap = first; tap != taps->taps.end(); ++tap)
    tap->weight *= 1 / total;
  return true;
}

Taps Cubic(const Scaling& axis) {
  // Stock rounds each distance to a multiple of one over this.
  constexpr float kSteps = 1024;
  const double a = axis.half_pixel_centers ? -0.5 : -0.75;
  Taps taps;
  for (int64_t i = 0; i < axis.new_size; ++i) {
    const float at = axis.At(i), low = std::floor(at);
    const double part = std::lrint((at - low) * kSteps) / kSteps;
    for (int k = -1; k <= 2; ++k) {
      const double x = std::abs(part - k);
      const float weight = k == 0 || k == 1
                               ? ((a + 2) * x - (a + 3)) * x * x + 1
                               : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
      const int32_t place = axis.Inside(low + k);
      taps.taps.push_back(
          {place, axis.half_pixel_centers && place != low + k ? 0 : weight});
    }
    if (axis.half_pixel_centers) Normalize(&taps);
    taps.EndPlace();
  }
  return taps;
}

Taps Areas(const Scaling& axis) {
  const float scale = axis.scale();
  Taps taps;
  for (int64_t i = 0; i < axis.new_size; ++i) {
    const float begin = i * scale, end = (i + 1) * scale;
    for (int64_t place = std::floor(begin); place < std::ceil(end); ++place) {
      const bool starts_within = place<begin, ends_within = place + 1> end;
      taps.taps.push_back(
          {axis.Inside(place), starts_within
                                   ? (ends_within ? scale : place + 1 - begin)
                                   : (ends_within ? end - place : 1)});
    }
    taps.EndPlace();
  }
  return taps;
}

// Every place has one number of taps, of which the last may weigh nothing.
template <typename Kernel>
std::optional<Taps> Sampled(const Kernel& kernel, int64_t size,
                            int64_t new_size, float scale, float shift,
                            bool antialias) {
  if (!(scale > 1e-4 && scale < 1e4 && std::abs(shift) < 1e6))
    return std::nullopt;
  const float inverse = 1.0 / scale, origin = -inverse * shift;
  const float stretch = antialias ? std::max(inverse, 1.0f) : 1;
  const float reach = kernel.Radius() * stretch;
  const int64_t count = std::min<int64_t>(2 * std::ceil(reach) + 1, size);
  const Scaling axis{size, new_size, false, false};
  Taps taps;
  taps.taps.reserve(count * new_size);
  for (int64_t i = 0; i < new_size; ++i) {
    const float at = (i + 0.5f) * inverse + origin;
    const bool outside = at < 0 || at > size;
    const int32_t first =
        outside ? 0 : axis.Inside(std::ceil(at - reach - 0.5f));
    const int32_t last =
        outside ? -1 : axis.Inside(std::floor(at + reach - 0.5f));
    if (last - first >= count) return std::nullopt;
    for (int32_t place = first; place <= last; ++place)
      taps.taps.push_back(
          {place, kernel(std::abs((place + 0.5f - at) * (1 / stretch)))});
    if (!Normalize(&taps)) taps.taps.resize(taps.ends.back());
    for (int32_t place = first + taps.taps.size() - taps.ends.back();
         place < std::min(first + count, size); ++place) {
      taps.taps.push_back({place, 0});
    }
    taps.EndPlace();
  }
  return taps;
}

template <typename... Arguments>
std::optional<Taps> SampledBy(const std::string& name, Arguments... arguments) {
  const auto by = [&](const auto& kernel) {
    return Sampled(kernel, arguments...);
  };
  if (name == "lanczos1") return by(functor::CreateLanczos1Kernel());
  if (name == "lanczos3") return by(functor::CreateLanczos3Kernel());
  if (name == "lanczos5") return by(functor::CreateLanczos5Kernel());
  if (name == "gaussian") return by(functor::CreateGaussianKernel());
  if (name == "box") return by(functor::CreateBoxKernel());
  if (name == "triangle") return by(functor::CreateTriangleKernel());
  if (name == "keyscubic") return by(functor::CreateKeysCubicKernel());
  if (name == "mitchellcubic") return by(functor::CreateMitchellCubicKernel());
  return std::nullopt;
}

// The places of a crop from `begin` to `end`, as shares of the side.
std::vector<Between> Cropped(float begin, float end, int size, int new_size,
                             bool nearest) {
  const float scale =
      new_size > 1 ? (end - begin) * (size - 1) / (new_size - 1) : 0;
  std::vector<Between> all(new_size, {-1, -1, 0});
  for (int i = 0; i < new_size; ++i) {
    float at = new_size > 1 ? begin * (size - 1) + i * scale
                            : 0.5 * (begin + end) * (size - 1);
    if (at < 0 || at > size - 1) continue;
    if (nearest) at = std::round(at);
    const int low = std::floor(at);
    all[i] = {low, static_cast<int>(std::ceil(at)), at - low};
  }
  return all;
}

// `write` gets a picture, what `lines` and `columns` were, and a window.
template <typename Places, typename Write>
Producer Separable(const Pictures& pictures, std::array<int64_t, 4> grid,
                   Places lines, Places columns, Write write) {
  return {grid,
          [=, lines = std::move(lines), columns = std::move(columns)](
              const char* const* inputs, int64_t index, const Window& window) {
            return write(pictures.At(inputs[0], index), lines, columns, window);
          }};
}

auto LinesFirst(float zero) {
  return [zero](const Picture& picture, const Taps& lines, const Taps& columns,
                const Window& window) {
    return SumLinesFirst(RuleIsa(), picture, lines, columns, zero, window);
  };
}

}  // namespace

bool Resize(Call& call) {
  const bool nearest = call.op() == "ResizeNearestNeighbor",
             area = call.op() == "ResizeArea";
  const bool corners = call.attr("align_corners").b(),
             centers = !area && call.attr("half_pixel_centers").b();
  const std::optional<Pictures> pictures =
      Pictures::Of(call, /*numbers=*/!nearest);
  const auto grid =
      pictures ? pictures->Resized(call, 1, pictures->count) : std::nullopt;
  if (!grid || (corners && centers)) return false;
  const Scaling down{pictures->each.height, (*grid)[1], corners, centers},
      across{pictures->each.width, (*grid)[2], corners, centers};
  const auto give = [&](auto places, auto write) {
    return call.Return(*grid, Separable(*pictures, *grid, places(down),
                                        places(across), write));
  };
  if (nearest) {
    return give(Nearest, [bytes = pictures->value_bytes](
                             const Picture& picture, const auto& lines,
                             const auto& columns, const Window& window) {
      PickNeighbors(picture, bytes, lines.data(), columns.data(), window);
      return true;
    });
  }
  if (area) {
    const float scale = 1.0 / (down.scale() * across.scale());
    return give(Areas, [scale](const Picture& picture, const Taps& lines,
                               const Taps& columns, const Window& window) {
      return SumColumnsFirst(RuleIsa(), picture, lines, columns, scale, window);
    });
  }
  if (call.op() == "ResizeBicubic") return give(Cubic, LinesFirst(-0.0f));
  // Stock only casts a picture that has its size already.
  if (!pictures->each.has_bytes && down.size == down.new_size &&
      across.size == across.new_size) {
    call.Return(call.input(0));
    return true;
  }
  return give(Neighbors, [](const Picture& picture, const auto& lines,
                            const auto& columns, const Window& window) {
    return BlendNeighbors(RuleIsa(), picture, lines.data(), columns.data(), 0,
                          window);
  });
}

bool ScaleAndTranslate(Call& call) {
  const std::optional<Pictures> pictures = Pictures::Of(call);
  const auto grid =
      pictures ? pictures->Resized(call, 1, pictures->count) : std::nullopt;
  if (!grid || call.dims(2) != Dims{2} || call.dims(3) != Dims{2}) return false;
  const Tensor scales = call.Argument(2), shifts = call.Argument(3);
  std::optional<Taps> taps[2];
  for (const int axis : {0, 1}) {
    taps[axis] = SampledBy(call.attr("kernel_type").s(), call.dims(0)[1 + axis],
                           (*grid)[1 + axis], FloatsOf(scales)[axis],
                           FloatsOf(shifts)[axis], call.attr("antialias").b());
    if (!taps[axis]) return false;
  }
  return call.Return(*grid, Separable(*pictures, *grid, *std::move(taps[0]),
                                      *std::move(taps[1]), LinesFirst(0)));
}

bool CropAndResize(Call& call) {
  constexpr float kFarthestEdge = 1e6;
  const std::optional<Pictures> pictures = Pictures::Of(call);
  const bool nearest = call.attr("method").s() == "nearest";
  // To blend a float with itself changes -0 and infinity.
  if (!pictures || (nearest && !pictures->each.has_bytes) ||
      call.dims(2).size() != 1)
    return false;
  const int64_t count = call.dims(2)[0];
  const auto grid = pictures->Resized(call, 3, count);
  if (!grid || count == 0 || call.dims(1) != Dims{count, 4}) return false;
  const Tensor boxes = call.Argument(1), indices = call.Argument(2);
  if (!AreBetween(FloatsOf(boxes), 4 * count, -kFarthestEdge, kFarthestEdge) ||
      !AreBetween<int32_t>(static_cast<const int32_t*>(indices.data()), count,
                           -1, std::min(pictures->count, kMaxSide))) {
    return false;
  }
  const auto write = [=, outside = call.attr("extrapolation_value").f()](
                         const char* const* inputs, int64_t index,
                         const Window& window) {
    const float* box = FloatsOf(boxes) + 4 * index;
    const Picture picture = pictures->At(
        inputs[0], static_cast<const int32_t*>(indices.data())[index]);
    return BlendNeighbors(
        RuleIsa(), picture,
        Cropped(box[0], box[2], picture.height, (*grid)[1], nearest).data(),
        Cropped(box[1], box[3], picture.width, (*grid)[2], nearest).data(),
        outside, window);
  };
  return call.Return(*grid, Producer{*grid, write});
}

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow
