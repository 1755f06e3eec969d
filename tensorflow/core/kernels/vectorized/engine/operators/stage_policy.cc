// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/operators/stage_policy.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"

namespace tensorflow {
namespace vectorized {
namespace {

using Pool = WorkQueue::Pool;

// Stock's autotuner gives an unbounded pool up to this many calls for a thread.
constexpr int64_t kUnboundedCallsPerThread = 10;
// That a fused `map` and `batch` holds on stock.
constexpr int64_t kMostBatches = 16;

// Where a stage runs, and on how many threads. `calls` is 0 if it is
// sequential, and negative for AUTOTUNE.
std::pair<Pool, int64_t> ThreadsOf(const Stage& stage, int64_t calls,
                                   const Runtime& runtime) {
  const WorkQueue::Limits& limits = runtime.queue->limits();
  const Effects effects = stage.effects();
  if (stage.unbounded_threads) {
    return {Pool::kUnbounded,
            calls > 0 ? calls : kUnboundedCallsPerThread * limits.threads};
  }
  // Stock fuses a sequential map with its batch as one call at a time, which
  // is no limit that the user has set.
  if (calls > 1 || (calls == 1 && stage.batch_size < 0))
    return {Pool::kExplicit, std::min<int64_t>(calls, limits.threads)};
  if (effects.may_wait) return {Pool::kExplicit, runtime.waiting_threads};
  return {Pool::kAutotuned, limits.autotuned_threads};
}

// Stock holds whole batches. It adds more if it is short of them, the first of
// which we count at once where that cannot show.
int64_t LookaheadOf(int64_t threads, int64_t batch, const Effects& effects) {
  if (batch == 0) return threads;
  return CappedProduct(
      1 + (threads - 1) / batch + (threads > 1 && !effects.acts), batch);
}

}  // namespace

bool SharesCounters(const Scope& scope, const Function& function,
                    bool is_parallel) {
  return function.program && function.program->effects.seeded &&
         !scope.own_numbers && SharesCounters(scope.path(), is_parallel);
}

// The iterators after `vectorize` are not in the plan, but are in the prefix.
bool SharesCounters(absl::string_view prefix, bool is_parallel) {
  const bool has_segment = absl::StrContains(prefix, "::Vectorized");
  bool reopens = false, outside = has_segment;
  for (const absl::string_view name : absl::StrSplit(prefix, "::")) {
    const auto is = [&](absl::string_view part) {
      return absl::StrContains(name, part);
    };
    outside &= name != "Vectorized";
    if (reopens && (is("Take") || is("Zip") || is("Directed"))) return true;
    if (!is_parallel && absl::StartsWith(name, "Interleave[")) return true;
    // Another input may be the same vectorized dataset.
    if (!is_parallel && outside &&
        (is("Zip") || is("Concatenate") || is("Directed"))) {
      return true;
    }
    reopens |= is("Repeat") || is("FlatMap[") || is("GroupByWindow[") ||
               (is("Interleave") && is("[") && !is("Directed"));
  }
  return false;
}

StagePolicy StagePolicy::Of(const Scope& scope) {
  const PlanNode& node = *scope.node;
  const Traits& input = node.inputs[0]->traits;
  StagePolicy policy;
  const auto admit = [&](Admits admits) {
    policy.admits = std::max(policy.admits, admits);
  };
  bool may_fail = false;
  for (const Stage& stage : node.stages) {
    const Effects effects = stage.effects();
    const int64_t calls = scope.Bound(stage.parallel_calls);
    const bool serial = calls == 0 || calls == 1;
    const auto [pool, threads] = ThreadsOf(stage, calls, *scope.runtime);
    // All functions have one role, as they have one pool on stock.
    policy.lanes.emplace_back(pool, threads, scope.runtime->queue.get());
    policy.threads = std::max(policy.threads, threads);
    policy.fused_batch = scope.Bound(stage.batch_size);
    // What earlier stages read ahead has not been through this one.
    if (effects.reads || effects.acts) policy.lookahead = 0;
    if (calls != 0) {
      const int64_t rows =
          LookaheadOf(serial ? 1 : threads, policy.fused_batch, effects);
      policy.lookahead = std::max(policy.lookahead, rows);
      policy.buffered = CappedSum(policy.buffered, rows);
    }
    if (stage.function.program)
      policy.steps += stage.function.program->steps.size();
    policy.autotuned |= calls < 0;
    policy.parallel |= !serial;
    policy.eager |= calls > 1 || (calls != 0 && effects.may_wait) ||
                    stage.unbounded_threads;
    policy.any_order |= stage.any_order;
    policy.keeps_count &= stage.kind == Stage::Kind::kMap;
    may_fail = stage.kind != Stage::Kind::kIgnoreErrors;

    if (effects.reads) admit(Admits::kDue);
    if (effects.acts || SharesCounters(scope, stage.function, calls != 0)) {
      admit(Admits::kNeeded);
    }
    // Parallel calls of Python may wait for each other.
    if (effects.calls_python) policy.max_rows = 1;
    policy.row_by_row |=
        serial && (effects.acts || (effects.reads && input.acts));
    if (serial && policy.fused_batch > 0 && (effects.seeded || effects.acts)) {
      policy.skips_failed_batch = true;
      policy.row_by_row |=
          node.stages.size() > 1 || !stage.function.program->counts_all_draws;
    }
  }
  if (policy.admits != Admits::kAny) policy.buffered = 0;
  if (node.stages.empty()) {
    policy.lookahead =
        scope.group ? scope.group->lookahead : scope.Int("buffer_size");
    policy.autotuned = policy.lookahead < 0;
    if (policy.autotuned) policy.lookahead = 1;
  }
  const bool ends = !node.stages.empty() &&
                    node.stages.back().kind == Stage::Kind::kTakeWhile;
  policy.may_stop =
      !policy.row_by_row && (ends || (may_fail && policy.lookahead == 0));
  policy.needs_lookahead = policy.admits == Admits::kNeeded ||
                           input.needed_only ||
                           (scope.group && scope.group->any_order);
  policy.eager |= scope.group != nullptr ||
                  (policy.lookahead > 0 && policy.needs_lookahead);
  policy.any_order &= !ends && !policy.row_by_row && policy.fused_batch == 0 &&
                      !scope.runtime->symbolic;
  // The few rows that are under way must not all wait for one.
  if (policy.any_order && policy.admits != Admits::kAny) policy.max_rows = 1;
  if (policy.admits == Admits::kDue && policy.parallel) {
    policy.most_lookahead = CappedProduct(policy.fused_batch, kMostBatches);
  }
  if (policy.row_by_row) {
    policy.threads = 1;
    policy.max_rows = kNoLimit;
    const Program* only = node.stages[0].function.program.get();
    policy.acts_seldom = node.stages.size() == 1 && only->acts_seldom && !ends;
  }
  if (policy.keeps_count && !node.stages.empty()) {
    for (const auto& proto : scope.attr("output_shapes").list().shape()) {
      PartialTensorShape& shape = policy.row_shapes.emplace_back(proto);
      if (policy.fused_batch > 0 && shape.dims() > 0) shape.RemoveDim(0);
    }
  }
  return policy;
}

}  // namespace vectorized
}  // namespace tensorflow
