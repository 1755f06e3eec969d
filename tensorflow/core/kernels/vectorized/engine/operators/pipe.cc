// SPDX-License-Identifier: Apache-2.0
// The one operator that works ahead of its consumer, and on several threads: a
// run of `map`, `filter` and the like, or with no stages a `prefetch`.
//
// One thread at a time reads a block from the input into a slot at the end of a
// queue. Any thread then takes a slot through a stage. No thread waits inside a
// slot: one that cannot go on is left until it can.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <deque>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/cancellation.h"
#include "tensorflow/core/kernels/vectorized/engine/measure/trace.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/draw_log.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operators.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/pipe_policy.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/task.h"

namespace tensorflow {
namespace vectorized {
namespace {

// A slot stops while this many bytes of its results wait to be taken.
constexpr int64_t kResultBytes = 1 << 20;

constexpr int64_t kBlocksPastASlowOne = 256;
constexpr int64_t kSmallRowBytes = 64 << 10;
constexpr int64_t kRowsWorthABlock = 64;

class Pipe final : public Operator, Scheduler::Client {
 public:
  explicit Pipe(const Scope& scope)
      : Operator(scope),
        scheduler_(*scope.runtime->scheduler),
        mu_(scheduler_.mu()),
        policy_(PipePolicy::Of(scope)),
        cancellation_(scope.cancellation),
        draws_(scope.draws ? std::make_shared<DrawLog>(scope.draws) : nullptr) {
  }

  ~Pipe() override {
    cancellation_.StartCancel();
    absl::MutexLock lock(mu_);
    Pause();
    scheduler_.Remove(this);
    for (const auto& slot : slots_) scheduler_.Hold(-slot->bytes);
    scheduler_.Grow();
  }

  absl::Status Open() override {
    for (const Stage& stage : node().stages) {
      BoundStage& bound = stages_.emplace_back();
      bound.stage = &stage;
      bound.path = scope().path();
      if (stage.function.program == nullptr) continue;
      ABSL_ASSIGN_OR_RETURN(bound.instance,
                            scope().runtime->kernels->Instance(stage.function));
      bound.captured = scope().Tensors(stage.function.captured);
    }
    const auto cancel = [this] {
      absl::MutexLock lock(mu_);
      cancelled_ = true;
    };
    if (!cancellation_.RegisterCallback(cancellation_.get_cancellation_token(),
                                        cancel)) {
      cancel();
    }
    ABSL_RETURN_IF_ERROR(input_.Open(InputScope()));
    StartFrom(Snapshot());
    absl::MutexLock lock(mu_);
    sizer_ = &scope().runtime->sizers[&node()];
    if (!policy_.lazy) scheduler_.Add(this);
    return absl::OkStatus();
  }

  void Read(const Demand& demand, Blocks* out) override {
    absl::MutexLock lock(mu_);
    paused_ = stalled_ = false;
    wanted_ = demand.need;
    block_bytes_ = std::min(demand.bytes, BlockSizer::kBytes);
    batch_ = policy_.only_maps ? demand.batch : 0;
    // For a GPU, the consumer copies a batch to memory of another kind.
    fills_batches_ = batch_ > 1 && demand.batched == &node() &&
                     scope().runtime->batch_allocator == cpu_allocator();
    if (policy_.eager) scheduler_.WarmUp();
    const size_t size = out->size();
    const auto has_news = [this] {
      return cancelled_ || HasEnoughToCollect() || CanHelp() ||
             (slots_.empty() && !reading_ && wanted_ == 0);
    };
    for (bool collected = false; !cancelled_;) {
      collected |= Collect(out);
      if (out->size() > size ||
          (demand.need == 0 && (collected || !demand.wait || policy_.lazy))) {
        break;
      }
      if (CanHelp()) {
        slots_.empty() ? ReadBlock() : Advance(0);
      } else if (slots_.empty() && !reading_ && wanted_ == 0) {
        break;
      } else {
        scheduler_.Grow();
        const Span idle = Span::Idle();
        mu_.Await(absl::Condition(&has_news));
      }
    }
    if (cancelled_) out->push_back(Block::Cancelled());
    scheduler_.Grow();
  }

