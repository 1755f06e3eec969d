// SPDX-License-Identifier: Apache-2.0
// Decodes the usual PNG files to the bytes that stock's DecodePng gives for
// uint8. It declines all others, which are for stock's kernel: damaged or odd
// files, interlacing, 16 bits, and color that is wanted as gray.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_PNG_PNG_DECODER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_PNG_PNG_DECODER_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "tensorflow/core/kernels/vectorized/common/isa.h"

namespace tensorflow {
namespace vectorized {

// The shape of the result.
struct PngHeader {
  int height;
  int width;
  int channels;
};

// `wanted_channels` is the op's attribute: 1 to 4, or 0 for the file's own.
// Declines a size that so short a file could not hold, and 2^29 pixels or
// more. It checks no checksum.
std::optional<PngHeader> ReadPngHeader(std::string_view file,
                                       int wanted_channels);

// Writes height * width * channels bytes. If it returns false, it may have
// written some. Each thread keeps under 1 MiB of memory for its next call.
bool DecodePng(std::string_view file, const PngHeader& header, uint8_t* out,
               Isa isa = SupportedIsa());

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_PNG_PNG_DECODER_H_
