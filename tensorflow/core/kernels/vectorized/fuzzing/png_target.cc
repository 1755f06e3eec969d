// SPDX-License-Identifier: Apache-2.0
// The PNG decoder against the functions behind stock's kernel.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/globals.h"
#include "tensorflow/core/kernels/vectorized/fuzzing/deflate.h"
#include "tensorflow/core/kernels/vectorized/fuzzing/target.h"
#include "tensorflow/core/kernels/vectorized/png/png_decoder.h"
#include "tensorflow/core/lib/png/png_io.h"

namespace tensorflow {
namespace vectorized {
namespace {

// An input is a byte of these, and then the file.
enum Flags {
  kMendsCrcs = 3,  // Either bit.
  kMendsAdler = 4,
  kIsDeclined = 8,  // A seed of a kind that is left to stock.
};
constexpr size_t kSignatureBytes = 8;

struct Chunk {
  std::string type;
  std::string data;
};

std::string BigEndian(uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
          static_cast<char>(value >> 8), static_cast<char>(value)};
}

std::string Framed(const Chunk& chunk) {
  const std::string body = chunk.type + chunk.data;
  return BigEndian(chunk.data.size()) + body +
         BigEndian(crc32(0, reinterpret_cast<const Bytef*>(body.data()),
                         body.size()));
}

// Of the right size or a random one. Stock must ignore what it holds.
Chunk AncillaryChunk(Random& random) {
  static constexpr std::pair<const char*, int> kKinds[] = {
      {"gAMA", 4},  {"cHRM", 32}, {"sRGB", 1},  {"iCCP", 200}, {"sBIT", 3},
      {"bKGD", 6},  {"bKGD", 1},  {"pHYs", 9},  {"tIME", 7},   {"tEXt", 20},
      {"zTXt", 20}, {"iTXt", 20}, {"eXIf", 12}, {"hIST", 8},   {"sPLT", 15},
      {"oFFs", 9},  {"cICP", 4},  {"acTL", 8},  {"fdAT", 30},  {"prVt", 5}};
  const auto [name, size] = kKinds[random() % std::size(kKinds)];
  Chunk chunk = {name, RepetitiveBytes(random, size, random() % 2 ? 1 : 255)};
  if (chunk.type == "gAMA") chunk.data = BigEndian(random() % 300000);
  if (chunk.type == "cHRM") {
    chunk.data.clear();
    for (int i = 0; i < 8; ++i) chunk.data += BigEndian(random() % 50000);
  }
  if (chunk.type == "iCCP" || chunk.type == "zTXt") {
    chunk.data = std::string("key\0\0", 5) + Deflate(random, chunk.data, 15);
  }
  if (random() % 4 == 0) chunk.data.resize(RandomSize(random, 40));
  return chunk;
}

// Rows with random filters. Any bytes are valid after those.
std::string FilteredRows(Random& random, int width, int height, int bits) {
  const int only = random() % 10, highest = random() % 2 ? 255 : 2;
  const size_t size = 1 + (width * bits + 7) / 8;
  if (width == 0) return "";
  std::string rows = RepetitiveBytes(random, height * size, highest);
  for (int y = 0; y < height; ++y) {
    rows[y * size] = only < 5 ? only : random() % 5;
  }
  return rows;
}

std::string InterlacedRows(Random& random, int width, int height, int bits) {
  // Each pass's first column and row, and its steps between them.
  static constexpr int kPasses[][4] = {{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8},
                                       {2, 0, 4, 4}, {0, 2, 2, 4}, {1, 0, 2, 2},
                                       {0, 1, 1, 2}};
  std::string rows;
  for (const auto& [x, y, dx, dy] : kPasses) {
    rows += FilteredRows(random, (width - x + dx - 1) / dx,
                         (height - y + dy - 1) / dy, bits);
  }
  return rows;
}

// Gives the zlib stream the checksum of what it now inflates to.
void MendAdler(std::vector<Chunk>* chunks) {
  std::vector<char*> places;
  std::string data;
  for (Chunk& chunk : *chunks) {
    if (chunk.type != "IDAT") continue;
    data += chunk.data;
    for (char& byte : chunk.data) places.push_back(&byte);
  }
  z_stream stream = {};
  inflateInit(&stream);
  stream.next_in = reinterpret_cast<Bytef*>(data.data());
  stream.avail_in = data.size();
  Bytef unused[4096];
  do {
    stream.next_out = unused;
    stream.avail_out = sizeof(unused);
  } while (inflate(&stream, Z_NO_FLUSH) == Z_OK);
  if (stream.msg && std::string_view(stream.msg) == "incorrect data check") {
    size_t at = stream.total_in - 4;
    for (char byte : BigEndian(stream.adler)) *places[at++] = byte;
  }
  inflateEnd(&stream);
}

// The changes that damage to bytes seldom makes.
void ChangeChunks(Random& random, std::vector<Chunk>* chunks) {
  const size_t at = random() % chunks->size(), to = random() % chunks->size();
  Chunk chunk = (*chunks)[at];
  switch (random() % 6) {
    case 0:
      chunks->erase(chunks->begin() + at);
      return;
    case 1:
      return std::swap((*chunks)[at], (*chunks)[to]);
    case 2:
      (*chunks)[at].data.resize(random() % (chunk.data.size() + 7));
      return;
    case 3:
      chunk = AncillaryChunk(random);
      break;
    case 4:
      chunk = {random() % 2 ? "tRNS" : "PLTE",
               RepetitiveBytes(random, random() % 7, 1)};
  }
  chunks->insert(chunks->begin() + to, chunk);
}

// No mutation gets past a checksum unless that is mended.
std::string Mended(std::string_view file, int flags, bool changes) {
  std::string result(file.substr(0, kSignatureBytes));
  file.remove_prefix(result.size());
  Random random(std::hash<std::string_view>()(file));
  std::vector<Chunk> chunks;
  while (file.size() >= 12) {
    size_t size = 0;
    for (uint8_t byte : file.substr(0, 4)) size = size << 8 | byte;
    if (size > file.size() - 12) break;
    chunks.push_back(
        {std::string(file.substr(4, 4)), std::string(file.substr(8, size))});
    file.remove_prefix(12 + size);
  }
  if (changes && !chunks.empty()) ChangeChunks(random, &chunks);
  if (flags & kMendsAdler) MendAdler(&chunks);
  for (const Chunk& chunk : chunks) result += Framed(chunk);
  return result.append(file);
}

// Returns whether ours decodes it.
bool CheckDecoding(std::string_view file, int channels) {
  const std::optional<PngHeader> header = ReadPngHeader(file, channels);
  if (!header) return false;
  const int row_bytes = header->width * header->channels;
  std::vector<uint8_t> got(size_t{1} * header->height * row_bytes, 1);
  std::vector<uint8_t> portable(got.size(), 2), expected(got.size(), 3);
  const bool decoded = DecodePng(file, *header, got.data());
  Expect(decoded == DecodePng(file, *header, portable.data(), Isa::kPortable),
         "whether it declines");
  if (!decoded) return false;
  png::DecodeContext stock;
  Expect(png::CommonInitDecode(file, channels, 8, &stock), "the header");
  Expect(static_cast<int>(stock.height) == header->height &&
             static_cast<int>(stock.width) == header->width &&
             stock.channels == header->channels,
         "the shape");
  Expect(png::CommonFinishDecode(expected.data(), row_bytes, &stock),
         "whether the file is valid");
  Expect(got == expected && portable == expected, "the pixels");
  return true;
}

}  // namespace

std::string MakeSeed(Random& random) {
  // Each color type, and its samples.
  static constexpr int kColors[][2] = {{0, 1}, {2, 3}, {3, 1}, {4, 2}, {6, 4}};
  const auto [color, samples] = kColors[random() % std::size(kColors)];
  int depth = samples == 1 ? 1 << random() % 4 : 8;
  if (color != 3 && random() % 12 == 0) depth = 16;
  const bool interlaced = random() % 12 == 0;
  // The larger ones have several strips.
  const bool large = random() % 64 == 0;
  const int width = large ? 250 + random() % 99 : 1 + random() % 40;
  const int height = large ? 200 + random() % 99 : 1 + random() % 20;

  std::vector<Chunk> chunks;
  const auto add = [&](Chunk chunk) {
    chunks.push_back(std::move(chunk));
    while (random() % 3 == 0) chunks.push_back(AncillaryChunk(random));
  };
  add({"IHDR", BigEndian(width) + BigEndian(height) +
                   std::string{static_cast<char>(depth),
                               static_cast<char>(color), 0, 0, interlaced}});
  const int colors = 1 + random() % (1 << std::min(depth, 8));
  if (color == 3 || (samples >= 3 && random() % 8 == 0)) {
    add({"PLTE", RandomBytes(random, 3 * colors)});
  }
  if (color == 3 && random() % 2) {
    add({"tRNS", RandomBytes(random, 1 + random() % colors)});
  } else if (color < 3 && random() % 2) {
    std::string key;
    for (int i = 0; i < samples; ++i) key += BigEndian(random() % 2).substr(2);
    add({"tRNS", key});
  }
  const std::string rows = (interlaced ? InterlacedRows : FilteredRows)(
      random, width, height, samples * depth);
  int window_bits = 9 + random() % 7;
  if (rows.size() > size_t{1} << window_bits) window_bits = 15;
  const std::string data = Deflate(random, rows, window_bits);
  for (size_t at = 0; at < data.size(); at += chunks.back().data.size()) {
    chunks.push_back({"IDAT", data.substr(at, random() % (2 * data.size()))});
  }
  add({"IDAT", ""});
  if (random() % 2 && chunks.back().type == "IDAT") chunks.pop_back();

  const int flags = random() % 8 | (interlaced || depth == 16) * kIsDeclined;
  std::string input = {static_cast<char>(flags)};
  input += "\x89PNG\r\n\x1a\n";
  for (const Chunk& chunk : chunks) input += Framed(chunk);
  return input + Framed({"IEND", ""}) + RandomBytes(random, random() % 2 * 99);
}

bool Check(std::string_view input) {
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kError);  // libpng's warnings.
  if (input.empty()) return false;
  const int flags = input[0];
  std::string file(input.substr(1));
  if (flags & kMendsCrcs) {
    for (int channels : {0, 4}) {
      CheckDecoding(Mended(file, flags, /*changes=*/true), channels);
    }
    file = Mended(file, flags, /*changes=*/false);
  }
  bool decoded = true;
  for (int channels = 0; channels <= 4; ++channels) {
    // Color is not made gray.
    decoded &= CheckDecoding(file, channels) || channels == 1 || channels == 2;
  }
  return decoded == !(flags & kIsDeclined);
}

}  // namespace vectorized
}  // namespace tensorflow
