// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/png/png_decoder.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

#include "tensorflow/core/kernels/vectorized/inflate/inflater.h"
#include "tensorflow/core/kernels/vectorized/png/filters.h"
#include "tensorflow/core/kernels/vectorized/png/pixels.h"
#include "tensorflow/core/kernels/vectorized/png/png_file.h"

namespace tensorflow {
namespace vectorized {
namespace {

// An image is decoded in strips of rows, which stay in the processor's cache.
constexpr size_t kStripBytes = 128 << 10;
// The inflater is slower when it has less room than this.
constexpr size_t kSpareBytes = 320;

// What a thread keeps from one image to the next.
struct Workspace {
  Inflater inflater{Inflater::Format::kZlib};
  std::vector<uint8_t> filtered;    // A strip, as it is inflated.
  std::vector<uint8_t> unfiltered;  // The same, if it is still to be converted.
  std::vector<uint8_t> above;       // The row before the strip.
};

uint8_t* WithRoomFor(size_t size, std::vector<uint8_t>* buffer) {
  if (buffer->size() < size) *buffer = std::vector<uint8_t>(size);
  return buffer->data();
}

// The one zlib stream that the IDAT chunks hold between them.
class ImageData {
 public:
  ImageData(const PngFile& png, Inflater* inflater)
      : chunks_(png.image_chunks), inflater_(*inflater) {
    inflater_.Reset();
  }

  // Returns how many bytes it gave, which is less than `room` only at an error
  // or at the end.
  size_t Read(uint8_t* out, size_t room) {
    size_t count = 0;
    do {
      count += inflater_.Inflate(&input_, reinterpret_cast<char*>(out) + count,
                                 room - count);
    } while (count < room &&
             inflater_.state() == Inflater::State::kUnfinished && HasInput());
    return count;
  }

  // Whether the stream has ended with the right checksum, and nothing follows.
  bool IsComplete() {
    return inflater_.state() == Inflater::State::kEnded && !HasInput();
  }

 private:
  bool HasInput() {
    while (input_.empty() && !chunks_.empty()) {
      input_ = TakePngChunk(&chunks_)->data;
    }
    return !input_.empty();
  }

  std::string_view chunks_;
  std::string_view input_;
  Inflater& inflater_;
};

bool DecodeRows(const PngFile& png, int channels, Isa isa, Workspace* space,
                uint8_t* out) {
  const PixelConverter converter(png, channels);
  const size_t row_bytes = png.row_bytes();
  const int strip_rows =
      std::clamp<int>(kStripBytes / (row_bytes + 1), 1, png.height);
  uint8_t* const filtered =
      WithRoomFor(strip_rows * (row_bytes + 1) + kSpareBytes, &space->filtered);
  uint8_t* const above = WithRoomFor(row_bytes, &space->above);
  std::memset(above, 0, row_bytes);

  ImageData data(png, &space->inflater);
  for (int left = png.height; left > 0; left -= strip_rows) {
    const int rows = std::min(left, strip_rows);
    const size_t size = rows * (row_bytes + 1);
    if (data.Read(filtered, rows == left ? size + kSpareBytes : size) != size) {
      return false;
    }
    uint8_t* const unfiltered =
        converter.is_identity()
            ? out
            : WithRoomFor(rows * row_bytes, &space->unfiltered);
    if (!Unfilter(isa, {filtered, rows, row_bytes, png.samples_per_pixel()},
                  above, unfiltered)) {
      return false;
    }
    std::memcpy(above, unfiltered + (rows - 1) * row_bytes, row_bytes);
    if (!converter.is_identity()) converter.Convert(isa, unfiltered, rows, out);
    out += size_t{1} * rows * png.width * channels;
  }
  return data.IsComplete();
}

}  // namespace

std::optional<PngHeader> ReadPngHeader(std::string_view file,
                                       int wanted_channels) {
  const std::optional<PngFile> png = PngFile::Parse(file);
  if (!png) return std::nullopt;
  const int channels = PixelConverter::ChannelsOf(*png, wanted_channels);
  if (channels == 0) return std::nullopt;
  return PngHeader{png->height, png->width, channels};
}

bool DecodePng(std::string_view file, const PngHeader& header, uint8_t* out,
               Isa isa) {
  const std::optional<PngFile> png = PngFile::Parse(file);
  if (!png || png->height != header.height || png->width != header.width ||
      header.channels == 0 ||
      PixelConverter::ChannelsOf(*png, header.channels) == 0 ||
      !png->ChecksumsMatch()) {
    return false;
  }
  thread_local Workspace space;
  return DecodeRows(*png, header.channels, isa, &space, out);
}

}  // namespace vectorized
}  // namespace tensorflow
