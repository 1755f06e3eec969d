// SPDX-License-Identifier: Apache-2.0
// Reads and writes the protocol buffer wire format in place.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_WIRE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_WIRE_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tensorflow {
namespace vectorized {

constexpr uint8_t VarintTag(int field) { return field << 3; }
constexpr uint8_t BytesTag(int field) { return field << 3 | 2; }

// A cursor over a message. A method that returns false has met something that
// it does not take, and the caller hands the message to a general parser.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes)
      : next_(bytes.data()), end_(next_ + bytes.size()) {}

  bool done() const { return next_ == end_; }
  std::string_view rest() const {
    return {next_, static_cast<size_t>(end_ - next_)};
  }

  // Consumes the next byte if it is `tag`.
  bool ReadTag(uint8_t tag) {
    if (done() || static_cast<uint8_t>(*next_) != tag) return false;
    ++next_;
    return true;
  }

  // Reads a varint of at most `max_bytes`.
  bool ReadVarint(uint64_t* value, int max_bytes = 10) {
    *value = 0;
    for (int shift = 0; shift < 7 * max_bytes && !done(); shift += 7) {
      const uint64_t byte = static_cast<uint8_t>(*next_++);
      *value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return true;
    }
    return false;
  }

  // Reads a length, and that many bytes.
  bool ReadBytes(std::string_view* bytes) {
    uint64_t size;
    if (!done() && static_cast<uint8_t>(*next_) < 0x80) {
      size = *next_++;
    } else if (!ReadVarint(&size, /*max_bytes=*/5)) {
      return false;
    }
    if (size > rest().size()) return false;
    *bytes = {next_, size};
    next_ += size;
    return true;
  }

  bool ReadField(uint8_t tag, std::string_view* bytes) {
    return ReadTag(tag) && ReadBytes(bytes);
  }

 private:
  const char* next_;
  const char* end_;
};

// The protobuf library refuses messages that come close to 2 GiB.
inline constexpr size_t kMaxMessageBytes = 0x7fffff00;

// The bytes that WriteField writes for a value of `size` bytes.
inline size_t FieldSize(size_t size) {
  return 2 + (63 - __builtin_clzll(size | 1)) / 7 + size;
}

// Writes a length-delimited field, and returns its end.
inline char* WriteField(uint8_t tag, std::string_view value, char* out) {
  *out++ = tag;
  size_t size = value.size();
  for (; size >= 0x80; size >>= 7) *out++ = static_cast<char>(size | 0x80);
  *out++ = static_cast<char>(size);
  return out + value.copy(out, value.size());
}

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_WIRE_H_
