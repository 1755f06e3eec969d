// SPDX-License-Identifier: Apache-2.0
// Reads the text of a TFRecord file's index.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_INDEXED_INDEX_PARSER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_INDEXED_INDEX_PARSER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tensorflow {
namespace vectorized {

// A line is blank, or has a record's offset and its size with the framing,
// among spaces and tabs. It ends with LF, CRLF or CR. The first record starts
// at 0, and each other where the one before it ends.
class IndexParser {
 public:
  static constexpr int64_t kFramingBytes = 16;
  // No file is as long, and sums of such numbers do not overflow.
  static constexpr int64_t kMaxNumber = int64_t{1} << 58;

  // Takes the next piece of the text, which may end anywhere. Once either of
  // these has returned false, `error` says why, and neither may be called.
  bool Add(std::string_view text);
  bool Finish() { return EndLine(); }
  const std::string& error() const { return error_; }

  // Where each record starts, and then where the last one ends.
  std::vector<int64_t>& offsets() { return offsets_; }

 private:
  bool EndLine();
  bool Fail(const std::string& fault);
  bool FailToParse() { return Fail("is not an offset and a size"); }

  std::vector<int64_t> offsets_ = {0};
  std::string error_;
  int64_t line_ = 1;
  int64_t numbers_[2] = {};
  int count_ = 0;  // Of the numbers that this line has started.
  char previous_ = '\n';
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_INDEXED_INDEX_PARSER_H_
