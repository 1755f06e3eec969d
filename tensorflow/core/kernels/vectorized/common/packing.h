// SPDX-License-Identifier: Apache-2.0
// The shapes of rows whose values lie one after another.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_PACKING_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_PACKING_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"

namespace tensorflow {
namespace vectorized {

class Packing {
 public:
  using Dims = absl::Span<const int64_t>;

  Packing(int rank, int64_t expected_rows) : rank_(rank) {
    dims_.reserve(rank * expected_rows);
    starts_.reserve(expected_rows + 1);
    starts_.push_back(0);
  }

  // Whether any number of rows may have this shape. An empty one can have
  // dimensions whose product with that number would overflow.
  static bool Takes(Dims dims) {
    int64_t bound = 1;
    return std::all_of(dims.begin(), dims.end(),
                       [&](int64_t dim) { return Grow(&bound, dim); });
  }

  // Appends a row whose shape is `outer` and then `inner`.
  void Add(Dims outer, Dims inner = {}) {
    int64_t size = 1, bound = 1;
    for (const Dims part : {outer, inner}) {
      for (const int64_t dim : part) {
        valid_ &= Grow(&bound, dim);
        size = valid_ ? size * dim : 0;
        uniform_ &= rows() == 0 || dim == dims_[dims_.size() - rank_];
        dims_.push_back(dim);
      }
    }
    starts_.push_back(total() + size);
  }

  // Whether every shape is one that a tensor could have.
  bool valid() const { return valid_; }
  bool uniform() const { return uniform_; }

  int rank() const { return rank_; }
  int64_t rows() const { return starts_.size() - 1; }
  int64_t total() const { return starts_.back(); }

  Dims dims(int64_t row) const {
    return Dims(dims_.data() + row * rank_, rank_);
  }
  int64_t start(int64_t row) const { return starts_[row]; }
  int64_t size(int64_t row) const { return starts_[row + 1] - starts_[row]; }

 private:
  static constexpr int64_t kMaxValues = int64_t{1} << 40;

  static bool Grow(int64_t* bound, int64_t dim) {
    return dim >= 0 &&
           !__builtin_mul_overflow(*bound, std::max<int64_t>(dim, 1), bound) &&
           *bound <= kMaxValues;
  }

  int rank_;
  bool valid_ = true;
  bool uniform_ = true;
  std::vector<int64_t> dims_;
  std::vector<int64_t> starts_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_PACKING_H_
