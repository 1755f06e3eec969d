// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/operators/read_ahead.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/log/check.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/types/span.h"

namespace tensorflow {
namespace vectorized {
namespace {

// While one slow block holds up the consumer, each other thread goes on.
constexpr int64_t kBlocksPastASlowOne = 128;
// About what a slot takes without its rows.
constexpr int64_t kBytesPerSlot = 4 << 10;

constexpr int64_t kSmallRowBytes = 64 << 10;
// A step costs as much as to go over so many bytes.
constexpr int64_t kRowBytesPerStep = 1 << 10;
constexpr int64_t kRowsWorthABlock = 64;
constexpr int64_t kNanosecondsWorthAThread = 100'000;
constexpr int64_t kNanosecondsPerStep = 400;
constexpr int64_t kNanosecondsOfASlowRow = 1'000'000;

bool EndsReading(const Block& block) {
  return block.end() || absl::IsCancelled(block.status());
}

}  // namespace

ReadAhead::ReadAhead(const Scope& scope, StagePolicy policy)
    : Operator(scope),
      queue_(*scope.runtime->queue),
      policy_(std::move(policy)),
      cancellation_(scope.cancellation),
      seed_log_(scope.seed_log ? std::make_shared<SeedLog>(scope.seed_log)
                               : nullptr),
      // To pass each row to another thread would cost more than most effects.
      own_lane_(WorkQueue::Pool::kUnbounded, 1,
                policy_.row_by_row ? nullptr : scope.node),
      goes_back_by_row_(policy_.keeps_count && FirstStageAfterDraws() == 0),
      marks_(scope, !goes_back_by_row_ && HasSameRowsAgain(scope)) {
  if (node().stages.empty() && policy_.lookahead > 0)
    input_.OnErrorAtEnd(AtEnd::kForget);
  if (scope.group)
    lane_ = scope.future ? &scope.group->future : &scope.group->current;
}

ReadAhead::~ReadAhead() {
  Stop();
  const Lock lock(&queue_);
  for (const auto& slot : slots_) queue_.Hold(-slot->counted_bytes);
}

void ReadAhead::Stop() {
  cancellation_.StartCancel();
  Lock lock(&queue_);
  Pause(&lock);
}

Scope ReadAhead::InputScope() {
  Scope input = scope().Input(0);
  input.cancellation = &cancellation_;
  input.seed_log = seed_log_;
  input.takes_picks = !node().stages.empty() && !policy_.row_by_row &&
                      node().stages[0].function.program != nullptr;
  input.selection = scope().selection;
  ++input.depth;
  return input;
}

absl::Status ReadAhead::Open() {
  const auto cancel = [this] {
    const Lock lock(&queue_);
    cancelled_ = true;
    Notify();
  };
  if (!cancellation_.RegisterCallback(cancellation_.get_cancellation_token(),
                                      cancel)) {
    cancel();
  }
  ABSL_RETURN_IF_ERROR(input_.Open(InputScope()));
  for (const BoundStage& stage : stages_) {
    if (stage.instance != nullptr) counters_.Add(stage.instance);
  }
  first_counters_ = counters_.Now();
  StartFrom(Snapshot());
  const Lock lock(&queue_);
  sizer_ = &scope().runtime->sizers[&node()];
  if (scope().runtime->warm_start && policy_.lookahead > 0) {
    due_ = policy_.lookahead;
    need_ = policy_.needs_lookahead ? due_ : 0;
    queue_.WarmUp();
    Unpause();
  }
  return absl::OkStatus();
}

// The consumer's side.

void ReadAhead::Expect(const Demand& demand) {
  // Speculation alone must not move the lookahead on.
  if (demand.due > 0) {
    // An `interleave` asks its datasets in this way to set them going.
    const bool starts = scope().group && !demand.wait && demand.need == 0;
    due_ = CappedSum(starts ? 0 : demand.due,
                     std::max(policy_.lookahead, policy_.buffered));
    need_ =
        CappedSum(demand.need, policy_.needs_lookahead ? policy_.lookahead : 0);
  }
  wanted_ = demand.due;
  most_ = std::max(demand.most, demand.due);
  block_bytes_ = std::min(demand.bytes, BlockSizer::kBytes);
  if (batch_.node == nullptr && demand.batch.node == &node() &&
      policy_.keeps_count && !node().stages.empty()) {
    batch_ = demand.batch;
    // From here on it counts the rows before our first.
    batch_.filled = (batch_.filled - rows_gone_ - given_) % batch_.size;
    if (batch_.filled < 0) batch_.filled += batch_.size;
  }
  // It has taken its place in the cycle.
  if (scope().group && demand.wait) lane_ = &scope().group->current;
  stalled_ = false;
  if (policy_.eager) queue_.WarmUp();
  Unpause();
}

// As stock does when the consumer waits for a slow row, and threads for more.
void ReadAhead::WidenIfIdle() {
  if (policy_.lookahead < policy_.most_lookahead && due_ > 0 && rows_ >= due_ &&
      jobs_ < policy_.threads && open_slots_ < policy_.threads &&
      sizer_->row_nanoseconds() > kNanosecondsOfASlowRow) {
    policy_.lookahead += policy_.fused_batch;
    due_ = CappedSum(due_, policy_.fused_batch);
  }
}

void ReadAhead::Read(const Demand& demand, Blocks* out) {
  Lock lock(&queue_);
  Expect(demand);
  Demand rest = demand;
  const size_t size = out->size();
  // No other thread would go on with the rows that are needed.
  const bool synchronous = policy_.lookahead == 0;
  // Rows that come due meanwhile could pass the one that it would wait for.
  const bool waits = demand.wait && !(policy_.any_order && demand.due == 0);
  while (!cancelled_) {
    const bool moved = Take(&rest, out, &lock);
    const bool gave = out->size() > size;
    if (gave ? !synchronous || !out->back().ok() || rest.need == 0 ||
                   rest.rows == 0 || rest.bytes <= 0 || !slots_.empty()
             : rest.need == 0 && (moved || !waits)) {
      break;
    }
    ScheduleRead();
    const bool helps = !policy_.any_order || queue_.short_of_threads();
    if (slots_.empty() ? queue_.TryToRun(this, &lock)
                       : helps && frontier_ != slots_.end() &&
                             Help(frontier_->get(), &lock)) {
      continue;
    }
    if (slots_.empty() && !reading_ && !queued()) break;
    const Span idle = Span::Idle();
    waiting_ = true;
    lock.Wait(&news_);
    waiting_ = false;
    WidenIfIdle();
  }
  if (cancelled_) out->push_back(Block::Cancelled());
  if (synchronous) need_ = 0;
  if (synchronous && policy_.row_by_row) due_ = 0;
  ScheduleRead();
}

// Hands over results. Returns whether it came to any, or to the end of a slot.
bool ReadAhead::Take(Demand* demand, Blocks* out, Lock* lock) {
  bool moved = false, gave = false, failed = false;
  while (
      !slots_.empty() && !paused_ && !failed &&
      (!moved || (demand->due > 0 && demand->rows > 0 && demand->bytes > 0))) {
    Slot& slot = *slots_.front();
    if (slot.results.empty() && !slot.done) break;
    moved = true;
    BeforeTaking(&slot, lock);
    if (!std::exchange(slot.touched, true) && slot.taken_before)
      marks_.Add(*slot.taken_before, StartOfFirstSlot());
    int64_t rows = 0;
    for (; !slot.results.empty() && !failed; slot.results.pop_front()) {
      Block& block = slot.results.front();
      const Block::Cause* cause = block.cause();
      if (!block.ok() && demand->due == 0 && (cause || !EndsReading(block)))
        break;
      // The consumer may fail at an earlier row, and then stop.
      if (cause != nullptr && !cause->ignored_by && gave) break;
      marks_.Count(block);
      if (cause != nullptr && cause->ignored_by) {
        Ignore(block, node().stages[*cause->ignored_by]);
        continue;
      }
      ended_early_ |= cause != nullptr && block.end();
      *demand = demand->After(block.rows());
      rows += block.rows();
      gave = true;
      failed = block.end() || (!block.ok() && policy_.fused_batch == 0);
      out->push_back(cause ? Block::Error(block.status()) : std::move(block));
    }
    const int64_t left = slot.results.empty() ? 0 : CountBytes(slot.results);
    demand->bytes -= std::exchange(slot.result_bytes, left) - left;
    given_ += rows;
    for (int64_t* count : {&wanted_, &need_, &due_, &most_})
      *count -= *count == kNoLimit ? 0 : std::min(*count, rows);
    Update(&slot);
    const bool finished = slot.done && slot.results.empty();
    if (finished) {
      rows_gone_ += slot.input_rows;
      for (size_t i = 0; i < slot.counters.size(); ++i)
        first_counters_[i] = slot.counters[i].value_or(first_counters_[i]);
      given_before_ += std::exchange(given_, 0);
      if (slot.after) StartFrom(*std::move(slot.after));
      Drop(&slot);
    }
    AfterTaking();
    if (!finished) break;
  }
  if (failed) {
    // The consumer may stop at an error, and reads nothing after the end.
    need_ = std::min(need_, policy_.lookahead);
    due_ = std::min(due_, policy_.lookahead);
    if (out->back().end()) {
      paused_ = true;
      OnPause();
    }
  }
  return moved;
}

void ReadAhead::Drop(Slot* slot) {
  rows_ -= slot->counted_rows;
  open_slots_ -= !slot->counted_done;
  failures_ -= slot->counted_failure;
  queue_.Hold(-slot->counted_bytes);
  if (frontier_ == slot->place) ++frontier_;
  slots_.erase(slot->place);
}

void ReadAhead::DropLaterSlots() {
  DCHECK(paused_ && jobs_ == 0);
  while (slots_.size() > 1) Drop(slots_.back().get());
  rows_read_ = slots_.front()->first_row + slots_.front()->input_rows;
  ended_ = false;
}

// To wake the consumer costs as much as a small block. So it sleeps on while a
// thread works on more rows that it wants.
bool ReadAhead::HasEnoughToTake() const {
  if (frontier_ == slots_.end() || jobs_ == 0) return true;
  const Slot& first = *slots_.front();
  if (first.results.empty() && !first.done) return false;
  const Slot& open = **frontier_;
  const int64_t rows = open.first_row - first.first_row;
  return rows >= wanted_ || policy_.any_order || !policy_.keeps_count ||
         rows * sizer_->row_bytes() >= kResultBytes || !open.results.empty() ||
         failures_ > 0;
}

void ReadAhead::Notify() {
  news_.SignalAll();
  if (ReadGroup* group = scope().group.get()) {
    ++group->events;
    group->news.SignalAll();
  }
}

void ReadAhead::Update(Slot* slot) {
  const int64_t rows = slot->open_rows + CountRows(slot->results);
  const int64_t bytes = kBytesPerSlot + slot->open_bytes + slot->result_bytes;
  rows_ += rows - std::exchange(slot->counted_rows, rows);
  queue_.Hold(bytes - std::exchange(slot->counted_bytes, bytes));
  const bool failure = slot->good_rows < slot->input_rows ||
                       !absl::c_all_of(slot->results, std::mem_fn(&Block::ok));
  failures_ += failure - std::exchange(slot->counted_failure, failure);
  if (slot->done && !std::exchange(slot->counted_done, true)) {
    --open_slots_;
    if (policy_.any_order && slot->place != frontier_ &&
        absl::c_none_of(slot->results, EndsReading)) {
      slots_.splice(frontier_, slots_, slot->place);
    }
    while (frontier_ != slots_.end() && (*frontier_)->counted_done) ++frontier_;
  }
  ScheduleRead();
  if (waiting_ && HasEnoughToTake()) news_.Signal();
}

int64_t ReadAhead::Work(Lock* lock, absl::FunctionRef<void()> work) {
  ++jobs_;
  const int64_t nanoseconds = lock->Unlocked(work);
  if (--jobs_ == 0 && pausing_) news_.SignalAll();
  return nanoseconds;
}

void ReadAhead::Pause(Lock* lock) {
  paused_ = pausing_ = true;
  queue_.Remove(this);
  OnPause();
  while (jobs_ > 0) lock->Wait(&news_);
  pausing_ = false;
}

void ReadAhead::Unpause() {
  if (std::exchange(paused_, false)) OnPause();
  ScheduleRead();
}

// The reading side.

int64_t ReadAhead::RowsAsOnStock() const {
  if (!sizer_->measured()) return policy_.eager ? policy_.lookahead : 0;
  // The row that the consumer waits for has left stock's buffer.
  const int64_t awaited = policy_.parallel && wanted_ > 0;
  if (!policy_.autotuned) return CappedSum(policy_.lookahead, awaited);
  return awaited + std::min(policy_.lookahead,
                            scope().runtime->ram_budget / sizer_->row_bytes());
}

// Whether its functions only pass over large rows, a byte in a nanosecond or
// less.
bool ReadAhead::IsBoundByMemory() const {
  constexpr int64_t kLargeRowBytes = 1 << 20;
  return !node().stages.empty() && input_row_bytes_ >= kLargeRowBytes &&
         sizer_->measured() && sizer_->row_nanoseconds() < input_row_bytes_;
}

// Blocks are read several in a row, so that each need not wake a thread.
bool ReadAhead::IsFull(bool as_on_stock) {
  // More such rows would only push each other out of the cache.
  if (!as_on_stock && IsBoundByMemory() &&
      static_cast<int64_t>(slots_.size()) >= policy_.threads) {
    return true;
  }
  const int64_t limit = window() - (full_ ? window() / 3 : 0);
  const int64_t more =
      frontier_ == slots_.begin() ? kBlocksPastASlowOne * policy_.threads : 0;
  return full_ = open_slots_ >= limit ||
                 (!as_on_stock &&
                  (!sizer_->measured() ||
                   static_cast<int64_t>(slots_.size()) >= limit + more));
}

int64_t ReadAhead::BlockRows() const {
  // Each op costs something for each block, which weighs with small rows, and
  // most where a block has few of them.
  const int64_t small = std::clamp(policy_.steps * kRowBytesPerStep,
                                   kSmallRowBytes, 4 * kSmallRowBytes);
  const int64_t bytes = node().stages.empty() || sizer_->row_bytes() > small
                            ? block_bytes_
                            : std::clamp(kRowsWorthABlock * sizer_->row_bytes(),
                                         2 * block_bytes_, 4 * block_bytes_);
  int64_t rows = sizer_->NextRows(bytes);
  if (const int64_t size = batch_.size; size > 0) {
    const int64_t filled = (batch_.filled + rows_read_) % size;
    if (rows / 2 >= size) {
      if (size >= kSmallBatch) rows -= (filled + rows) % size;
    } else {
      rows = sizer_->MayGrowTo(size) ? size - filled
                                     : std::min(rows, size - filled);
    }
  }
  // If few rows can be under way, they are shared among the threads. An input
  // stalls at each file, or epoch, that it may not open yet.
  int64_t under_way =
      last_burst_ > 0 ? std::max(last_burst_, burst_) : kNoLimit;
  int64_t worth =
      std::max(kNanosecondsWorthAThread, policy_.steps * kNanosecondsPerStep);
  if (policy_.admits != StagePolicy::Admits::kAny) {
    under_way = std::max(wanted_, policy_.lookahead);
    worth = kNanosecondsWorthAThread;
  }
  if (sizer_->measured()) {
    rows = std::min(rows, std::max(1 + (under_way - 1) / policy_.threads,
                                   worth / sizer_->row_nanoseconds()));
  }
  return std::min(rows, policy_.max_rows);
}

// It has no rows if there is nothing to read.
Demand ReadAhead::NextRead() const {
  const auto unread = [&](int64_t rows) {
    return rows == kNoLimit
               ? rows
               : std::max<int64_t>(std::min(rows, most_) - rows_, 0);
  };
  Demand next{unread(policy_.may_stop
                         ? std::min(need_, policy_.needs_lookahead
                                               ? CappedSum(policy_.lookahead, 1)
                                               : 1)
                         : need_),
              unread(due_), BlockRows()};
  // The consumer may stop at an error that it has yet to take.
  if (policy_.may_stop && policy_.lookahead == 0 && failures_ > 0)
    next.need = next.due = 0;
  if (next.need == 0 && (stalled_ || starved_)) return {};
  int64_t admitted = unread(need_);
  if (policy_.admits != StagePolicy::Admits::kNeeded) admitted = next.due;
  if (policy_.admits == StagePolicy::Admits::kAny)
    admitted = std::max(admitted, unread(std::min(most_, speculation_)));
  // Rows that may be slow to come must not hold up those before them.
  if (policy_.needs_lookahead && next.need > 0) {
    next.need = std::min(
        next.need, wanted_ > rows_ ? wanted_ - rows_
                                   : std::max<int64_t>(policy_.fused_batch, 1));
    if (policy_.row_by_row) admitted = std::min(admitted, next.need);
  }
  if (policy_.acts_seldom && next.need > 0)
    admitted = std::max(admitted, unread(most_));
  next.rows = std::min(next.rows, admitted);
  next.bytes = std::max(block_bytes_,
                        next.rows > 1 ? next.rows * sizer_->row_bytes() : 0);
  if (policy_.keeps_count) next.most = unread(most_);
  return next;
}

void ReadAhead::ScheduleRead() {
  if (reading_) return;
  const bool as_on_stock = slots_.empty() || rows_ < RowsAsOnStock();
  const int64_t rows = paused_ || cancelled_ || ended_ || IsFull(as_on_stock)
                           ? 0
                           : NextRead().rows;
  if (rows == 0) return queue_.Remove(this);
  as_on_stock ? queue_.Push(this, lane_, {0, slots_read_})
              : queue_.Push(this, lane_, {2 + scope().depth, slots_read_},
                            rows * sizer_->row_bytes());
}

void ReadAhead::Run(Lock* lock) {
  const Demand demand = NextRead();
  if (demand.rows == 0) return;
  Demand::Batch batch = batch_;
  batch.filled += rows_read_;
  const int64_t reserved = demand.rows * sizer_->row_bytes();
  queue_.Hold(reserved);
  reading_ = stalled_ = true;
  std::unique_ptr<Slot> slot;
  bool ended = false;
  const int64_t nanoseconds = Work(lock, [&] {
    // Several inner datasets are read side by side.
    const Span span(meter(), Span::Kind::kRead,
                    /*parallel=*/scope().side_by_side);
    const int64_t taken = input_.taken();
    const bool in_failed_batch = to_pass_ > 0;
    slot = Fetch(demand, batch);
    if (slot == nullptr) return;
    if (!in_failed_batch) slot->taken_before = taken;
    if (to_pass_ == 0 && input_.can_save()) slot->after = Snapshot();
    ended = input_.has_given_end();
  });
  reading_ = false;
  queue_.Hold(-reserved);
  ended_ = ended;
  const int64_t rows = slot ? slot->input_rows : 0;
  starved_ = node().inputs[0]->traits.needed_only && rows <= demand.need &&
             rows < demand.rows;
  burst_ += rows;
  if (rows == 0 && burst_ > 0 && !node().stages.empty())
    last_burst_ = std::exchange(burst_, 0);
  if (slot != nullptr) {
    stalled_ = false;
    Add(std::move(slot), nanoseconds);
  } else {
    ScheduleRead();
    news_.Signal();
  }
  if (scope().group) Notify();
}

void ReadAhead::Add(std::unique_ptr<Slot> added, int64_t nanoseconds) {
  Slot* const slot = added.get();
  slot->place = slots_.insert(slots_.end(), std::move(added));
  if (frontier_ == slots_.end()) frontier_ = slot->place;
  slot->first_row = std::exchange(rows_read_, rows_read_ + slot->input_rows);
  ++slots_read_;
  ++open_slots_;
  OnAdded(slot, nanoseconds);
}

void ReadAhead::OnAdded(Slot* slot, int64_t nanoseconds) {
  // Errors and ends would pass for small rows.
  if (slot->good_rows > 0) {
    sizer_->Measure(slot->good_rows, slot->result_bytes / slot->good_rows,
                    nanoseconds);
  }
  Update(slot);
}

Blocks ReadAhead::ReadInput(Demand demand) {
  Blocks blocks;
  while (demand.rows > 0 && demand.bytes > 0 && input_.Peek(demand)) {
    const Block& block = blocks.emplace_back(input_.Take(demand.rows));
    demand = demand.After(block.rows());
    const int64_t bytes = block.Bytes();
    demand.bytes -= bytes;
    input_row_bytes_ = bytes / block.rows();
    if (block.ok()) continue;
    // The consumer may stop at an error.
    if (EndsReading(block) || policy_.admits != StagePolicy::Admits::kAny)
      break;
    demand.need = 0;
    if (policy_.may_stop) demand.due = 0;
  }
  return blocks;
}

void ReadAhead::CountInput(const Blocks& rows, Slot* slot) {
  for (const Block& block : rows) {
    slot->input_rows += block.rows();
    if (block.ok()) slot->good_rows += block.rows();
    slot->has_end |= block.end();
  }
}

std::unique_ptr<ReadAhead::Slot> ReadAhead::Fetch(const Demand& demand,
                                                  const Demand::Batch&) {
  std::vector<Task::Pending> rows;
  rows.push_back({0, ReadInput(demand)});
  return ReadAhead::Resume(std::move(rows));
}

// Checkpoints.

std::unique_ptr<ReadAhead::Slot> ReadAhead::Resume(
    std::vector<Task::Pending> pending) {
  auto slot = std::make_unique<Slot>();
  for (Task::Pending& rows : pending)
    absl::c_move(rows.blocks, std::back_inserter(slot->results));
  CountInput(slot->results, slot.get());
  slot->result_bytes = CountBytes(slot->results);
  return slot->results.empty() ? nullptr : std::move(slot);
}

ReadAhead::Mark ReadAhead::Snapshot(absl::Span<const Task::Pending> pending) {
  if (!scope().runtime->symbolic) return {nullptr};
  const int64_t position = seed_log_->position();
  auto saved = std::make_shared<Saved>();
  PutPendingRows(pending, saved.get());
  const absl::Status status = input_.Save("input", saved.get());
  return status.ok() ? Mark{std::move(saved), position}
                     : Mark{status, position};
}

void ReadAhead::StartFrom(Mark mark) {
  start_ = std::move(mark.saved);
  if (scope().runtime->symbolic) start_of_stages_ = StartOfFirstSlot();
  given_before_ = 0;
  if (seed_log_) seed_log_->ForgetBefore(mark.seed_position);
}

ReadAhead::Start ReadAhead::StartOfFirstSlot() const {
  return {first_counters_, batch_offset() + rows_gone_};
}

void ReadAhead::SaveStart(const Start& start, Saved* saved) const {
  counters_.Save(start.counters, saved);
  if (policy_.skips_failed_batch)
    saved->Put("batch_offset", start.batch_offset % policy_.fused_batch);
}

int ReadAhead::FirstStageAfterDraws() const {
  int stage = node().stages.size();
  while (stage > 0 && !node().stages[stage - 1].effects().draws) --stage;
  return stage;
}

absl::Status ReadAhead::Save(Saved* saved) {
  if (scope().runtime->symbolic) {
    ABSL_RETURN_IF_ERROR(start_.status());
    *saved = **start_;
    seed_log_->Save(saved);
    SaveStart(start_of_stages_, saved);
    saved->Put(Input::kSkip, given_before_ + given_);
    return absl::OkStatus();
  }
  {
    // It stays paused until the next read.
    Lock lock(&queue_);
    Pause(&lock);
  }
  if (MayRunAgain() && !slots_.empty() && slots_.front()->touched &&
      marks_.Reach(0, &input_)) {
    return SaveBefore(0, saved);
  }
  if (!counters_.empty()) {
    Lock lock(&queue_);
    SettleDraws(&lock);
  }
  // The last slots are left out, as far as their rows can be read again.
  const int64_t rereadable =
      MayRunAgain() ? input_.Rereadable(RowsUnderWay()) : 0;
  int64_t again = 0;
  auto end = slots_.end();
  for (; end != slots_.begin(); --end) {
    const Slot& last = **std::prev(end);
    const int64_t rows = last.input_rows - last.has_end;
    if (last.touched || !last.taken_before || again + rows > rereadable ||
        rereadable == 0)
      break;
    again += rows;
  }
  if (goes_back_by_row_ && rereadable == RowsUnderWay() && rereadable > 0)
    return input_.Save("input", saved, rereadable);

  std::vector<Task::Pending> pending;
  {
    Lock lock(&queue_);
    for (auto slot = slots_.begin(); slot != end; ++slot) {
      std::vector<Task::Pending> unfinished;
      ListUnfinished(slot->get(), &lock, &unfinished);
      pending.push_back(
          {static_cast<int>(node().stages.size()), (*slot)->results});
      absl::c_move(unfinished, std::back_inserter(pending));
    }
    ListUnfinished(nullptr, &lock, &pending);
    if (cancelled_) return Block::Cancelled().status();
  }
  Counters::Positions counters = first_counters_;
  for (auto slot = slots_.begin(); slot != end; ++slot) {
    for (size_t i = 0; i < (*slot)->counters.size(); ++i)
      counters[i] = (*slot)->counters[i].value_or(counters[i]);
  }
  counters_.Save(end == slots_.end() ? counters_.Now() : counters, saved);
  if (to_pass_ > 0 && end == slots_.end()) saved->Put("rows_to_pass", to_pass_);
  PutPendingRows(pending, saved, FirstStageAfterDraws());
  return input_.Save("input", saved, again);
}

// Whether it gives the same if its rows go through it again, in their order.
bool ReadAhead::MayRunAgain() const {
  return policy_.admits != StagePolicy::Admits::kNeeded &&
         !policy_.row_by_row && !policy_.any_order && !ended_early_ &&
         DrawsInOrder();
}

// How many input rows the slots stand for. That is too many if some results
// have been given and not all rows give one.
int64_t ReadAhead::RowsUnderWay() const {
  int64_t rows = policy_.keeps_count ? -given_ : 0;
  for (const auto& slot : slots_) rows += slot->input_rows - slot->has_end;
  return rows;
}

int64_t ReadAhead::Rereadable(int64_t rows) {
  if (!MayRunAgain()) return 0;
  {
    Lock lock(&queue_);
    Pause(&lock);
  }
  if (!goes_back_by_row_) return marks_.Reach(rows, &input_).value_or(0);
  const int64_t own = std::max<int64_t>(RowsUnderWay(), 0);
  return std::max<int64_t>(input_.Rereadable(CappedSum(rows, own)) - own, 0);
}

absl::Status ReadAhead::SaveBefore(int64_t rows, Saved* saved) {
  if (!goes_back_by_row_) {
    SaveStart(marks_.StateBefore(rows), saved);
    return marks_.SaveBefore(rows, &input_, saved);
  }
  return input_.Save("input", saved,
                     rows + std::max<int64_t>(RowsUnderWay(), 0));
}

absl::Status ReadAhead::Restore(const Saved& saved) {
  if (seed_log_) {
    ABSL_RETURN_IF_ERROR(seed_log_->Restore(saved));
  }
  ABSL_RETURN_IF_ERROR(input_.Restore("input", saved, InputScope()));
  ABSL_RETURN_IF_ERROR(counters_.Restore(saved));
  first_counters_ = counters_.Now();
  if (saved.Has("batch_offset")) {
    ABSL_ASSIGN_OR_RETURN(restored_offset_,
                          saved.GetCount("batch_offset", policy_.fused_batch));
  }
  if (saved.Has("rows_to_pass")) {
    ABSL_ASSIGN_OR_RETURN(to_pass_,
                          saved.GetCount("rows_to_pass", policy_.fused_batch));
  }
  const std::vector<Stage>& stages = node().stages;
  std::vector<Task::Pending> pending;
  while (saved.Child(PendingKey(pending.size())).Has("stage")) {
    const Saved& rows = saved.Child(PendingKey(pending.size()));
    ABSL_ASSIGN_OR_RETURN(const size_t stage,
                          rows.GetCount("stage", stages.size()));
    ABSL_ASSIGN_OR_RETURN(
        Blocks blocks,
        rows.GetBlocks("rows", stage < stages.size() ? stages[stage].input_types
                                                     : node().types));
    pending.push_back({static_cast<int>(stage), std::move(blocks)});
  }
  StartFrom(Snapshot(pending));
  std::unique_ptr<Slot> slot = Resume(std::move(pending));
  if (slot == nullptr) return absl::OkStatus();
  slot->after = Snapshot();
  slot->touched = true;
  slot->good_rows = 0;  // They took no time.
  const Lock lock(&queue_);
  Add(std::move(slot), 0);
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
