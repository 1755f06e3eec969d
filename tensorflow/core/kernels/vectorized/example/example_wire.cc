// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/example/example_wire.h"

#include <algorithm>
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

// How much of a name lies in the first 16 bytes of a short entry.
constexpr ptrdiff_t kHeadNameBytes = 12;

// How many keys that nobody asked for are remembered.
constexpr size_t kMaxOtherKeys = 4096;

uint64_t Load(const char* bytes) {
  uint64_t word;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

// A list that is `present()` is seen, but an empty Feature is seen too.
bool Seen(const ValueList& list) { return list.present() || list.count != 0; }

bool ReadOnce(std::string_view feature, ListKind kind, ValueList* list) {
  if (Seen(*list)) return false;
  if (!feature.empty()) return ReadList(feature, kind, list);
  list->count = 1;
  return true;
}

}  // namespace

// An entry of under 128 bytes has lengths of one byte, which all follow from
// its size. With one field in its list, it is:
//
//   kEntryTag, size, kKeyTag, n, <the name, of n bytes>, kFeatureTag,
//   size - n - 4, kind, size - n - 6, kValueTag, size - n - 8, <the values>
ExampleScanner::Key::Key(std::string_view name, ptrdiff_t slot, ListKind kind)
    : name(name), slot(slot), kind(kind) {
  const uint64_t n = name.size();
  for (size_t i = 0; i < std::min<size_t>(n, kHeadNameBytes); ++i) {
    const int word = (4 + i) / 8, shift = (4 + i) % 8 * 8;
    pattern[word] |= uint64_t{static_cast<uint8_t>(name[i])} << shift;
    mask[word] |= uint64_t{0xff} << shift;
  }
  pattern[0] |= kEntryTag | kKeyTag << 16 | (n & 0xff) << 24;
  mask[0] |= 0xffff00ff;
  pattern[2] = (uint64_t{kFeatureTag} << 16) - ((n + 4) << 24) +
               (static_cast<uint64_t>(kind) << 32) - ((n + 6) << 40) +
               (uint64_t{kValueTag} << 48) - ((n + 8) << 56);
  mask[2] = slot < 0 ? 0xffff0000 : ~uint64_t{0xffff};
}

ExampleScanner::ExampleScanner(const std::vector<FeatureKey>& features,
                               size_t stride)
    : max_keys_(1 + features.size() + kMaxOtherKeys) {
  keys_.reserve(1 + features.size());
  index_.reserve(features.size());
  // No entry matches a pattern that has bits outside its mask.
  keys_.emplace_back("", -1, ListKind::kBytes).mask[0] = 0;
  for (size_t i = 0; i < features.size(); ++i) {
    AddKey(features[i].name, i * stride, features[i].kind);
  }
  distinct_ = index_.size() == features.size();
}

int ExampleScanner::AddKey(std::string_view name, ptrdiff_t slot,
                           ListKind kind) {
  keys_.emplace_back(name, slot, kind);
  return index_[name] = keys_.size() - 1;
}

int ExampleScanner::FindKey(std::string_view name) {
  if (const auto found = index_.find(name); found != index_.end()) {
    return found->second;
  }
  return keys_.size() < max_keys_ ? AddKey(name, -1, ListKind::kBytes) : 0;
}

bool ExampleScanner::Scan(std::string_view record, ValueList* lists) {
  if (!distinct_ || record.size() > kMaxMessageBytes) return false;
  for (WireReader reader(record); !reader.done();) {
    std::string_view features;
    if (!reader.ReadField(kFeaturesTag, &features) ||
        !ScanFeatures(features, lists)) {
      return false;
    }
  }
  return true;
}

// Takes entries while they are short and have the key that came after `last`
// before. Returns the first that is not such an entry.
const char* ExampleScanner::ScanShortEntries(const char* entry, const char* end,
                                             int* last,
                                             ValueList* lists) const {
  constexpr uint64_t kLengths = 0x0100010001000000;
  const Key* const keys = keys_.data();
  const Key* before = &keys[*last];
  while (end - entry >= 16) {
    const Key& key = keys[before->next];
    const ptrdiff_t n = key.name.size();
    const ptrdiff_t size = static_cast<int8_t>(entry[1]);
    if (size < n + 8 || size + 2 > end - entry) break;
    uint64_t wrong =
        ((Load(entry) & key.mask[0]) ^ key.pattern[0]) |
        ((Load(entry + 8) & key.mask[1]) ^ key.pattern[1]) |
        ((Load(entry + n + 2) ^ (key.pattern[2] + size * kLengths)) &
         key.mask[2]);
    for (ptrdiff_t i = n; i > kHeadNameBytes; i -= 8) {
      wrong |= Load(entry + 4 + i - 8) ^ Load(key.name.data() + i - 8);
    }
    if (wrong != 0) break;
    if (key.slot >= 0) {
      ValueList& list = lists[key.slot];
      if (Seen(list)) break;
      const ptrdiff_t start = n + (key.kind == ListKind::kBytes ? 8 : 10);
      list.data = entry + start;
      list.size = size + 2 - start;
    }
    entry += size + 2;
    before = &key;
  }
  *last = before - keys;
  return entry;
}

bool ExampleScanner::ScanFeatures(std::string_view features, ValueList* lists) {
  const char* entry = features.data();
  const char* const end = entry + features.size();
  for (int last = 0;
       (entry = ScanShortEntries(entry, end, &last, lists)) < end;) {
    const int guess = keys_[last].next;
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
    if (key.slot >= 0 && !ReadOnce(feature, key.kind, &lists[key.slot])) {
      return false;
    }
  }
  return true;
}

bool ReadList(std::string_view feature, ListKind kind, ValueList* list) {
  WireReader reader(feature);
  std::string_view values;
  if (!reader.ReadField(static_cast<uint8_t>(kind), &values) || !reader.done())
    return false;
  if (kind != ListKind::kBytes && !values.empty()) {
    WireReader packed(values);
    if (!packed.ReadField(kValueTag, &values) || !packed.done()) return false;
  }
  *list = {values.data(), static_cast<uint32_t>(values.size()), 0};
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
