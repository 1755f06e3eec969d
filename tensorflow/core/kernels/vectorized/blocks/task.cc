// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/blocks/task.h"

#include <algorithm>
#include <utility>

namespace tensorflow {
namespace vectorized {

void Task::Start(Blocks input) {
  for (const Block& block : input) {
    report_.rows += block.rows();
    report_.input_bytes += block.Bytes();
  }
  waiting_.push_back(
      {0, {std::move(input), (ticket_.per_row & Planner::Bit(0)) != 0}});
}

void Task::Run(CallContext* ctx, absl::Span<const Stage> stages) {
  int64_t result_bytes = 0;
  while (!waiting_.empty() && result_bytes < ticket_.bytes &&
         !ctx->cancelled()) {
    const size_t stage = waiting_.back().stage;
    StageInput& input = waiting_.back().input;
    StageOutput output = stages[stage].Apply(ctx, ticket_.bytes, &input);
    if (2 * output.replayed_rows > output.rows) {
      report_.replayed |= Planner::Bit(stage);
    }
    report_.output_bytes = std::max(report_.output_bytes, output.bytes);
    if (input.blocks.empty()) waiting_.pop_back();
    if (stage + 1 < stages.size()) {
      const bool per_row = ticket_.per_row & Planner::Bit(stage + 1);
      waiting_.push_back({stage + 1, {std::move(output.blocks), per_row}});
      continue;
    }
    for (Block& block : output.blocks) {
      result_bytes += block.Bytes();
      results_.push_back(std::move(block));
    }
  }
  // Results that did not fit at once were larger than any call above saw.
  if (!waiting_.empty()) report_.output_bytes += result_bytes;
}

void Task::Transfer(Tape* tape, absl::Span<const DataTypeVector> types,
                    bool with_rows) {
  tape->Number(&ticket_.rows);
  tape->Number(&ticket_.bytes);
  tape->Number(&ticket_.per_row);
  tape->Require(ticket_.rows > 0 && ticket_.bytes > 0);
  if (!with_rows) return;
  tape->Number(&report_.rows);
  tape->Number(&report_.input_bytes);
  tape->Number(&report_.output_bytes);
  tape->Number(&report_.replayed);
  waiting_.resize(tape->Size(waiting_.size()));
  for (Waiting& waiting : waiting_) {
    tape->Number(&waiting.stage);
    tape->Require(waiting.stage < types.size() - 1);
    if (!tape->status().ok()) return;
    tape->Number(&waiting.input.per_row);
    tape->Number(&waiting.input.row_bytes);
    tape->Sequence(types[waiting.stage], &waiting.input.blocks);
  }
  tape->Sequence(types.back(), &results_);
}

}  // namespace vectorized
}  // namespace tensorflow
