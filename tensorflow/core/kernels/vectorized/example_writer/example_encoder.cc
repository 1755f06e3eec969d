// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/example_writer/example_encoder.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

namespace tensorflow {
namespace vectorized {

ExampleEncoder::Codec ExampleEncoder::Codec::ForFloats() {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  const auto size = [](const void*, int64_t count) -> size_t {
    return count * sizeof(float);
  };
  const auto write = [](const void* values, int64_t count, char* out) {
    std::memcpy(out, values, count * sizeof(float));
    return out + count * sizeof(float);
  };
  return {/*field=*/2, /*packed=*/true, size, write};
}

ExampleEncoder::ExampleEncoder(const std::vector<Feature>& features)
    : places_(features.size()) {
  std::vector<int> order(features.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](int a, int b) { return features[a].key < features[b].key; });
  for (const int feature : order) {
    places_[feature] = entries_.size();
    entries_.push_back({features[feature]});
  }
}

size_t ExampleEncoder::Measure() {
  features_bytes_ = 0;
  for (Entry& entry : entries_) {
    const auto& [key, codec] = entry.feature;
    entry.value_bytes = codec.size(entry.values, entry.count);
    entry.list_bytes = codec.packed && entry.count > 0
                           ? SizeAsField(entry.value_bytes)
                           : entry.value_bytes;
    entry.feature_bytes = SizeAsField(entry.list_bytes);
    entry.entry_bytes =
        SizeAsField(key.size()) + SizeAsField(entry.feature_bytes);
    features_bytes_ += SizeAsField(entry.entry_bytes);
  }
  return SizeAsField(features_bytes_);
}

// An Example holds `Features`, which is a map from keys to a `Feature` each.
void ExampleEncoder::Write(char* out) const {
  out = StartField(1, features_bytes_, out);
  for (const Entry& entry : entries_) {
    const auto& [key, codec] = entry.feature;
    out = StartField(1, entry.entry_bytes, out);
    out = WriteString(key, out);
    out = StartField(2, entry.feature_bytes, out);
    out = StartField(codec.field, entry.list_bytes, out);
    if (entry.count == 0) continue;
    if (codec.packed) out = StartField(1, entry.value_bytes, out);
    out = codec.write(entry.values, entry.count, out);
  }
}

}  // namespace vectorized
}  // namespace tensorflow
