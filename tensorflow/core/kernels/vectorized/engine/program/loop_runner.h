// SPDX-License-Identifier: Apache-2.0
// Takes the rows of a frame through a loop together.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_LOOP_RUNNER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_LOOP_RUNNER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "tensorflow/core/kernels/vectorized/engine/program/frame.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program.h"

namespace tensorflow {
namespace vectorized {

// The trips run in a frame of their own, so that the outer one can still go
// through the loop row by row, or be cut at its start.
//
// Where no trip depends on another, each trip of each row becomes a row. In any
// other loop all rows take a trip together, and leave in their own time.
class Frame::LoopRunner {
 public:
  enum class Outcome {
    kDone,  // For the first `rows_done()` rows.
    kInterrupted,
    kByRow,  // Nothing has changed, and the rows must go one by one.
  };

  LoopRunner(Frame* frame, const Loop& loop, KernelCaller* caller,
             const Limits& limits);

  // If `ordered`, seeded ops must give the numbers of one row after another.
  Outcome Run(bool ordered);
  int64_t rows_done() const { return rows_done_; }
  // Sets the loop's results, once the frame has no other rows than those.
  void GiveResults();

  // The rest is for the frame of a trip.

  const Loop& loop() const { return loop_; }
  bool ordered() const { return ordered_; }
  // The slot that gets the item of `step`, if that would set one in a list.
  std::optional<int> SlotForItem(int step) const;
  void CountPick() { ++draws_; }
  // A loop within this one cannot run on columns.
  void GiveUp() { gave_up_ = true; }
  bool gave_up() const { return gave_up_; }

 private:
  // Some of the rows that entered, and their values.
  struct Part {
    Rows rows;
    Column column;
  };

  Outcome RunTogether();
  Outcome RunTripsAsRows();
  bool CountTrips();
  bool SetLastValues(std::vector<std::vector<Tensor>> items);
  absl::StatusOr<std::unique_ptr<Frame>> Enter(const std::vector<int64_t>* of);
  // Returns false unless `frame` has come to the end of its trip. `rests` gets
  // what is cut off.
  bool TakeTrip(Frame* frame, std::vector<std::unique_ptr<Frame>>* rests);
  Outcome Stopped() const {
    return gave_up_ ? Outcome::kByRow : Outcome::kInterrupted;
  }
  // Whether to drop rows now would change the numbers of others.
  bool HasDrawnInOrder() const { return ordered_ && draws_ > 0; }
  // The first value of an int32 slot, for one of the rows that entered.
  int64_t FirstValue(int slot, int64_t row) const;

  Frame& frame_;
  const Program& program_;
  const Loop& loop_;
  KernelCaller* const caller_;
  Limits limits_;
  LoopRunner* const outer_;
  bool ordered_ = false;
  bool as_rows_ = false;
  bool gave_up_ = false;
  int64_t draws_ = 0;

  Rows entered_;
  int64_t count_ = 0;             // Of those that are still wanted.
  std::map<int, Column> firsts_;  // By slot.
  std::vector<int64_t> trips_;
  // By the slot of each exit.
  std::map<int, std::vector<Part>> results_;
  std::map<int64_t, absl::Status> errors_;
  int64_t rows_done_ = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_LOOP_RUNNER_H_
