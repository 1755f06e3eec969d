// SPDX-License-Identifier: Apache-2.0
// The parser of a TFRecord file's index, given its text in pieces, against one
// that splits the whole text into lines and words.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tensorflow/core/kernels/vectorized/fuzzing/target.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/indexed/index_parser.h"

namespace tensorflow {
namespace vectorized {
namespace {

bool ToNumber(std::string_view word, int64_t* number) {
  return word.find_first_not_of("0123456789") == word.npos &&
         absl::SimpleAtoi(word, number) && *number <= IndexParser::kMaxNumber;
}

std::optional<std::vector<int64_t>> OffsetsOf(std::string_view text) {
  std::vector<int64_t> offsets = {0};
  for (const std::string_view line :
       absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    const std::vector<std::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    if (words.empty()) continue;
    int64_t offset, size;
    if (words.size() != 2 || !ToNumber(words[0], &offset) ||
        !ToNumber(words[1], &size) || offset != offsets.back() || size < 16) {
      return std::nullopt;
    }
    offsets.push_back(offset + size);
  }
  return offsets;
}

}  // namespace

// An input is the size of the pieces, and then the text.
std::string MakeSeed(Random& random) {
  constexpr const char* kGaps[] = {" ", " ", "\t", "  0"};
  constexpr const char* kEnds[] = {"\n", "\n", "\r\n", "\r", " \n\n", "\n\t"};
  std::string input = RandomBytes(random, 1);
  int64_t offset = 0;
  for (int lines = random() % 8; lines > 0; --lines) {
    const int64_t size = 16 + (random() >> (9 + random() % 55));
    absl::StrAppend(&input, offset, kGaps[random() % 4], size,
                    lines > 1 || random() % 2 ? kEnds[random() % 6] : "");
    offset += size;
  }
  return input;
}

bool Check(std::string_view input) {
  if (input.empty()) return false;
  const size_t piece = 1 + static_cast<uint8_t>(input[0]) % 64;
  input.remove_prefix(1);
  IndexParser parser;
  bool ok = true;
  for (size_t at = 0; ok && at < input.size(); at += piece)
    ok = parser.Add(input.substr(at, piece));
  ok = ok && parser.Finish();
  const std::optional<std::vector<int64_t>> expected = OffsetsOf(input);
  Expect(ok == expected.has_value(), "whether it is an index");
  Expect(ok == parser.error().empty(), "whether there is an error");
  Expect(!ok || parser.offsets() == *expected, "the offsets");
  return ok;
}

}  // namespace vectorized
}  // namespace tensorflow
