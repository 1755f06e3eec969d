// SPDX-License-Identifier: Apache-2.0
// A run of stages that takes many blocks through its functions at once.

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/fused_batch.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/read_ahead.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/stages.h"

namespace tensorflow {
namespace vectorized {
namespace {

// What the budget must have free for a speculative block to go on.
constexpr int64_t kRoomToAdvance = 256 << 10;

// A job takes one slot through one stage. No thread waits within a slot: one
// that cannot go on has no job until an event changes that.
class ParallelStages final : public ReadAhead {
 public:
  using ReadAhead::ReadAhead;
  ~ParallelStages() override { Stop(); }

  absl::Status Open() override {
    ABSL_ASSIGN_OR_RETURN(stages_, BindStages(scope()));
    for (size_t s = 0; s < stages_.size(); ++s) {
      if (!stages_[s].stage->effects().draws) continue;
      const Program& program = stages_[s].instance->program();
      for (int step = 0, end; step < static_cast<int>(program.steps.size());
           step = end) {
        const Region* region = program.RegionAt(step);
        end = region ? region->end : step + 1;
        const bool ordered = program.IsOrderedAt(step, stages_[s].may_race);
        for (const int counted : program.counted_steps) {
          if (counted >= step && counted < end)
            step_of_counter_.push_back(ordered ? ordered_steps_.size()
                                               : kUnordered);
        }
        if (ordered) ordered_steps_.emplace_back(s, step);
      }
    }
    return ReadAhead::Open();
  }

 private:
  struct TaskSlot final : Slot, WorkQueue::Job {
    TaskSlot(ParallelStages* owner, std::vector<Task::Pending> rows)
        : owner(*owner), task(owner->stages_, std::move(rows)) {}

    void Run(Lock* lock) override { owner.Advance(this, lock); }

    ParallelStages& owner;
    // Only the thread that made the slot `busy` may touch the task.
    Task task;
    bool busy = false;
    int64_t arrival = 0;   // Among all slots of the queue.
    int64_t sequence = 0;  // Among ours.
    // How many of `ordered_steps_` its own rows have passed, and all earlier
    // rows.
    size_t passed = 0;
    size_t cleared = 0;
    int64_t nanoseconds = 0;
    // For a failed batch: its rows as they were read, and how many of its
    // results were found good.
    Blocks inputs;
    int64_t checked = 0;
  };

  std::unique_ptr<Slot> Fetch(const Demand& demand,
                              const Demand::Batch& batch) override {
    std::vector<Task::Pending> rows;
    rows.push_back({0, ReadInput(demand)});
    Blocks& blocks = rows[0].blocks;
    if (blocks.empty()) return nullptr;
    Blocks inputs;
    if (policy_.skips_failed_batch) {
      PassOver(&blocks);
      inputs = blocks;
    }
    Slot counts;
    CountInput(blocks, &counts);
    auto slot = std::make_unique<TaskSlot>(this, std::move(rows));
    slot->input_rows = counts.input_rows;
    slot->good_rows = counts.good_rows;
    slot->has_end = counts.has_end;
    slot->inputs = std::move(inputs);
    if (policy_.skips_failed_batch) slot->task.NoteCounters();
    if (batch.size > 1) slot->task.WriteInto(PlaceOf(slot->input_rows, batch));
    if (batch.size >= kSmallBatch) slot->task.SplitIntoBatches(batch);
    return slot;
  }

  std::unique_ptr<Slot> Resume(std::vector<Task::Pending> pending) override {
    if (pending.empty()) return nullptr;
    Slot counts;
    for (const Task::Pending& rows : pending) CountInput(rows.blocks, &counts);
    auto slot = std::make_unique<TaskSlot>(this, std::move(pending));
    slot->input_rows = counts.input_rows;
    slot->has_end = counts.has_end;
    return slot;
  }

