// SPDX-License-Identifier: Apache-2.0
// Reads blocks ahead of its consumer, on another thread.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_READ_AHEAD_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_READ_AHEAD_H_

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/cancellation.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/marks.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/seed_log.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/stage_policy.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/task.h"

namespace tensorflow {
namespace vectorized {

// On its own it is a `prefetch`, or an open dataset of a parallel `interleave`.
// The operators for runs of stages add work to what it reads.
//
// One job at a time reads a block into a slot at the end of a list, and the
// consumer takes results from its start. A consumer that would otherwise wait
// for a job runs it.
class ReadAhead : public Operator, private WorkQueue::Job {
 public:
  ReadAhead(const Scope& scope, StagePolicy policy);
  ~ReadAhead() override;

  absl::Status Open() override;
  void Read(const Demand& demand, Blocks* out) override;
  absl::Status Save(Saved* saved) override;
  absl::Status Restore(const Saved& saved) override;
  int64_t Rereadable(int64_t rows) override;
  absl::Status SaveBefore(int64_t rows, Saved* saved) override;

 protected:
  using Lock = WorkQueue::Lock;

  // A slot should stop while this many bytes of its results wait to be taken.
  static constexpr int64_t kResultBytes = 1 << 20;

  // What a symbolic checkpoint has of the operator, and the position of its log
  // of seeds.
  struct Mark {
    absl::StatusOr<SavedPtr> saved;
    int64_t seed_position = 0;
  };

  struct Slot;
  using Slots = std::list<std::unique_ptr<Slot>>;

  // Rows that were read together.
  struct Slot {
    virtual ~Slot() = default;

    Blocks results;
    int64_t result_bytes = 0;
    bool done = true;
    // What it adds to `results` before it is done, at most, and what it holds
    // for that.
    int64_t open_rows = 0;
    int64_t open_bytes = 0;

    // How many rows were read before it and for it, and how many of those were
    // no errors.
    int64_t first_row = 0;
    int64_t input_rows = 0;
    int64_t good_rows = 0;
    bool has_end = false;  // Of the input, which counts as a row.

    // Where it has left the random counters, of those that it has reached.
    std::vector<std::optional<uint64_t>> counters;

    // The rest is kept by `ReadAhead`.
    bool touched = false;  // Whether it may have lost some of its rows.
    // From the input, if the slot can be read again from there.
    std::optional<int64_t> taken_before;
    Slots::iterator place;
    int64_t counted_rows = 0;
    int64_t counted_bytes = 0;
    bool counted_done = false;
    bool counted_failure = false;
    // Once the slot is gone. If there is none, a restore skips its rows too.
    std::optional<Mark> after;
  };

  // These two are called without the lock, by one thread at a time.

  // Reads the next slot, or gives null if the input has nothing yet.
  virtual std::unique_ptr<Slot> Fetch(const Demand& demand,
                                      const Demand::Batch& batch);
  // The slot, if any, for the rows that were under way at a checkpoint.
  virtual std::unique_ptr<Slot> Resume(std::vector<Task::Pending> pending);

  Blocks ReadInput(Demand demand);
  static void CountInput(const Blocks& rows, Slot* slot);

  // All below are called under the lock.

  // A slot has been read in so much time.
  virtual void OnAdded(Slot* slot, int64_t nanoseconds);
  // The consumer is about to take from the first slot, and has taken from it.
  virtual void BeforeTaking(Slot* /*first*/, Lock* /*lock*/) {}
  virtual void AfterTaking() {}
  // `paused()` has changed.
  virtual void OnPause() {}
  // Runs the job of the first slot that is not done, if that is ready.
  virtual bool Help(Slot* /*slot*/, Lock* /*lock*/) { return false; }
  // Before a checkpoint stores the results of functions that draw: makes sure
  // that those will stand.
  virtual void SettleDraws(Lock* /*lock*/) {}
  // Whether each row gets the same random numbers if it comes again.
  virtual bool DrawsInOrder() const { return true; }

  // Appends what is under way but not among a slot's results. `slot` is null
  // for what is in no slot.
  virtual void ListUnfinished(Slot* /*slot*/, Lock* /*lock*/,
                              std::vector<Task::Pending>* /*pending*/) {}

  // Takes note of a change to a slot.
  void Update(Slot* slot);
  // Runs `work` without the lock, as a job that `Pause` waits for.
  int64_t Work(Lock* lock, absl::FunctionRef<void()> work);
  // Waits until no job runs. None starts until `Unpause`.
  void Pause(Lock* lock);
  void Unpause();
  // While paused: forgets all slots but the first, whose rows the input has
  // taken back.
  void DropLaterSlots();
  // At most so many rows that are not due may be under way.
  void LimitSpeculation(int64_t rows) { speculation_ = rows; }
  // What a destructor must do first.
  void Stop();

