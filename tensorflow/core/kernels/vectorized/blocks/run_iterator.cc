// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/blocks/run_iterator.h"

#include <algorithm>
#include <cfenv>  // NOLINT(build/c++11)
#include <memory>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/data/dataset_utils.h"
#include "tensorflow/core/kernels/vectorized/blocks/stand_in_dataset.h"
#include "tensorflow/core/platform/denormal.h"
#include "tensorflow/core/platform/setround.h"
#include "tensorflow/core/util/work_sharder.h"

namespace tensorflow {
namespace vectorized {
namespace {

using data::IteratorContext;

constexpr char kState[] = "state";

}  // namespace

absl::Status RunIterator::Initialize(IteratorContext* ctx) {
  if (!run_->generators.empty()) {
    absl::MutexLock lock(run_->mu);
    if (run_->newest != nullptr) run_->newest->ReturnSeeds();
    run_->newest = this;
  }
  absl::MutexLock lock(consumer_mu_);
  max_workers_ = std::max(
      1, std::min<int>(ctx->runner_threadpool_size(), data::GetCpuBudget()));
  Planner::Config config{max_workers_, max_workers_, run_->batch_size, false,
                         Budget::kNoLimit};
  if (run_->parallelism >= 0) {
    config.parallelism = std::min(run_->parallelism, max_workers_);
  }
  for (const Stage& stage : run_->stages) {
    ABSL_RETURN_IF_ERROR(stage.Prepare());
    config.has_loops |= stage.spec().has_loops;
    config.max_rows = std::min(config.max_rows, stage.spec().max_rows);
  }
  // A batch is cut up anyway.
  if (config.max_rows < config.batch_size) config.batch_size = 0;
  planner_.emplace(config);

  ABSL_RETURN_IF_ERROR(RegisterCancellationCallback(
      ctx->cancellation_manager(), [this] { Cancel(); }, &deregister_));
  IteratorContext::Params params(ctx);
  params.cancellation_manager = &cancellation_;
  IteratorContext input_ctx(std::move(params));
  ABSL_RETURN_IF_ERROR(OpenInput(&input_ctx, this, run_->input.get(), &input_));
  ctx->MergeCheckpoint(input_ctx.checkpoint());
  return absl::OkStatus();
}

RunIterator::~RunIterator() {
  if (deregister_) deregister_();
  Cancel();
  workers_.clear();
  absl::MutexLock lock(run_->mu);
  if (run_->newest == this) {
    ReturnSeeds();
    run_->newest = nullptr;
  }
}

void RunIterator::Cancel() {
  {
    // First, so that the consumer takes no result of work that was cut short.
    absl::MutexLock lock(mu_);
    cancelled_ = true;
  }
  cancellation_.StartCancel();
}

void RunIterator::AwaitIdle() {
  paused_ = true;
  const auto idle = [this]() ABSL_SHARED_LOCKS_REQUIRED(mu_) {
    return absl::c_none_of(slots_, [](const auto& slot) { return slot->busy; });
  };
  mu_.Await(absl::Condition(&idle));
}

// Reading ahead into later epochs draws their seeds. Those that the consumer
// has not reached are the next iterator's, as they would be on stock.
void RunIterator::ReturnSeeds() {
  absl::MutexLock lock(mu_);
  AwaitIdle();
  if (!slots_.empty() && slots_.front()->draws_before &&
      run_->generators.draws() == draws_after_) {
    run_->generators.Rewind(*slots_.front()->draws_before);
  }
}

void RunIterator::ReadInternal(IteratorContext* ctx, Budget* budget,
                               Blocks* out) {
  absl::MutexLock consumer_lock(consumer_mu_);
  for (bool handed_over = false; !handed_over;) {
    if (const absl::Status status = TakeResults(ctx); !status.ok()) {
      return Spend(Block::Error(status), budget, out);
    }
    // The end stays where it is, for every later call.
    if (ready_.front().end()) {
      absl::MutexLock lock(mu_);
      // Finding it may have drawn seeds, on stock too.
      if (!slots_.empty()) slots_.front()->draws_before.reset();
      return Spend(Block::End(), budget, out);
    }
    if (rows_taken_ < rows_to_skip_) {
      rows_taken_ += TakeFront(&ready_, rows_to_skip_ - rows_taken_).rows();
    } else {
      do {
        Block block = TakeFront(&ready_, budget->rows);
        rows_taken_ += block.rows();
        Spend(std::move(block), budget, out);
      } while (!ready_.empty() && !budget->spent() && ready_.front().ok());
      handed_over = true;
    }
    if (ready_.empty()) {
      absl::MutexLock lock(mu_);
      Advance(ctx, /*waiting=*/false);
    }
  }
}

absl::Status RunIterator::TakeResults(IteratorContext* ctx) {
  if (!ready_.empty()) return absl::OkStatus();
  absl::MutexLock lock(mu_);
  const auto has_news = [this]() ABSL_SHARED_LOCKS_REQUIRED(mu_) {
    Slot& slot = *slots_.front();
    return cancelled_ || paused_ ||
           (!slot.busy &&
            (slot.task.finished() || !slot.task.results().empty()));
  };
  while (ready_.empty()) {
    Advance(ctx, /*waiting=*/true);
    RecordStop(ctx);
    mu_.Await(absl::Condition(&has_news));
    RecordStart(ctx);
    if (cancelled_) return absl::CancelledError("Iterator was cancelled");
    if (!slots_.front()->busy) ready_.swap(slots_.front()->task.results());
  }
  return absl::OkStatus();
}

// Drops the first slot if all its results are gone, and queues new ones.
void RunIterator::Advance(IteratorContext* ctx, bool waiting) {
  paused_ = false;
  if (!slots_.empty()) {
    Slot& slot = *slots_.front();
    if (!slot.busy && slot.task.finished() && slot.task.results().empty()) {
      planner_->Complete(slot.task.ticket(), slot.task.report());
      slot.input_checkpoint.Commit(ctx);
      slots_.pop_front();
      rows_taken_ = rows_to_skip_ = 0;
    }
  }
  while (const auto ticket = planner_->Issue(waiting)) {
    slots_.push_back(std::make_unique<Slot>(*ticket));
  }
  while (workers_.size() < std::min<size_t>(max_workers_, slots_.size())) {
    IteratorContext::Params params(ctx);
    params.cancellation_manager = &cancellation_;
    workers_.push_back(ctx->StartThread(
        "tf_data_vectorized",
        [this, worker_ctx = std::make_shared<IteratorContext>(params)] {
          Work(worker_ctx.get());
        }));
  }
}

RunIterator::Slot* RunIterator::NextSlot() const {
  if (paused_) return nullptr;
  for (const std::unique_ptr<Slot>& slot : slots_) {
    if (slot->busy) continue;
    if (!slot->task.started()) return reading_ ? nullptr : slot.get();
    if (!slot->task.finished() && slot->task.results().empty()) {
      return slot.get();
    }
  }
  return nullptr;
}

void RunIterator::Work(IteratorContext* ctx) {
  // As on the threads that run stock's functions.
  const port::ScopedFlushDenormal flush;
  const port::ScopedSetRound round(FE_TONEAREST);
  const int limit =
      ctx->options() == nullptr
          ? 0
          : ctx->options()->threading_options().max_intra_op_parallelism();
  const ScopedPerThreadMaxParallelism intra_op(
      limit > 0 ? limit : GetPerThreadMaxParallelism());

  CallContext call(ctx);
  const auto has_work = [this]() ABSL_SHARED_LOCKS_REQUIRED(mu_) {
    return cancelled_ || NextSlot() != nullptr;
  };
  for (Slot* slot = nullptr;;) {
    bool input_ended;
    {
      absl::MutexLock lock(mu_);
      if (slot != nullptr) slot->busy = false;
      mu_.Await(absl::Condition(&has_work));
      if (cancelled_) return;
      slot = NextSlot();
      slot->busy = true;
      reading_ |= !slot->task.started();
      input_ended = input_ended_;
    }
    if (!slot->task.started()) {
      if (input_ended) {
        slot->task.Start({Block::End()});
      } else {
        input_ended = ReadRows(ctx, slot);
      }
      absl::MutexLock lock(mu_);
      reading_ = false;
      input_ended_ = input_ended;
      draws_after_ = run_->generators.draws();
    }
    RecordStart(ctx);
    slot->task.Run(&call, run_->stages);
    RecordStop(ctx);
  }
}

// Starts the slot's task. Returns whether the input has ended.
bool RunIterator::ReadRows(IteratorContext* ctx, Slot* slot) {
  Budget budget{slot->task.ticket().rows, slot->task.ticket().bytes};
  Blocks blocks;
  slot->draws_before = run_->generators.draws();
  slot->input_checkpoint.Call(ctx, [&](IteratorContext* input_ctx) {
    // A row that draws seeds is the last of its task. See ReturnSeeds.
    do {
      input_.Read(input_ctx, &budget, &blocks);
    } while (!budget.spent() && !cancellation_.IsCancelled() &&
             run_->generators.draws() == *slot->draws_before);
  });
  const bool ended = blocks.back().end();
  slot->task.Start(std::move(blocks));
  return ended;
}

std::shared_ptr<data::model::Node> RunIterator::CreateNode(
    IteratorContext*, data::model::Node::Args args) const {
  return data::model::MakeAsyncUnknownRatioNode(std::move(args), {});
}

// An ordinary checkpoint has the input where it is now, and every row under
// way. A symbolic one has the input as it was before the first slot, and only
// the tickets by which to do the same work again.
void RunIterator::Transfer(Tape* tape, bool symbolic) {
  const int64_t stages = run_->stages.size();
  int64_t saved_stages = stages;
  bool saved_symbolic = symbolic;
  tape->Number(&saved_stages);
  tape->Number(&saved_symbolic);
  tape->Require(saved_stages == stages);
  symbolic = saved_symbolic;

  Planner::State& state = planner_->state();
  for (int64_t* number : {&state.position, &state.row_bytes, &state.bytes,
                          &state.failures, &state.rest}) {
    tape->Number(number);
    tape->Require(*number >= 0);
  }
  tape->Number(&state.resting);
  state.tickets = tape->Size(slots_.size());
  for (int64_t i = 0; i < state.tickets; ++i) {
    if (tape->reading()) {
      slots_.push_back(std::make_unique<Slot>(Planner::Ticket{}));
    }
    slots_[i]->task.Transfer(tape, run_->types, /*with_rows=*/!symbolic);
  }
  if (symbolic) {
    rows_to_skip_ = std::max(rows_to_skip_, rows_taken_);
    tape->Number(&rows_to_skip_);
  } else {
    tape->Number(&input_ended_);
    tape->Sequence(run_->types.back(), &ready_);
  }
}

absl::Status RunIterator::SaveInternal(data::SerializationContext* ctx,
                                       data::IteratorStateWriter* writer) {
  absl::MutexLock consumer_lock(consumer_mu_);
  absl::MutexLock lock(mu_);
  if (!planner_) return absl::OkStatus();
  if (!ctx->symbolic_checkpoint()) {
    AwaitIdle();
    paused_ = false;
    if (cancelled_) return absl::CancelledError("Iterator was cancelled");
    ABSL_RETURN_IF_ERROR(SaveInput(ctx, writer, input_.iterator()));
  }
  Tape tape;
  Transfer(&tape, ctx->symbolic_checkpoint());
  ABSL_ASSIGN_OR_RETURN(const std::vector<Tensor> tensors,
                        std::move(tape).Finish());
  return WriteTensors(writer, prefix(), kState, tensors);
}

absl::Status RunIterator::RestoreInternal(IteratorContext* ctx,
                                          data::IteratorStateReader* reader) {
  absl::MutexLock consumer_lock(consumer_mu_);
  absl::MutexLock lock(mu_);
  AwaitIdle();
  slots_.clear();
  ready_.clear();
  rows_taken_ = rows_to_skip_ = 0;
  input_ended_ = false;
  IteratorContext::Params params(ctx);
  params.cancellation_manager = &cancellation_;
  IteratorContext input_ctx(std::move(params));
  ABSL_RETURN_IF_ERROR(RestoreInput(&input_ctx, reader, input_.iterator()));
  ctx->MergeCheckpoint(input_ctx.checkpoint());
  ABSL_ASSIGN_OR_RETURN(std::vector<Tensor> tensors,
                        ReadTensors(ctx, reader, prefix(), kState));
  Tape tape(std::move(tensors));
  Transfer(&tape, ctx->symbolic_checkpoint());
  return tape.status();
}

}  // namespace vectorized
}  // namespace tensorflow