  absl::Status Save(Saved* saved) override {
    if (scope().runtime->symbolic) {
      absl::MutexLock lock(mu_);
      ABSL_RETURN_IF_ERROR(start_.status());
      *saved = **start_;
      draws_->Save(saved);
      saved->Put(Input::kSkip, collected_);
      return absl::OkStatus();
    }
    std::vector<Task::Pending> pending;
    {
      // It stays paused until the next read.
      absl::MutexLock lock(mu_);
      Pause();
      for (size_t i = 0; i < slots_.size(); ++i) {
        while (slots_[i]->task.has_acted() && !cancelled_) Advance(i);
        pending.push_back(
            {static_cast<int>(stages_.size()), slots_[i]->results});
        absl::c_move(slots_[i]->task.Unfinished(), std::back_inserter(pending));
      }
      scheduler_.Grow();
      if (cancelled_) return Block::Cancelled().status();
    }
    PutPendingRows(pending, saved);
    return input_.Save("input", saved);
  }

  absl::Status Restore(const Saved& saved) override {
    if (draws_) {
      ABSL_RETURN_IF_ERROR(draws_->Restore(saved));
    }
    ABSL_RETURN_IF_ERROR(input_.Restore("input", saved, InputScope()));
    std::vector<Task::Pending> pending;
    while (saved.Child(PendingKey(pending.size())).Has("stage")) {
      const Saved& rows = saved.Child(PendingKey(pending.size()));
      ABSL_ASSIGN_OR_RETURN(const size_t stage,
                            rows.GetCount("stage", stages_.size()));
      ABSL_ASSIGN_OR_RETURN(
          Blocks blocks,
          rows.GetBlocks("rows", stage < stages_.size()
                                     ? node().stages[stage].input_types
                                     : node().types));
      pending.push_back({static_cast<int>(stage), std::move(blocks)});
    }
    StartFrom(Snapshot(pending));
    if (pending.empty()) return absl::OkStatus();
    auto slot = std::make_unique<Slot>(stages_, std::move(pending));
    slot->after = Snapshot();
    absl::MutexLock lock(mu_);
    Publish(slots_.emplace_back(std::move(slot)).get());
    return absl::OkStatus();
  }

 private:
  // What a symbolic checkpoint has of the pipe, and the position of its log.
  struct Mark {
    absl::StatusOr<SavedPtr> saved;
    int64_t draws = 0;
  };

  struct Slot {
    Slot(absl::Span<const BoundStage> stages, std::vector<Task::Pending> rows)
        : task(stages, std::move(rows)) {}

    // Only the thread that made the slot `busy` may touch the task.
    Task task;
    bool busy = false;
    // Whether it was read, and has been neither worked on nor collected.
    bool fresh = false;
    Task::Position last = {0, 0};
    Blocks results;
    int64_t result_bytes = 0;
    // The rows that it has still to give, at most, and what it holds.
    int64_t rows = 0;
    int64_t bytes = 0;
    // Those yet to be measured. Errors and ends would pass for small rows.
    int64_t input_rows = 0;
    int64_t nanoseconds = 0;
    Mark after;  // Once the slot is gone.
  };

  Meter* meter() const {
    return scope().group ? scope().group->meter : node().meter();
  }

  Scope InputScope() {
    Scope input = scope().Input(0);
    input.cancellation = &cancellation_;
    input.draws = draws_;
    input.takes_picks = !stages_.empty() && stages_[0].instance != nullptr;
    return input;
  }

  Mark Snapshot(absl::Span<const Task::Pending> pending = {}) {
    if (!scope().runtime->symbolic) return {nullptr};
    const int64_t draws = draws_->position();
    auto saved = std::make_shared<Saved>();
    PutPendingRows(pending, saved.get());
    const absl::Status status = input_.Save("input", saved.get());
    return status.ok() ? Mark{std::move(saved), draws} : Mark{status, draws};
  }

  void StartFrom(Mark mark) {
    start_ = std::move(mark.saved);
    collected_ = 0;
    if (draws_) draws_->ForgetBefore(mark.draws);
  }

  // Where the next `rows` results go, if they are a part of one batch.
  BatchBuffers PlaceOf(int64_t rows, int64_t batch) {
    const int64_t first = read_ % batch;
    if (rows >= batch || first + rows > batch) return buffers_ = {};
    if (first == 0) {
      buffers_ = BatchBuffers(cpu_allocator(), node().types, policy_.row_shapes,
                              batch);
    }
    return (first + rows == batch ? std::exchange(buffers_, {}) : buffers_)
        .After(first);
  }

  // All below are called under the lock.

