// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/operators/origin_store.h"

#include <utility>
#include <vector>

namespace tensorflow {
namespace vectorized {

void OriginStore::Put(const Origins& origins, absl::Span<const int64_t> places,
                      int64_t size) {
  if (lists_.size() < origins.lists().size())
    lists_.resize(origins.lists().size());
  for (size_t i = 0; i < lists_.size(); ++i) {
    const OriginList list =
        i < origins.lists().size() ? origins.lists()[i] : OriginList();
    lists_[i].resize(size, {-1, -1, -1});
    for (size_t row = 0; row < places.size(); ++row)
      lists_[i][places[row]] = sources_.EntryOf(list.At(row));
  }
  if (sources_.size() > most_sources_ + size / 8 + 256) DropUnusedSources();
}

void OriginStore::DropUnusedSources() {
  SourceIndex used;
  std::vector<int64_t> places(sources_.size(), -1);
  for (auto& list : lists_) {
    for (ListedOrigins::Entry& entry : list) {
      if (entry.source < 0) continue;
      int64_t& place = places[entry.source];
      if (place < 0)
        place = used.EntryOf({sources_.source(entry.source)}).source;
      entry.source = place;
    }
  }
  sources_ = std::move(used);
  most_sources_ = 2 * sources_.size();
}

Origins OriginStore::Get(absl::Span<const int64_t> places) const {
  Origins origins;
  for (const auto& list : lists_) {
    std::vector<ListedOrigins::Entry> entries;
    entries.reserve(places.size());
    for (const int64_t place : places) entries.push_back(list[place]);
    origins.Add(Origins(sources_.List(std::move(entries))));
  }
  return origins;
}

Origins OriginStore::All() && {
  Origins origins;
  for (auto& list : lists_)
    origins.Add(Origins(sources_.List(std::move(list))));
  return origins;
}

}  // namespace vectorized
}  // namespace tensorflow
