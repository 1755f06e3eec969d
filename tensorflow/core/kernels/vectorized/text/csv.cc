// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/text/csv.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/text/numbers.h"

namespace tensorflow {
namespace vectorized {

CsvParser::CsvParser(const CsvFormat& format) : format_(format) {
  for (const char c : {format.delimiter, '\n', '\r'})
    special_[static_cast<uint8_t>(c)] = true;
  special_['"'] |= format.has_quotes;
}

absl::Status CsvParser::Allocate(int64_t rows, std::vector<Tensor>* columns) {
  outputs_.clear();
  for (const Tensor& fallback : format_.defaults) {
    ABSL_ASSIGN_OR_RETURN(
        columns->emplace_back(),
        AllocateRows(RowAllocator(), fallback.dtype(), rows, {}));
    outputs_.push_back(
        {fallback.dtype(), columns->back().data(),
         fallback.NumElements() == 1 ? fallback.data() : nullptr});
  }
  return absl::OkStatus();
}

// Stock's messages are kept, since programs and tests match on them.
CsvParser::Field CsvParser::NextQuotedField(absl::string_view* text) {
  Field field{{}, Field::End::kText, nullptr};
  bool escapes = false;
  for (size_t at = 1;; at += 2) {
    if ((at = text->find('"', at)) == text->npos) {
      text->remove_prefix(text->size());
      return {{},
              Field::End::kText,
              "Reached end of file without closing quoted field in record"};
    }
    const bool last = at + 1 == text->size();
    const char next = last ? 0 : (*text)[at + 1];
    if (last || next == format_.delimiter || next == '\n' || next == '\r') {
      field.text = text->substr(1, at - 1);
      if (field.text.find('\n') != text->npos)
        quoted_lines_ += std::count(field.text.begin(), field.text.end(), '\n');
      if (escapes)
        field.text = unescaped_ =
            absl::StrReplaceAll(field.text, {{"\"\"", "\""}});
      if (!last)
        field.end = next == format_.delimiter ? Field::End::kDelimiter
                                              : Field::End::kLineBreak;
      text->remove_prefix(at + 1);
      return field;
    }
    escapes = true;
    if (next != '"')
      field.error = "Quote inside a string has to be escaped by another quote";
  }
}

// Leaves the character at which the field ends.
inline CsvParser::Field CsvParser::NextField(absl::string_view* text) {
  const char* const begin = text->data();
  const char* const end = begin + text->size();
  if (begin < end && *begin == '"' && format_.has_quotes)
    return NextQuotedField(text);
  Field field{{}, Field::End::kText, nullptr};
  const char* next = begin;
#if defined(__SSE2__)
  for (; end - next >= 16; next += 16) {
    const __m128i bytes =
        _mm_loadu_si128(reinterpret_cast<const __m128i*>(next));
    const auto is = [&](char c) {
      return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c));
    };
    if (const int found = _mm_movemask_epi8(is(format_.delimiter) | is('"') |
                                            is('\n') | is('\r'))) {
      next += __builtin_ctz(found);
      break;
    }
  }
#endif
  for (; next < end; ++next) {
    if (!special_[static_cast<uint8_t>(*next)]) continue;
    if (*next == format_.delimiter || *next != '"') {
      field.end = *next == format_.delimiter ? Field::End::kDelimiter
                                             : Field::End::kLineBreak;
      break;
    }
    field.error = "Unquoted fields cannot have quotes inside";
  }
  field.text = {begin, static_cast<size_t>(next - begin)};
  field.readable = text->size();
  text->remove_prefix(next - begin);
  return field;
}

// `column` columns are filled, and `*excluded` fields were passed over.
inline bool CsvParser::Wants(int64_t field, size_t column,
                             size_t* excluded) const {
  if (!format_.selected.empty())
    return column < format_.selected.size() &&
           format_.selected[column] == field;
  if (*excluded == format_.excluded.size() ||
      format_.excluded[*excluded] != field)
    return true;
  ++*excluded;
  return false;
}

