// SPDX-License-Identifier: Apache-2.0
// Rules with kernels of our own, for images and spectra.

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/batch_of_pictures.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/call.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/rules.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {
namespace {

// A row as lines of one pixel each. `convert` takes the values of some pixels,
// the op's second input, how many the pixels are and where their results go.
template <typename Convert>
Producer PixelByPixel(int64_t pixels, int64_t values, int64_t results,
                      Convert convert) {
  return {{1, pixels, 1, results},
          [=](const char* const* inputs, int64_t, const Window& window) {
            return convert(
                reinterpret_cast<const float*>(inputs[0]) + window.top * values,
                inputs, window.bottom - window.top,
                reinterpret_cast<float*>(window.out));
          }};
}

// Stock rounds each product or each sum, by its kernel and the processor.
template <typename Make>
std::vector<Producer> FusedOrNot(Make make) {
  std::vector<Producer> producers = {make(false)};
  if (CanFuse(RuleIsa())) producers.push_back(make(true));
  return producers;
}

bool AreOnes(const AttrValue& attr) {
  return absl::c_all_of(attr.list().i(),
                        [](int64_t each) { return each == 1; });
}

}  // namespace

bool Transform(Call& call) {
  const std::optional<Pictures> pictures = Pictures::Of(call);
  const auto grid =
      pictures ? pictures->Resized(call, 2, pictures->count) : std::nullopt;
  const bool one_for_all = call.dims(1) == Dims{1, 8};
  if (!grid || !(one_for_all || call.dims(1) == Dims{pictures->count, 8}) ||
      (call.num_inputs() > 3 && !call.dims(3).empty())) {
    return false;
  }
  const std::string& mode = call.attr("fill_mode").s();
  const Warp warp{nullptr, call.attr("interpolation").s() == "BILINEAR",
                  mode == "REFLECT"   ? Warp::Fill::kReflect
                  : mode == "WRAP"    ? Warp::Fill::kWrap
                  : mode == "NEAREST" ? Warp::Fill::kNearest
                                      : Warp::Fill::kConstant,
                  call.num_inputs() > 3 ? *FloatsOf(call.Argument(3)) : 0};
  if (pictures->each.has_bytes &&
      !(warp.fill_value >= 0 && warp.fill_value <= 255))
    return false;
  const auto write = [=](const char* const* inputs, int64_t index,
                         const Window& window) {
    Warp own = warp;
    own.transform = reinterpret_cast<const float*>(inputs[1]) +
                    (one_for_all ? 0 : 8 * index);
    return WarpPicture(RuleIsa(), pictures->At(inputs[0], index), own, window);
  };
  return call.Return(*grid, Producer{*grid, write});
}

bool Depthwise(Call& call) {
  constexpr int64_t kMostTaps = 64, kMostChannels = 4;
  const std::optional<Pictures> pictures = Pictures::Of(call);
  const Dims taps = call.dims(1);
  const std::string& padding = call.attr("padding").s();
  if (!pictures || taps.size() != 4 || taps[0] * taps[1] > kMostTaps ||
      taps[2] != pictures->each.channels || taps[2] > kMostChannels ||
      taps[3] != 1 || pictures->each.height < taps[0] ||
      pictures->each.width < taps[1] || call.input(0)->row_size() < kLargeRow ||
      !AreOnes(call.attr("strides")) || !AreOnes(call.attr("dilations")) ||
      call.attr("data_format").s() != "NHWC" ||
      (padding != "SAME" && padding != "VALID")) {
    return false;
  }
  const bool pads = padding == "SAME";
  const Filter filter{nullptr, taps[0], taps[1], pads * (taps[0] - 1) / 2,
                      pads * (taps[1] - 1) / 2};
  const std::array<int64_t, 4> grid = {
      pictures->count, pictures->each.height - !pads * (taps[0] - 1),
      pictures->each.width - !pads * (taps[1] - 1), taps[2]};
  const auto make = [&](bool fused) {
    return Producer{
        grid,
        [=](const char* const* inputs, int64_t index, const Window& window) {
          Filter own = filter;
          own.weights = reinterpret_cast<const float*>(inputs[1]);
          return FilterChannels(RuleIsa(), fused,
                                pictures->At(inputs[0], index), own, window);
        }};
  };
  return call.ReturnLikeStock(grid, FusedOrNot(make), /*tries=*/3);
}

bool Grey(Call& call) {
  const Dims dims = call.dims(0);
  if (call.result_type() != DT_FLOAT || call.dims(1) != Dims{3, 1} ||
      dims.size() != 2 || dims[1] != 3 ||
      call.input(0)->row_size() < kLargeRow || call.attr("transpose_a").b() ||
      call.attr("transpose_b").b()) {
    return false;
  }
  const auto make = [&](bool fused) {
    return PixelByPixel(dims[0], 3, 1,
                        [fused](const float* rgb, const char* const* inputs,
                                int64_t pixels, float* out) {
                          return WeighChannels(
                              RuleIsa(), fused, rgb,
                              reinterpret_cast<const float*>(inputs[1]), pixels,
                              out);
                        });
  };
  // Stock may sum a single last pixel in another way.
  return call.ReturnLikeStock({dims[0], 1}, FusedOrNot(make), /*tries=*/24);
}

bool ConvertColors(Call& call) {
  const Dims dims = call.dims(0);
  if (call.result_type() != DT_FLOAT || dims.empty() || dims.back() != 3)
    return false;
  const auto convert = [loop = call.op() == "RGBToHSV" ? RgbToHsv : HsvToRgb](
                           const float* values, const char* const*,
                           int64_t pixels, float* out) {
    return loop(RuleIsa(), values, pixels, out);
  };
  return call.Return(dims, PixelByPixel(Product(dims) / 3, 3, 3, convert));
}

bool ComplexMagnitude(Call& call) {
  const auto convert = [](const float* pairs, const char* const*, int64_t count,
                          float* out) {
    return Magnitudes(RuleIsa(), pairs, count, out);
  };
  return call.result_type() == DT_FLOAT &&
         call.Return(call.dims(0),
                     PixelByPixel(Product(call.dims(0)), 2, 1, convert));
}

// It counts each value of the range, and then finds the bins of those.
bool Histogram(Call& call) {
  constexpr int64_t kWidestRange = 4096;
  if (call.input(0)->dtype() != DT_INT32 || call.result_type() != DT_INT32 ||
      call.dims(1) != Dims{2} || !call.dims(2).empty()) {
    return false;
  }
  const std::vector<int64_t> range = Integers(call.Argument(1));
  const int64_t bins = Integers(call.Argument(2))[0],
                size = call.input(0)->row_size();
  const int64_t low = range[0], high = range[1];
  if (low >= high || high - low > kWidestRange || bins < 2 ||
      size > std::numeric_limits<int32_t>::max()) {
    return false;
  }
  const auto write = [=](const char* const* inputs, int64_t,
                         const Window& window) {
    const auto* values = reinterpret_cast<const int32_t*>(inputs[0]);
    std::vector<int32_t> counts(high - low + 1);
    for (int64_t i = 0; i < size; ++i)
      ++counts[std::clamp<int64_t>(values[i], low, high) - low];
    auto* const out = reinterpret_cast<int32_t*>(window.out);
    std::fill_n(out, bins, 0);
    const double width = 1.0 * high / bins - 1.0 * low / bins;
    for (size_t i = 0; i < counts.size(); ++i)
      out[static_cast<int64_t>(std::min(i / width, bins - 1.0))] += counts[i];
    return true;
  };
  return call.Return({bins}, Producer{{1, 1, 1, bins}, write});
}

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow
