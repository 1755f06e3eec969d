// SPDX-License-Identifier: Apache-2.0
// How an explicit checkpoint goes back past rows that an operator cannot take
// back one by one.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_MARKS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_MARKS_H_

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "tensorflow/core/kernels/vectorized/common/block.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/saved.h"

namespace tensorflow {
namespace vectorized {

// Whether an operator that reads its input again is sure to find the same
// values, on which the number of its own rows may depend.
inline bool HasSameRowsAgain(const Scope& scope) {
  return !scope.node->traits.unsaved_state;
}

// Whether it drops errors, which may be rows once their cause is mended.
inline bool IgnoresErrors(const PlanNode& node) {
  return absl::c_any_of(node.stages,
                        [](const Stage& stage) {
                          return stage.kind == Stage::Kind::kIgnoreErrors;
                        }) ||
         (node.inner && IgnoresErrors(*node.inner->root)) ||
         absl::c_any_of(node.inputs, [](const PlanPtr& input) {
           return IgnoresErrors(*input);
         });
}

// Whether its inner datasets would be the same too, and whether speculation
// goes from one of them to the next, as it does not from file to file.
inline bool HasSameDatasetsAgain(const Scope& scope) {
  const PlanNode& inner = *scope.node->inner->root;
  return !scope.node->traits.effects && inner.traits.is_stateless() &&
         !inner.traits.reads && !IgnoresErrors(inner);
}

// Places where an operator with one input has been, each with its own `State`
// there. A checkpoint has one of them, and how many rows to skip from it.
template <typename State = int64_t>
class Marks {
 public:
  // If not `wanted`, it keeps none.
  Marks(const Scope& scope, bool wanted, int64_t most_to_skip = kNoLimit)
      : limits_(scope.runtime->queue->limits()),
        wanted_(wanted && !scope.runtime->symbolic),
        most_to_skip_(most_to_skip) {}

  // Whether a state of this size is worth a mark. Beside a larger one, the rows
  // that are read ahead add little to a checkpoint.
  bool Takes(int64_t bytes) const {
    return wanted_ && bytes <= limits_.bytes / 2;
  }

  // The operator has taken so many rows of its input for those it has given.
  // `bytes` is what `state` keeps alive.
  void Add(int64_t taken, State state = {}, int64_t bytes = 0) {
    if (!Takes(bytes)) return Clear();
    if (RowsSinceLast() == 0) marks_.pop_back();
    marks_.push_back({given_, taken, std::move(state)});
    // Enough for all blocks that may be under way.
    const size_t most = bytes == 0
                            ? 1024
                            : std::min<int64_t>(1 + limits_.bytes / 2 / bytes,
                                                8 * (limits_.threads + 4));
    while (marks_.size() > most) marks_.pop_front();
  }

  // It has given `block`. An error may not come again, so no mark is before
  // one.
  void Count(const Block& block) {
    if (block.ok()) given_ += block.rows();
    if (!block.ok() && (!block.end() || block.cause())) Clear();
  }

  void Clear() { marks_.clear(); }
  bool empty() const { return marks_.empty(); }
  int64_t RowsSinceLast() const {
    return marks_.empty() ? kNoLimit : given_ - marks_.back().given;
  }

  // How many of the last `rows` it can go back, if it can go to any mark.
  std::optional<int64_t> Reach(int64_t rows, Input* input) const {
    auto mark = Find(rows);
    if (mark == marks_.end()) return std::nullopt;
    const int64_t wanted = input->taken() - mark->taken;
    const int64_t first = input->taken() - input->Rereadable(wanted);
    while (mark != marks_.end() &&
           (mark->taken < first || given_ - rows - mark->given > most_to_skip_))
      ++mark;
    if (mark == marks_.end()) return std::nullopt;
    return std::min(rows, given_ - mark->given);
  }

  // These two are for `rows` within that reach.
  const State& StateBefore(int64_t rows) const { return Find(rows)->state; }
  absl::Status SaveBefore(int64_t rows, Input* input, Saved* saved) const {
    const Mark& mark = *Find(rows);
    saved->Put(Input::kSkip, given_ - rows - mark.given);
    return input->Save("input", saved, input->taken() - mark.taken);
  }

 private:
  struct Mark {
    int64_t given;
    int64_t taken;
    State state;
  };

  // The last mark before the last `rows`, or else the first.
  auto Find(int64_t rows) const {
    const auto later = std::partition_point(
        marks_.begin(), marks_.end(),
        [&](const Mark& mark) { return mark.given <= given_ - rows; });
    return later == marks_.begin() ? later : later - 1;
  }

  const WorkQueue::Limits& limits_;
  const bool wanted_;
  const int64_t most_to_skip_;
  std::deque<Mark> marks_;
  int64_t given_ = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_MARKS_H_
