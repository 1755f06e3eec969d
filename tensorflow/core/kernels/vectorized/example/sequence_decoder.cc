// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/example/sequence_decoder.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/example/example_wire.h"

namespace tensorflow {
namespace vectorized {
namespace {

// The lists of one feature in all records.
struct FoundLists {
  std::vector<ValueList> lists;
  // For each record that has been read, where its lists end.
  std::vector<size_t> ends;
  bool seen = false;  // In this record.
};

ListKind ListKindOf(DataType dtype) {
  return dtype == DT_FLOAT   ? ListKind::kFloat
         : dtype == DT_INT64 ? ListKind::kInt64
                             : ListKind::kBytes;
}

class SequenceScanner {
 public:
  SequenceScanner(Isa isa, absl::Span<const SequenceFeature> features)
      : isa_(isa), features_(features), found_(features.size()) {
    for (size_t i = 0; i < features.size(); ++i) {
      distinct_ &=
          index_[features[i].has_steps].try_emplace(features[i].name, i).second;
    }
  }

  const FoundLists& found(int feature) const { return found_[feature]; }

  bool Scan(std::string_view record) {
    if (!distinct_ || record.size() > kMaxMessageBytes) return false;
    WireReader reader(record);
    for (const bool steps : {false, true}) {
      std::string_view entries;
      if (reader.ReadTag(BytesTag(1 + steps)) &&
          (!reader.ReadBytes(&entries) || !ScanMap(entries, steps)))
        return false;
    }
    for (size_t i = 0; i < features_.size(); ++i) {
      const SequenceFeature& feature = features_[i];
      const bool optional = !feature.shape || feature.may_be_missing ||
                            feature.default_value.NumElements() > 0;
      if (!std::exchange(found_[i].seen, false) && !optional) return false;
      found_[i].ends.push_back(found_[i].lists.size());
    }
    return reader.done();
  }

 private:
  bool ScanMap(std::string_view entries, bool steps) {
    for (WireReader reader(entries); !reader.done();) {
      std::string_view entry, name, value;
      if (!reader.ReadField(BytesTag(1), &entry)) return false;
      WireReader fields(entry);
      if (!fields.ReadField(BytesTag(1), &name) ||
          !fields.ReadField(BytesTag(2), &value) || !fields.done())
        return false;
      const auto wanted = index_[steps].find(name);
      if (wanted == index_[steps].end()) continue;
      if (std::exchange(found_[wanted->second].seen, true) ||
          (!steps && !Add(wanted->second, value)))
        return false;
      for (WireReader list(value); steps && !list.done();) {
        std::string_view step;
        if (!list.ReadField(BytesTag(1), &step) || !Add(wanted->second, step))
          return false;
      }
    }
    return true;
  }

  bool Add(int index, std::string_view serialized) {
    const SequenceFeature& feature = features_[index];
    const ListKind kind = ListKindOf(feature.dtype);
    ValueList& list = found_[index].lists.emplace_back();
    if (!ReadList(serialized, kind, &list)) return false;
    const int64_t count = CountValues(isa_, kind, list);
    list.count = count;
    return count >= 0 &&
           (!feature.shape ||
            (count > 0 && count == feature.shape->num_elements()));
  }