  // Where the next `rows` results go, if they are a part of one batch.
  BatchBuffers PlaceOf(int64_t rows, const Demand::Batch& batch) {
    const int64_t first = batch.filled % batch.size;
    if (rows >= batch.size || rows > batch.size - first) return buffers_ = {};
    if (first == 0) {
      buffers_ = BatchBuffers(batch.allocator, node().types, policy_.row_shapes,
                              batch.size);
    }
    return (first + rows == batch.size ? std::exchange(buffers_, {}) : buffers_)
        .After(first);
  }

  void OnAdded(Slot* added, int64_t) override {
    auto* const slot = static_cast<TaskSlot*>(added);
    slot->arrival = queue_.NextPlace();
    slot->sequence = sequence_++;
    slot->cleared = ordered_steps_.size();
    if (!open_.empty()) {
      const TaskSlot& last = *open_.rbegin()->second;
      slot->cleared = std::min(last.cleared, last.passed);
    }
    open_[slot->first_row] = slot;
    Publish(slot);
  }

  void AfterTaking() override {
    if (open_.empty()) return;
    Offer(open_.begin()->second);
    // These slots no longer depend on the budget.
    const int64_t end = EndOfUrgentRows();
    for (auto next = open_.lower_bound(urgent_end_);
         next != open_.end() && next->first < end; ++next) {
      Offer(next->second);
    }
    urgent_end_ = end;
  }

  void OnPause() override {
    for (const auto& [row, slot] : open_) Offer(slot);
  }

  bool Help(Slot* slot, Lock* lock) override {
    return queue_.TryToRun(static_cast<TaskSlot*>(slot), lock);
  }

  void ListUnfinished(Slot* any, Lock* lock,
                      std::vector<Task::Pending>* pending) override {
    auto* const slot = static_cast<TaskSlot*>(any);
    if (slot == nullptr) return;
    Complete(slot, lock);
    *pending = slot->task.Unfinished();
  }

  // While paused: goes on until the slot would repeat no effect and no draw.
  // All earlier ones have.
  void Complete(TaskSlot* slot, Lock* lock) {
    while ((slot->task.has_acted() ||
            (!counters_.empty() && !slot->task.finished())) &&
           !cancellation_.IsCancelled()) {
      slot->cleared = ordered_steps_.size();
      Advance(slot, lock);
    }
  }

  bool DrawsInOrder() const override {
    return !absl::c_linear_search(step_of_counter_, kUnordered) &&
           absl::c_all_of(ordered_steps_, [&](const Task::Position& step) {
             const BoundStage& stage = stages_[step.first];
             return stage.instance->program().IsOrderedAt(step.second,
                                                          stage.may_race);
           });
  }

  // Only the first slot can be checked for a failed batch.
  void SettleDraws(Lock* lock) override {
    if (!policy_.skips_failed_batch || slots().empty()) return;
    auto* const first = static_cast<TaskSlot*>(slots().front().get());
    Complete(first, lock);
    BeforeTaking(first, lock);
    Pause(lock);
    if (slots().size() > 1) input_.PutBack(TakeBack(/*first=*/1));
    to_pass_ = batch_->rows_to_pass();
  }

  // While paused: sets the counters back to before the slot `first`, forgets
  // all slots but the earliest, and returns the rows from that one on.
  Blocks TakeBack(int first) {
    Blocks rows;
    Task::Noted counters;
    for (auto each = std::next(slots().begin(), first); each != slots().end();
         ++each) {
      auto& slot = static_cast<TaskSlot&>(**each);
      counters.insert(slot.task.counters().begin(), slot.task.counters().end());
      for (Block& block : std::exchange(slot.inputs, {}))
        rows.push_back(std::move(block).Gathered());
    }
    for (const auto& [counter, position] : counters)
      counter.first->SetPosition(counter.second, position);
    buffers_ = {};
    open_.clear();
    DropLaterSlots();
    return rows;
  }

  // Where stock has one call at a time, large rows must not have more.
  int64_t EndOfUrgentRows() const {
    const bool too_large =
        !policy_.parallel &&
        sizer_->row_bytes() > queue_.limits().bytes / policy_.threads;
    return CappedSum(rows_gone(), too_large ? 0 : RowsAsOnStock());
  }

