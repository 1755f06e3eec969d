// SPDX-License-Identifier: Apache-2.0
// How far a run of stages may be ahead of its consumer, and on how many
// threads.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_STAGE_POLICY_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_STAGE_POLICY_H_

#include <cstdint>
#include <vector>

#include "absl/strings/string_view.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"

namespace tensorflow {
namespace vectorized {

// It follows from the stages, their arguments, their input and their place. A
// `prefetch` is a run with no stages.
struct StagePolicy {
  static StagePolicy Of(const Scope& scope);

  // Which rows may go through the stages. See `Demand`.
  enum class Admits { kAny, kDue, kNeeded };
  Admits admits = Admits::kAny;

  // So many rows stock works on ahead of its consumer, whatever they cost.
  int64_t lookahead = 0;
  // So many rows all its stages hold together on stock, if none has an effect.
  // Its input is that far ahead.
  int64_t buffered = 0;
  // What the lookahead may grow to, a batch at a time, if it leaves threads
  // idle.
  int64_t most_lookahead = 0;
  // Whether those count as needed, since they cannot be had otherwise.
  bool needs_lookahead = false;
  // Whether stock's autotuner chooses how many they are.
  bool autotuned = false;
  // Whether stock calls any function on several threads.
  bool parallel = false;
  // Whether a row may be the last that is read, by its error or its value.
  bool may_stop = false;
  // Whether it should start threads without waiting to see that they pay.
  bool eager = false;
  // Whether blocks are given as they finish.
  bool any_order = false;
  // Whether each row goes through all stages before the next is read.
  bool row_by_row = false;
  // Whether rows that turn out to have no effect may go together all the same.
  bool acts_seldom = false;
  // The size of the batch that stock fuses with the last stage, or 0.
  int64_t fused_batch = 0;
  // Whether it shows that stock passes over the rest of such a batch after an
  // error.
  bool skips_failed_batch = false;

  // One for each stage.
  std::vector<WorkQueue::Lane> lanes;
  // The width of the widest.
  int64_t threads = 1;
  // The most rows that a block may have.
  int64_t max_rows = kNoLimit;
  // How many steps its functions have.
  int64_t steps = 0;

  // Whether each row that is read gives one row.
  bool keeps_count = true;
  // If so, what is known of the shapes of those.
  std::vector<PartialTensorShape> row_shapes;
};

// Whether the operator may be dropped, or be read by turns with another, while
// the random counters of its function go on. Then a number that is drawn for a
// speculative row is missed by a real one.
bool SharesCounters(const Scope& scope, const Function& function,
                    bool is_parallel = false);

// The same for any function with seeds, in the iterator with this prefix.
bool SharesCounters(absl::string_view prefix, bool is_parallel);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_STAGE_POLICY_H_
