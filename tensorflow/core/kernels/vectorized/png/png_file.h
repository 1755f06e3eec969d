// SPDX-License-Identifier: Apache-2.0
// The chunks of a PNG file, if they are in an order and a form that we decode.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_PNG_PNG_FILE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_PNG_PNG_FILE_H_

#include <cstddef>
#include <optional>
#include <string_view>

namespace tensorflow {
namespace vectorized {

struct PngChunk {
  std::string_view type;
  std::string_view data;
};

// Takes a chunk off the front of `bytes`, if a whole one is there.
std::optional<PngChunk> TakePngChunk(std::string_view* bytes);

// Its views are into the file.
struct PngFile {
  // The format's own numbers.
  enum Color { kGray = 0, kRgb = 2, kPalette = 3, kGrayAlpha = 4, kRgba = 6 };

  static std::optional<PngFile> Parse(std::string_view file);

  bool ChecksumsMatch() const;

  // A palette's index counts as one.
  int samples_per_pixel() const;
  // Without the byte that names the row's filter.
  size_t row_bytes() const {
    return (size_t{1} * width * samples_per_pixel() * depth + 7) / 8;
  }
  size_t inflated_bytes() const { return (1 + row_bytes()) * height; }

  int width;
  int height;
  int depth;  // The bits of a sample: 1, 2, 4 or 8.
  Color color;
  std::string_view palette;       // The data of PLTE, if there is one.
  std::string_view transparency;  // The data of tRNS, if there is one.
  std::string_view chunks;        // All, from IHDR to IEND.
  std::string_view image_chunks;  // The IDAT chunks.
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_PNG_PNG_FILE_H_
