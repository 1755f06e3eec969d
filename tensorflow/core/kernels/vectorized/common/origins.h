// SPDX-License-Identifier: Apache-2.0
// Where rows came from, so that an error can name the input that was bad.
//
// Few rows ever fail, so an operator only notes what it has done to a block,
// and the origin of a row is worked out when it is asked for.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_ORIGINS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_ORIGINS_H_

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace tensorflow {
namespace vectorized {

struct Source;
using SourcePtr = std::shared_ptr<const Source>;

// A row of a source. Whatever is not known is null or negative.
struct Origin {
  const Source* source = nullptr;
  int64_t number = -1;
  int64_t offset = -1;
};

// It does not change, and keeps its sources alive.
class OriginTable {
 public:
  virtual ~OriginTable() = default;
  virtual Origin At(int64_t row) const = 0;
};

// The rows of a table from `begin` on.
struct OriginList {
  Origin At(int64_t row) const {
    return table ? table->At(begin + row) : Origin();
  }

  std::shared_ptr<const OriginTable> table;
  int64_t begin = 0;
};

// Something that has numbered rows.
struct Source final : OriginTable, std::enable_shared_from_this<Source> {
  // Checkpoints have these numbers.
  enum class Kind { kArray, kRecords, kLines, kFile, kCache, kBatches };

  static std::shared_ptr<Source> Make(Kind kind, absl::string_view path = "");

  Origin At(int64_t row) const override { return {this, row, -1}; }

  Kind kind;
  std::string path;
  // Batch `i` has `size` of the `rows`, from `i * step` on.
  OriginList rows;
  int64_t size = 0;
  int64_t step = 0;
};

// The origin of each row, spelled out.
struct ListedOrigins final : OriginTable {
  struct Entry {
    int64_t source;  // A place among `sources`.
    int64_t number;
    int64_t offset;
  };

  Origin At(int64_t row) const override {
    const Entry& entry = entries[row];
    return {entry.source < 0 ? nullptr : sources.get()[entry.source].get(),
            entry.number, entry.offset};
  }

  std::shared_ptr<const SourcePtr> sources;  // The first of an array.
  std::vector<Entry> entries;
};

// Gives each source that it is shown a place in an array.
class SourceIndex {
 public:
  ListedOrigins::Entry EntryOf(const Origin& origin) {
    if (origin.source == nullptr) return {-1, -1, -1};
    const uint64_t hash =
        reinterpret_cast<uintptr_t>(origin.source) * 0x9e3779b97f4a7c15;
    int32_t& place = recent_[hash >> 56];
    if (place >= size_ || sources_[place].get() != origin.source)
      place = Add(*origin.source);
    return {place, origin.number, origin.offset};
  }

  // It may hold a source twice.
  int32_t size() const { return size_; }
  const Source* source(int64_t place) const {
    return place < 0 ? nullptr : sources_[place].get();
  }

  // Other threads may read the table while more sources are added.
  OriginList List(std::vector<ListedOrigins::Entry> entries) const;

 private:
  int32_t Add(const Source& source);

  std::shared_ptr<SourcePtr[]> sources_;
  int32_t size_ = 0;
  int32_t capacity_ = 0;
  std::array<int32_t, 256> recent_ = {};
};

// The origins of some consecutive rows. A row has several if it was zipped, or
// if a file was read for it.
class Origins {
 public:
  using Lists = absl::InlinedVector<OriginList, 1>;
  // So many rows.
  using Part = std::pair<Origins, int64_t>;

  Origins() = default;
  explicit Origins(OriginList list) : lists_({std::move(list)}) {}

  // These three are like those of `Column`.
  static Origins Concatenate(absl::Span<const Part> parts);
  static Origins Merge(absl::Span<const Part> parts,
                       absl::Span<const int32_t> sources);
  Origins Gather(absl::Span<const int64_t> rows) const;

  bool empty() const { return lists_.empty(); }
  const Lists& lists() const { return lists_; }

  // Adds other origins of the same rows, up to a few.
  void Add(const Origins& more);

  void DropFront(int64_t rows) {
    for (OriginList& list : lists_) list.begin += rows;
  }
  Origins From(int64_t row) const {
    Origins rest = *this;
    rest.DropFront(row);
    return rest;
  }

  // Those of batches of `size` rows, which start `step` rows apart.
  Origins Batched(int64_t size, int64_t step) const;

  // Those of the parts of our rows, of which each has `size`. The parts of a
  // batch of that size are taken for the rows that it was made of.
  Origins Divided(int64_t size) const;
  // The same where row `i` has the parts from `starts[i]` to `starts[i + 1]`.
  Origins Divided(const std::vector<int64_t>& starts) const;

  // Whether they are those of `first`, after so many of its rows.
  bool Follows(const Origins& first, int64_t rows) const;

  // One row of a batch of `size`.
  struct Place {
    int64_t row;
    int64_t size;
  };

  // The origins of the first row in words, or nothing. If it is a batch, they
  // are those of the row at `place`, or else of its first few.
  std::string Describe(std::optional<Place> place = std::nullopt) const;

 private:
  // Makes a list of each of ours.
  template <typename MakeTable>
  Origins Map(MakeTable make) const;

  Lists lists_;
};

// Adds a line to the message of an error, unless `origins` is empty.
absl::Status WithOrigin(const absl::Status& error, absl::string_view origins,
                        absl::string_view what = "The input");

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_ORIGINS_H_
