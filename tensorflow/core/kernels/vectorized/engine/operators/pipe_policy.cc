// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/operators/pipe_policy.h"

#include <algorithm>
#include <cstdint>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Stock's autotuner gives an unbounded pool up to this many calls for a thread.
constexpr int64_t kUnboundedCallsPerThread = 10;

bool CallsPython(const Program& program) {
  return absl::c_any_of(program.steps, [](const Step& step) {
    return step.effect == Effect::kOutside &&
           absl::StrContains(step.def().op(), "PyFunc");
  });
}

}  // namespace

// The iterators after `vectorize` are not in the plan, but are in the prefix.
bool CountersOutliveGuesses(absl::string_view prefix, bool is_parallel) {
  bool reopens = false;
  for (const absl::string_view name : absl::StrSplit(prefix, "::")) {
    const auto is = [&](absl::string_view part) {
      return absl::StrContains(name, part);
    };
    if (reopens && (is("Take") || is("Zip") || is("Directed"))) return true;
    if (!is_parallel && absl::StartsWith(name, "Interleave[")) return true;
    reopens |= is("Repeat") || is("FlatMap[") || is("GroupByWindow[") ||
               (is("Interleave") && is("[") && !is("Directed"));
  }
  return false;
}

PipePolicy PipePolicy::Of(const Scope& scope) {
  const Scheduler::Limits& limits = scope.runtime->scheduler->limits();
  const PlanNode& node = *scope.node;
  const bool input_blocks = node.inputs[0]->traits.blocks;
  PipePolicy policy;
  int64_t threads = 1, batch = 0;
  bool acts = false;
  for (const Stage& stage : node.stages) {
    const auto number = [&](int binding) {
      return binding < 0 ? 0 : Scope::IntOf((*scope.bindings)[binding]);
    };
    const int64_t calls = number(stage.parallel_calls);
    Gate gate{Scheduler::Pool::kAutotuned, limits.autotuned_threads};
    if (stage.unbounded_threads) {
      gate = {Scheduler::Pool::kUnbounded,
              calls > 0 ? calls : kUnboundedCallsPerThread * gate.free};
    } else if (calls > 0) {
      gate = {Scheduler::Pool::kExplicit,
              std::min<int64_t>(calls, limits.threads)};
    }
    policy.eager |= calls > 1 || stage.unbounded_threads;
    if (calls != 0) policy.lookahead = std::max(policy.lookahead, gate.free);
    batch = std::max(batch, number(stage.batch_size));
    // Stock fuses a sequential map with its batch as one call at a time. Turns
    // keep its random numbers in order on any number of threads.
    if (calls == 1 && stage.batch_size >= 0 &&
        stage.effect() == Effect::kPrivate) {
      gate = {Scheduler::Pool::kAutotuned, limits.autotuned_threads};
    }
    threads = std::max(threads, gate.free);
    if (stage.effect() == Effect::kOutside) {
      acts = true;
      policy.guesses = false;
      policy.lazy = calls == 0;
      // Parallel calls of Python may wait for each other.
      if (!policy.lazy && CallsPython(*stage.function.program))
        policy.max_rows = 1;
    } else if (stage.effect() == Effect::kPrivate &&
               (CountersOutliveGuesses(scope.path(), calls != 0) ||
                (calls == 0 && scope.runtime->counters_restart))) {
      policy.guesses = false;
    }
    if (stage.kind == Stage::Kind::kTakeWhile) policy.max_need = 1;
    policy.gates.push_back(gate);
  }
  if (node.stages.empty()) {
    policy.lookahead = scope.group        ? scope.group->lookahead
                       : scope.Int(0) < 0 ? 1
                                          : scope.Int(0);
  }
  if (policy.lazy) {
    for (Gate& gate : policy.gates) gate.pool = Scheduler::Pool::kUnbounded;
    // Its effects and its input's take turns, row by row.
    if (input_blocks) policy.max_need = 1;
  } else if (acts || (input_blocks && policy.guesses)) {
    policy.lookahead = std::max(policy.lookahead, batch);
    policy.lookahead_need =
        policy.lookahead > 0 ? std::max<int64_t>(batch, 1) : 0;
    policy.eager |= policy.lookahead > 0;
  }
  policy.eager |= scope.group != nullptr;
  // Enough for the other threads to go on while one has lost its core.
  policy.window = 6 * threads;
  policy.only_maps =
      !node.stages.empty() && absl::c_all_of(node.stages, [](const Stage& s) {
        return s.kind == Stage::Kind::kMap;
      });
  if (policy.only_maps) {
    for (const auto& proto : scope.attr("output_shapes").list().shape()) {
      PartialTensorShape& shape = policy.row_shapes.emplace_back(proto);
      if (node.def.op() == "MapAndBatchDataset" && shape.dims() > 0)
        shape.RemoveDim(0);
    }
  }
  return policy;
}

}  // namespace vectorized
}  // namespace tensorflow
