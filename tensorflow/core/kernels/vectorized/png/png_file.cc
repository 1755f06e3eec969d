// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/png/png_file.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "tensorflow/core/kernels/vectorized/inflate/inflater.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr std::string_view kSignature = "\x89PNG\r\n\x1a\n";
constexpr size_t kFrameBytes = 12;  // A chunk's length, type and checksum.

// This one is ours, and bounds the memory that a thread keeps.
constexpr uint32_t kMaxWidth = 1 << 15;
// These are libpng's and the kernel's.
constexpr uint32_t kMaxHeight = 1'000'000;
constexpr size_t kMaxChunkBytes = 8'000'000;
constexpr uint64_t kMaxPixels = (1 << 29) - 1;
// Deflate needs at least two bits for 258 bytes.
constexpr size_t kMaxCompression = 258 * 4;

uint32_t BigEndian(const char* bytes) {
  const auto* b = reinterpret_cast<const uint8_t*>(bytes);
  return uint32_t{b[0]} << 24 | b[1] << 16 | b[2] << 8 | b[3];
}

bool ReadImageHeader(const PngChunk& chunk, PngFile* png) {
  if (chunk.type != "IHDR" || chunk.data.size() != 13) return false;
  const uint32_t width = BigEndian(&chunk.data[0]);
  const uint32_t height = BigEndian(&chunk.data[4]);
  const int depth = chunk.data[8], color = chunk.data[9];
  if (width == 0 || width > kMaxWidth || height == 0 || height > kMaxHeight ||
      uint64_t{width} * height > kMaxPixels) {
    return false;
  }
  // The methods of compression, filtering and interlacing.
  if (chunk.data[10] || chunk.data[11] || chunk.data[12]) return false;
  if (color == PngFile::kGray || color == PngFile::kPalette) {
    if (depth != 1 && depth != 2 && depth != 4 && depth != 8) return false;
  } else if (depth != 8 ||
             (color != PngFile::kRgb && color != PngFile::kGrayAlpha &&
              color != PngFile::kRgba)) {
    return false;
  }
  png->width = width;
  png->height = height;
  png->depth = depth;
  png->color = static_cast<PngFile::Color>(color);
  return true;
}

// An RGB file may have one too, as a hint for displays.
bool ReadPalette(std::string_view data, PngFile* png) {
  if (!png->palette.empty() || !png->transparency.empty()) return false;
  png->palette = data;
  return png->color != PngFile::kGray && png->color != PngFile::kGrayAlpha &&
         !data.empty() && data.size() % 3 == 0 &&
         data.size() <= size_t{3} << png->depth;
}

// It holds the alphas of the first colors of a palette, or else the one color
// that is transparent, with two bytes for each sample.
bool ReadTransparency(std::string_view data, PngFile* png) {
  if (!png->transparency.empty() || data.empty()) return false;
  png->transparency = data;
  if (png->color == PngFile::kPalette) {
    return data.size() <= png->palette.size() / 3;
  }
  if (png->color == PngFile::kGrayAlpha || png->color == PngFile::kRgba ||
      data.size() != size_t{2} * png->samples_per_pixel()) {
    return false;
  }
  for (size_t i = 0; i < data.size(); i += 2) {
    if (data[i] || static_cast<uint8_t>(data[i + 1]) >> png->depth) {
      return false;
    }
  }
  return true;
}

// Whether stock gives the same pixels whatever the chunk holds. It applies no
// gamma, profile or background, and only warns if those or a text are wrong.
bool IsIgnored(std::string_view type) {
  const auto lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  // A capital first letter marks a chunk that a decoder must understand.
  if (!lower(type[0]) || !upper(type[2])) return false;
  if (!lower(type[1]) && !upper(type[1])) return false;
  if (!lower(type[3]) && !upper(type[3])) return false;
  // libpng has errors for the contents of the last two, which are rare.
  return type != "tRNS" && type != "pCAL" && type != "sCAL";
}

// libpng takes a stream at its word if it declares a small window. Whether it
// then notices a longer distance depends on its buffers.
bool WindowIsLargeEnough(const PngFile& png) {
  std::string_view rest = png.image_chunks;
  while (const std::optional<PngChunk> chunk = TakePngChunk(&rest)) {
    if (chunk->data.empty()) continue;
    const size_t window = 256 << (static_cast<uint8_t>(chunk->data[0]) >> 4);
    return window >= std::min<size_t>(png.inflated_bytes(), 32 << 10);
  }
  return false;
}

}  // namespace

std::optional<PngChunk> TakePngChunk(std::string_view* bytes) {
  if (bytes->size() < kFrameBytes) return std::nullopt;
  const size_t size = BigEndian(bytes->data());
  if (size > bytes->size() - kFrameBytes) return std::nullopt;
  const PngChunk chunk = {bytes->substr(4, 4), bytes->substr(8, size)};
  bytes->remove_prefix(kFrameBytes + size);
  return chunk;
}

std::optional<PngFile> PngFile::Parse(std::string_view file) {
  if (file.substr(0, kSignature.size()) != kSignature ||
      file.size() > size_t{std::numeric_limits<int>::max()}) {
    return std::nullopt;
  }
  file.remove_prefix(kSignature.size());
  PngFile png = {};
  std::string_view rest = file;
  std::optional<PngChunk> chunk = TakePngChunk(&rest);
  if (!chunk || !ReadImageHeader(*chunk, &png)) return std::nullopt;

  std::string_view& image = png.image_chunks;
  while ((chunk = TakePngChunk(&rest)) && chunk->type != "IEND") {
    const auto [type, data] = *chunk;
    bool valid = data.size() <= kMaxChunkBytes;
    if (type == "IDAT") {
      const size_t size = kFrameBytes + data.size();
      if (image.empty()) image = {rest.data() - size, 0};
      image = {image.data(), image.size() + size};
      // No other chunk may come between two of these.
      valid = (valid || data.size() <= png.inflated_bytes()) &&
              image.data() + image.size() == rest.data();
    } else if (type == "PLTE") {
      valid = image.empty() && ReadPalette(data, &png);
    } else if (type == "tRNS") {
      valid = image.empty() && ReadTransparency(data, &png);
    } else {
      valid = valid && IsIgnored(type);
    }
    if (!valid) return std::nullopt;
  }
  if (!chunk || !chunk->data.empty() ||
      (png.color == kPalette && png.palette.empty()) ||
      png.inflated_bytes() > kMaxCompression * image.size() ||
      !WindowIsLargeEnough(png)) {
    return std::nullopt;
  }
  // Stock reads nothing after IEND.
  png.chunks = file.substr(0, file.size() - rest.size());
  return png;
}

bool PngFile::ChecksumsMatch() const {
  std::string_view rest = chunks;
  while (const std::optional<PngChunk> chunk = TakePngChunk(&rest)) {
    const std::string_view covered(chunk->type.data(), 4 + chunk->data.size());
    if (Crc32(covered) != BigEndian(covered.data() + covered.size())) {
      return false;
    }
  }
  return true;
}

int PngFile::samples_per_pixel() const {
  return color == kRgba ? 4 : color == kRgb ? 3 : color == kGrayAlpha ? 2 : 1;
}

}  // namespace vectorized
}  // namespace tensorflow
