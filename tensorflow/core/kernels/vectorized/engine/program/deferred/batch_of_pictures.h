// SPDX-License-Identifier: Apache-2.0
// The first input of an op on images.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_BATCH_OF_PICTURES_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_BATCH_OF_PICTURES_H_

#include <algorithm>
#include <array>
#include <optional>

#include "tensorflow/core/kernels/vectorized/engine/program/deferred/call.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {

// Up to this, a place is exact as a float.
inline constexpr int64_t kMaxSide = 1 << 15;

class Pictures {
 public:
  // Nothing unless it has four axes, and bytes or floats if `numbers`.
  static std::optional<Pictures> Of(const Call& call, bool numbers = true) {
    const Dims dims = call.dims(0);
    const DataType dtype = call.input(0)->dtype();
    if (dims.size() != 4 || std::max(dims[1], dims[2]) > kMaxSide ||
        (numbers && dtype != DT_UINT8 && dtype != DT_FLOAT)) {
      return std::nullopt;
    }
    return Pictures{dims[0],
                    {nullptr, dtype == DT_UINT8, dims[1], dims[2], dims[3]},
                    DataTypeSize(dtype)};
  }

  Picture At(const char* data, int64_t index) const {
    Picture picture = each;
    picture.data =
        data + index * each.height * each.width * each.channels * value_bytes;
    return picture;
  }

  // The dimensions of so many pictures of the size that an input gives.
  std::optional<std::array<int64_t, 4>> Resized(const Call& call, int input,
                                                int64_t pictures) const {
    const Tensor size = call.Argument(input);
    if (size.dims() != 1 || size.NumElements() != 2) return std::nullopt;
    const auto* sides = static_cast<const int32_t*>(size.data());
    if (std::min(sides[0], sides[1]) <= 0 ||
        std::max(sides[0], sides[1]) > kMaxSide)
      return std::nullopt;
    return std::array<int64_t, 4>{pictures, sides[0], sides[1], each.channels};
  }

  int64_t count;
  Picture each;
  int64_t value_bytes;
};

inline const float* FloatsOf(const Tensor& tensor) {
  return static_cast<const float*>(tensor.data());
}

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_BATCH_OF_PICTURES_H_
