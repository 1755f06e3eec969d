// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/operators/task.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/stacking.h"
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

Block ErrorOf(const BoundStage& bound, const absl::Status& status) {
  const Stage& stage = *bound.stage;
  absl::StatusCode code = status.code();
  // OutOfRange ends an old-style map. Elsewhere stock gives it another code.
  if (absl::IsOutOfRange(status) && stage.preserve_cardinality) {
    code = stage.kind == Stage::Kind::kMap ? absl::StatusCode::kInvalidArgument
                                           : absl::StatusCode::kInternal;
  }
  return Block::Error(absl::Status(
      code, absl::StrCat("Error in user-defined function passed to ",
                         stage.name, " transformation with iterator: ",
                         bound.path, ": ", status.message())));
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
    if (block.ok()) stage.meter->rows += block.rows();
  }
}

Blocks ResultsOf(const BoundStage& bound, Frame frame) {
  const Stage& stage = *bound.stage;
  const bool is_map = stage.kind == Stage::Kind::kMap;
  Blocks blocks = std::move(frame).Finish(/*keep_arguments=*/!is_map), results;
  while (!blocks.empty()) {
    if (!blocks.front().ok()) {
      results.push_back(ErrorOf(bound, TakeFront(&blocks, 1).status()));
      continue;
    }
    if (is_map) {
      results.push_back(TakeFront(&blocks, kNoLimit));
      continue;
    }
    const Column& result = blocks.front().columns().back();
    int64_t good = 0;
    while (good < result.rows() && result.RowShape(good).num_elements() == 1) {
      good = result.RowsWithOwnShape() > 1 ? good + 1 : result.rows();
    }
    Block block = TakeFront(&blocks, std::max<int64_t>(good, 1));
    if (good > 0) {
      Decide(stage.kind, std::move(block), &results);
    } else {
      results.push_back(
          Block::Error(absl::InvalidArgumentError(WrongResult(stage.kind))));
    }
  }
  CountResults(stage, results);
  return results;
}

}  // namespace

std::string PendingKey(int index) { return absl::StrCat("pending_", index); }

void PutPendingRows(absl::Span<const Task::Pending> pending, Saved* saved) {
  int count = 0;
  for (const auto& [stage, blocks] : pending) {
    if (blocks.empty()) continue;
    Saved rows;
    rows.Put("stage", int64_t{stage});
    rows.Put("rows", blocks);
    saved->Put(PendingKey(count++), std::move(rows));
  }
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
  if (batch_size_ == 0 || block.rows() <= batch_size_ || !IsStacked(block)) {
    given_ += results_.emplace_back(std::move(block)).rows();
    return;
  }
  Blocks rest;
  for (rest.push_back(std::move(block)); !rest.empty();) {
    Block& part = results_.emplace_back(
        TakeFront(&rest, batch_size_ - (batch_offset_ + given_) % batch_size_));
    given_ += part.rows();
    if (part.rows() < batch_size_) continue;
    // If this fails, no row has been moved, and `batch` tries again.
    for (Column& column : part.columns()) {
      absl::StatusOr<Tensor> own = AllocateRows(
          cpu_allocator(), column.dtype(), batch_size_, column.RowShape(0));
      if (!own.ok()) continue;
      column.MoveRows(0, batch_size_, &*own, 0);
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
      const auto ignored = [&](const Block& block) {
        if (block.ok() || block.end() || absl::IsCancelled(block.status())) {
          return false;
        }
        LOG_IF(WARNING, stage.log_warning)
            << "Ignoring an error: " << block.status().message();
        return true;
      };
      blocks.erase(std::remove_if(blocks.begin(), blocks.end(), ignored),
                   blocks.end());
      CountResults(stage, blocks);
      ++part.stage;
    } else if (!blocks.front().ok()) {
      parts_.push_back({part.stage + 1, {TakeFront(&blocks, 1)}, nullptr});
    } else {
      return;
    }
  }
}

void Task::Advance(tsl::CancellationManager* cancellation,
                   const std::atomic<bool>* pausing, Position turn) {
  const int index = parts_.back().stage;
  const BoundStage& stage = stages_[index];
  std::unique_ptr<Frame> frame = std::move(parts_.back().frame);
  if (frame == nullptr) {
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
                                    stage.captured);
  }
  if (parts_.back().blocks.empty()) parts_.pop_back();

  int64_t waiting = 0;
  for (const Part& part : parts_)
    waiting += part.frame ? part.frame->bytes() : 0;
  KernelCaller caller(*stage.instance->program().host, cancellation, pausing);
  // These are the earliest rows that have no results yet.
  const BatchBuffers buffers =
      &stage == &stages_.back() ? buffers_.After(given_) : BatchBuffers();
  std::unique_ptr<Frame> rest =
      frame->Run(&caller, {kStepBytes, kMaxBytes - waiting,
                           turn.first > index ? std::numeric_limits<int>::max()
                           : turn.first == index ? turn.second
                                                 : 0,
                           &buffers});
  peak_row_bytes_ = std::max(peak_row_bytes_, frame->peak_row_bytes());
  if (rest != nullptr) parts_.push_back({index, {}, std::move(rest)});
  if (frame->done()) {
    parts_.push_back({index + 1, ResultsOf(stage, std::move(*frame)), nullptr});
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
    rows.push_back({part->stage, part->frame ? Blocks{part->frame->arguments()}
                                             : Gathered(part->blocks)});
  }
  return rows;
}

}  // namespace vectorized
}  // namespace tensorflow
