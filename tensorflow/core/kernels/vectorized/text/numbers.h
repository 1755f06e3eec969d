// SPDX-License-Identifier: Apache-2.0
// Reads numbers as Abseil does, and plain decimals faster.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_TEXT_NUMBERS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_TEXT_NUMBERS_H_

#include <cstdint>
#include <limits>
#include <type_traits>

#include "absl/strings/numbers.h"
#include "absl/strings/string_view.h"

namespace tensorflow {
namespace vectorized {

template <typename T>
bool ParseNumber(absl::string_view text, T* value) {
  constexpr bool kIsFloat = std::is_floating_point_v<T>;
  // No more digits than these overflow, and the power of ten is exact.
  constexpr size_t kMaxDigits = sizeof(T) == 4 ? 9 : 18;
  const bool negative = !text.empty() && text[0] == '-';
  const absl::string_view digits = text.substr(negative);
  int64_t whole = 0, scale = 0;
  size_t at = 0;
  for (; digits.size() <= kMaxDigits + kIsFloat && at < digits.size(); ++at) {
    if (const unsigned digit = digits[at] - '0'; digit < 10) {
      if (whole > std::numeric_limits<int64_t>::max() / 100) break;
      whole = 10 * whole + digit;
      scale *= 10;
    } else if (kIsFloat && digits[at] == '.' && scale == 0 && at > 0) {
      scale = 1;
    } else {
      break;
    }
  }
  const bool plain = at > 0 && at == digits.size();
  if constexpr (kIsFloat) {
    // One division of exact numbers rounds as reading the decimal does.
    if (!plain || whole >> std::numeric_limits<T>::digits != 0) {
      if constexpr (sizeof(T) == 4) return absl::SimpleAtof(text, value);
      if constexpr (sizeof(T) == 8) return absl::SimpleAtod(text, value);
    }
    const T size =
        scale > 1 ? static_cast<T>(whole) / static_cast<T>(scale) : whole;
    *value = negative ? -size : size;
  } else {
    if (!plain) return absl::SimpleAtoi(text, value);
    *value = negative ? -whole : whole;
  }
  return true;
}

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_TEXT_NUMBERS_H_
