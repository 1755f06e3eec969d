// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/common/message_text.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

// Protobuf's check, whose header is not on the wheel's include path.
extern "C" int utf8_range_IsValid(const char* data, size_t len);

namespace tensorflow {
namespace vectorized {
namespace {

std::string Escaped(absl::string_view bytes, bool controls) {
  const bool is_utf8 = utf8_range_IsValid(bytes.data(), bytes.size());
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte < 0x80 ? controls && byte < ' ' : !is_utf8) {
      absl::StrAppend(&text, "\\x", absl::Hex(byte, absl::kZeroPad2));
    } else {
      text.push_back(byte);
    }
  }
  return text;
}

}  // namespace

std::string AsText(absl::string_view bytes) {
  return Escaped(bytes, /*controls=*/false);
}

std::string QuotedPath(absl::string_view path) {
  const std::string text = Escaped(path, /*controls=*/true);
  return absl::StrCat("\"", absl::StrReplaceAll(text, {{"{{", "{\\x7b"}}),
                      "\"");
}

}  // namespace vectorized
}  // namespace tensorflow
