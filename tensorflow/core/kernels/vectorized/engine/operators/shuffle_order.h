// SPDX-License-Identifier: Apache-2.0
// The order in which a `shuffle` gives rows that can be had by their numbers.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_SHUFFLE_ORDER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_SHUFFLE_ORDER_H_

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/epoch_random.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"

namespace tensorflow {
namespace vectorized {

class ShuffleOrder {
 public:
  // `scope` is that of the `shuffle`, and must outlive this. Its input has
  // `size` rows.
  absl::Status Open(const Scope& scope, int64_t size) {
    size_ = size;
    epochs_ = scope.Has("count") ? scope.Int("count") : 1;
    // A negative size asks for a buffer that holds everything.
    const int64_t buffer_size = scope.Int("buffer_size");
    ring_.resize(buffer_size < 0 ? size : std::min(size, buffer_size));
    absl::c_iota(ring_, 0);
    return random_.Open(scope);
  }

  int64_t capacity() const { return ring_.size(); }
  // How many rows of this epoch have been picked, how many have not, and how
  // many have come into the buffer.
  int64_t position() const { return random_.position(); }
  int64_t left() const { return size_ - position(); }
  int64_t taken_in() const { return std::min(size_, position() + capacity()); }

  // The rows that are in the buffer, in rising order.
  std::vector<int64_t> Held() const {
    std::vector<int64_t> rows;
    absl::c_copy_if(ring_, std::back_inserter(rows),
                    [this](int64_t row) { return row < size_; });
    absl::c_sort(rows);
    return rows;
  }

  // Returns whether a row can be picked, and starts the next epoch for that if
  // one is needed. After the last, it gives the end to `out`.
  bool HasNext(const Demand& demand, Blocks* out) {
    if (left() > 0) return true;
    if (size_ == 0 || epoch_ + 1 == epochs_) {
      out->push_back(Block::End());
      return false;
    }
    if (demand.need == 0) return false;
    random_.StartEpoch(++epoch_);
    absl::c_iota(ring_, 0);
    oldest_ = 0;
    return true;
  }

  // Picks a row of the buffer, puts the oldest in its place, and takes in the
  // next of the input.
  int64_t Next() {
    const int64_t position = random_.position();
    return Replace(Choose(oldest_), position);
  }

  // The same `count` times. A large buffer is not in the cache, so all places
  // are asked for before any is read.
  std::vector<int64_t> Next(int64_t count) {
    std::vector<int64_t> rows(count);
    int64_t position = random_.position(), oldest = oldest_;
    for (int64_t& row : rows) {
      __builtin_prefetch(&ring_[row = Choose(oldest)]);
      if (++oldest == capacity()) oldest = 0;
    }
    for (int64_t& row : rows) row = Replace(row, position++);
    return rows;
  }

  // As it was before the last `rows` of this epoch.
  void SaveBefore(int64_t rows, Saved* saved) const {
    random_.Save(saved, rows);
    saved->Put("epoch", epoch_);
  }

  absl::Status Restore(const Saved& saved) {
    ABSL_ASSIGN_OR_RETURN(
        epoch_, saved.GetCount("epoch", epochs_ < 0 ? kNoLimit : epochs_ - 1));
    ABSL_ASSIGN_OR_RETURN(const int64_t position,
                          random_.Restore(saved, size_));
    while (random_.position() < position) Next();
    return absl::OkStatus();
  }

 private:
  int64_t Choose(int64_t oldest) {
    const int64_t place = oldest + random_.Next(std::min(capacity(), left()));
    return place < capacity() ? place : place - capacity();
  }

  int64_t Replace(int64_t place, int64_t position) {
    const int64_t row = std::exchange(ring_[place], int64_t{ring_[oldest_]});
    ring_[oldest_] = position + capacity();
    if (++oldest_ == capacity()) oldest_ = 0;
    return row;
  }

  int64_t size_ = 0;
  int64_t epochs_ = 0;  // Negative if there is no end.
  std::vector<int64_t> ring_;
  int64_t oldest_ = 0;
  int64_t epoch_ = 0;
  EpochRandom random_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_SHUFFLE_ORDER_H_
