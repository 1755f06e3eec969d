// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/runtime/saved_origins.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace tensorflow {
namespace vectorized {
namespace {

using OriginEntry = ListedOrigins::Entry;
constexpr int64_t kOriginFields = sizeof(OriginEntry) / sizeof(int64_t);

std::string OriginsKey(size_t index) { return absl::StrCat("origins_", index); }

// A batch becomes a source of its own, since others may be gone.
Saved SaveList(const OriginList& list, int64_t rows) {
  Saved saved;
  SourceIndex index;
  Tensor entries(DT_INT64, {rows, kOriginFields});
  for (int64_t row = 0; row < rows; ++row) {
    Origin origin = list.At(row);
    if (const Source* source = origin.source;
        source && source->kind == Source::Kind::kBatches) {
      saved.Put(absl::StrCat("batch_", row),
                SaveList({source->rows.table,
                          source->rows.begin + origin.number * source->step},
                         source->size));
      origin = {};
    }
    static_cast<OriginEntry*>(entries.data())[row] = index.EntryOf(origin);
  }
  Tensor kinds(DT_INT64, {index.size()}), paths(DT_STRING, {index.size()});
  for (int32_t i = 0; i < index.size(); ++i) {
    kinds.vec<int64_t>()(i) = static_cast<int64_t>(index.source(i)->kind);
    paths.vec<tstring>()(i) = index.source(i)->path;
  }
  saved.Put("entries", std::move(entries));
  saved.Put("kinds", std::move(kinds));
  saved.Put("paths", std::move(paths));
  return saved;
}

// Returns it with the number of its rows.
absl::StatusOr<std::pair<OriginList, int64_t>> RestoreList(const Saved& saved) {
  ABSL_ASSIGN_OR_RETURN(const Tensor entries, saved.GetTensor("entries"));
  ABSL_ASSIGN_OR_RETURN(const Tensor kinds, saved.GetTensor("kinds"));
  ABSL_ASSIGN_OR_RETURN(const Tensor paths, saved.GetTensor("paths"));
  const auto damaged = [] { return MisfitError("the origins of rows"); };
  if (entries.dtype() != DT_INT64 || entries.dims() != 2 ||
      entries.dim_size(0) == 0 || entries.dim_size(1) != kOriginFields ||
      kinds.dtype() != DT_INT64 || paths.dtype() != DT_STRING ||
      kinds.shape() != paths.shape()) {
    return damaged();
  }
  std::vector<SourcePtr> sources;
  for (int64_t i = 0; i < kinds.NumElements(); ++i) {
    const uint64_t kind = kinds.flat<int64_t>()(i);
    if (kind >= static_cast<uint64_t>(Source::Kind::kBatches)) return damaged();
    sources.push_back(Source::Make(static_cast<Source::Kind>(kind),
                                   paths.flat<tstring>()(i)));
  }
  SourceIndex index;
  std::vector<OriginEntry> restored;
  for (int64_t row = 0; row < entries.dim_size(0); ++row) {
    const auto [source, number, offset] =
        static_cast<const OriginEntry*>(entries.data())[row];
    if (source >= kinds.NumElements()) return damaged();
    if (const Saved& batch = saved.Child(absl::StrCat("batch_", row));
        batch.Has("entries")) {
      ABSL_ASSIGN_OR_RETURN(const auto rows, RestoreList(batch));
      restored.push_back(index.EntryOf(
          Origins(rows.first).Batched(rows.second, 0).lists()[0].At(0)));
    } else {
      restored.push_back(index.EntryOf(
          {source < 0 ? nullptr : sources[source].get(), number, offset}));
    }
  }
  return std::pair(index.List(std::move(restored)), entries.dim_size(0));
}

}  // namespace

void SaveOrigins(const Origins& origins, int64_t rows, Saved* saved) {
  for (size_t i = 0; i < origins.lists().size(); ++i)
    saved->Put(OriginsKey(i), SaveList(origins.lists()[i], rows));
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
