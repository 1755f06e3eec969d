// SPDX-License-Identifier: Apache-2.0
// InflatingStream against stock's ZlibInputStream, call by call.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "tensorflow/core/kernels/vectorized/fuzzing/deflate.h"
#include "tensorflow/core/kernels/vectorized/fuzzing/target.h"
#include "tensorflow/core/kernels/vectorized/inflate/inflating_stream.h"
#include "tensorflow/core/lib/io/zlib_inputstream.h"

namespace tensorflow {
namespace vectorized {
namespace {

// An input is this, and then the file.
struct Header {
  uint8_t flags;
  uint8_t input_bytes;
  uint8_t output_bytes;
  uint8_t calls;  // The seed of the sizes that are read.
};
enum Flags { kGzip = 1, kLargeInput = 2, kLargeOutput = 4, kFlaky = 8 };

class MemoryStream : public io::InputStreamInterface {
 public:
  // If `flaky`, its third read fails half-way.
  MemoryStream(std::string_view bytes, bool flaky)
      : bytes_(bytes), flaky_(flaky) {}

  using io::InputStreamInterface::ReadNBytes;
  absl::Status ReadNBytes(int64_t size, tstring* result) override {
    const bool fails = flaky_ && ++reads_ == 3;
    *result = bytes_.substr(position_, fails ? size / 2 : size);
    position_ += result->size();
    if (fails) return absl::UnavailableError("flaky");
    return static_cast<int64_t>(result->size()) < size
               ? absl::OutOfRangeError("end")
               : absl::OkStatus();
  }
  int64_t Tell() const override { return position_; }
  absl::Status Reset() override {
    position_ = 0;
    return absl::OkStatus();
  }

 private:
  const std::string_view bytes_;
  const bool flaky_;
  int reads_ = 0;
  int64_t position_ = 0;
};

}  // namespace

std::string MakeSeed(Random& random) {
  std::string input = RandomBytes(random, sizeof(Header));
  const bool gzip = input[0] & kGzip;
  for (int members = gzip ? random() % 4 : 0; members >= 0; --members) {
    const int64_t most = random() % 16 == 0 ? 80000 : 3000;
    const int64_t size = random() % 8 == 0 ? 0 : random() % most;
    input += Deflate(random, RepetitiveBytes(random, size, random() % 256),
                     9 + random() % 7 + 16 * gzip);
  }
  return gzip ? input : input + RandomBytes(random, RandomSize(random, 600));
}

bool Check(std::string_view input) {
  if (input.size() < sizeof(Header)) return false;
  Header header;
  input.remove_prefix(
      input.copy(reinterpret_cast<char*>(&header), sizeof(header)));
  auto options = header.flags & kGzip ? io::ZlibCompressionOptions::GZIP()
                                      : io::ZlibCompressionOptions::DEFAULT();
  options.input_buffer_size = (1 + header.input_bytes)
                              << (header.flags & kLargeInput ? 8 : 0);
  const int64_t step = options.output_buffer_size =
      (1 + header.output_bytes) << (header.flags & kLargeOutput ? 8 : 0);
  const bool flaky = header.flags & kFlaky;
  InflatingStream ours(std::make_unique<MemoryStream>(input, flaky), options);
  MemoryStream source(input, flaky);
  io::ZlibInputStream stock(&source, options.input_buffer_size, step, options);

  Random random(header.calls);
  bool damaged = false;
  tstring got, expected;
  // It goes on after errors, as a reader of CSV does.
  for (int errors = 0; errors < 6;) {
    const int64_t size =
        random() % 4 == 0 ? step : random() % (random() % 2 ? 3 * step : 600);
    const bool skip = random() % 8 == 0;
    const absl::Status status =
        skip ? ours.SkipNBytes(size) : ours.ReadNBytes(size, &got);
    const absl::Status expected_status =
        skip ? stock.SkipNBytes(size) : stock.ReadNBytes(size, &expected);
    Expect(status.code() == expected_status.code(), "the status");
    Expect(status.message() == expected_status.message(), "the message");
    Expect(got == expected, "the bytes");
    Expect(ours.Tell() == stock.Tell(), "the position");
    damaged |= absl::IsDataLoss(status);
    if (!status.ok() && ++errors == 4 && header.calls % 4 == 0) {
      Expect(ours.Reset().ok() && stock.Reset().ok(), "going back");
    }
  }
  return !damaged;
}

}  // namespace vectorized
}  // namespace tensorflow
