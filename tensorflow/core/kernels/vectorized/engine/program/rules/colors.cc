// SPDX-License-Identifier: Apache-2.0
// The rule that changes the colors of images, which may differ in size and in
// their arguments.

#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>

#include "tensorflow/core/kernels/vectorized/engine/program/rules/color_loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {
namespace rules {
namespace {

// Within these, no step of a change of color underflows or overflows.
constexpr float kMinColor = 1e-20;
constexpr float kMaxColor = 1e15;

}  // namespace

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
