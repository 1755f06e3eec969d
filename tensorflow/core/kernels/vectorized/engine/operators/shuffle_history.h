// SPDX-License-Identifier: Apache-2.0
// How a symbolic checkpoint has the buffer of a `shuffle` without its rows.
//
// The random numbers tell which rows are held, so a restore reads those again.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_SHUFFLE_HISTORY_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_SHUFFLE_HISTORY_H_

#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/epoch_random.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/selection.h"

namespace tensorflow {
namespace vectorized {

// What has happened to one epoch. Its rows are numbered in the order in which
// they came, without the errors.
class EpochHistory {
 public:
  // The key under which `Save` has the input's state.
  static constexpr char kInput[] = "input";

  int64_t rows() const { return rows_; }

  // Returns the number of the row.
  int64_t CountRow() { return rows_++; }
  void CountError() { errors_.push_back(rows_); }
  void CountPick();

  // How many rows have come since the input's state was last noted.
  int64_t RowsSinceMark() const {
    return marks_.empty() ? kNoLimit : rows_ - marks_.back().rows;
  }

  // Notes that state, with the position of the log of seeds, and forgets what
  // is of no use for the rows from `oldest` on.
  void Mark(Input* input, int64_t seed_position, int64_t oldest);

  // That position for the earliest state. It is negative if that was restored.
  int64_t first_seed_position() const {
    return marks_.empty() ? -1 : marks_.front().seed_position;
  }

  absl::StatusOr<Saved> Save() const;
  absl::Status Restore(const Saved& saved);

  // The rows that are held, in the buffer's order. `random` is at the start of
  // the epoch.
  std::vector<int64_t> Held(EpochRandom* random) const;

  // How to find these among the rows after the saved state. They rise.
  absl::StatusOr<Selection> Select(const std::vector<int64_t>& rows) const;

 private:
  struct State {
    int64_t rows;
    int64_t errors;  // All before it.
    int64_t seed_position;
    absl::StatusOr<SavedPtr> saved;
  };

  int64_t rows_ = 0;
  // Runs of picks: how many rows came before each, and how many picks they are.
  std::vector<std::pair<int64_t, int64_t>> picks_;
  int64_t rows_at_last_pick_ = 0;
  // How many rows came before each error since the first mark.
  std::deque<int64_t> errors_;
  std::deque<State> marks_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_SHUFFLE_HISTORY_H_