  void Pause() {
    paused_ = pausing_ = true;
    const auto idle = [this] {
      return !reading_ && absl::c_none_of(slots_, [](const auto& slot) {
        return slot->busy;
      });
    };
    mu_.Await(absl::Condition(&idle));
    pausing_ = false;
  }

  bool HasWork() const override {
    return !paused_ && !cancelled_ && (FindSlot() >= 0 || NextRead().rows > 0);
  }

  void Work() override {
    const Span span(meter(), Span::Kind::kRead, /*parallel=*/false);
    const int slot = FindSlot();
    slot >= 0 ? Advance(slot, /*is_worker=*/true)
              : ReadBlock(/*is_worker=*/true);
  }

  // The consumer does only what it would otherwise wait for.
  bool CanHelp() const {
    return slots_.empty() ? NextRead().rows > 0
                          : CanAdvance(0, Task::kFinished);
  }

  bool CanCollect() const {
    if (slots_.empty()) return false;
    const Slot& slot = *slots_.front();
    return !slot.results.empty() || (!slot.busy && slot.task.finished());
  }

  // To wake the consumer costs as much as a small block. So it sleeps on while
  // a thread works on more rows that it needs.
  bool HasEnoughToCollect() const {
    if (!CanCollect()) return false;
    int64_t rows = 0, bytes = 0;
    for (const auto& slot : slots_) {
      for (const Block& block : slot->results) {
        if (!block.ok() || (rows += block.rows()) >= wanted_) return true;
      }
      if ((bytes += slot->result_bytes) >= kResultBytes) return true;
      if (slot->busy) return rows >= wanted_;
      if (!slot->task.finished()) return true;
    }
    return true;
  }

  // Hands over results of the first slot, and drops it if it has no more.
  bool Collect(Blocks* out) {
    if (!CanCollect()) return false;
    Slot& slot = *slots_.front();
    for (Block& block : slot.results) {
      const int64_t rows = block.rows();
      wanted_ = std::max<int64_t>(wanted_ - rows, 0);
      slot.rows -= rows;
      rows_ -= rows;
      collected_ += rows;
      // Nothing is read after the end.
      paused_ |= block.end();
      out->push_back(std::move(block));
    }
    slot.results.clear();
    Charge(&slot, slot.bytes - std::exchange(slot.result_bytes, 0));
    if (!slot.busy && slot.task.finished()) {
      Charge(&slot, 0);
      StartFrom(std::move(slot.after));
      Start(&slot);
      slots_.pop_front();
    }
    return true;
  }

  // Blocks are read several in a row, so that each need not wake a thread.
  void Start(Slot* slot) {
    fresh_ -= std::exchange(slot->fresh, false);
    stocked_ &= fresh_ > policy_.window / 3;
  }

  void Charge(Slot* slot, int64_t bytes) {
    scheduler_.Hold(bytes - std::exchange(slot->bytes, bytes));
  }

  // Makes known what a task has done.
  void Publish(Slot* slot) {
    Task& task = slot->task;
    slot->result_bytes += CountBytes(task.results());
    absl::c_move(task.results(), std::back_inserter(slot->results));
    task.results().clear();
    slot->last = task.last();
    const int64_t unfinished = task.rows();
    const int64_t rows = unfinished + CountRows(slot->results);
    rows_ += rows - std::exchange(slot->rows, rows);
    Charge(slot,
           slot->result_bytes +
               std::max(task.bytes(),
                        std::min(unfinished * sizer_->row_bytes(),
                                 std::max(sizer_->row_bytes(), kResultBytes))));
    // A slot that stops early has found that its rows are large.
    if (slot->input_rows > 0 &&
        (task.finished() || slot->result_bytes >= kResultBytes)) {
      sizer_->Measure(std::exchange(slot->input_rows, 0), task.peak_row_bytes(),
                      slot->nanoseconds);
    }
  }

  // Stock has that many rows under way too. One that is larger than the whole
  // budget runs alone, unless the pipeline names a number.
  bool IsAsStock(int64_t rows_before) const {
    return rows_before < policy_.lookahead &&
           (policy_.eager ||
            (sizer_->measured() &&
             sizer_->row_bytes() <= scheduler_.limits().bytes));
  }

  bool CanAdvance(size_t index, Task::Position turn) const {
    const Slot& slot = *slots_[index];
    if (slot.busy || slot.task.finished() ||
        slot.result_bytes >= kResultBytes) {
      return false;
    }
    const Task::Position next = slot.task.next();
    const PipePolicy::Gate& gate = policy_.gates[next.first];
    return gate.free > 0 && scheduler_.HasThread(gate.pool) &&
           (!slot.task.at_turn() || next < turn) &&
           (index == 0 || scheduler_.HasRoomFor(0) ||
            (slot.rows == 1 && IsAsStock(index)));
  }

