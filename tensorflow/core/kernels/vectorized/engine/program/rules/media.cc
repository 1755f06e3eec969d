// SPDX-License-Identifier: Apache-2.0
// Rules that decode the usual files of pictures and of sound.

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "tensorflow/core/kernels/vectorized/engine/program/kernel_call.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"
#include "tensorflow/core/kernels/vectorized/png/png_decoder.h"

namespace tensorflow {
namespace vectorized {
namespace rules {

bool DecodePng(RuleCall& call) {
  constexpr int64_t kNanosecondsPerByte = 2;
  const RowReader files(call.column(0));
  if (!files.ok() || files.rank() != 0 || call.result_type() != DT_UINT8)
    return false;
  const auto file = [&](int64_t row) -> absl::string_view {
    return *files.data<tstring>(row);
  };
  const int channels = call.attr("channels").i();
  std::vector<PngHeader> headers;
  auto packing = std::make_shared<Packing>(3, call.rows());
  for (int64_t row = 0; row < call.rows(); ++row) {
    const std::optional<PngHeader> header = ReadPngHeader(file(row), channels);
    if (!header) return false;
    headers.push_back(*header);
    packing->Add({header->height, header->width, header->channels});
  }
  const std::optional<char*> out = call.Allocate(DT_UINT8, packing);
  const auto decode = [&](int64_t row, int64_t end) {
    while (row < end && vectorized::DecodePng(file(row), headers[row],
                                              reinterpret_cast<uint8_t*>(*out) +
                                                  packing->start(row),
                                              RuleIsa())) {
      ++row;
    }
    return row == end;
  };
  return out &&
         call.site().caller->InParallel(
             call.rows(), packing->total() * kNanosecondsPerByte, decode);
}

// A file with the plain header of 16-bit samples, and nothing else.
bool DecodeWav(RuleCall& call) {
  constexpr size_t kHeader = 44;
  const RowReader files(call.column(0));
  if (!files.ok() || files.rank() != 0 || !port::kLittleEndian) return false;
  const auto field = [&](int64_t row, int at, int bytes) -> int64_t {
    uint32_t value = 0;
    std::memcpy(&value, files.data<tstring>(row)->data() + at, bytes);
    return value;
  };
  const auto or_own = [&](const char* attr, int64_t own) {
    return call.attr(attr).i() == -1 ? own : call.attr(attr).i();
  };
  auto packing = std::make_shared<Packing>(2, call.rows());
  for (int64_t row = 0; row < call.rows(); ++row) {
    const absl::string_view file = *files.data<tstring>(row);
    if (file.size() <= kHeader || file.size() > 1 << 30) return false;
    const int64_t channels = field(row, 22, 2), rate = field(row, 24, 4),
                  bytes = file.size() - kHeader;
    if (file.substr(0, 4) != "RIFF" || file.substr(8, 8) != "WAVEfmt " ||
        file.substr(36, 4) != "data" || field(row, 16, 4) != 16 ||
        field(row, 20, 2) != 1 || channels < 1 || channels > 64 ||
        rate > 1 << 20 || field(row, 28, 4) != rate * channels * 2 ||
        field(row, 32, 2) != channels * 2 || field(row, 34, 2) != 16 ||
        field(row, 40, 4) != bytes || bytes % (2 * channels) != 0 ||
        or_own("desired_channels", channels) != channels) {
      return false;
    }
    packing->Add({or_own("desired_samples", bytes / 2 / channels), channels});
  }
  std::optional<char*> sound, rates;
  if (!(sound = call.Allocate(DT_FLOAT, packing)) ||
      !(rates = call.Allocate(DT_INT32, TensorShape()))) {
    return false;
  }
  for (int64_t row = 0; row < call.rows(); ++row) {
    float* const out = reinterpret_cast<float*>(*sound) + packing->start(row);
    const int64_t count = std::min(packing->size(row), field(row, 40, 4) / 2);
    SamplesToFloats(RuleIsa(), files.data<tstring>(row)->data() + kHeader,
                    count, out);
    std::fill(out + count, out + packing->size(row), 0.0f);
    reinterpret_cast<int32_t*>(*rates)[row] = field(row, 24, 4);
  }
  return true;
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
