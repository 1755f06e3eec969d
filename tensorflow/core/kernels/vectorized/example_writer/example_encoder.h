// SPDX-License-Identifier: Apache-2.0
// Writes tf.train.Example messages straight into a buffer.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_WRITER_EXAMPLE_ENCODER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_WRITER_EXAMPLE_ENCODER_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace tensorflow {
namespace vectorized {

// Features are sorted by the bytes of their keys, and numbers are packed.
class ExampleEncoder {
 public:
  // The kind of a feature's list, and how to read its values.
  struct Codec {
    template <typename T>
    static Codec ForIntegers();
    static Codec ForFloats();
    template <typename String>
    static Codec ForStrings();

    // The list's field in a `Feature`.
    int field;
    // Numbers share one field of the list, and each string has its own.
    bool packed;
    size_t (*size)(const void* values, int64_t count);
    char* (*write)(const void* values, int64_t count, char* out);
  };

  struct Feature {
    std::string_view key;
    Codec codec;
  };

  // The keys must differ, and outlive this.
  explicit ExampleEncoder(const std::vector<Feature>& features);

  // Gives the values of one of `features`. They must stay until `Write`.
  void Set(int feature, const void* values, int64_t count) {
    Entry& entry = entries_[places_[feature]];
    entry.values = values;
    entry.count = count;
  }

  // Returns the size of the Example, once all features are set.
  size_t Measure();
  // Writes as many bytes as `Measure` has just returned.
  void Write(char* out) const;

 private:
  struct Entry {
    Feature feature;
    const void* values = nullptr;
    int64_t count = 0;
    // The sizes of the values, and of each message around them.
    size_t value_bytes = 0, list_bytes = 0, feature_bytes = 0, entry_bytes = 0;
  };

  static size_t VarintSize(uint64_t value) {
    return (9 * (63 - __builtin_clzll(value | 1)) + 73) / 64;
  }
  static char* WriteVarint(uint64_t value, char* out) {
    for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
    *out++ = static_cast<char>(value);
    return out;
  }

  // For a length-delimited field with `size` bytes of content.
  static size_t SizeAsField(size_t size) { return 1 + VarintSize(size) + size; }
  static char* StartField(int field, size_t size, char* out) {
    *out = static_cast<char>(field << 3 | 2);
    return WriteVarint(size, out + 1);
  }
  static char* WriteString(std::string_view text, char* out) {
    out = StartField(1, text.size(), out);
    return out + text.copy(out, text.size());
  }

  std::vector<Entry> entries_;  // In the order of their keys.
  std::vector<int> places_;     // Of each feature among those.
  size_t features_bytes_ = 0;
};

template <typename T>
ExampleEncoder::Codec ExampleEncoder::Codec::ForIntegers() {
  const auto size = [](const void* values, int64_t count) {
    size_t bytes = 0;
    for (int64_t i = 0; i < count; ++i)
      bytes += VarintSize(int64_t{static_cast<const T*>(values)[i]});
    return bytes;
  };
  const auto write = [](const void* values, int64_t count, char* out) {
    for (int64_t i = 0; i < count; ++i)
      out = WriteVarint(int64_t{static_cast<const T*>(values)[i]}, out);
    return out;
  };
  return {/*field=*/3, /*packed=*/true, size, write};
}

template <typename String>
ExampleEncoder::Codec ExampleEncoder::Codec::ForStrings() {
  const auto size = [](const void* values, int64_t count) {
    size_t bytes = 0;
    for (int64_t i = 0; i < count; ++i)
      bytes += SizeAsField(static_cast<const String*>(values)[i].size());
    return bytes;
  };
  const auto write = [](const void* values, int64_t count, char* out) {
    for (int64_t i = 0; i < count; ++i) {
      const String& text = static_cast<const String*>(values)[i];
      out = WriteString({text.data(), text.size()}, out);
    }
    return out;
  };
  return {/*field=*/1, /*packed=*/false, size, write};
}

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_WRITER_EXAMPLE_ENCODER_H_
