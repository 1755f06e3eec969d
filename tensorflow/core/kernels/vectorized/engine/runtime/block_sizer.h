// SPDX-License-Identifier: Apache-2.0
// Decides how many rows to put into a block.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_BLOCK_SIZER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_BLOCK_SIZER_H_

#include <algorithm>
#include <cstdint>

namespace tensorflow {
namespace vectorized {

// Results do not depend on it, so it may go by the clock.
class BlockSizer {
 public:
  // A block with its intermediate values should stay in one core's cache.
  static constexpr int64_t kBytes = 512 << 10;
  static constexpr int64_t kMaxRows = 4096;
  // So that threads finish together, and a slow row has a block to itself.
  static constexpr int64_t kNanoseconds = 2'000'000;

  bool measured() const { return row_bytes_ > 0; }
  int64_t row_bytes() const { return row_bytes_; }

  int64_t row_nanoseconds() const { return row_nanoseconds_; }

  // It starts with one row, and at most doubles the rows so far.
  int64_t NextRows(int64_t bytes = kBytes) const {
    if (!measured()) return 1;
    return std::max<int64_t>(1, std::min({rows_, kMaxRows, bytes / row_bytes_,
                                          kNanoseconds / row_nanoseconds_}));
  }

  // Whether a block may grow to `rows` if that saves copying them.
  bool MayGrowTo(int64_t rows) const {
    return rows <= rows_ && rows <= kMaxRows &&
           row_bytes_ <= 4 * kBytes / rows &&
           row_nanoseconds_ <= 2 * kNanoseconds / rows;
  }

  // `row_bytes` is the most that one of the rows took at once.
  void Measure(int64_t rows, int64_t row_bytes, int64_t nanoseconds) {
    rows_ += rows;
    row_bytes_ = std::max({row_bytes, row_bytes_ / 2, int64_t{1}});
    // A thread that lost its core for a while says little about the rows.
    const int64_t now = 1 + nanoseconds / rows;
    row_nanoseconds_ = row_nanoseconds_ > 0 && rows_ > 16
                           ? std::min(now, 2 * row_nanoseconds_)
                           : now;
  }

 private:
  int64_t rows_ = 0;
  int64_t row_bytes_ = 0;
  int64_t row_nanoseconds_ = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_BLOCK_SIZER_H_
