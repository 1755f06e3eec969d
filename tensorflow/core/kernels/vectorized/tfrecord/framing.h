// SPDX-License-Identifier: Apache-2.0
// A record is its length in 8 bytes, a CRC of those, the data, and a CRC of
// that.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_FRAMING_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_FRAMING_H_

#include <cstddef>
#include <cstdint>

#include "tensorflow/core/kernels/vectorized/common/isa.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/hardware_crc32c.h"
#include "tensorflow/core/lib/hash/crc32c.h"
#include "tensorflow/core/platform/raw_coding.h"

namespace tensorflow {
namespace vectorized {
namespace framing {

inline constexpr size_t kLengthBytes = 8;
inline constexpr size_t kCrcBytes = 4;
inline constexpr size_t kHeaderBytes = kLengthBytes + kCrcBytes;

inline Crc32cFunction FastestCrc32c(Isa isa) {
  if (const Crc32cFunction crc = HardwareCrc32c(isa)) return crc;
  return [](const char* data, size_t size) -> uint32_t {
    return crc32c::Value(data, size);
  };
}

// Whether `size` bytes are followed by their CRC.
inline bool HasItsCrc(Crc32cFunction crc, const char* data, size_t size) {
  return crc(data, size) == crc32c::Unmask(core::DecodeFixed32(data + size));
}

}  // namespace framing
}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_FRAMING_H_