  // Gives the slot a job if it can go on, or else takes that away.
  void Offer(TaskSlot* slot) {
    if (slot->busy) return;
    const Task& task = slot->task;
    const bool at_ordered_step = !slot->done && task.at_ordered_step();
    if (paused() || slot->done || slot->result_bytes >= kResultBytes ||
        (at_ordered_step && task.next() >= BarrierOf(*slot))) {
      return queue_.Remove(slot);
    }
    WorkQueue::Lane* const lane = &policy_.lanes[task.next().first];
    const bool urgent =
        slot == open_.begin()->second || slot->first_row < EndOfUrgentRows();
    // An ordered step is short, and later blocks wait for it.
    queue_.Push(slot, lane,
                at_ordered_step ? WorkQueue::Ticket{0, slot->arrival}
                : urgent ? WorkQueue::Ticket{1, slot->arrival}
                         : WorkQueue::Ticket{2 + scope().depth, slot->sequence},
                urgent ? 0 : kRoomToAdvance);
  }

  // The first step that earlier rows have not all passed.
  Task::Position BarrierOf(const TaskSlot& slot) const {
    return slot.cleared < ordered_steps_.size() ? ordered_steps_[slot.cleared]
                                                : Task::kFinished;
  }

  void Advance(TaskSlot* slot, Lock* lock) {
    if (cancellation_.IsCancelled()) return;
    slot->busy = true;
    const Task::Position barrier = BarrierOf(*slot);
    const int64_t room =
        2 * slot->open_bytes + queue_.running() * Task::kMaxBytes;
    slot->task.UseThreads(queue_.SpareThreads() + 1);
    slot->nanoseconds += Work(lock, [&] {
      if (!scope().runtime->room.Admit(room)) return;
      const Span span(node().stages[slot->task.next().first].meter.get(),
                      Span::Kind::kProgram, /*parallel=*/true);
      slot->task.Advance(*scope().runtime, &cancellation_, &pausing_, barrier);
    });
    slot->busy = false;
    Publish(slot);
  }

  // Makes known what a task has done.
  void Publish(TaskSlot* slot) {
    Task& task = slot->task;
    slot->result_bytes += CountBytes(task.results());
    absl::c_move(task.results(), std::back_inserter(slot->results));
    task.results().clear();
    slot->done = task.finished();
    // A slot that stops early has found that its rows are large.
    if (slot->good_rows > 0 && slot->nanoseconds > 0 &&
        (slot->done || slot->result_bytes >= kResultBytes)) {
      // Else blocks would stay too small for their loops to run on columns.
      const int64_t all = std::exchange(slot->nanoseconds, kMeasured);
      sizer_->Measure(slot->good_rows, task.peak_row_bytes(),
                      std::max(all - task.sharable_nanoseconds(), all / 16));
    }
    const int64_t row_bytes = sizer_->row_bytes();
    slot->open_rows = task.rows();
    slot->open_bytes =
        std::max(task.bytes(), std::min(slot->open_rows * row_bytes,
                                        std::max(row_bytes, kResultBytes)));
    const size_t passed = std::exchange(
        slot->passed, absl::c_lower_bound(ordered_steps_, task.last()) -
                          ordered_steps_.begin());

    size_t cleared = std::min(slot->cleared, slot->passed);
    slot->counters.resize(step_of_counter_.size());
    for (size_t i = 0; i < step_of_counter_.size(); ++i) {
      if (step_of_counter_[i] >= passed && step_of_counter_[i] < cleared)
        slot->counters[i] = counters_.Now(i);
    }
    // Later slots that were waiting for this one may go on.
    for (auto next = open_.upper_bound(slot->first_row);
         next != open_.end() && next->second->cleared < cleared; ++next) {
      next->second->cleared = cleared;
      Offer(next->second);
      cleared = std::min(cleared, next->second->passed);
    }
    if (slot->done) open_.erase(slot->first_row);
    Offer(slot);
    if (slot->done && !open_.empty()) Offer(open_.begin()->second);
    Update(slot);
  }

  // Later rows have drawn the numbers that a failed batch leaves to them. So
  // when one fails, the counters are set back and those rows are read again.

