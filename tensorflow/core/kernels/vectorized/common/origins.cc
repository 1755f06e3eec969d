// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/common/origins.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tensorflow/core/kernels/vectorized/common/message_text.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr size_t kMostLists = 4;
constexpr int64_t kRowsToName = 3;

struct GatheredOrigins final : OriginTable {
  GatheredOrigins(OriginList list, absl::Span<const int64_t> rows)
      : list(std::move(list)), rows(rows.begin(), rows.end()) {}
  Origin At(int64_t row) const override { return list.At(rows[row]); }

  OriginList list;
  std::vector<int64_t> rows;
};

struct ConcatenatedOrigins final : OriginTable {
  Origin At(int64_t row) const override {
    const size_t part = absl::c_upper_bound(starts, row) - starts.begin() - 1;
    return parts[part].At(row - starts[part]);
  }

  std::vector<OriginList> parts;
  std::vector<int64_t> starts;
};

struct MergedOrigins final : OriginTable {
  Origin At(int64_t row) const override {
    return parts[rows[row].first].At(rows[row].second);
  }

  std::vector<OriginList> parts;
  std::vector<std::pair<int32_t, int32_t>> rows;  // A part, and a row of it.
};

// The row at `place` of a batch of `size`, or else the whole.
Origin PartOf(const Origin& whole, int64_t place, int64_t size) {
  const Source* const source = whole.source;
  return source != nullptr && source->size == size
             ? source->rows.At(whole.number * source->step + place)
             : whole;
}

struct DividedOrigins final : OriginTable {
  DividedOrigins(OriginList list, int64_t size)
      : list(std::move(list)), size(size) {}
  Origin At(int64_t row) const override {
    return PartOf(list.At(row / size), row % size, size);
  }

  OriginList list;
  int64_t size;
};

struct UnevenlyDividedOrigins final : OriginTable {
  UnevenlyDividedOrigins(OriginList list, std::vector<int64_t> starts)
      : list(std::move(list)), starts(std::move(starts)) {}
  Origin At(int64_t row) const override {
    const auto next = absl::c_upper_bound(starts, row);
    return PartOf(list.At(next - starts.begin() - 1), row - next[-1],
                  *next - next[-1]);
  }

  OriginList list;
  std::vector<int64_t> starts;
};

size_t MostLists(absl::Span<const Origins::Part> parts) {
  size_t most = 0;
  for (const auto& part : parts)
    most = std::max(most, part.first.lists().size());
  return most;
}

std::vector<OriginList> ListOfEach(absl::Span<const Origins::Part> parts,
                                   size_t index) {
  std::vector<OriginList> lists;
  lists.reserve(parts.size());
  for (const auto& [origins, rows] : parts)
    lists.push_back(index < origins.lists().size() ? origins.lists()[index]
                                                   : OriginList());
  return lists;
}

std::string InWords(const Origin& origin) {
  if (origin.source == nullptr) return "";
  const Source& source = *origin.source;
  const std::string path = QuotedPath(source.path);
  const auto numbered = [&](absl::string_view noun, int64_t first) {
    return origin.number < 0 ? absl::StrCat("the ", noun)
                             : absl::StrCat(noun, " ", origin.number + first);
  };
  const std::string offset = absl::StrCat(" at offset ", origin.offset);
  switch (source.kind) {
    case Source::Kind::kArray:
      return absl::StrCat("index ", origin.number, " of from_tensor_slices");
    case Source::Kind::kRecords:
      return absl::StrCat(numbered("record", 0), offset, " of ", path);
    case Source::Kind::kLines:
      return absl::StrCat(numbered("line", 1), origin.number < 0 ? offset : "",
                          " of ", path);
    case Source::Kind::kFile:
      return absl::StrCat("the file ", path);
    case Source::Kind::kCache:
      return absl::StrCat(numbered("element", 0), " of the cache ", path);
    case Source::Kind::kBatches:
      break;
  }
  std::vector<std::string> rows;
  for (int64_t place = 0; place < std::min(source.size, kRowsToName); ++place) {
    std::string row = InWords(PartOf(origin, place, source.size));
    if (!row.empty() && !absl::c_linear_search(rows, row))
      rows.push_back(std::move(row));
  }
  if (rows.empty()) return "";
  return absl::StrCat("a batch of ", source.size, " that starts with (",
                      absl::StrJoin(rows, ", "), ")");
}

}  // namespace

std::shared_ptr<Source> Source::Make(Kind kind, absl::string_view path) {
  auto source = std::make_shared<Source>();
  source->kind = kind;
  source->path = path;
  return source;
}

