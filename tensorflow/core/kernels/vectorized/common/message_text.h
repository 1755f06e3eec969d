// SPDX-License-Identifier: Apache-2.0
// Puts text from users into the messages of errors.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_MESSAGE_TEXT_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_MESSAGE_TEXT_H_

#include <string>

#include "absl/strings/string_view.h"

namespace tensorflow {
namespace vectorized {

// Escapes all bytes but those of ASCII, unless it is UTF-8. Python cannot raise
// an error with another message.
std::string AsText(absl::string_view bytes);

// In quotes, on one line, and with nothing that Python takes for a node's name.
std::string QuotedPath(absl::string_view path);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_MESSAGE_TEXT_H_
