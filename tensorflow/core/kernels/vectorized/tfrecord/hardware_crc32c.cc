// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/tfrecord/hardware_crc32c.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <cstring>

namespace tensorflow {
namespace vectorized {

#if defined(__x86_64__)

namespace {

// x^n modulo the Castagnoli polynomial, with the bits reversed as in a CRC.
constexpr uint32_t PowerOfX(size_t n) {
  uint32_t power = 0x80000000;
  for (; n > 0; --n) power = power >> 1 ^ (power & 1 ? 0x82f63b78 : 0);
  return power;
}

template <typename T>
T Load(const char* data) {
  T word;
  std::memcpy(&word, data, sizeof(word));
  return word;
}

// Put through the instruction, this is `crc` followed by kBytes zeros. The
// product and the instruction each multiply by a power of x, 33 in all.
template <size_t kBytes>
TF_VECTORIZED_AVX2 uint64_t Advance(uint64_t crc) {
  constexpr uint32_t kFactor = PowerOfX(8 * kBytes - 33);
  return _mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128(crc),
                                                _mm_cvtsi64_si128(kFactor), 0));
}

// The instruction takes three cycles but can start on each, so three stripes
// of kBytes go at once, and their CRCs are then joined.
template <size_t kBytes>
TF_VECTORIZED_AVX2 uint64_t Stripes(uint64_t crc, const char*& data,
                                    const char* end) {
  for (; end - data >= static_cast<ptrdiff_t>(3 * kBytes); data += 3 * kBytes) {
    uint64_t second = 0, third = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < kBytes; i += 8) {
      crc = _mm_crc32_u64(crc, Load<uint64_t>(data + i));
      second = _mm_crc32_u64(second, Load<uint64_t>(data + kBytes + i));
      third = _mm_crc32_u64(third, Load<uint64_t>(data + 2 * kBytes + i));
    }
    crc = _mm_crc32_u64(0, Advance<2 * kBytes>(crc) ^ Advance<kBytes>(second)) ^
          third;
  }
  return crc;
}

// Sixteen bytes that have the effect on the CRC that `lane` has 64 bytes
// earlier.
TF_VECTORIZED_AVX2 __m128i Fold(__m128i lane) {
  constexpr uint32_t kLow = PowerOfX(512 + 31), kHigh = PowerOfX(512 - 33);
  const __m128i factors = _mm_set_epi64x(kHigh, kLow);
  return _mm_clmulepi64_si128(lane, factors, 0x00) ^
         _mm_clmulepi64_si128(lane, factors, 0x11);
}

// Multiplications run on another unit than the CRC instruction. So they fold a
// fourth stripe into 64 bytes, in the time that the three after it take.
TF_VECTORIZED_AVX2 uint64_t FoldedStripes(uint64_t crc, const char*& data,
                                          const char* end) {
  constexpr ptrdiff_t kSteps = 128, kFolded = 64 * kSteps, kBytes = 24 * kSteps;
  for (; end - data >= kFolded + 3 * kBytes; data += kFolded + 3 * kBytes) {
    __m128i lanes[] = {Load<__m128i>(data) ^ _mm_cvtsi64_si128(crc),
                       Load<__m128i>(data + 16), Load<__m128i>(data + 32),
                       Load<__m128i>(data + 48)};
    uint64_t first = 0, second = 0, third = 0;
    for (ptrdiff_t step = 1;; ++step) {
      const char* words = data + kFolded + 24 * (step - 1);
#pragma GCC unroll 3
      for (int i = 0; i < 24; i += 8) {
        first = _mm_crc32_u64(first, Load<uint64_t>(words + i));
        second = _mm_crc32_u64(second, Load<uint64_t>(words + kBytes + i));
        third = _mm_crc32_u64(third, Load<uint64_t>(words + 2 * kBytes + i));
      }
      if (step == kSteps) break;
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        lanes[i] = Fold(lanes[i]) ^ Load<__m128i>(data + 64 * step + 16 * i);
      }
    }
    crc = 0;
#pragma GCC unroll 4
    for (const __m128i lane : lanes) {
      crc = _mm_crc32_u64(_mm_crc32_u64(crc, lane[0]), lane[1]);
    }
    crc =
        _mm_crc32_u64(0, Advance<3 * kBytes>(crc) ^ Advance<2 * kBytes>(first) ^
                             Advance<kBytes>(second)) ^
        third;
  }
  return crc;
}

TF_VECTORIZED_AVX2 uint32_t Crc32c(const char* data, size_t size) {
  const char* const end = data + size;
  uint64_t crc = FoldedStripes(0xffffffff, data, end);
  crc = Stripes<1024>(crc, data, end);
  crc = Stripes<96>(crc, data, end);
  for (; end - data >= 8; data += 8) {
    crc = _mm_crc32_u64(crc, Load<uint64_t>(data));
  }
  if (end - data >= 4) {
    crc = _mm_crc32_u32(crc, Load<uint32_t>(data));
    data += 4;
  }
  for (; data < end; ++data) crc = _mm_crc32_u8(crc, *data);
  return ~static_cast<uint32_t>(crc);
}

}  // namespace

Crc32cFunction HardwareCrc32c(Isa isa) {
  return isa == Isa::kPortable ? nullptr : Crc32c;
}

#else

Crc32cFunction HardwareCrc32c(Isa) { return nullptr; }

#endif  // defined(__x86_64__)

}  // namespace vectorized
}  // namespace tensorflow
