// SPDX-License-Identifier: Apache-2.0
// Decides how many rows each block gets, and how many blocks are under way.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_PLANNER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_PLANNER_H_

#include <cstdint>
#include <optional>

namespace tensorflow {
namespace vectorized {

// The last bits of a float can depend on where its row lies in a block. So
// blocks depend on the data alone, never on timing: the consumer issues each
// ticket, knowing only the blocks that it has used up.
class Planner {
 public:
  struct Config {
    int64_t workers;
    // How many elements stock would hold at once, however large.
    int64_t parallelism;
    // The consumer's batch size if no stage drops rows, or else 0.
    int64_t batch_size;
    // Whether some of the work is done row by row.
    bool has_loops;
    // The most rows that every stage takes in one call. The small results of
    // many calls would lie between their freed intermediates, and keep malloc
    // from using those again.
    int64_t max_rows;
  };

  // A set of stages. Those that are 64 apart share their bit.
  using StageSet = uint64_t;
  static StageSet Bit(int stage) { return StageSet{1} << (stage % 64); }

  struct Ticket {
    int64_t rows;
    // What the block may hold at any one stage.
    int64_t bytes;
    // Stages that should not try their block function.
    StageSet per_row;
  };

  struct Report {
    int64_t rows = 0;
    int64_t input_bytes = 0;
    // The most that any stage gave.
    int64_t output_bytes = 0;
    // Stages that had to replay most of the rows.
    StageSet replayed = 0;
  };

  // All of it goes into checkpoints.
  struct State {
    int64_t position = 0;   // The rows issued, less those that did not come.
    int64_t row_bytes = 0;  // Or 0 until a block has been measured.
    int64_t tickets = 0;    // Those not completed, and their bytes.
    int64_t bytes = 0;
    int64_t failures = 0;  // Blocks in a row that were replayed.
    int64_t rest = 0;      // Tickets to come that leave out `resting`.
    StageSet resting = 0;
  };

  explicit Planner(const Config& config) : config_(config) {}

  // The next ticket, if there is room for it. If the consumer is `waiting`,
  // there is always room for a first.
  std::optional<Ticket> Issue(bool waiting);

  void Complete(const Ticket& ticket, const Report& report);

  State& state() { return state_; }

 private:
  int64_t NextRows(bool has_loops) const;

  const Config config_;
  State state_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_PLANNER_H_