int32_t SourceIndex::Add(const Source& source) {
  if (size_ == capacity_) {
    // Tables keep the old array.
    std::shared_ptr<SourcePtr[]> larger(
        new SourcePtr[capacity_ = 2 * size_ + 1]);
    std::copy_n(sources_.get(), size_, larger.get());
    sources_ = std::move(larger);
  }
  sources_[size_] = source.shared_from_this();
  return size_++;
}

OriginList SourceIndex::List(std::vector<ListedOrigins::Entry> entries) const {
  auto table = std::make_shared<ListedOrigins>();
  table->sources = std::shared_ptr<const SourcePtr>(sources_, sources_.get());
  table->entries = std::move(entries);
  return {std::move(table)};
}

template <typename MakeTable>
Origins Origins::Map(MakeTable make) const {
  Origins result;
  for (const OriginList& list : lists_) result.lists_.push_back({make(list)});
  return result;
}

Origins Origins::Concatenate(absl::Span<const Part> parts) {
  if (parts.size() == 1) return parts[0].first;
  Origins result;
  for (size_t i = 0, count = MostLists(parts); i < count; ++i) {
    auto table = std::make_shared<ConcatenatedOrigins>();
    table->parts = ListOfEach(parts, i);
    table->starts.reserve(parts.size());
    int64_t start = 0;
    for (const Part& part : parts)
      table->starts.push_back(std::exchange(start, start + part.second));
    result.lists_.push_back({std::move(table)});
  }
  return result;
}

Origins Origins::Merge(absl::Span<const Part> parts,
                       absl::Span<const int32_t> sources) {
  if (parts.size() == 1) return parts[0].first;
  Origins result;
  for (size_t i = 0, count = MostLists(parts); i < count; ++i) {
    auto table = std::make_shared<MergedOrigins>();
    table->parts = ListOfEach(parts, i);
    table->rows.resize(sources.size());
    std::vector<int32_t> next(parts.size());
    absl::c_transform(sources, table->rows.begin(), [&](int32_t part) {
      return std::pair(part, next[part]++);
    });
    result.lists_.push_back({std::move(table)});
  }
  return result;
}

Origins Origins::Gather(absl::Span<const int64_t> rows) const {
  return Map([&](const OriginList& list) {
    return std::make_shared<GatheredOrigins>(list, rows);
  });
}

void Origins::Add(const Origins& more) {
  for (const OriginList& list : more.lists_) {
    if (lists_.size() < kMostLists) lists_.push_back(list);
  }
}

Origins Origins::Batched(int64_t size, int64_t step) const {
  return Map([&](const OriginList& list) {
    const std::shared_ptr<Source> batches =
        Source::Make(Source::Kind::kBatches);
    batches->rows = list;
    batches->size = size;
    batches->step = step;
    return batches;
  });
}

Origins Origins::Divided(int64_t size) const {
  return Map([&](const OriginList& list) {
    return std::make_shared<DividedOrigins>(list, std::max<int64_t>(size, 1));
  });
}

Origins Origins::Divided(const std::vector<int64_t>& starts) const {
  return Map([&](const OriginList& list) {
    return std::make_shared<UnevenlyDividedOrigins>(list, starts);
  });
}

bool Origins::Follows(const Origins& first, int64_t rows) const {
  return absl::c_equal(lists_, first.lists_,
                       [&](const OriginList& own, const OriginList& other) {
                         return own.table == other.table &&
                                own.begin == other.begin + rows;
                       });
}

std::string Origins::Describe(std::optional<Place> place) const {
  std::vector<std::string> all;
  for (const OriginList& list : lists_) {
    std::string words = InWords(
        place ? PartOf(list.At(0), place->row, place->size) : list.At(0));
    if (!words.empty() && !absl::c_linear_search(all, words))
      all.push_back(std::move(words));
  }
  return absl::StrJoin(all, "; ");
}

absl::Status WithOrigin(const absl::Status& error, absl::string_view origins,
                        absl::string_view what) {
  if (origins.empty() || error.ok() || absl::IsCancelled(error)) return error;
  absl::Status result(error.code(),
                      absl::StrCat(AsText(error.message()), "\n", what,
                                   " came from ", origins, "."));
  error.ForEachPayload([&](absl::string_view type, const absl::Cord& value) {
    result.SetPayload(type, value);
  });
  return result;
}

}  // namespace vectorized
}  // namespace tensorflow