inline bool CsvParser::Store(absl::string_view field, size_t readable,
                             size_t column, int64_t row) {
  if (column >= outputs_.size()) return false;
  const Output& output = outputs_[column];
  const bool missing = field.empty() || field == format_.missing;
  if (missing && output.fallback == nullptr) return false;
  const auto store = [&](auto zero) {
    using T = decltype(zero);
    T* const value = static_cast<T*>(output.values) + row;
    if (missing) *value = *static_cast<const T*>(output.fallback);
    return missing || ParseNumber(field, value);
  };
  switch (output.dtype) {
    case DT_INT32:
      return store(int32_t{});
    case DT_INT64:
      return store(int64_t{});
    case DT_FLOAT:
      return store(float{});
    case DT_DOUBLE:
      return store(double{});
    default:
      auto* const value = static_cast<tstring*>(output.values) + row;
      if (missing) field = *static_cast<const tstring*>(output.fallback);
      arena_.Assign(field, missing ? 0 : readable, value);
      return true;
  }
}

absl::Status CsvParser::ErrorOfStore(absl::string_view field,
                                     size_t column) const {
  if (column >= outputs_.size()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "Expect ", outputs_.size(), " fields but have more in record"));
  }
  if (field.empty() || field == format_.missing) {
    return absl::InvalidArgumentError(
        absl::StrCat("Field ", column, " is required but missing in record!"));
  }
  return absl::InvalidArgumentError(
      absl::StrCat("Field ", column, " in record is not a valid ",
                   DataTypeString(outputs_[column].dtype), ": ", field));
}

bool CsvParser::Decode(absl::string_view record, int64_t row) {
  const char delimiter = format_.delimiter;
  if (record.empty() || delimiter == '"' || delimiter == '\n' ||
      delimiter == '\r')
    return false;
  size_t column = 0, excluded = 0;
  for (int64_t index = 0;; ++index) {
    const Field field = NextField(&record);
    if (field.error != nullptr || field.end == Field::End::kLineBreak)
      return false;
    if (Wants(index, column, &excluded)) {
      if (!Store(field.text, field.readable, column, row)) return false;
      if (++column == format_.selected.size()) return true;
    }
    if (field.end == Field::End::kText) return column == outputs_.size();
    record.remove_prefix(1);
  }
}

bool CsvParser::ReadFrom(absl::string_view* text, bool is_all, int64_t row,
                         absl::Status* status) {
  size_t column = 0, excluded = 0;
  Field field;
  int64_t index = 0;
  do {
    if (index > 0) text->remove_prefix(1);
    field = NextField(text);
    if (field.error != nullptr)
      status->Update(absl::InvalidArgumentError(field.error));
    if (Wants(index++, column, &excluded) && row >= 0) {
      if (!Store(field.text, field.readable, column, row) && status->ok())
        *status = ErrorOfStore(field.text, column);
      ++column;
    }
  } while (field.end == Field::End::kDelimiter);
  // A line feed may follow a carriage return.
  if (!is_all && (field.end == Field::End::kText || *text == "\r"))
    return false;
  if (!absl::ConsumePrefix(text, "\r\n") && !text->empty())
    text->remove_prefix(1);
  if (row >= 0 && column != outputs_.size()) {
    status->Update(absl::InvalidArgumentError(
        absl::StrCat("Expect ", outputs_.size(), " fields but have ", column,
                     " in record")));
  }
  return true;
}

absl::Status CsvParser::Read(TextStream* stream, int64_t row) {
  for (;; stream->Extend()) {
    absl::string_view text = stream->buffered();
    absl::Status status;
    quoted_lines_ = 0;
    if (!text.empty() &&
        ReadFrom(&text, absl::IsOutOfRange(stream->status()), row, &status)) {
      stream->Consume(stream->buffered().size() - text.size(),
                      1 + quoted_lines_);
      return status;
    }
    ABSL_RETURN_IF_ERROR(stream->status());
  }
}

}  // namespace vectorized
}  // namespace tensorflow
