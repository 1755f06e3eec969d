// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/operators/task.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/measure/trace.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/stacking.h"
#include "tensorflow/core/kernels/vectorized/engine/program/failures.h"
#include "tensorflow/core/kernels/vectorized/engine/program/kernel_call.h"

namespace tensorflow {
namespace vectorized {
namespace {

// What one op's results may take.
constexpr int64_t kStepBytes = 2 << 20;

// Smaller blocks are joined.
constexpr int64_t kFewRows = 64;

Blocks Gathered(Blocks blocks) {
  for (Block& block : blocks) block = std::move(block).Gathered();
  return blocks;
}

Block TakeJoined(Blocks* blocks) {
  std::vector<Block> parts;
  do {
    parts.push_back(TakeFront(blocks, kNoLimit).Gathered());
    if (!parts.back().ok()) return parts.back();
  } while (!blocks->empty() && blocks->front().ok() &&
           std::min(blocks->front().rows(), parts.back().rows()) < kFewRows);
  return Block::Concatenate(std::move(parts));
}

Block ErrorOf(const BoundStage& bound, const absl::Status& status,
              const Origins& row = {}) {
  const Stage& stage = *bound.stage;
  absl::StatusCode code = status.code();
  // OutOfRange ends an old-style map. Elsewhere stock gives it another code.
  if (absl::IsOutOfRange(status) && stage.preserve_cardinality) {
    code = stage.kind == Stage::Kind::kMap ? absl::StatusCode::kInvalidArgument
                                           : absl::StatusCode::kInternal;
  }
  absl::string_view message = status.message();
  // Stock's parser is no function, so its errors name no op.
  if (absl::StartsWith(stage.op, "ParseExampleDataset"))
    message = message.substr(0, message.rfind("\n\t [["));
  const absl::Status error(
      code, absl::StrCat(
                "Error in user-defined function passed to ", stage.name,
                " transformation with iterator: ", bound.path, ": ", message));
  return Block::Error(absl::IsOutOfRange(error)
                          ? error
                          : WithOrigin(error, DescribeFailed(row, status)));
}

const char* WrongResult(Stage::Kind kind) {
  return kind == Stage::Kind::kFilter
             ? "Filter predicate `f` must return a scalar bool."
         : kind == Stage::Kind::kKey ? "`key_func` must return a scalar int64."
                                     : "`predicate` must return a scalar bool.";
}

// Applies a predicate or a key, which is the last column of `block`. All its
// rows have one value.
void Decide(Stage::Kind kind, Block block, Blocks* out) {
  if (kind == Stage::Kind::kKey) return out->push_back(std::move(block));
  const Column mask = std::move(block.columns().back());
  block.columns().pop_back();
  const int64_t rows = block.rows();
  std::vector<int64_t> kept(rows);
  int64_t count = 0;
  const bool* stack =
      mask.stacked() ? static_cast<const bool*>(mask.RowData(0)) : nullptr;
  for (int64_t row = 0; row < rows; ++row) {
    const bool keep =
        stack ? stack[row] : *static_cast<const bool*>(mask.RowData(row));
    if (!keep && kind == Stage::Kind::kTakeWhile) break;
    kept[count] = row;
    count += keep;
  }
  if (count == rows) return out->push_back(std::move(block));
  kept.resize(count);
  if (count > 0) out->push_back(block.Gather(kept));
  if (kind == Stage::Kind::kTakeWhile) out->push_back(Block::End());
}

void CountResults(const Stage& stage, const Blocks& results) {
  if (stage.meter == nullptr) return;
  for (const Block& block : results) {
    if (!block.ok()) continue;
    stage.meter->rows += block.rows();
    stage.meter->bytes += block.Bytes();
  }
}

Blocks ResultsOf(const BoundStage& bound, int index, Frame frame) {
  const Stage& stage = *bound.stage;
  const bool is_map = stage.kind == Stage::Kind::kMap;
  const Block arguments = frame.has_errors() && !stage.effects().acts
                              ? Block(frame.arguments()).Gathered()
                              : Block::End();
  const Origins origins =
      frame.has_errors() ? frame.arguments().origins() : Origins();
  Blocks blocks = std::move(frame).Finish(/*keep_arguments=*/!is_map), results;
  for (int64_t row = 0; !blocks.empty();) {
    if (!blocks.front().ok()) {
      Block error =
          ErrorOf(bound, TakeFront(&blocks, 1).status(), origins.From(row));
      if (arguments.ok())
        error = Block::Error(error.status(),
                             {index, arguments.Slice(row, row + 1)});
      results.push_back(std::move(error));
      ++row;
      continue;
    }
    if (is_map) {
      row += results.emplace_back(TakeFront(&blocks, kNoLimit)).rows();
      continue;
    }
    const Column& result = blocks.front().columns().back();
    int64_t good = 0;
    while (good < result.rows() && result.RowShape(good).num_elements() == 1) {
      good = result.RowsWithOwnShape() > 1 ? good + 1 : result.rows();
    }
    Block block = TakeFront(&blocks, std::max<int64_t>(good, 1));
    row += block.rows();
    if (good > 0) {
      Decide(stage.kind, std::move(block), &results);
    } else {
      const auto error =
          WithOrigin(absl::InvalidArgumentError(WrongResult(stage.kind)),
                     block.origins().Describe());
      block.columns().pop_back();
      results.push_back(stage.effects().acts
                            ? Block::Error(error)
                            : Block::Error(error, {index, std::move(block)}));
    }
  }
  CountResults(stage, results);
  return results;
}

}  // namespace

std::string PendingKey(int index) { return absl::StrCat("pending_", index); }

void PutPendingRows(absl::Span<const Task::Pending> pending, Saved* saved,
                    int first_to_repeat) {
  std::vector<Task::Pending> joined;
  for (const auto& [next, blocks] : pending) {
    for (const Block& block : blocks) {
      const Block::Cause* const cause = block.cause();
      const bool repeats = cause != nullptr && cause->stage >= first_to_repeat;
      if (cause != nullptr && cause->ignored_by && !repeats) continue;
      const int stage = repeats ? cause->stage : next;
      if (joined.empty() || joined.back().stage != stage)
        joined.push_back({stage, {}});
      joined.back().blocks.push_back(repeats ? cause->row : block);
    }
  }
  for (size_t i = 0; i < joined.size(); ++i) {
    Saved rows;
    rows.Put("stage", int64_t{joined[i].stage});
    rows.Put("rows", joined[i].blocks);
    saved->Put(PendingKey(i), std::move(rows));
  }
}

void Ignore(const Block& error, const Stage& stage) {
  if (stage.meter != nullptr) ++stage.meter->dropped;
  LOG_IF(WARNING, stage.log_warning)
      << "Ignoring an error: " << error.status().message();
}

absl::StatusOr<std::vector<BoundStage>> BindStages(const Scope& scope) {
  std::vector<BoundStage> stages;
  for (const Stage& stage : scope.node->stages) {
    const int64_t calls = scope.Bound(stage.parallel_calls);
    BoundStage& bound = stages.emplace_back(BoundStage{
        &stage, nullptr, scope.Tensors(stage.function.captured), scope.path(),
        calls != 0 && calls != 1 && !scope.runtime->symbolic});
    if (stage.function.program == nullptr) continue;
    ABSL_ASSIGN_OR_RETURN(bound.instance,
                          scope.Instance(stage.function, stages.size()));
  }
  return stages;
}

Task::Task(absl::Span<const BoundStage> stages, std::vector<Pending> rows)
    : stages_(stages) {
  for (auto each = rows.rbegin(); each != rows.rend(); ++each) {
    parts_.push_back({each->stage, std::move(each->blocks), nullptr});
  }
  peak_row_bytes_ = bytes() / std::max<int64_t>(this->rows(), 1);
  Settle();
}

void Task::Give(Block block) {
  if (!buffers_.empty()) buffers_.After(given_).Fill(&block);
  const int64_t size = batch_.size;
  if (size == 0 || block.rows() <= size || !IsStacked(block)) {
    given_ += results_.emplace_back(std::move(block)).rows();
    return;
  }
  Blocks rest;
  for (rest.push_back(std::move(block)); !rest.empty();) {
    Block& part = results_.emplace_back(
        TakeFront(&rest, size - (batch_.filled + given_) % size));
    given_ += part.rows();
    if (part.rows() < size) continue;
    // If this fails, no row has been moved, and `batch` tries again.
    for (Column& column : part.columns()) {
      absl::StatusOr<Tensor> own = AllocateRows(
          batch_.allocator, column.dtype(), size, column.RowShape(0));
      if (!own.ok()) continue;
      column.MoveRows(0, size, &*own, 0);
      column = Column::Stacked(*std::move(own));
    }
  }
}

void Task::Settle() {
  while (!parts_.empty() && parts_.back().frame == nullptr) {
    Part& part = parts_.back();
    Blocks& blocks = part.blocks;
    if (blocks.empty()) {
      parts_.pop_back();
    } else if (part.stage == static_cast<int>(stages_.size())) {
      for (Block& block : blocks) Give(std::move(block));
      parts_.pop_back();
    } else if (const Stage& stage = *stages_[part.stage].stage;
               stage.kind == Stage::Kind::kIgnoreErrors) {
      Blocks kept;
      for (Block& block : blocks) {
        if (block.ok() || block.end() || absl::IsCancelled(block.status())) {
          kept.push_back(std::move(block));
        } else if (const Block::Cause* cause = block.cause()) {
          // It is dropped when its row is due.
          kept.push_back(
              cause->ignored_by
                  ? block
                  : Block::Error(block.status(),
                                 {cause->stage, cause->row, part.stage}));
        } else {
          Ignore(block, stage);
        }
      }
      blocks = std::move(kept);
      CountResults(stage, blocks);
      ++part.stage;
    } else if (!blocks.front().ok()) {
      parts_.push_back({part.stage + 1, {TakeFront(&blocks, 1)}, nullptr});
    } else {
      return;
    }
  }
}

void Task::Advance(const Runtime& runtime,
                   tsl::CancellationManager* cancellation,
                   const std::atomic<bool>* pausing, Position barrier) {
  const int index = parts_.back().stage;
  const BoundStage& stage = stages_[index];
  const tsl::profiler::TraceMe trace(
      [&] { return TraceName(stage.stage->op, stage.stage->name); },
      kTraceLevel);
  const ScopedFunctionThread thread(runtime, stage.stage->unbounded_threads);
  std::unique_ptr<Frame> frame = std::move(parts_.back().frame);
  if (frame == nullptr) {
    const Block& first = parts_.back().blocks.front();
    std::optional<Block> picked;
    if (first.picked() && stage.stage->kind == Stage::Kind::kMap)
      picked = first;
    Block block = TakeJoined(&parts_.back().blocks);
    DataTypeVector types;
    for (const Column& column : block.columns())
      types.push_back(column.dtype());
    for (const Tensor& value : stage.captured) types.push_back(value.dtype());
    const absl::Status status =
        block.ok() ? stage.instance->program().CheckArguments(types)
                   : block.status();
    if (!status.ok()) {
      parts_.push_back(
          {index + 1, Blocks(block.rows(), ErrorOf(stage, status)), nullptr});
      return Settle();
    }
    frame = std::make_unique<Frame>(stage.instance.get(), std::move(block),
                                    stage.captured, stage.may_race);
    if (picked && frame->arguments().rows() == 1)
      frame->LetGoOfArguments(*std::move(picked));
  }
  if (parts_.back().blocks.empty()) parts_.pop_back();

  int64_t waiting = 0;
  for (const Part& part : parts_)
    waiting += part.frame ? part.frame->bytes() : 0;
  KernelCaller caller(*stage.instance->program().host, cancellation, pausing);
  caller.set_threads(threads_);
  // These are the earliest rows that have no results yet.
  const BatchBuffers buffers =
      &stage == &stages_.back() ? buffers_.After(given_) : BatchBuffers();
  const int steps = stage.instance->program().steps.size();
  const int passed = barrier.first > index    ? steps
                     : barrier.first == index ? barrier.second
                                              : 0;
  for (const int step : stage.instance->program().counted_steps) {
    if (counters_ && step < passed)
      counters_->try_emplace({stage.instance.get(), step},
                             stage.instance->stream(step).position);
  }
  std::unique_ptr<Frame> rest = frame->Run(
      &caller, {kStepBytes, kMaxBytes - waiting, passed, &buffers, may_act_});
  peak_row_bytes_ = std::max(peak_row_bytes_, frame->peak_row_bytes());
  sharable_nanoseconds_ += frame->TakeSharableNanoseconds();
  if (rest != nullptr) parts_.push_back({index, {}, std::move(rest)});
  if (frame->done()) {
    parts_.push_back(
        {index + 1, ResultsOf(stage, index, std::move(*frame)), nullptr});
    Settle();
  } else {
    parts_.push_back({index, {}, std::move(frame)});
  }
}

Task::Position Task::last() const {
  Position last = kFinished;
  for (const Part& part : parts_) last = std::min(last, PositionOf(part));
  return last;
}

int64_t Task::rows() const {
  int64_t rows = 0;
  for (const Part& part : parts_) {
    rows +=
        part.frame ? part.frame->arguments().rows() : CountRows(part.blocks);
  }
  return rows;
}

int64_t Task::bytes() const {
  int64_t bytes = 0;
  for (const Part& part : parts_) {
    bytes += part.frame ? part.frame->bytes() : CountBytes(part.blocks);
  }
  return bytes;
}

bool Task::has_acted() const {
  return absl::c_any_of(parts_, [](const Part& part) {
    return part.frame != nullptr && part.frame->has_acted();
  });
}

std::vector<Task::Pending> Task::Unfinished() const {
  std::vector<Pending> rows;
  for (auto part = parts_.rbegin(); part != parts_.rend(); ++part) {
    rows.push_back(
        {part->stage, Gathered(part->frame ? Blocks{part->frame->arguments()}
                                           : part->blocks)});
  }
  return rows;
}

}  // namespace vectorized
}  // namespace tensorflow
