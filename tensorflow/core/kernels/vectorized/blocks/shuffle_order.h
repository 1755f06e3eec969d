// SPDX-License-Identifier: Apache-2.0
// The order in which stock's `shuffle` yields one epoch.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_SHUFFLE_ORDER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_SHUFFLE_ORDER_H_

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "tensorflow/core/lib/random/philox_random.h"
#include "tensorflow/core/lib/random/random_distributions.h"

namespace tensorflow {
namespace vectorized {

// The buffer is a ring of the positions in the input. Each step draws one of
// them, puts the oldest in its place, and takes in the next of the input.
class ShuffleOrder {
 public:
  ShuffleOrder(int64_t size, int64_t buffer_size, int64_t seed, int64_t seed2)
      : size_(size),
        ring_(std::min(size, buffer_size)),
        philox_(seed, seed2),
        random_(&philox_) {
    std::iota(ring_.begin(), ring_.end(), 0);
  }
  ShuffleOrder(const ShuffleOrder&) = delete;
  ShuffleOrder& operator=(const ShuffleOrder&) = delete;

  // How many have been drawn.
  int64_t position() const { return position_; }

  // Draws one. There must be one left.
  int64_t Next() {
    const int64_t capacity = ring_.size();
    const int64_t oldest = position_ % capacity;
    const int64_t chosen =
        (oldest + random_() % std::min(capacity, size_ - position_)) % capacity;
    const int64_t result = ring_[chosen];
    ring_[chosen] = ring_[oldest];
    ring_[oldest] = position_++ + capacity;
    return result;
  }

 private:
  const int64_t size_;
  int64_t position_ = 0;
  std::vector<int64_t> ring_;
  random::PhiloxRandom philox_;
  random::SingleSampleAdapter<random::PhiloxRandom> random_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_SHUFFLE_ORDER_H_
