// SPDX-License-Identifier: Apache-2.0
// Rules for stateless random ops with a seed for each row.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"
#include "tensorflow/core/lib/random/philox_random.h"
#include "tensorflow/core/lib/random/random_distributions.h"

namespace tensorflow {
namespace vectorized {

namespace rules {
namespace {

// Stock scrambles a seed by one round of the generator, with a fixed key.
random::PhiloxRandom GeneratorOf(uint64_t seed, uint64_t seed2) {
  random::PhiloxRandom::Key key;
  random::PhiloxRandom::ResultType counter;
  key[0] = 0x3ec8f720;
  key[1] = 0x02461e29;
  for (const int half : {0, 1}) {
    counter[half] = seed >> 32 * half;
    counter[2 + half] = seed2 >> 32 * half;
  }
  counter = random::PhiloxRandom(counter, key)();
  for (const int half : {0, 1}) key[half] = std::exchange(counter[half], 0);
  return {counter, key};
}

}  // namespace

// One sample of shared classes, which is how `sample_from_datasets` picks.
bool Multinomial(RuleCall& call) {
  // Stock's `exp` may differ from the library's in its last places.
  constexpr double kMargin = 1e-11;
  const Tensor& logits = call.column(0).values();
  const Tensor* seeds = call.Get(2);
  if (seeds == nullptr || call.first()[0].NumElements() != 1 ||
      call.first()[0].dtype() != DT_INT64 || logits.dtype() != DT_FLOAT ||
      logits.NumElements() > call.rows() * 16) {
    return false;
  }
  const absl::Span<const float> weights(
      static_cast<const float*>(logits.data()), logits.NumElements());
  double most = std::numeric_limits<float>::lowest(), total = 0;
  for (const float weight : weights)
    most = std::isfinite(weight) ? std::max<double>(most, weight) : most;
  std::vector<double> sums;
  for (const float weight : weights) {
    sums.push_back(total +=
                   std::isfinite(weight) ? std::exp(weight - most) : 0);
  }
  absl::StatusOr<Tensor> picks =
      AllocateRows(RowAllocator(), DT_INT64, call.rows(), {});
  if (!picks.ok() || total == 0) return false;
  auto* pick = static_cast<int64_t*>(picks->data());
  const std::vector<int64_t> pairs = Integers(*seeds);
  for (int64_t row = 0; row < call.rows(); ++row) {
    const auto bits = GeneratorOf(pairs[2 * row], pairs[2 * row + 1])();
    const double share = random::Uint64ToDouble(bits[0], bits[1]);
    const auto next = absl::c_upper_bound(sums, (share - kMargin) * total);
    if (next == sums.end() || *next <= (share + kMargin) * total) return false;
    pick[row] = next - sums.begin();
  }
  return call.ReturnFlat({*picks});
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
