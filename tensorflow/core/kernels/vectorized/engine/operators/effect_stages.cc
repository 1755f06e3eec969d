// SPDX-License-Identifier: Apache-2.0
// A run of stages whose effects must come in stock's order.

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <iterator>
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

// The job that reads a row also takes it through all stages, and only then
// reads the next. So effects here and in the input alternate as on stock, and
// none follows an error that stock would have stopped at.
class EffectStages final : public ReadAhead {
 public:
  using ReadAhead::ReadAhead;
  ~EffectStages() override { Stop(); }

  absl::Status Open() override {
    ABSL_ASSIGN_OR_RETURN(stages_, BindStages(scope()));
    return ReadAhead::Open();
  }

 private:
  std::unique_ptr<Slot> Fetch(const Demand& demand,
                              const Demand::Batch& batch) override {
    if (policy_.skips_failed_batch && !batch_)
      batch_.emplace(policy_.fused_batch, batch.filled);
    auto slot = std::make_unique<Slot>();
    while (slot->input_rows < demand.rows &&
           slot->result_bytes < demand.bytes && !pausing_) {
      if (policy_.acts_seldom) {
        if (TryTogether(demand.After(slot->input_rows), slot.get())) continue;
        if (slot->input_rows >= demand.need) break;
      }
      std::optional<Task::Pending> row =
          NextRow(demand.After(slot->input_rows));
      if (!row) break;
      CountInput(row->blocks, slot.get());
      Blocks results = Call(*std::move(row));
      slot->result_bytes += CountBytes(results);
      absl::c_move(results, std::back_inserter(slot->results));
      if (results.empty() || slot->results.back().ok()) continue;
      if (!batch_ || slot->results.back().end()) break;
    }
    const Counters::Positions counters = counters_.Now();
    slot->counters.assign(counters.begin(), counters.end());
    return slot->input_rows > 0 ? std::move(slot) : nullptr;
  }

  // Takes several rows at once, if none of them has an effect or fails.
  bool TryTogether(const Demand& demand, Slot* slot) {
    if (!restored_.empty() || (batch_ && batch_->rows_to_pass() > 0) ||
        (rows_alone_ > 0 && demand.need > 0 && rows_alone_--)) {
      return false;
    }
    Demand ahead = demand.OfNextRow(demand.rows);
    ahead.most = demand.most;
    ahead.wait &= demand.need > 0;
    const Block* next = rows_alone_ > 0 ? nullptr : input_.Peek(ahead);
    if (next == nullptr || !next->ok()) return false;
    const int64_t rows = std::min({next->rows(), demand.rows, rows_together_});
    Task task(stages_, {{0, {next->Slice(0, rows)}}});
    task.ForbidEffects();
    if (!Finish(&task) ||
        !absl::c_all_of(task.results(), std::mem_fn(&Block::ok))) {
      // Tries that fail again and again become rare.
      rows_together_ = std::max<int64_t>(rows / 4, 1);
      if (rows == 1)
        rows_alone_ = pause_ = std::min(2 * pause_ + 1, kLongestPause);
      return rows > 1;
    }
    if (rows == rows_together_) rows_together_ *= 2;
    pause_ /= 2;
    input_.Drop(rows);
    slot->input_rows += rows;
    slot->good_rows += rows;
    slot->result_bytes += CountBytes(task.results());
    for (Block& result : task.results()) {
      for (Blocks rest = {result}; batch_ && !rest.empty();)
        DropFront(&rest, batch_->Add(rest.front()));
      slot->results.push_back(std::move(result));
    }
    return true;
  }

  // Returns false if it is cancelled.
  bool Finish(Task* task) {
    // Its rows go one at a time.
    task->UseThreads(scope().side_by_side ? 1
                                          : queue_.limits().autotuned_threads);
    while (!task->finished()) {
      if (cancellation_.IsCancelled() ||
          !scope().runtime->room.Admit(Task::kMaxBytes)) {
        return false;
      }
      const Span span(node().stages[task->next().first].meter.get(),
                      Span::Kind::kProgram, /*parallel=*/scope().side_by_side);
      task->Advance(*scope().runtime, &cancellation_, nullptr, Task::kFinished);
    }
    return true;
  }

  std::optional<Task::Pending> NextRow(const Demand& demand) {
    if (restored_.empty()) {
      Demand one = demand.OfNextRow(BlockSizer::kMaxRows);
      one.most = demand.most;
      if (!input_.Peek(one)) return std::nullopt;
      return Task::Pending{0, {input_.Take(1)}};
    }
    Task::Pending row{restored_.front().stage,
                      {TakeFront(&restored_.front().blocks, 1)}};
    if (restored_.front().blocks.empty()) restored_.pop_front();
    return row;
  }

  Blocks Call(Task::Pending row) {
    if (batch_ && batch_->rows_to_pass() > 0 && row.blocks[0].ok() &&
        policy_.keeps_count) {
      row.blocks[0] = FusedBatch::PassedOver();
    }
    std::vector<Task::Pending> rows;
    rows.push_back(std::move(row));
    Task task(stages_, std::move(rows));
    if (!Finish(&task)) return {Block::Cancelled()};
    for (const Block& result : task.results()) {
      if (batch_) batch_->Add(result);
    }
    return std::move(task.results());
  }

  std::unique_ptr<Slot> Resume(std::vector<Task::Pending> pending) override {
    for (Task::Pending& rows : pending) {
      if (!rows.blocks.empty()) restored_.push_back(std::move(rows));
    }
    return nullptr;
  }

  void ListUnfinished(Slot* slot, Lock*,
                      std::vector<Task::Pending>* pending) override {
    if (slot == nullptr) absl::c_copy(restored_, std::back_inserter(*pending));
  }

  // All these are the reading thread's.
  static constexpr int64_t kLongestPause = 1023;
  int64_t rows_together_ = 1;
  int64_t rows_alone_ = 0;  // Before the next try.
  int64_t pause_ = 0;
  std::deque<Task::Pending> restored_;
  std::optional<FusedBatch> batch_;
};

}  // namespace

std::unique_ptr<Operator> MakeEffectStages(const Scope& scope,
                                           StagePolicy policy) {
  return std::make_unique<EffectStages>(scope, std::move(policy));
}

}  // namespace vectorized
}  // namespace tensorflow
