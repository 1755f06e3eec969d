// SPDX-License-Identifier: Apache-2.0
// CRC32C on the processor's instruction.
//
// Abseil has one, but chooses it when it is compiled, and the base wheel's is
// compiled without.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_HARDWARE_CRC32C_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_HARDWARE_CRC32C_H_

#include <cstddef>
#include <cstdint>

#include "tensorflow/core/kernels/vectorized/common/isa.h"

namespace tensorflow {
namespace vectorized {

using Crc32cFunction = uint32_t (*)(const char* data, size_t size);

// Null if `isa` has no such instruction.
Crc32cFunction HardwareCrc32c(Isa isa);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_HARDWARE_CRC32C_H_
