// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/example/varints.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

namespace tensorflow {
namespace vectorized {
namespace {

constexpr uint64_t kHighBits = 0x8080808080808080;

struct Cursor {
  const uint8_t* in;
  const uint8_t* in_end;
  int64_t* out;
  int64_t* out_end;

  bool HasRoom(ptrdiff_t bytes, ptrdiff_t values) const {
    return in_end - in >= bytes && out_end - out >= values;
  }
};

inline uint64_t Load(const uint8_t* bytes) {
  uint64_t word;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

inline bool DecodeOne(Cursor& c) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && c.in < c.in_end; shift += 7) {
    const uint64_t byte = *c.in++;
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) {
      *c.out++ = value;
      return shift < 63 || byte <= 1;
    }
  }
  return false;
}

// Takes a word at a time where the list has one. Near the end, that is the last
// word of the list with the decoded bytes shifted out.
inline bool DecodeRest(Cursor c, bool has_word) {
  while (c.out < c.out_end) {
    const ptrdiff_t left = c.in_end - c.in;
    if (left <= 0) return false;
    if (has_word) {
      const uint64_t word =
          left >= 8 ? Load(c.in) : Load(c.in_end - 8) >> (64 - 8 * left);
      if (const uint64_t ends = ~word & kHighBits) {
        *c.out++ = JoinVarintBytes(word & (ends ^ (ends - 1)));
        const ptrdiff_t size = __builtin_ctzll(ends) / 8 + 1;
        if (size > left) return false;
        c.in += size;
        continue;
      }
    }
    if (!DecodeOne(c)) return false;
  }
  return c.in == c.in_end;
}

size_t CountRest(const uint8_t* in, const uint8_t* end) {
  size_t count = 0;
  for (; end - in >= 8; in += 8) {
    count += ((~Load(in) & kHighBits) >> 7) * 0x0101010101010101 >> 56;
  }
  for (; in < end; ++in) count += *in < 0x80;
  return count;
}

#if defined(__x86_64__)

constexpr ptrdiff_t kPrefetchValues = 512;

// For each set of eight 16-bit lanes, the shuffle that moves them to the front.
alignas(16) constexpr auto kKeepLanes = [] {
  std::array<std::array<uint8_t, 16>, 256> table{};
  for (int lanes = 0; lanes < 256; ++lanes) {
    for (int byte = 0, kept = 0; byte < 16; ++byte) {
      if (lanes >> (byte / 2) & 1) table[lanes][kept++] = byte;
    }
  }
  return table;
}();

TF_VECTORIZED_AVX2 inline __m256i Load256(const uint8_t* bytes) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
}

TF_VECTORIZED_AVX2 inline void StoreLanes(Cursor& c, __m128i values,
                                          uint8_t lanes) {
  values = _mm_shuffle_epi8(
      values,
      _mm_load_si128(reinterpret_cast<const __m128i*>(&kKeepLanes[lanes])));
  auto* out = reinterpret_cast<__m256i*>(c.out);
  _mm256_storeu_si256(out, _mm256_cvtepu16_epi64(values));
  _mm256_storeu_si256(out + 1,
                      _mm256_cvtepu16_epi64(_mm_srli_si128(values, 8)));
  c.out += _mm_popcnt_u32(lanes);
}

// For each set of eight bytes, the places after those.
alignas(16) constexpr auto kPlacesAfter = [] {
  std::array<std::array<uint16_t, 8>, 256> table{};
  for (int bytes = 0; bytes < 256; ++bytes) {
    for (int byte = 0, kept = 0; byte < 8; ++byte) {
      if (bytes >> byte & 1) table[bytes][kept++] = byte + 1;
    }
  }
  return table;
}();

// Four varints of any lengths, of which it reads 16 bytes each. Sets some bit
// of `excess` if one is too long.
TF_VECTORIZED_AVX2 inline __m256i DecodeFour(const uint8_t* in,
                                             const uint16_t* starts,
                                             __m256i* excess) {
  const auto at = [&](int i) {
    return reinterpret_cast<const __m128i*>(in + starts[i]);
  };
  const __m256i even = _mm256_loadu2_m128i(at(2), at(0)),
                odd = _mm256_loadu2_m128i(at(3), at(1));
  const __m256i head = _mm256_unpacklo_epi64(even, odd),
                high_bits = _mm256_set1_epi64x(kHighBits);
  const __m256i ends = _mm256_andnot_si256(head, high_bits);
  const __m256i own =
      _mm256_xor_si256(ends, _mm256_add_epi64(ends, _mm256_set1_epi64x(-1)));
  // Groups of 7 bits are joined to those of 14, 28 and 56.
  __m256i value = _mm256_andnot_si256(high_bits, _mm256_and_si256(head, own));
  value = _mm256_maddubs_epi16(_mm256_set1_epi16(static_cast<int16_t>(0x8001)),
                               value);
  value = _mm256_madd_epi16(value, _mm256_set1_epi32(0x40000001));
  const __m256i zero = _mm256_setzero_si256();
  value = _mm256_or_si256(_mm256_blend_epi32(value, zero, 0xaa),
                          _mm256_slli_epi64(_mm256_srli_epi64(value, 32), 28));
  // The ninth byte, and the tenth if the ninth is not the last.
  const __m256i tail = _mm256_and_si256(_mm256_unpackhi_epi64(even, odd),
                                        _mm256_cmpeq_epi64(ends, zero));
  const __m256i ninth = _mm256_slli_epi64(tail, 56);
  const __m256i tenth =
      _mm256_and_si256(_mm256_and_si256(tail, _mm256_set1_epi64x(0xff00)),
                       _mm256_cmpgt_epi64(zero, ninth));
  *excess = _mm256_or_si256(*excess, _mm256_srli_epi64(tenth, 9));
  const __m256i top = _mm256_or_si256(_mm256_andnot_si256(high_bits, ninth),
                                      _mm256_slli_epi64(tenth, 55));
  return _mm256_or_si256(value, top);
}

