// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/runtime/saved_origins.h"

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/lib/core/coding.h"

namespace tensorflow {
namespace vectorized {
namespace {

std::string OriginsKey(size_t index) { return absl::StrCat("origins_", index); }

// A row is three varints: 0 for a batch, 1 if it is unknown or else its source,
// and how far its number and offset are from the last row's. A batch has its
// size for a number.
constexpr uint64_t kBatchRow = 0, kFirstSource = 2;

Saved SaveList(absl::Span<const Origin> rows) {
  SourceIndex index;
  std::vector<Origin> of_batches;
  std::string entries;
  std::array<int64_t, 2> last = {};
  for (const Origin& row : rows) {
    const Source* const source = row.source;
    const bool is_batch = source && source->kind == Source::Kind::kBatches;
    for (int64_t i = 0; is_batch && i < source->size; ++i)
      of_batches.push_back(source->rows.At(row.number * source->step + i));
    core::PutVarint64(&entries, is_batch
                                    ? kBatchRow
                                    : kFirstSource + index.EntryOf(row).source);
    for (const int i : {0, 1}) {
      const int64_t value = i == 1     ? row.offset
                            : is_batch ? source->size
                                       : row.number;
      const int64_t step = value - std::exchange(last[i], value);
      core::PutVarint64(&entries,
                        static_cast<uint64_t>(step) << 1 ^ step >> 63);
    }
  }
  Tensor kinds(DT_INT64, {index.size()}), paths(DT_STRING, {index.size()});
  for (int32_t i = 0; i < index.size(); ++i) {
    kinds.vec<int64_t>()(i) = static_cast<int64_t>(index.source(i)->kind);
    paths.vec<tstring>()(i) = index.source(i)->path;
  }
  Saved saved;
  saved.Put("entries", Tensor(tstring(entries)));
  saved.Put("kinds", std::move(kinds));
  saved.Put("paths", std::move(paths));
  if (!of_batches.empty()) saved.Put("batches", SaveList(of_batches));
  return saved;
}

// Returns it with the number of its rows.
absl::StatusOr<std::pair<OriginList, int64_t>> RestoreList(const Saved& saved) {
  if (!saved.Has("entries")) return std::pair(OriginList(), 0);
  ABSL_ASSIGN_OR_RETURN(const Tensor entries, saved.GetTensor("entries"));
  ABSL_ASSIGN_OR_RETURN(const Tensor kinds, saved.GetTensor("kinds"));
  ABSL_ASSIGN_OR_RETURN(const Tensor paths, saved.GetTensor("paths"));
  const auto damaged = [] { return MisfitError("the origins of rows"); };
  if (entries.dtype() != DT_STRING || entries.dims() != 0 ||
      kinds.dtype() != DT_INT64 || paths.dtype() != DT_STRING ||
      kinds.shape() != paths.shape()) {
    return damaged();
  }
  std::vector<SourcePtr> sources(kFirstSource);
  for (int64_t i = 0; i < kinds.NumElements(); ++i) {
    const uint64_t kind = kinds.flat<int64_t>()(i);
    if (kind >= static_cast<uint64_t>(Source::Kind::kBatches)) return damaged();
    sources.push_back(Source::Make(static_cast<Source::Kind>(kind),
                                   paths.flat<tstring>()(i)));
  }
  ABSL_ASSIGN_OR_RETURN(auto of_batches, RestoreList(saved.Child("batches")));
  SourceIndex index;
  std::vector<ListedOrigins::Entry> rows;
  std::array<uint64_t, 2> last = {};
  for (absl::string_view rest = entries.scalar<tstring>()(); !rest.empty();) {
    uint64_t source, step;
    if (!core::GetVarint64(&rest, &source) || source >= sources.size())
      return damaged();
    for (uint64_t& value : last) {
      if (!core::GetVarint64(&rest, &step)) return damaged();
      value += step >> 1 ^ -(step & 1);
    }
    const int64_t number = last[0], offset = last[1];
    if (source != kBatchRow) {
      rows.push_back(index.EntryOf({sources[source].get(), number, offset}));
      continue;
    }
    if (number <= 0 || number > of_batches.second - of_batches.first.begin)
      return damaged();
    rows.push_back(index.EntryOf(
        Origins(of_batches.first).Batched(number, 0).lists()[0].At(0)));
    of_batches.first.begin += number;
  }
  const int64_t count = rows.size();
  return std::pair(index.List(std::move(rows)), count);
}

}  // namespace

void SaveOrigins(const Origins& origins, int64_t rows, Saved* saved) {
  for (size_t i = 0; i < origins.lists().size(); ++i) {
    std::vector<Origin> all(rows);
    for (int64_t row = 0; row < rows; ++row)
      all[row] = origins.lists()[i].At(row);
    saved->Put(OriginsKey(i), SaveList(all));
  }
}

absl::StatusOr<Origins> RestoreOrigins(const Saved& saved, int64_t rows) {
  Origins origins;
  for (size_t i = 0; saved.Child(OriginsKey(i)).Has("entries"); ++i) {
    ABSL_ASSIGN_OR_RETURN(const auto list,
                          RestoreList(saved.Child(OriginsKey(i))));
    if (list.second != rows) return MisfitError("the origin of each row");
    origins.Add(Origins(list.first));
  }
  return origins;
}

}  // namespace vectorized
}  // namespace tensorflow
