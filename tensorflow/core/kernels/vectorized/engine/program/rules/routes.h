// SPDX-License-Identifier: Apache-2.0
// Says in a few loops where each value of a result comes from.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_ROUTES_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_ROUTES_H_

#include <cstdint>
#include <vector>

namespace tensorflow {
namespace vectorized {

// Consecutive values of a result that are consecutive in an input, and their
// repetitions.
struct Run {
  static constexpr int kZeros = -1;

  struct Loop {
    int64_t count = 1;
    int64_t from_step = 0;
    int64_t to_step = 0;

    bool operator==(const Loop& other) const {
      return count == other.count && from_step == other.from_step &&
             to_step == other.to_step;
    }
  };

  int input;
  int32_t from;
  int32_t to;
  int32_t length;
  Loop inner;
  Loop outer;
};

// `positions` has the position of each value. Those of input `i` begin at
// `starts[i]`, after a gap, and 0 is padding. Returns false if it takes more
// than `max_runs`.
bool TraceRuns(const int32_t* positions, int32_t count,
               const std::vector<int32_t>& starts, int64_t max_runs,
               std::vector<Run>* runs);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_ROUTES_H_
