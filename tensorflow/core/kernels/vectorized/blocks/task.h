// SPDX-License-Identifier: Apache-2.0
// The rows of one ticket on their way through a run of stages.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_TASK_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_TASK_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/blocks/planner.h"
#include "tensorflow/core/kernels/vectorized/blocks/stage.h"
#include "tensorflow/core/kernels/vectorized/blocks/tape.h"
#include "tensorflow/core/kernels/vectorized/common/block.h"

namespace tensorflow {
namespace vectorized {

class Task {
 public:
  explicit Task(const Planner::Ticket& ticket) : ticket_(ticket) {}

  const Planner::Ticket& ticket() const { return ticket_; }
  const Planner::Report& report() const { return report_; }

  bool started() const { return report_.rows > 0; }
  bool finished() const { return started() && waiting_.empty(); }

  // Gives the task its rows, of which there is at least one.
  void Start(Blocks input);

  // Works until it has finished, or until `results()` holds the ticket's bytes.
  // It can then go on when they have been taken.
  void Run(CallContext* ctx, absl::Span<const Stage> stages);

  Blocks& results() { return results_; }

  // Writes or reads the ticket, and `with_rows` all the rest. `types[i]` are
  // the types that go into stage `i`, and the last are those of the results.
  void Transfer(Tape* tape, absl::Span<const DataTypeVector> types,
                bool with_rows);

 private:
  struct Waiting {
    size_t stage = 0;
    StageInput input;
  };

  Planner::Ticket ticket_;
  Planner::Report report_;
  // The last has come furthest, and holds the earliest rows.
  std::vector<Waiting> waiting_;
  Blocks results_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_TASK_H_
