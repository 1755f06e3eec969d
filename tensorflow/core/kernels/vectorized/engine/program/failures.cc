// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/failures.h"

#include <algorithm>
#include <optional>
#include <string>

#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/example/example.pb.h"
#include "tensorflow/core/kernels/vectorized/common/message_text.h"

namespace tensorflow {
namespace vectorized {
namespace {

// The payloads that carry the notes.
constexpr char kFailedRowNote[] = "vectorized/row";
constexpr char kBatchSizeNote[] = "vectorized/rows";
constexpr char kFilesNote[] = "vectorized/files";

// The number that follows `words`.
std::optional<int64_t> NumberAfter(absl::string_view words,
                                   absl::string_view text) {
  const size_t at = text.find(words);
  if (at == text.npos) return std::nullopt;
  text.remove_prefix(at + words.size());
  int64_t number;
  return absl::SimpleAtoi(text.substr(0, text.find_first_not_of("0123456789")),
                          &number)
             ? std::optional(number)
             : std::nullopt;
}

// A sentence on the dense feature that `message` names, if it has the wrong
// length in `record`. A SequenceExample's context lies where an Example has its
// features.
std::string WrongLength(const tstring& record, const Tensor& keys,
                        const AttrValue& shapes, absl::string_view message) {
  Example example;
  if (!example.ParseFromString(absl::string_view(record))) return "";
  const auto& features = example.features().feature();
  for (int i = 0;
       i < std::min<int64_t>(keys.NumElements(), shapes.list().shape_size());
       ++i) {
    const absl::string_view key = static_cast<const tstring*>(keys.data())[i];
    const auto feature = features.find(key);
    if (feature == features.end() || !absl::StrContains(message, key)) continue;
    const int64_t wanted =
                      PartialTensorShape(shapes.list().shape(i)).num_elements(),
                  length = feature->second.bytes_list().value_size() +
                           feature->second.float_list().value_size() +
                           feature->second.int64_list().value_size();
    if (wanted >= 0 && length != wanted) {
      return absl::StrCat("\nThe feature ", QuotedPath(key), " has ", length,
                          " values, and should have ", wanted, ".");
    }
  }
  return "";
}

}  // namespace

absl::Status ExplainFailure(const Step& step, absl::Span<const Tensor> inputs,
                            absl::Status error) {
  const std::string& op = step.def().op();
  const absl::string_view message = error.message();
  std::optional<int64_t> row;
  if (op == "DecodeCSV") row = NumberAfter(" in record ", message);
  if (op == "ParseTensorV1000") row = NumberAfter("ParseTensor, row ", message);
  if (op == "ParseExampleV2") row = NumberAfter(", Index: ", message);
  if (!row && (op == "ParseExampleV2" || op == "ParseSequenceExampleV2")) {
    const AttrValue& shapes = step.def().attr().at(
        op == "ParseExampleV2" ? "dense_shapes" : "context_dense_shapes");
    for (int64_t i = 0; !row && i < inputs[0].NumElements(); ++i) {
      const std::string more =
          WrongLength(static_cast<const tstring*>(inputs[0].data())[i],
                      inputs[3], shapes, message);
      if (more.empty()) continue;
      row = i;
      error = absl::Status(error.code(), absl::StrCat(message, more));
    }
  }
  if (row && inputs[0].dims() == 1 && *row < inputs[0].NumElements()) {
    error.SetPayload(kFailedRowNote,
                     absl::Cord(absl::string_view(absl::StrCat(*row))));
    error.SetPayload(
        kBatchSizeNote,
        absl::Cord(absl::string_view(absl::StrCat(inputs[0].NumElements()))));
  }
  return error;
}

void NoteFilesRead(const Origins& files, absl::Status* error) {
  if (!files.empty() && !error->GetPayload(kFilesNote))
    error->SetPayload(kFilesNote,
                      absl::Cord(absl::string_view(files.Describe())));
}

std::string DescribeFailed(const Origins& rows, const absl::Status& error) {
  const auto note = [&](const char* name) {
    return std::string(error.GetPayload(name).value_or(absl::Cord()));
  };
  Origins::Place place;
  const bool has_place = absl::SimpleAtoi(note(kFailedRowNote), &place.row) &&
                         absl::SimpleAtoi(note(kBatchSizeNote), &place.size);
  const std::string own = rows.Describe(has_place ? std::optional(place)
                                                  : std::nullopt),
                    files = note(kFilesNote);
  return absl::StrCat(files, files.empty() || own.empty() ? "" : "; ", own);
}

absl::Status WithOriginOfFailed(const Origins& rows, absl::Status error) {
  const std::string origins = DescribeFailed(rows, error);
  for (const char* note : {kFailedRowNote, kBatchSizeNote, kFilesNote})
    error.ErasePayload(note);
  return WithOrigin(error, origins);
}

}  // namespace vectorized
}  // namespace tensorflow