  int FindSlot() const {
    Task::Position turn = Task::kFinished;
    for (size_t i = 0; !stages_.empty() && i < slots_.size(); ++i) {
      if (CanAdvance(i, turn)) return i;
      turn = std::min(turn, slots_[i]->last);
    }
    return -1;
  }

  void Advance(size_t index, bool is_worker = false) {
    Slot* const slot = slots_[index].get();
    Task::Position turn = Task::kFinished;
    for (size_t i = 0; !paused_ && i < index; ++i)
      turn = std::min(turn, slots_[i]->last);
    PipePolicy::Gate& gate = policy_.gates[slot->task.next().first];
    Start(slot);
    slot->busy = true;
    --gate.free;
    scheduler_.UseThread(gate.pool, 1);
    const Stage& stage = node().stages[slot->task.next().first];
    const int64_t room =
        2 * slot->bytes + scheduler_.running() * Task::kMaxBytes;
    slot->nanoseconds += Unlocked(is_worker, [&] {
      if (!scope().runtime->room.Admit(room)) return;
      const tsl::profiler::TraceMe trace(
          [&] { return TraceName(stage.op, stage.name); }, kTraceLevel);
      const Span span(stage.meter.get(), Span::Kind::kProgram,
                      /*parallel=*/!policy_.lazy);
      const ScopedFunctionThread thread(*scope().runtime);
      slot->task.Advance(&cancellation_, &pausing_, turn);
    });
    scheduler_.UseThread(gate.pool, -1);
    ++gate.free;
    slot->busy = false;
    Publish(slot);
  }

  // What to read next, which has no rows if that is nothing.
  struct NextBlock {
    int64_t need = 0;
    int64_t rows = 0;
  };

  bool SplitsBatches() const { return fills_batches_ && batch_ >= kSmallBatch; }

  // Each op and each turn costs something for each block, which weighs with
  // small rows, and most where a block has few of them.
  int64_t BlockBytes() const {
    if (stages_.empty() || sizer_->row_bytes() > kSmallRowBytes)
      return block_bytes_;
    return std::clamp(kRowsWorthABlock * sizer_->row_bytes(), 2 * block_bytes_,
                      4 * block_bytes_);
  }

  int64_t BlockRows() const {
    const int64_t rows = sizer_->NextRows(BlockBytes());
    if (rows >= 2 * batch_)
      return rows - (SplitsBatches() ? (read_ + rows) % batch_ : 0);
    const int64_t missing = batch_ - read_ % batch_;
    if (sizer_->MayGrowTo(batch_)) return missing;
    return fills_batches_ ? std::min(rows, missing) : rows;
  }

  NextBlock NextRead() const {
    if (reading_ || ended_ || (scope().group && scope().group->free == 0))
      return {};
    const int64_t blocks = slots_.size();
    int64_t rows = std::min(BlockRows(), policy_.max_rows);
    int64_t need =
        std::max<int64_t>(std::min(wanted_, policy_.max_need) - rows_, 0);
    const int64_t ahead = std::max<int64_t>(rows_ - wanted_, 0);
    if (need == 0 && IsAsStock(ahead)) {
      need = std::min(policy_.lookahead_need, policy_.lookahead - ahead);
    }
    if (need == 0 && (stalled_ || !policy_.guesses)) return {};
    if (!policy_.guesses) rows = std::min(rows, need);
    // While one slow block holds up the consumer, the other threads go on.
    const bool held_up = blocks > 0 && slots_.front()->busy;
    const bool fits = sizer_->measured() && !stocked_ &&
                      blocks < (held_up ? policy_.window + kBlocksPastASlowOne
                                        : policy_.window) &&
                      scheduler_.HasRoomFor(rows * sizer_->row_bytes());
    if (fits || (blocks == 0 && (need > 0 || !sizer_->measured())))
      return {need, rows};
    if (!IsAsStock(std::max(rows_, blocks))) return {};
    return {need, std::min(rows, policy_.lookahead - rows_)};
  }