// Finds where the varints of a few windows start, and then decodes them. No
// branch depends on a length, since those of signed values cannot be foreseen.
TF_VECTORIZED_AVX2 inline bool DecodeAnyLengths(Cursor& c) {
  constexpr ptrdiff_t kMostBytes = 512;
  uint16_t starts[1 + kMostBytes + 8];
  starts[0] = 0;
  ptrdiff_t count = 0;
  for (int at = 0, last = std::min(kMostBytes, c.in_end - c.in - 16) - 32;
       at <= last; at += 32) {
    const uint32_t ends = ~_mm256_movemask_epi8(Load256(c.in + at));
#pragma GCC unroll 4
    for (int byte = 0; byte < 32; byte += 8) {
      const uint8_t own = ends >> byte;
      const __m128i places =
          _mm_load_si128(reinterpret_cast<const __m128i*>(&kPlacesAfter[own]));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(starts + 1 + count),
                       _mm_add_epi16(places, _mm_set1_epi16(at + byte)));
      count += _mm_popcnt_u32(own);
    }
  }
  count = std::min(count, c.out_end - c.out) / 4 * 4;
  if (count == 0) return DecodeOne(c);
  __m256i excess = _mm256_setzero_si256();
  for (ptrdiff_t i = 0; i < count; i += 4)
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(c.out + i),
                        DecodeFour(c.in, starts + i, &excess));
  c.in += starts[count];
  c.out += count;
  return _mm256_testz_si256(excess, excess);
}

// Looks at a window that starts with a varint. If none in it is longer than two
// bytes, computes the value that would start at each byte and keeps those that
// do.
TF_VECTORIZED_AVX2 __attribute__((flatten)) bool DecodeAvx2(
    const Cursor& start) {
  // A copy that no store can alias, so that it stays in registers.
  Cursor c = start;
  // The low byte of a pair counts once and the high one 128 times.
  const __m256i weights = _mm256_set1_epi16(static_cast<int16_t>(0x8001));
  while (c.HasRoom(32 + 16, 4)) {
    const __m256i bytes = Load256(c.in), next = Load256(c.in + 1);
    const uint32_t more = _mm256_movemask_epi8(bytes);
    if ((more & _mm256_movemask_epi8(next)) != 0 || !c.HasRoom(0, 32)) {
      if (!DecodeAnyLengths(c)) return false;
      continue;
    }
    const __m256i low = _mm256_and_si256(bytes, _mm256_set1_epi8(0x7f));
    const __m256i high =
        _mm256_blendv_epi8(_mm256_setzero_si256(), next, bytes);
    const __m256i even =
        _mm256_maddubs_epi16(weights, _mm256_unpacklo_epi8(low, high));
    const __m256i odd =
        _mm256_maddubs_epi16(weights, _mm256_unpackhi_epi8(low, high));
    // The output is eight times the input, and waiting for it takes longest.
    if (c.HasRoom(0, kPrefetchValues + 32)) {
#pragma GCC unroll 4
      for (int i = 0; i < 32; i += 8) {
        __builtin_prefetch(c.out + kPrefetchValues + i, /*rw=*/1);
      }
    }
    const uint32_t starts = ~(more << 1);
    StoreLanes(c, _mm256_castsi256_si128(even), starts);
    StoreLanes(c, _mm256_castsi256_si128(odd), starts >> 8);
    StoreLanes(c, _mm256_extracti128_si256(even, 1), starts >> 16);
    StoreLanes(c, _mm256_extracti128_si256(odd, 1), starts >> 24);
    c.in += 32 + (more >> 31);
  }
  return DecodeRest(c, /*has_word=*/true);
}

TF_VECTORIZED_AVX2 size_t CountAvx2(const uint8_t* in, const uint8_t* end) {
  size_t count = 0;
  for (; end - in >= 32; in += 32) {
    count += _mm_popcnt_u32(~_mm256_movemask_epi8(Load256(in)));
  }
  return count + CountRest(in, end);
}

#endif  // defined(__x86_64__)

// Shorter lists do not fill a window.
constexpr size_t kMinVectorBytes = 48;

}  // namespace

size_t CountVarints([[maybe_unused]] Isa isa, std::string_view bytes) {
  const auto* in = reinterpret_cast<const uint8_t*>(bytes.data());
#if defined(__x86_64__)
  if (isa != Isa::kPortable && bytes.size() >= kMinVectorBytes) {
    return CountAvx2(in, in + bytes.size());
  }
#endif
  return CountRest(in, in + bytes.size());
}

bool DecodeVarints([[maybe_unused]] Isa isa, std::string_view bytes,
                   size_t count, int64_t* out) {
  const auto* in = reinterpret_cast<const uint8_t*>(bytes.data());
  const Cursor cursor{in, in + bytes.size(), out, out + count};
#if defined(__x86_64__)
  if (isa != Isa::kPortable && bytes.size() >= kMinVectorBytes) {
    return DecodeAvx2(cursor);
  }
#endif
  return DecodeRest(cursor, bytes.size() >= 8);
}

}  // namespace vectorized
}  // namespace tensorflow