  // How many rows are under way whatever the budget, since stock has them too.
  int64_t RowsAsOnStock() const;

  bool paused() const { return paused_; }
  const Slots& slots() const { return slots_; }
  // How many rows were read for slots that are gone.
  int64_t rows_gone() const { return rows_gone_; }
  // How many rows of the consumer's batch came before the first.
  int64_t batch_offset() const {
    return restored_offset_.value_or(batch_.filled);
  }
  Meter* meter() const {
    return scope().group ? scope().group->meter : node().meter();
  }

  WorkQueue& queue_;
  StagePolicy policy_;
  BlockSizer* sizer_ = nullptr;
  CancellationManager cancellation_;
  std::atomic<bool> pausing_ = false;
  std::vector<BoundStage> stages_;
  Counters counters_;  // Of all stages.
  // These two are the reading thread's. See `FusedBatch::rows_to_pass`.
  Input input_;
  int64_t to_pass_ = 0;

 private:
  // What it takes to run the stages again from the start of a slot.
  struct Start {
    Counters::Positions counters;
    int64_t batch_offset;
  };

  Start StartOfFirstSlot() const;
  void SaveStart(const Start& start, Saved* saved) const;
  Scope InputScope();
  Mark Snapshot(absl::Span<const Task::Pending> pending = {});
  void StartFrom(Mark mark);

  int64_t RowsUnderWay() const;
  bool MayRunAgain() const;
  int FirstStageAfterDraws() const;

  void Expect(const Demand& demand);
  void WidenIfIdle();
  bool Take(Demand* demand, Blocks* out, Lock* lock);
  void Drop(Slot* slot);
  bool HasEnoughToTake() const;
  void Notify();

  int64_t window() const { return 6 * policy_.threads; }
  bool IsBoundByMemory() const;
  bool IsFull(bool as_on_stock);
  int64_t BlockRows() const;
  Demand NextRead() const;
  void ScheduleRead();
  void Run(Lock* lock) override;
  void Add(std::unique_ptr<Slot> slot, int64_t nanoseconds);

  const std::shared_ptr<SeedLog> seed_log_;  // Since `start_`.
  WorkQueue::Lane own_lane_;
  WorkQueue::Lane* lane_ = &own_lane_;

  Slots slots_;
  // The first slot that is not done.
  Slots::iterator frontier_ = slots_.end();
  int64_t open_slots_ = 0;
  int64_t failures_ = 0;  // Slots with an error or the end, given or read.
  int64_t slots_read_ = 0;
  int64_t rows_read_ = 0;
  int64_t rows_gone_ = 0;
  int64_t rows_ = 0;  // That the slots have still to give, at most.
  // The rows that the input gave between its last two stalls, and since.
  int64_t last_burst_ = 0;
  int64_t burst_ = 0;
  int64_t input_row_bytes_ = 0;  // In the last block. The reading thread's.

  // Of the rows that have not been given: how many the consumer is after now,
  // and the counts of its demand, with the lookahead added.
  int64_t wanted_ = 0;
  int64_t need_ = 0;
  int64_t due_ = 0;
  int64_t most_ = kNoLimit;
  int64_t speculation_ = kNoLimit;
  int64_t block_bytes_ = BlockSizer::kBytes;
  Demand::Batch batch_;

  absl::CondVar news_;
  int jobs_ = 0;          // That are running.
  bool waiting_ = false;  // Whether the consumer is.
  bool paused_ = true;
  bool reading_ = false;
  bool full_ = false;
  // The input had nothing for the last read, or only what was needed.
  bool stalled_ = false;
  bool starved_ = false;
  bool ended_ = false;
  bool cancelled_ = false;
  // A function has given the end, before its input did.
  bool ended_early_ = false;

  // Where the counters stood before the first slot.
  Counters::Positions first_counters_;
  std::optional<int64_t> restored_offset_;
  // Where its slots began, if it cannot go back row by row.
  const bool goes_back_by_row_;
  Marks<Start> marks_;

  // For a symbolic checkpoint: the operator before its first slot, and how many
  // of that slot's results are gone.
  absl::StatusOr<SavedPtr> start_;
  Start start_of_stages_;
  int64_t given_ = 0;
  int64_t given_before_ = 0;  // By earlier slots that left no state.
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_READ_AHEAD_H_
