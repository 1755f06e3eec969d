// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/png/pixels.h"

#include <cstddef>
#include <cstring>
#include <string_view>

namespace tensorflow {
namespace vectorized {
namespace {

constexpr uint8_t kOpaque = 255;

constexpr bool HasAlpha(int channels) { return channels % 2 == 0; }
constexpr bool HasColor(int channels) { return channels >= 3; }

// Repeats gray for red, green and blue, and drops or adds alpha.
template <int kFrom, int kTo>
void CopySamples(const uint8_t* __restrict in, size_t pixels,
                 uint8_t* __restrict out) {
  if constexpr (kFrom != kTo && (HasColor(kTo) || !HasColor(kFrom))) {
    for (size_t i = 0; i < pixels; ++i, in += kFrom, out += kTo) {
      for (int c = 0; c < kTo - HasAlpha(kTo); ++c) {
        out[c] = in[HasColor(kFrom) ? c : 0];
      }
      if (HasAlpha(kTo)) {
        out[kTo - 1] = HasAlpha(kFrom) ? in[kFrom - 1] : kOpaque;
      }
    }
  }
}

// Clears the alpha of each RGBA pixel that has the color in a tRNS chunk.
void ClearAlphaOf(std::string_view color, size_t pixels, uint8_t* rgba) {
  const uint8_t red = color[1], green = color[3], blue = color[5];
  for (size_t i = 0; i < pixels; ++i, rgba += 4) {
    if (rgba[0] == red && rgba[1] == green && rgba[2] == blue) rgba[3] = 0;
  }
}

// A row starts at a whole byte, and a byte with its highest bits.
template <int kChannels>
void LookUpRow(const uint8_t (*table)[4], const uint8_t* in, int depth,
               int width, uint8_t* out) {
  const auto each = [&](auto value_at) {
    // Four bytes move faster than three, and the next pixel mends the fourth.
    for (int x = 0; x < width - 1; ++x, out += kChannels) {
      std::memcpy(out, table[value_at(x)], kChannels == 3 ? 4 : kChannels);
    }
    std::memcpy(out, table[value_at(width - 1)], kChannels);
  };
  if (depth == 8) return each([in](int x) { return in[x]; });
  each([in, depth](unsigned x) {
    const unsigned bit = x * depth;
    return static_cast<uint8_t>(in[bit / 8] << bit % 8) >> (8 - depth);
  });
}

}  // namespace

int PixelConverter::ChannelsOf(const PngFile& png, int wanted_channels) {
  const int own = png.color != PngFile::kPalette ? png.samples_per_pixel()
                  : png.transparency.empty()     ? 3
                                                 : 4;
  if (wanted_channels == 0) return own;
  const int fewest = HasColor(own) ? 3 : 1;
  return wanted_channels >= fewest && wanted_channels <= 4 ? wanted_channels
                                                           : 0;
}

PixelConverter::PixelConverter(const PngFile& png, int channels)
    : png_(png),
      channels_(channels),
      uses_table_(png.color == PngFile::kPalette || png.depth < 8 ||
                  (png.color == PngFile::kGray && HasAlpha(channels))),
      is_identity_(!uses_table_ && channels == png.samples_per_pixel()) {
  if (uses_table_) FillTable();
}

void PixelConverter::FillTable() {
  const size_t highest = (1 << png_.depth) - 1;
  const int gray_step = 255 / highest;
  const std::string_view transparency = png_.transparency;
  for (size_t value = 0; value <= highest; ++value) {
    uint8_t* const pixel = table_[value];
    // The alpha that stock adds is the highest sample, which it does not scale.
    uint8_t alpha = transparency.empty() ? highest : kOpaque;
    if (png_.color == PngFile::kGray) {
      std::memset(pixel, value * gray_step, 4);
      if (!transparency.empty() &&
          value == static_cast<uint8_t>(transparency[1])) {
        alpha = 0;
      }
    } else {
      std::memset(pixel, 0, 4);  // An index beyond the palette is black.
      if (3 * value < png_.palette.size()) {
        std::memcpy(pixel, &png_.palette[3 * value], 3);
      }
      if (value < transparency.size()) alpha = transparency[value];
    }
    if (HasAlpha(channels_)) pixel[channels_ - 1] = alpha;
  }
}

template <int kChannels>
void PixelConverter::ConvertTo(const uint8_t* in, int rows,
                               uint8_t* out) const {
  const size_t pixels = size_t{1} * rows * png_.width;
  if (uses_table_) {
    for (int row = 0; row < rows; ++row) {
      LookUpRow<kChannels>(table_, in, png_.depth, png_.width, out);
      in += png_.row_bytes();
      out += png_.width * kChannels;
    }
  } else if (png_.color == PngFile::kGray) {
    CopySamples<1, kChannels>(in, pixels, out);
  } else if (png_.color == PngFile::kGrayAlpha) {
    CopySamples<2, kChannels>(in, pixels, out);
  } else if (png_.color == PngFile::kRgba) {
    CopySamples<4, kChannels>(in, pixels, out);
  } else if (kChannels == 4) {
    CopySamples<3, kChannels>(in, pixels, out);
    if (!png_.transparency.empty()) {
      ClearAlphaOf(png_.transparency, pixels, out);
    }
  }
}

void PixelConverter::Convert(Isa isa, const uint8_t* in, int rows,
                             uint8_t* out) const {
  RunWith(isa, [&] {
    switch (channels_) {
      case 1:
        return ConvertTo<1>(in, rows, out);
      case 2:
        return ConvertTo<2>(in, rows, out);
      case 3:
        return ConvertTo<3>(in, rows, out);
      default:
        return ConvertTo<4>(in, rows, out);
    }
  });
}

}  // namespace vectorized
}  // namespace tensorflow