  void ReadBlock(bool is_worker = false) {
    const NextBlock next = NextRead();
    Demand demand{
        next.need, next.rows,
        std::max(block_bytes_,
                 next.rows > 1 ? next.rows * sizer_->row_bytes() : 0)};
    const bool measures = stages_.empty();
    const int64_t batch = fills_batches_ ? batch_ : 1;
    const bool splits = SplitsBatches();
    std::unique_ptr<Slot> slot;
    bool ended = false;
    int64_t rows = 0, good_rows = 0;
    reading_ = true;
    if (scope().group) --scope().group->free;
    const int64_t nanoseconds = Unlocked(is_worker, [&] {
      // Several inner datasets are read side by side.
      const Span span(meter(), Span::Kind::kRead,
                      /*parallel=*/scope().side_by_side);
      Blocks blocks;
      while (demand.rows > 0 && demand.bytes > 0 && !ended &&
             input_.Peek(demand)) {
        const Block& block = blocks.emplace_back(input_.Take(demand.rows));
        ended = block.end() || absl::IsCancelled(block.status());
        if (block.ok()) good_rows += block.rows();
        demand = demand.After(block.rows());
        demand.bytes -= block.Bytes();
        // The consumer may stop at an error.
        if (!block.ok()) demand.need = 0;
        if (!block.ok() && !policy_.guesses) break;
      }
      if (blocks.empty()) return;
      rows = CountRows(blocks);
      std::vector<Task::Pending> pending;
      pending.push_back({0, std::move(blocks)});
      slot = std::make_unique<Slot>(stages_, std::move(pending));
      slot->input_rows = good_rows;
      slot->task.WriteInto(PlaceOf(rows, batch));
      if (splits) slot->task.SplitIntoBatches(batch, read_ % batch);
      slot->after = Snapshot();
    });
    if (scope().group) ++scope().group->free;
    reading_ = false;
    ended_ = ended && !cancelled_ && input_.held().size() == 1 &&
             input_.held()[0].end();
    stalled_ = slot == nullptr;
    if (slot == nullptr) return;
    read_ += rows;
    if (measures) slot->nanoseconds = nanoseconds;
    slot->fresh = true;
    stocked_ = ++fresh_ >= policy_.window;
    Publish(slots_.emplace_back(std::move(slot)).get());
  }

  // Lets go of the caller's lock for `work`. Returns how long that took.
  template <typename F>
  int64_t Unlocked(bool is_worker, F work) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    scheduler_.Grow();
    // A worker holds up no one while it wakes another or waits for the lock.
    const Span span(is_worker ? meter() : nullptr, Span::Kind::kRead,
                    /*parallel=*/true);
    mu_.unlock();
    const int64_t start = absl::GetCurrentTimeNanos();
    work();
    const int64_t nanoseconds =
        std::max<int64_t>(absl::GetCurrentTimeNanos() - start, 0);
    mu_.lock();
    scheduler_.CountWork(nanoseconds);
    return nanoseconds;
  }

  Scheduler& scheduler_;
  absl::Mutex& mu_;
  PipePolicy policy_;
  CancellationManager cancellation_;
  const std::shared_ptr<DrawLog> draws_;  // Since `start_`.
  std::vector<BoundStage> stages_;
  // These two are the reading thread's.
  Input input_;
  BatchBuffers buffers_;

  BlockSizer* sizer_ = nullptr;
  std::deque<std::unique_ptr<Slot>> slots_;
  // The rows that the slots have still to give, at most.
  int64_t rows_ = 0;
  int64_t fresh_ = 0;  // How many slots are.
  bool stocked_ = false;
  // How many more the consumer is certain to use.
  int64_t wanted_ = 0;
  int64_t block_bytes_ = BlockSizer::kBytes;
  // The consumer's batch size, if blocks can follow it, and the rows so far.
  int64_t batch_ = 0;
  int64_t read_ = 0;
  bool fills_batches_ = false;
  bool paused_ = true;
  std::atomic<bool> pausing_ = false;
  bool reading_ = false;
  bool stalled_ = false;  // The input had nothing for a guess.
  bool ended_ = false;
  bool cancelled_ = false;
  // For a symbolic checkpoint: the pipe before its first slot, and how many of
  // that slot's results are gone.
  absl::StatusOr<SavedPtr> start_;
  int64_t collected_ = 0;
};

}  // namespace

const OperatorKind kRunOperator = {"BlockRun", Make<Pipe>};
const OperatorKind kTakeWhileOperator = {"TakeWhile", Make<Pipe>};
const OperatorKind kPrefetchOperator = {"Prefetch", Make<Pipe>};

}  // namespace vectorized
}  // namespace tensorflow
