// SPDX-License-Identifier: Apache-2.0
// The loops of the kernels for large rows, over plain buffers.
//
// Each does stock's float operations in stock's order. Those that return a bool
// give false if stock's bits might be others, as where a NaN comes out.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_IMAGE_LOOPS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_IMAGE_LOOPS_H_

#include <cstdint>
#include <vector>

#include "tensorflow/core/kernels/vectorized/common/isa.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {

// One picture of a batch. Its values are bytes or floats.
struct Picture {
  const char* data;
  bool has_bytes;
  int64_t height, width, channels;
};

// The pixels of a result that are to be written, and where the first of their
// lines starts.
struct Window {
  // Where its first pixel on the line `y` goes.
  template <typename T>
  T* Line(int64_t y, int64_t channels) const {
    return reinterpret_cast<T*>(out) + ((y - top) * width + left) * channels;
  }

  int64_t top, bottom, left, right;
  int64_t width;  // Of the whole result.
  char* out;
};

// resize_loops.cc

// The two old places around a new one, and the weight of the second. `low` is
// negative for a place outside the picture.
struct Between {
  int64_t low, high;
  float weight;
};
bool BlendNeighbors(Isa isa, const Picture& picture, const Between* lines,
                    const Between* columns, float outside,
                    const Window& window);
void PickNeighbors(const Picture& picture, int64_t value_bytes,
                   const int64_t* lines, const int64_t* columns,
                   const Window& window);

// For each new place along an axis, the old ones that are added up for it.
struct Taps {
  struct Tap {
    int32_t place;
    float weight;
  };
  void EndPlace() { ends.push_back(taps.size()); }
  const Tap* begin(int64_t place) const { return taps.data() + ends[place]; }
  const Tap* end(int64_t place) const { return begin(place + 1); }

  std::vector<Tap> taps;
  std::vector<int64_t> ends = {0};
};
// Each sum starts at `zero`, of which -0 changes no first term.
bool SumLinesFirst(Isa isa, const Picture& picture, const Taps& lines,
                   const Taps& columns, float zero, const Window& window);
bool SumColumnsFirst(Isa isa, const Picture& picture, const Taps& lines,
                     const Taps& columns, float scale, const Window& window);

// warp_loops.cc

struct Warp {
  enum class Fill { kConstant, kNearest, kReflect, kWrap };
  const float* transform;  // Eight values.
  bool bilinear;
  Fill fill;
  float fill_value;
};
// The result has the type of the picture.
bool WarpPicture(Isa isa, const Picture& picture, const Warp& warp,
                 const Window& window);

// filter_loops.cc

// Whether the loops below may be asked to round each product with its sum.
bool CanFuse(Isa isa);

// A weight for each channel at each place. `top` and `left` places lie before
// the pixel of the result.
struct Filter {
  const float* weights;
  int64_t height, width, top, left;
};
bool FilterChannels(Isa isa, bool fused, const Picture& picture,
                    const Filter& filter, const Window& window);
bool WeighChannels(Isa isa, bool fused, const float* rgb, const float* weights,
                   int64_t pixels, float* out);

// pixel_loops.cc

bool RgbToHsv(Isa isa, const float* rgb, int64_t pixels, float* out);
bool HsvToRgb(Isa isa, const float* hsv, int64_t pixels, float* out);
bool Magnitudes(Isa isa, const float* pairs, int64_t count, float* out);

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_IMAGE_LOOPS_H_
