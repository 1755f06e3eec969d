// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/example/example_wire.h"

#include <cstring>
#include <string_view>
#include <vector>

namespace tensorflow {
namespace vectorized {
namespace {

constexpr uint8_t kFeaturesTag = BytesTag(1);
constexpr uint8_t kEntryTag = BytesTag(1);
constexpr uint8_t kKeyTag = BytesTag(1);
constexpr uint8_t kFeatureTag = BytesTag(2);

// How many keys that nobody asked for are remembered.
constexpr size_t kMaxOtherKeys = 4096;

uint64_t Load(const char* bytes) {
  uint64_t word;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

// A list that is `present()` is seen, but an empty Feature is seen too.
bool Seen(const ValueList& list) { return list.present() || list.count != 0; }

bool ReadList(std::string_view feature, uint8_t kind, ValueList* list) {
  if (Seen(*list)) return false;
  if (feature.empty()) {
    list->count = 1;
    return true;
  }
  WireReader reader(feature);
  std::string_view values;
  if (!reader.ReadField(kind, &values) || !reader.done()) return false;
  if (kind != static_cast<uint8_t>(ListKind::kBytes) && !values.empty()) {
    WireReader packed(values);
    if (!packed.ReadField(kValueTag, &values) || !packed.done()) return false;
  }
  *list = {values.data(), static_cast<uint32_t>(values.size()), 0};
  return true;
}

}  // namespace

ExampleScanner::ExampleScanner(const std::vector<FeatureKey>& features)
    : max_keys_(1 + features.size() + kMaxOtherKeys) {
  keys_.reserve(1 + features.size());
  index_.reserve(features.size());
  // No bits match this pattern under an empty mask.
  keys_.push_back({{}, {1, 1}, {0, 0}, -1, 0});
  for (size_t i = 0; i < features.size(); ++i) {
    AddKey(features[i].name, i, features[i].kind);
  }
  distinct_ = index_.size() == features.size();
}

int ExampleScanner::AddKey(std::string_view name, int feature, ListKind kind) {
  Key key{name, {}, {}, feature, static_cast<uint8_t>(kind)};
  char pattern[kPatternBytes] = {kKeyTag, static_cast<char>(name.size())};
  const size_t size = 2 + name.copy(pattern + 2, kPatternBytes - 2);
  std::memcpy(key.pattern, pattern, kPatternBytes);
  std::memset(key.mask, 0xff, size);
  keys_.push_back(key);
  return index_[name] = keys_.size() - 1;
}

int ExampleScanner::FindKey(std::string_view name) {
  if (const auto found = index_.find(name); found != index_.end()) {
    return found->second;
  }
  return keys_.size() < max_keys_ ? AddKey(name, -1, ListKind::kBytes) : 0;
}

bool ExampleScanner::Scan(std::string_view record, ValueList* lists,
                          size_t stride) {
  if (!distinct_ || record.size() > kMaxMessageBytes) return false;
  for (WireReader reader(record); !reader.done();) {
    std::string_view features;
    if (!reader.ReadField(kFeaturesTag, &features) ||
        !ScanFeatures(features, lists, stride)) {
      return false;
    }
  }
  return true;
}

// An entry of under 128 bytes has lengths of one byte, which all follow from
// the first. Returns its end if it is such an entry, for `key`, with one field
// in its list. Otherwise returns null, having changed nothing.
inline const char* ExampleScanner::ScanShortEntry(const Key& key,
                                                  const char* entry,
                                                  const char* end,
                                                  ValueList* lists,
                                                  size_t stride) const {
  const size_t name_size = key.name.size();
  const size_t room = end - entry;
  if (room < 2 + kPatternBytes || room < 4 + name_size + 8) return nullptr;
  const size_t size = static_cast<uint8_t>(entry[1]);
  if (entry[0] != kEntryTag || size >= 0x80 || size + 2 > room ||
      size < name_size + 8 ||
      (Load(entry + 2) & key.mask[0]) != key.pattern[0] ||
      (Load(entry + 10) & key.mask[1]) != key.pattern[1] ||
      (name_size > kPatternBytes - 2 &&
       std::memcmp(entry + 4, key.name.data(), name_size) != 0)) {
    return nullptr;
  }
  const char* feature = entry + 4 + name_size;
  const uint64_t values = size - name_size - 8;
  const uint64_t expected = kFeatureTag | (values + 4) << 8 |
                            uint64_t{key.kind} << 16 | (values + 2) << 24 |
                            uint64_t{kValueTag} << 32 | values << 40;
  const uint64_t wrong = Load(feature) ^ expected;
  if (key.feature < 0)
    return (wrong & 0xffff) == 0 ? entry + 2 + size : nullptr;
  ValueList& list = lists[key.feature * stride];
  if (wrong << 16 != 0 || Seen(list)) return nullptr;
  const uint32_t header =
      key.kind == static_cast<uint8_t>(ListKind::kBytes) ? 2 : 0;
  list = {feature + 6 - header, static_cast<uint32_t>(values) + header, 0};
  return entry + 2 + size;
}

bool ExampleScanner::ScanFeatures(std::string_view features, ValueList* lists,
                                  size_t stride) {
  const char* entry = features.data();
  const char* const end = entry + features.size();
  for (int last = 0; entry < end;) {
    const int guess = keys_[last].next;
    if (const char* next =
            ScanShortEntry(keys_[guess], entry, end, lists, stride)) {
      entry = next;
      last = guess;
      continue;
    }
    WireReader reader({entry, static_cast<size_t>(end - entry)});
    std::string_view fields, name, feature;
    if (!reader.ReadField(kEntryTag, &fields)) return false;
    entry = reader.rest().data();
    reader = WireReader(fields);
    if (!reader.ReadField(kKeyTag, &name) ||
        !reader.ReadField(kFeatureTag, &feature) || !reader.done()) {
      return false;
    }
    const int found =
        guess != 0 && keys_[guess].name == name ? guess : FindKey(name);
    keys_[last].next = found;
    last = found;
    const Key& key = keys_[found];
    if (key.feature >= 0 &&
        !ReadList(feature, key.kind, &lists[key.feature * stride])) {
      return false;
    }
  }
  return true;
}

int64_t CountValues(Isa isa, ListKind kind, const ValueList& list) {
  if (kind == ListKind::kInt64) return CountVarints(isa, list.bytes());
  if (kind == ListKind::kFloat) return list.size / sizeof(float);
  int64_t count = 0;
  std::string_view value;
  for (WireReader reader(list.bytes()); !reader.done(); ++count) {
    if (!reader.ReadField(kValueTag, &value)) return -1;
  }
  return count;
}

}  // namespace vectorized
}  // namespace tensorflow