  void BeforeTaking(Slot* first, Lock* lock) override {
    if (!policy_.skips_failed_batch) return;
    auto* const slot = static_cast<TaskSlot*>(first);
    if (!batch_) batch_.emplace(policy_.fused_batch, batch_offset());
    const int64_t given =
        slot->input_rows - slot->open_rows - CountRows(slot->results);
    int64_t end = given;
    for (const Block& block : slot->results) {
      end += block.rows();
      while (slot->checked < end && !block.end()) {
        const bool passing = batch_->rows_to_pass() > 0;
        const int64_t rows = batch_->Add(
            block.Slice(block.rows() - (end - slot->checked), block.rows()));
        slot->checked += rows;
        good_streak_ += rows;
        // The rows of a checkpoint have been checked before.
        if (!passing && batch_->rows_to_pass() > 0 && !slot->inputs.empty())
          return StartAgainAfter(slot, given, lock);
      }
    }
    // Each failure wastes what is under way.
    if (has_failed_) LimitSpeculation(good_streak_ / 2);
  }

  // The last of the slot's `checked` rows has failed. `given` are gone.
  void StartAgainAfter(TaskSlot* slot, int64_t given, Lock* lock) {
    Pause(lock);
    Blocks rest = TakeBack(/*first=*/0);

    // The rows that stand draw their numbers again, for the counters' sake.
    std::vector<Task::Pending> kept;
    kept.push_back({0, TakeRows(&rest, slot->checked)});
    Work(lock, [&] {
      for (Task task(stages_, std::move(kept));
           !task.finished() && !cancellation_.IsCancelled();
           task.results().clear()) {
        task.Advance(*scope().runtime, &cancellation_, nullptr,
                     Task::kFinished);
      }
    });
    input_.PutBack(std::move(rest));
    to_pass_ = batch_->rows_to_pass();
    const Counters::Positions counters = counters_.Now();
    slot->counters.assign(counters.begin(), counters.end());
    slot->after.reset();

    slot->task.Abandon();
    slot->results = TakeRows(&slot->results, slot->checked - given);
    slot->result_bytes = CountBytes(slot->results);
    slot->input_rows = slot->checked;
    slot->has_end = false;
    Publish(slot);
    has_failed_ = true;
    LimitSpeculation(good_streak_ = 0);
    Unpause();
  }

  static Blocks TakeRows(Blocks* blocks, int64_t rows) {
    Blocks taken;
    while (rows > 0) rows -= taken.emplace_back(TakeFront(blocks, rows)).rows();
    return taken;
  }

  // Replaces those of the rows that are the rest of a failed batch.
  void PassOver(Blocks* blocks) {
    Blocks passed;
    while (to_pass_ > 0 && !blocks->empty() && !blocks->front().end()) {
      blocks->front() = std::move(blocks->front()).Gathered();
      const Block block = TakeFront(blocks, to_pass_);
      passed.insert(passed.end(), block.rows(),
                    block.ok() ? FusedBatch::PassedOver() : block);
      to_pass_ -= block.rows();
    }
    blocks->insert(blocks->begin(), passed.begin(), passed.end());
  }

  // Stands for the time of a slot that the sizer has been told of.
  static constexpr int64_t kMeasured = -kNoLimit;

  static constexpr size_t kUnordered = std::numeric_limits<size_t>::max();

  // The steps that blocks pass in the order of their rows.
  std::vector<Task::Position> ordered_steps_;

  std::vector<size_t> step_of_counter_;
  BatchBuffers buffers_;  // The reading thread's.

  // The slots that are not done, by their first rows.
  std::map<int64_t, TaskSlot*> open_;
  int64_t sequence_ = 0;
  int64_t urgent_end_ = 0;

  std::optional<FusedBatch> batch_;
  bool has_failed_ = false;
  int64_t good_streak_ = 0;
};

}  // namespace

std::unique_ptr<Operator> MakeParallelStages(const Scope& scope,
                                             StagePolicy policy) {
  return std::make_unique<ParallelStages>(scope, std::move(policy));
}

}  // namespace vectorized
}  // namespace tensorflow
