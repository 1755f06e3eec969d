// SPDX-License-Identifier: Apache-2.0
// Turns a PNG file's unfiltered rows into pixels with the wanted channels.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_PNG_PIXELS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_PNG_PIXELS_H_

#include <cstdint>

#include "tensorflow/core/kernels/vectorized/common/isa.h"
#include "tensorflow/core/kernels/vectorized/png/png_file.h"

namespace tensorflow {
namespace vectorized {

class PixelConverter {
 public:
  // The channels that stock gives, or 0 if we do not make those.
  static int ChannelsOf(const PngFile& png, int wanted_channels);

  // Keeps a reference to `png`.
  PixelConverter(const PngFile& png, int channels);

  // Whether the rows are the pixels already. If so, do not call `Convert`.
  bool is_identity() const { return is_identity_; }

  void Convert(Isa isa, const uint8_t* in, int rows, uint8_t* out) const;

 private:
  void FillTable();
  template <int kChannels>
  void ConvertTo(const uint8_t* in, int rows, uint8_t* out) const;

  const PngFile& png_;
  const int channels_;
  const bool uses_table_;
  const bool is_identity_;
  uint8_t table_[256][4];  // The pixel for each value of a lone sample.
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_PNG_PIXELS_H_
