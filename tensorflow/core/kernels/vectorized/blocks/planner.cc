// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/blocks/planner.h"

#include <algorithm>
#include <cstdint>
#include <optional>

namespace tensorflow {
namespace vectorized {
namespace {

// A block and its results should stay in one core's cache.
constexpr int64_t kBlockBytes = 512 << 10;
// A block that is a whole batch is handed on without a copy.
constexpr int64_t kMaxBatchBytes = 4 << 20;
constexpr int64_t kMinTicketBytes = 256 << 10;
constexpr int64_t kMaxBytesUnderWay = 24 << 20;

constexpr int64_t kFirstRows = 32;
constexpr int64_t kMaxRows = 2048;
constexpr int64_t kMaxLoopRows = 128;
constexpr int64_t kTicketsPerWorker = 2;
constexpr int64_t kFailuresBeforeRest = 2;
constexpr int64_t kMaxRestDoublings = 9;

}  // namespace

int64_t Planner::NextRows(bool has_loops) const {
  if (state_.row_bytes == 0) return 1;
  // A row in a loop may take long, so its block stays a small part of the work
  // so far. The workers then finish together, however short the input is.
  const int64_t ramp =
      has_loops ? std::min(kMaxLoopRows, state_.position / 4 / config_.workers)
                : std::max(kFirstRows, state_.position);
  int64_t rows = std::min(kMaxRows, kBlockBytes / state_.row_bytes);
  const int64_t batch = config_.batch_size;
  if (2 * batch > rows && batch <= kMaxBatchBytes / state_.row_bytes) {
    rows = batch - state_.position % batch;
  }
  return std::max<int64_t>(1, std::min({rows, ramp, config_.max_rows}));
}

std::optional<Planner::Ticket> Planner::Issue(bool waiting) {
  const StageSet per_row = state_.rest > 0 ? state_.resting : 0;
  const int64_t rows = NextRows(config_.has_loops || per_row != 0);
  const int64_t bytes = std::max(kMinTicketBytes, 2 * rows * state_.row_bytes);
  const bool fits = state_.row_bytes > 0 &&
                    state_.tickets < kTicketsPerWorker * config_.workers &&
                    state_.bytes + bytes <= kMaxBytesUnderWay;
  const bool as_stock = rows == 1 && state_.tickets < config_.parallelism;
  if (!fits && !as_stock && !(waiting && state_.tickets == 0)) {
    return std::nullopt;
  }
  if (state_.rest > 0) --state_.rest;
  state_.position += rows;
  ++state_.tickets;
  state_.bytes += bytes;
  return Ticket{rows, bytes, per_row};
}

void Planner::Complete(const Ticket& ticket, const Report& report) {
  state_.position -= ticket.rows - report.rows;
  --state_.tickets;
  state_.bytes -= ticket.bytes;
  if (report.input_bytes > 0 || state_.row_bytes == 0) {
    state_.row_bytes = 1 + (report.input_bytes + report.output_bytes) /
                               std::max<int64_t>(report.rows, 1);
  }
  if (report.replayed == 0) {
    if (ticket.per_row == 0) state_.failures = 0;
  } else if (++state_.failures >= kFailuresBeforeRest) {
    state_.resting = ticket.per_row | report.replayed;
    state_.rest = int64_t{1} << std::min(state_.failures, kMaxRestDoublings);
  }
}

}  // namespace vectorized
}  // namespace tensorflow
