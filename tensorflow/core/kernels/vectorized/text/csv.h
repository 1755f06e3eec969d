// SPDX-License-Identifier: Apache-2.0
// Splits CSV records into typed columns.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_TEXT_CSV_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_TEXT_CSV_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/tensor.h"
#include "tensorflow/core/kernels/vectorized/common/string_arena.h"
#include "tensorflow/core/kernels/vectorized/text/text_stream.h"

namespace tensorflow {
namespace vectorized {

struct CsvFormat {
  char delimiter;
  bool has_quotes;
  std::string missing;  // Stands for the default, as an empty field does.
  // In rising order. At most one of them has any.
  std::vector<int64_t> selected;
  std::vector<int64_t> excluded;
  // For each column, its type and one value or none.
  std::vector<Tensor> defaults;
};

// Fills columns row by row.
class CsvParser {
 public:
  explicit CsvParser(const CsvFormat& format);

  // Makes new columns, with room for so many rows.
  absl::Status Allocate(int64_t rows, std::vector<Tensor>* columns);

  // As `decode_csv` does. Returns false if the record has an error, or a line
  // break outside quotes.
  bool Decode(absl::string_view record, int64_t row);

  // As `CsvDataset` does. It passes a record that has an error too, and returns
  // OutOfRange at the end. If `row` is negative, the record is a header.
  absl::Status Read(TextStream* stream, int64_t row);

 private:
  struct Field {
    enum class End { kDelimiter, kLineBreak, kText };

    absl::string_view text;
    End end;
    const char* error;    // May be null.
    size_t readable = 0;  // Bytes from the start of `text` on.
  };

  struct Output {
    DataType dtype;
    void* values;
    const void* fallback;  // Null if there is no default.
  };

  Field NextField(absl::string_view* text);
  Field NextQuotedField(absl::string_view* text);
  bool Wants(int64_t field, size_t column, size_t* excluded) const;
  bool Store(absl::string_view field, size_t readable, size_t column,
             int64_t row);
  absl::Status ErrorOfStore(absl::string_view field, size_t column) const;
  // Returns false if `text` ends too early to tell.
  bool ReadFrom(absl::string_view* text, bool is_all, int64_t row,
                absl::Status* status);

  const CsvFormat& format_;
  // The characters at which an unquoted field may end.
  std::array<bool, 256> special_ = {};
  std::vector<Output> outputs_;
  std::string unescaped_;
  int64_t quoted_lines_ = 0;  // The line feeds within the record's fields.
  StringArena arena_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_TEXT_CSV_H_
