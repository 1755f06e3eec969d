// SPDX-License-Identifier: Apache-2.0
// Decodes packed varints, with vector instructions where there are any.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_VARINTS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_VARINTS_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tensorflow/core/kernels/vectorized/common/isa.h"

namespace tensorflow {
namespace vectorized {

// The value of a varint of up to eight bytes, in the low bytes of `word`.
inline uint64_t JoinVarintBytes(uint64_t word) {
  word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
  word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
  return (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
}

// How many varints end in `bytes`.
size_t CountVarints(Isa isa, std::string_view bytes);

// Returns false unless `bytes` is exactly `count` varints that fit in 64 bits.
// Writes to nothing but the first `count` of `out`.
bool DecodeVarints(Isa isa, std::string_view bytes, size_t count, int64_t* out);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_VARINTS_H_
