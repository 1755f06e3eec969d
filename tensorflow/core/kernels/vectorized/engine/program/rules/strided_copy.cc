// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/rules/strided_copy.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace tensorflow {
namespace vectorized {
namespace {

template <size_t kBytes>
using Size = std::integral_constant<size_t, kBytes>;

#if defined(__x86_64__)
// Moves as many short runs at a time as 16 bytes hold. Returns how many runs it
// has left at each end, where it would go past the source or the result.
TF_VECTORIZED_AVX2 int64_t CopyByShuffles(const char* from, int64_t bytes,
                                          CopyLoop loop, char* to) {
  const int64_t widest = std::max(std::abs(loop.from_step), loop.to_step);
  const int64_t group = (16 - bytes) / widest + 1;
  const int64_t lowest = std::min<int64_t>((group - 1) * loop.from_step, 0);
  alignas(16) int8_t places[16];
  std::fill_n(places, 16, -1);
  for (int64_t run = 0; run < group; ++run) {
    for (int64_t i = 0; i < bytes; ++i)
      places[run * loop.to_step + i] = run * loop.from_step - lowest + i;
  }
  const __m128i shuffle =
      _mm_load_si128(reinterpret_cast<const __m128i*>(places));
  const int64_t margin =
      16 / std::min(std::abs(loop.from_step), loop.to_step) + group;
  for (int64_t run = margin; run < loop.count - margin; run += group) {
    const auto* source =
        reinterpret_cast<const __m128i*>(from + run * loop.from_step + lowest);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to + run * loop.to_step),
                     _mm_shuffle_epi8(_mm_loadu_si128(source), shuffle));
  }
  return margin;
}
#endif

template <typename Bytes>
void CopyRuns(const char* from, Bytes bytes, CopyLoop loop, char* to) {
  const auto [count, from_step, to_step] = loop;
  // To repeat one value takes vector instructions.
  if constexpr (!std::is_integral_v<Bytes>) {
    if (from_step == 0 && to_step == int64_t{Bytes::value}) {
      std::array<char, Bytes::value> value;
      std::memcpy(value.data(), from, bytes);
      for (int64_t run = 0; run < count; ++run)
        std::memcpy(to + run * bytes, value.data(), bytes);
      return;
    }
  }
#pragma GCC unroll 4
  for (int64_t run = 0; run < count; ++run)
    std::memcpy(to + run * to_step, from + run * from_step, bytes);
}

void CopyOneByOne(const char* from, int64_t bytes, CopyLoop loop, char* to) {
  // A pixel of three channels is common.
  if (bytes == 1) return CopyRuns(from, Size<1>(), loop, to);
  if (bytes == 2) return CopyRuns(from, Size<2>(), loop, to);
  if (bytes == 3) return CopyRuns(from, Size<3>(), loop, to);
  if (bytes == 4) return CopyRuns(from, Size<4>(), loop, to);
  if (bytes == 6) return CopyRuns(from, Size<6>(), loop, to);
  if (bytes == 8) return CopyRuns(from, Size<8>(), loop, to);
  if (bytes == 12) return CopyRuns(from, Size<12>(), loop, to);
  if (bytes == 16) return CopyRuns(from, Size<16>(), loop, to);
  CopyRuns(from, bytes, loop, to);
}

// Writes each value of `outer` so many times. Each but the last few is written
// to `kBytes` bytes, of which the next writes over the excess.
template <typename T, int kBytes>
void Repeat(const char* from, int64_t times, CopyLoop outer, char* to) {
  const auto [count, from_step, to_step] = outer;
  for (int64_t i = 0, wide = count - kBytes / to_step; i < count; ++i) {
    T value, values[kBytes / sizeof(T)];
    std::memcpy(&value, from + i * from_step, sizeof(T));
    std::fill(std::begin(values), std::end(values), value);
    i < wide ? std::memcpy(to + i * to_step, values, kBytes)
             : std::memcpy(to + i * to_step, values, times * sizeof(T));
  }
}

// Returns whether the inner two loops are a short broadcast, which it has done.
bool TryToRepeat(const char* from, int64_t bytes, const CopyLoop* loops,
                 char* to) {
  const int64_t times = loops[0].count, size = times * bytes;
  if (loops[0].from_step != 0 || loops[0].to_step != bytes ||
      loops[1].to_step != size)
    return false;
  const auto repeat = bytes == 1 && size <= 8    ? Repeat<uint8_t, 8>
                      : bytes == 4 && size <= 16 ? Repeat<uint32_t, 16>
                      : bytes == 4 && size <= 32 ? Repeat<uint32_t, 32>
                      : bytes == 4 && size <= 64 ? Repeat<uint32_t, 64>
                                                 : nullptr;
  if (repeat != nullptr) repeat(from, times, loops[1], to);
  return repeat != nullptr;
}

void CopyNested(Isa isa, const char* from, int64_t bytes, const CopyLoop* loops,
                int depth, char* to) {
  const auto [count, from_step, to_step] = loops[depth - 1];
  if (depth == 1) return CopyStrided(isa, from, bytes, loops[0], to);
  for (int64_t i = 0; i < count; ++i)
    CopyNested(isa, from + i * from_step, bytes, loops, depth - 1,
               to + i * to_step);
}

}  // namespace

void CopyStrided([[maybe_unused]] Isa isa, const char* from, int64_t bytes,
                 CopyLoop loop, char* to) {
  const auto [count, from_step, to_step] = loop;
#if defined(__x86_64__)
  if (isa == Isa::kAvx2 && count >= 96 && to_step == bytes && from_step != 0 &&
      std::max(std::abs(from_step), bytes) <= 4) {
    const int64_t margin = CopyByShuffles(from, bytes, loop, to),
                  rest = count - margin;
    CopyOneByOne(from, bytes, {margin, from_step, to_step}, to);
    return CopyOneByOne(from + rest * from_step, bytes,
                        {margin, from_step, to_step}, to + rest * to_step);
  }
#endif
  CopyOneByOne(from, bytes, loop, to);
}

void CopyBox(Isa isa, const char* from, int64_t bytes, CopyLoop* loops,
             int depth, char* to) {
  // A shorter loop costs more to start than to run, so it goes outside.
  constexpr int64_t kLongLoop = 16;
  if (depth == 0) return void(std::memcpy(to, from, bytes));
  if (depth == 2 && TryToRepeat(from, bytes, loops, to)) return;
  for (int i = 1; i < depth; ++i) {
    if (loops[0].count < std::min(loops[i].count, kLongLoop))
      std::swap(loops[0], loops[i]);
  }
  CopyNested(isa, from, bytes, loops, depth, to);
}

}  // namespace vectorized
}  // namespace tensorflow
