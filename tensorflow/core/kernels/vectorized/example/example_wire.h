// SPDX-License-Identifier: Apache-2.0
// Finds the values of features in serialized tf.Examples, without copying.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_EXAMPLE_WIRE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_EXAMPLE_WIRE_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "tensorflow/core/kernels/vectorized/common/wire.h"
#include "tensorflow/core/kernels/vectorized/example/varints.h"

namespace tensorflow {
namespace vectorized {

// The tags of the lists in a Feature.
enum class ListKind : uint8_t {
  kBytes = BytesTag(1),
  kFloat = BytesTag(2),
  kInt64 = BytesTag(3),
};

inline constexpr uint8_t kValueTag = BytesTag(1);

struct FeatureKey {
  std::string_view name;
  ListKind kind;
};

// The list of one feature in one record.
struct ValueList {
  bool present() const { return data != nullptr; }
  std::string_view bytes() const { return {data, size}; }

  // The packed numbers, or the fields of the strings.
  const char* data;
  uint32_t size;
  uint32_t count;  // For the caller to fill in.
};

// Takes records as the protobuf library writes them: packed lists of the kind
// asked for, keys before values, no key twice, and no unknown field.
//
// Records of one file mostly have their features in one order. The scanner
// remembers which key followed which, and hashes a key only if it guessed
// wrong.
class ExampleScanner {
 public:
  // The names and all the records must outlive the scanner.
  ExampleScanner(const std::vector<FeatureKey>& features, size_t stride);

  // Sets `lists[i * stride]` for each feature `i` of `record`. They must be
  // zero. Returns false if the record is not one that it takes.
  bool Scan(std::string_view record, ValueList* lists);

 private:
  struct Key {
    Key(std::string_view name, ptrdiff_t slot, ListKind kind);

    // The first 16 and the last 8 bytes of what comes before the values in a
    // short entry, if its size were 0, and which of those bits must match.
    uint64_t pattern[3] = {};
    uint64_t mask[3] = {};
    std::string_view name;
    ptrdiff_t slot;  // In the lists, or -1 if nobody asked for the key.
    ListKind kind;
    int next = 0;  // The key that came after it last time.
  };

  int AddKey(std::string_view name, ptrdiff_t slot, ListKind kind);
  int FindKey(std::string_view name);
  bool ScanFeatures(std::string_view features, ValueList* lists);
  const char* ScanShortEntries(const char* entry, const char* end, int* last,
                               ValueList* lists) const;

  bool distinct_ = true;
  // The first stands for the start of a record.
  std::vector<Key> keys_;
  size_t max_keys_;
  absl::flat_hash_map<std::string_view, int> index_;
};

// Finds the list of a serialized Feature, which must have one of this kind.
bool ReadList(std::string_view feature, ListKind kind, ValueList* list);

// The number of values in `list`, or -1 if it is malformed.
int64_t CountValues(Isa isa, ListKind kind, const ValueList& list);

// These return false unless `list` has exactly `count` well-formed values.

inline bool DecodeValues(Isa, const ValueList& list, size_t count, float* out) {
  if (list.size != count * sizeof(float)) return false;
  if (count == 1) {
    std::memcpy(out, list.data, sizeof(float));
  } else if (count > 0) {
    std::memcpy(out, list.data, list.size);
  }
  return true;
}

inline bool DecodeValues(Isa isa, const ValueList& list, size_t count,
                         int64_t* out) {
  if (count != 1 || list.size - 1 >= 8) {
    return DecodeVarints(isa, list.bytes(), count, out);
  }
  // At least ten bytes of tags and lengths come before the values.
  uint64_t word;
  std::memcpy(&word, list.data + list.size - 8, 8);
  const int unused_bits = 64 - 8 * list.size;
  *out = JoinVarintBytes(word >> unused_bits);
  return ((word ^ 0x0080808080808080) & 0x8080808080808080) >> unused_bits == 0;
}

template <typename String>
bool DecodeValues(Isa, const ValueList& list, size_t count, String* out) {
  WireReader reader(list.bytes());
  for (std::string_view value; count > 0; --count) {
    if (!reader.ReadField(kValueTag, &value)) return false;
    (out++)->assign(value.data(), value.size());
  }
  return reader.done();
}

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_EXAMPLE_WIRE_H_