  const Isa isa_;
  const absl::Span<const SequenceFeature> features_;
  // Of the context, and of the lists of steps.
  absl::flat_hash_map<std::string_view, int> index_[2];
  bool distinct_ = true;
  std::vector<FoundLists> found_;
};

absl::Span<const ValueList> ListsOfRecord(const FoundLists& found,
                                          size_t record) {
  const size_t begin = record == 0 ? 0 : found.ends[record - 1];
  return absl::MakeSpan(found.lists).subspan(begin, found.ends[record] - begin);
}

// Appends a column, and returns its values.
std::optional<Tensor> AddColumn(DataType dtype,
                                std::shared_ptr<const Packing> packing,
                                std::vector<Column>* columns) {
  absl::StatusOr<Tensor> flat =
      AllocateRows(RowAllocator(), dtype, packing->total(), {});
  if (!flat.ok() || !packing->valid()) return std::nullopt;
  columns->push_back(Column::Packed(*flat, std::move(packing)));
  return *std::move(flat);
}

template <typename T>
bool DecodeLists(Isa isa, const SequenceFeature& feature,
                 const FoundLists& found, Tensor* values) {
  T* const first = static_cast<T*>(values->data());
  T* next = first;
  for (size_t record = 0; record < found.ends.size(); ++record) {
    const absl::Span<const ValueList> lists = ListsOfRecord(found, record);
    if (lists.empty() && feature.shape && !feature.has_steps) {
      const int64_t count = feature.shape->num_elements();
      if (feature.default_value.NumElements() != count) return false;
      CopyScalars(feature.default_value, 0, count, values, next - first);
      next += count;
    }
    for (const ValueList& list : lists) {
      if (!DecodeValues(isa, list, list.count,
                        std::exchange(next, next + list.count)))
        return false;
    }
  }
  return true;
}

bool MakeColumns(Isa isa, const SequenceFeature& feature,
                 const FoundLists& found, std::vector<Column>* columns) {
  const int64_t records = found.ends.size(), rank = 1 + feature.has_steps;
  const bool dense = feature.shape.has_value();
  const TensorShape shape = feature.shape.value_or(TensorShape());
  if (shape.dims() > 8 || shape.num_elements() == 0) return false;
  const auto inner = shape.dim_sizes();
  auto values = std::make_shared<Packing>(
      dense ? feature.has_steps + inner.size() : 1, records);
  auto indices = std::make_shared<Packing>(2, records),
       sizes = std::make_shared<Packing>(!dense, records);
  for (int64_t record = 0; record < records; ++record) {
    const absl::Span<const ValueList> lists = ListsOfRecord(found, record);
    int64_t count = 0;
    for (const ValueList& list : lists) count += dense ? 1 : list.count;
    values->Add(Packing::Dims(&count, !dense || feature.has_steps), inner);
    indices->Add({count, rank});
    sizes->Add(Packing::Dims(&rank, !dense));
  }
  std::optional<Tensor> index_values, flat, size_values;
  if ((!dense && !(index_values = AddColumn(DT_INT64, indices, columns))) ||
      !(flat = AddColumn(feature.dtype, values, columns)) ||
      !(feature.dtype == DT_FLOAT ? DecodeLists<float>
        : feature.dtype == DT_INT64
            ? DecodeLists<int64_t>
            : DecodeLists<tstring>)(isa, feature, found, &*flat)) {
    return false;
  }
  if (dense && !feature.has_steps) return true;
  if (!(size_values = AddColumn(DT_INT64, sizes, columns))) return false;
  auto* size = static_cast<int64_t*>(size_values->data());
  auto* index = dense ? nullptr : static_cast<int64_t*>(index_values->data());
  for (int64_t record = 0; record < records; ++record) {
    const absl::Span<const ValueList> lists = ListsOfRecord(found, record);
    if (feature.has_steps) *size++ = lists.size();
    if (dense) continue;
    int64_t longest = 0;
    for (size_t step = 0; step < lists.size(); ++step) {
      longest = std::max<int64_t>(longest, lists[step].count);
      for (int64_t i = 0; i < lists[step].count; ++i) {
        if (feature.has_steps) *index++ = step;
        *index++ = i;
      }
    }
    *size++ = longest;
  }
  return true;
}

}  // namespace

bool DecodeSequenceExamples(Isa isa, absl::Span<const SequenceFeature> features,
                            absl::Span<const tstring> records,
                            std::vector<std::vector<Column>>* columns) {
  SequenceScanner scanner(isa, features);
  for (const tstring& record : records) {
    if (!scanner.Scan({record.data(), record.size()})) return false;
  }
  columns->resize(features.size());
  for (size_t i = 0; i < features.size(); ++i) {
    if (!MakeColumns(isa, features[i], scanner.found(i), &(*columns)[i]))
      return false;
  }
  return true;
}

}  // namespace vectorized
}  // namespace tensorflow
