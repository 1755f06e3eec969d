// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/rules/philox.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <cstdint>
#include <limits>

namespace tensorflow {
namespace vectorized {

#if defined(__x86_64__)
namespace {

// Each lane of 64 bits has a word of one counter in its lower half.
TF_VECTORIZED_AVX2 void PhiloxWithAvx2(const uint32_t* key,
                                       const uint32_t* counter, uint32_t* out) {
  const __m256i factor0 = _mm256_set1_epi32(0xD2511F53),
                factor2 = _mm256_set1_epi32(0xCD9E8D57);
  __m256i words[2][4];
  for (int half = 0; half < 2; ++half) {
    for (int i = 0; i < 4; ++i) words[half][i] = _mm256_set1_epi32(counter[i]);
    words[half][0] = _mm256_add_epi32(
        words[half][0],
        _mm256_setr_epi64x(4 * half, 4 * half + 2, 4 * half + 1, 4 * half + 3));
  }
  for (uint32_t round = 0; round < 10; ++round) {
    const __m256i key0 = _mm256_set1_epi32(key[0] + round * 0x9E3779B9),
                  key1 = _mm256_set1_epi32(key[1] + round * 0xBB67AE85);
    for (__m256i(&w)[4] : words) {
      const __m256i product0 = _mm256_mul_epu32(w[0], factor0),
                    product2 = _mm256_mul_epu32(w[2], factor2);
      w[0] = _mm256_srli_epi64(product2, 32) ^ w[1] ^ key0;
      w[1] = product2;
      w[2] = _mm256_srli_epi64(product0, 32) ^ w[3] ^ key1;
      w[3] = product0;
    }
  }
  auto* next = reinterpret_cast<__m256i*>(out);
  for (const __m256i(&w)[4] : words) {
    const __m256i front =
        _mm256_blend_epi32(w[0], _mm256_slli_epi64(w[1], 32), 0xAA);
    const __m256i back =
        _mm256_blend_epi32(w[2], _mm256_slli_epi64(w[3], 32), 0xAA);
    _mm256_storeu_si256(next++, _mm256_unpacklo_epi64(front, back));
    _mm256_storeu_si256(next++, _mm256_unpackhi_epi64(front, back));
  }
}

}  // namespace
#endif

bool PhiloxLanes(Isa isa, const uint32_t* key, const uint32_t* counter,
                 uint32_t* out) {
#if defined(__x86_64__)
  if (isa == Isa::kAvx2 &&
      counter[0] <= std::numeric_limits<uint32_t>::max() - kPhiloxLanes) {
    PhiloxWithAvx2(key, counter, out);
    return true;
  }
#endif
  return false;
}

}  // namespace vectorized
}  // namespace tensorflow
