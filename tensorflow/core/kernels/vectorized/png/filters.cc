// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/png/filters.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#if defined(__x86_64__)
#include <smmintrin.h>
#endif

namespace tensorflow {
namespace vectorized {
namespace {

enum Filter { kNone, kSub, kUp, kAverage, kPaeth };

bool LooksLeft(int filter) {
  return filter == kSub || filter == kAverage || filter == kPaeth;
}

// Whichever of the three is nearest to left + up - corner. The first wins ties.
int Paeth(int left, int up, int corner) {
  const int to_left = std::abs(up - corner), to_up = std::abs(left - corner);
  const int to_corner = std::abs(left + up - 2 * corner);
  const int other = to_up <= to_corner ? up : corner;
  return to_left <= std::min(to_up, to_corner) ? left : other;
}

// Each of these undoes one or more of the first rows, and returns how many. The
// first row's filter looks left.
using UndoFunction = int(const FilteredRows& rows, const uint8_t* above,
                         uint8_t* out);

int UndoPortably(const FilteredRows& rows, const uint8_t* above, uint8_t* out) {
  const int filter = rows.data[0];
  const uint8_t* const in = rows.data + 1;
  const size_t size = rows.row_bytes, step = rows.pixel_bytes;
  for (size_t sample = 0; sample < step; ++sample) {
    uint8_t left = 0, corner = 0;
    for (size_t i = sample; i < size; i += step) {
      const uint8_t up = above[i];
      out[i] = left = in[i] + (filter == kSub       ? left
                               : filter == kAverage ? (left + up) / 2
                                                    : Paeth(left, up, corner));
      corner = up;
    }
  }
  return 1;
}

#if defined(__x86_64__)

// A pixel is a vector with 16 bits for each sample.
template <int kBytes>
TF_VECTORIZED_AVX2 inline __m128i LoadPixel(const uint8_t* from) {
  uint32_t bytes = 0;
  if constexpr (kBytes == 3) {
    bytes = from[0] | from[1] << 8 | from[2] << 16;
  } else {
    std::memcpy(&bytes, from, kBytes);
  }
  return _mm_cvtepu8_epi16(_mm_cvtsi32_si128(bytes));
}

template <int kBytes>
TF_VECTORIZED_AVX2 inline void StorePixel(__m128i pixel, uint8_t* to) {
  const uint32_t bytes = _mm_cvtsi128_si32(_mm_packus_epi16(pixel, pixel));
  std::memcpy(to, &bytes, kBytes);
}

// The same choice as `Paeth`, in fewer steps that wait for `left`. The corner
// can win only from between the other two. The higher of those wins if the
// corner is in the lowest third of that range or below it, and the lower wins
// in the highest third or above.
TF_VECTORIZED_AVX2 inline __m128i PaethOfPixels(__m128i left, __m128i up,
                                                __m128i corner) {
  const __m128i low = _mm_min_epi16(left, up), high = _mm_max_epi16(left, up);
  const __m128i thrice = _mm_add_epi16(_mm_add_epi16(corner, corner), corner);
  const __m128i place = _mm_sub_epi16(_mm_sub_epi16(thrice, up), left);
  return _mm_blendv_epi8(
      high, _mm_blendv_epi8(low, corner, _mm_cmpgt_epi16(high, place)),
      _mm_cmpgt_epi16(place, low));
}

// A pixel must wait for the one to its left, so a single row leaves most of the
// processor idle. This goes through several rows together, column by column.
template <int kRows>
class RowGroup {
 public:
  TF_VECTORIZED_AVX2 RowGroup(const FilteredRows& rows, const uint8_t* above,
                              uint8_t* out)
      : in_(rows.data + 1), above_(above), out_(out), size_(rows.row_bytes) {
    for (int r = 0; r < kRows; ++r) filters_[r] = rows.data[r * (size_ + 1)];
  }

  template <int kBytes>
  TF_VECTORIZED_AVX2 inline void UndoColumn(size_t x) {
    __m128i up = LoadPixel<kBytes>(above_ + x);
    for (int r = 0; r < kRows; ++r) {
      const __m128i left = previous_[r + 1];
      __m128i prediction = left;
      if (filters_[r] == kPaeth) {
        prediction = PaethOfPixels(left, up, previous_[r]);
      } else if (filters_[r] == kAverage) {
        prediction = _mm_srli_epi16(_mm_add_epi16(left, up), 1);
      }
      previous_[r] = up;
      up = _mm_add_epi8(prediction,
                        LoadPixel<kBytes>(in_ + r * (size_ + 1) + x));
      StorePixel<kBytes>(up, out_ + r * size_ + x);
    }
    previous_[kRows] = up;
  }

 private:
  const uint8_t* const in_;
  const uint8_t* const above_;
  uint8_t* const out_;
  const size_t size_;
  int filters_[kRows];
  __m128i previous_[kRows + 1] = {};  // The last column, from the row above on.
};

template <int kBytes, int kRows = 4>
TF_VECTORIZED_AVX2 int UndoWithVectors(const FilteredRows& rows,
                                       const uint8_t* above, uint8_t* out) {
  if constexpr (kRows > 1) {
    for (int r = 1; r < kRows; ++r) {
      if (r == rows.count || !LooksLeft(rows.data[r * (rows.row_bytes + 1)])) {
        return UndoWithVectors<kBytes, kRows - 1>(rows, above, out);
      }
    }
  }
  RowGroup<kRows> group(rows, above, out);
  const size_t last = rows.row_bytes - kBytes;
  // Four bytes move faster than three, and the next pixel mends the fourth.
  for (size_t x = 0; x < last; x += kBytes) {
    group.template UndoColumn<kBytes == 3 ? 4 : kBytes>(x);
  }
  group.template UndoColumn<kBytes>(last);
  return kRows;
}

#endif

UndoFunction* ChooseUndo([[maybe_unused]] Isa isa,
                         [[maybe_unused]] int pixel_bytes) {
#if defined(__x86_64__)
  static constexpr UndoFunction* kByBytes[] = {
      UndoWithVectors<1>, UndoWithVectors<2>, UndoWithVectors<3>,
      UndoWithVectors<4>};
  if (isa == Isa::kAvx2) return kByBytes[pixel_bytes - 1];
#endif
  return UndoPortably;
}

}  // namespace

bool Unfilter(Isa isa, FilteredRows rows, const uint8_t* above, uint8_t* out) {
  UndoFunction* const undo = ChooseUndo(isa, rows.pixel_bytes);
  const size_t size = rows.row_bytes;
  while (rows.count > 0) {
    const int filter = rows.data[0];
    const uint8_t* const in = rows.data + 1;
    int done = 1;
    if (filter == kNone) {
      std::memcpy(out, in, size);
    } else if (filter == kUp) {
      for (size_t i = 0; i < size; ++i) out[i] = in[i] + above[i];
    } else if (LooksLeft(filter)) {
      done = undo(rows, above, out);
    } else {
      return false;
    }
    rows.data += done * (size + 1);
    rows.count -= done;
    out += done * size;
    above = out - size;
  }
  return true;
}

}  // namespace vectorized
}  // namespace tensorflow
