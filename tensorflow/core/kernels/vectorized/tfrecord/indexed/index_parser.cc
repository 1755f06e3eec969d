// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/tfrecord/indexed/index_parser.h"

#include <string>
#include <utility>

namespace tensorflow {
namespace vectorized {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

}  // namespace

bool IndexParser::Add(std::string_view text) {
  for (const char *next = text.data(), *end = next + text.size(); next < end;
       previous_ = next[-1]) {
    if (IsDigit(*next)) {
      if (!IsDigit(previous_)) {
        if (count_ == 2) return FailToParse();
        numbers_[count_++] = 0;
      }
      int64_t number = numbers_[count_ - 1];
      for (; next < end && IsDigit(*next); ++next) {
        number = 10 * number + (*next - '0');
        if (number > kMaxNumber) return Fail("has a number that is too large");
      }
      numbers_[count_ - 1] = number;
    } else if (const char c = *next++; c == '\n' || c == '\r') {
      if (!EndLine()) return false;
      line_ += c == '\r' || previous_ != '\r';
    } else if (c != ' ' && c != '\t') {
      return FailToParse();
    }
  }
  return true;
}

bool IndexParser::EndLine() {
  if (count_ == 0) return true;
  if (std::exchange(count_, 0) == 1) return FailToParse();
  const auto [offset, size] = numbers_;
  if (offset != offsets_.back()) {
    return Fail("has the offset " + std::to_string(offset) +
                ", but the lines before it end at " +
                std::to_string(offsets_.back()));
  }
  if (size < kFramingBytes) {
    return Fail("has the size " + std::to_string(size) +
                ", which is less than a record's 16 bytes of framing");
  }
  offsets_.push_back(offset + size);
  return true;
}

bool IndexParser::Fail(const std::string& fault) {
  error_ = "line " + std::to_string(line_) + " " + fault;
  return false;
}

}  // namespace vectorized
}  // namespace tensorflow
