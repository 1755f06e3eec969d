// SPDX-License-Identifier: Apache-2.0
// Rules for images, which may differ in size and in their arguments.

#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>

#include "tensorflow/core/kernels/vectorized/engine/program/rules/image_loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {
namespace rules {
namespace {

// Up to this, a position is exact as a float.
constexpr int64_t kMaxSide = 1 << 20;
// Within these, no step of a change of color underflows or overflows.
constexpr float kMinColor = 1e-20;
constexpr float kMaxColor = 1e15;

}  // namespace

bool Resize(RuleCall& call) {
  const bool bilinear = call.op() == "ResizeBilinear";
  const RowReader images(call.column(0)), sizes(call.column(1));
  const bool corners = call.attr("align_corners").b(),
             centers = call.attr("half_pixel_centers").b();
  if (!images.ok() || images.rank() != 4 || !sizes.HasIntegers(1) ||
      (corners && centers) ||
      (bilinear && images.dtype() != DT_UINT8 && images.dtype() != DT_FLOAT)) {
    return false;
  }
  auto packing = std::make_shared<Packing>(4, call.rows());
  for (int64_t row = 0; row < call.rows(); ++row) {
    const RowReader::Dims dims = images.dims(row);
    if (sizes.size(row) != 2 || images.size(row) == 0) return false;
    const int64_t height = sizes.Int(row, 0), width = sizes.Int(row, 1);
    for (const int64_t side : {dims[1], dims[2], height, width}) {
      if (side <= 0 || side > kMaxSide) return false;
    }
    // Stock only casts an image that has its size already.
    if (bilinear && images.dtype() == DT_FLOAT &&
        ((height == dims[1] && width == dims[2]) ||
         HasNan(images.data<float>(row), images.size(row)))) {
      return false;
    }
    packing->Add({dims[0], height, width, dims[3]});
  }
  const std::optional<char*> out = call.Allocate(call.result_type(), packing);
  for (int64_t row = 0; out && row < call.rows(); ++row) {
    const RowReader::Dims dims = images.dims(row), sides = packing->dims(row);
    const Resizing how{dims[1],  dims[2], dims[3], sides[1],
                       sides[2], corners, centers};
    for (int64_t i = 0; i < dims[0]; ++i) {
      const int64_t from = i * (images.size(row) / dims[0]);
      const int64_t to =
          packing->start(row) + i * (packing->size(row) / dims[0]);
      if (!bilinear) {
        ResizeNearest(how, images.width(),
                      images.data(row) + from * images.width(),
                      *out + to * images.width());
      } else if (images.dtype() == DT_UINT8) {
        ResizeBilinear(RuleIsa(), how, images.data<uint8_t>(row) + from,
                       reinterpret_cast<float*>(*out) + to);
      } else {
        ResizeBilinear(RuleIsa(), how, images.data<float>(row) + from,
                       reinterpret_cast<float*>(*out) + to);
      }
    }
  }
  return out.has_value();
}

bool AdjustColors(RuleCall& call) {
  const bool contrast = call.op() == "AdjustContrastv2",
             hue = call.op() == "AdjustHue";
  const RowReader images(call.column(0)), factors(call.column(1));
  if (!images.ok() || images.dtype() != DT_FLOAT || images.rank() < 3 ||
      !factors.ok() || factors.rank() != 0)
    return false;
  for (int64_t row = 0; row < call.rows(); ++row) {
    const float* values = images.data<float>(row);
    const int64_t size = images.size(row);
    const bool usual =
        std::abs(*factors.data<float>(row)) <= (hue ? 1 : kMaxColor) &&
        size > 0 &&
        (contrast
             ? !HasNan(values, size)
             : images.dims(row).back() == 3 &&
                   AreWithin(RuleIsa(), values, size, kMinColor, kMaxColor));
    if (!usual) return false;
  }
  const std::optional<char*> result = call.AllocateLike(DT_FLOAT, images);
  if (!result) return false;
  auto* out = reinterpret_cast<float*>(*result);
  for (int64_t row = 0; row < call.rows(); out += images.size(row++)) {
    const float* values = images.data<float>(row);
    const float factor = *factors.data<float>(row);
    if (!contrast) {
      (hue ? AdjustHue : AdjustSaturation)(RuleIsa(), values,
                                           images.size(row) / 3, factor, out);
      continue;
    }
    const RowReader::Dims dims = images.dims(row).last(3);
    for (int64_t at = 0; at < images.size(row);
         at += dims[0] * dims[1] * dims[2]) {
      AdjustContrast(RuleIsa(), values + at, dims[0] * dims[1], dims[2], factor,
                     out + at);
    }
  }
  return true;
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
