// SPDX-License-Identifier: Apache-2.0
// One block on its way through a run of stages.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_TASK_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_TASK_H_

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"
#include "tensorflow/core/kernels/vectorized/engine/program/frame.h"

namespace tensorflow {
namespace vectorized {

// A stage with what one iterator needs to run it.
struct BoundStage {
  const Stage* stage;
  std::shared_ptr<const ProgramInstance> instance;
  std::vector<Tensor> captured;
  std::string path;  // For errors.
  // Whether it is parallel as written, and no symbolic checkpoint will have to
  // repeat its random numbers.
  bool may_race;
};

absl::StatusOr<std::vector<BoundStage>> BindStages(const Scope& scope);

class Task {
 public:
  // How far rows have come: a stage, and a step of its program.
  using Position = std::pair<int, int>;
  static constexpr Position kFinished = {std::numeric_limits<int>::max(), 0};

  // What all its values may take, unless one row needs more.
  static constexpr int64_t kMaxBytes = 6 << 20;

  // Rows that are to go into a stage, or are results if there is no such one.
  struct Pending {
    int stage;
    Blocks blocks;
  };

  // `rows` are in the order in which their results come.
  Task(absl::Span<const BoundStage> stages, std::vector<Pending> rows);

  // Each row must give one result, and `buffers` start at the first.
  void WriteInto(BatchBuffers buffers) { buffers_ = std::move(buffers); }

  // Likewise. The results are cut at the ends of batches, and a whole one gets
  // its own tensors.
  void SplitIntoBatches(const Demand::Batch& batch) { batch_ = batch; }

  // One large row may be shared among so many threads.
  void UseThreads(int threads) { threads_ = threads; }
  // Rows then fail where they would have an outside effect.
  void ForbidEffects() { may_act_ = false; }

  // Forgets the rows that are under way.
  void Abandon() { parts_.clear(); }

  bool finished() const { return parts_.empty(); }

  // Where the earliest rows are, which go on next, and the rows furthest back.
  Position next() const { return PositionOf(parts_.back()); }
  Position last() const;
  // Whether the next step must wait for earlier rows.
  bool at_ordered_step() const {
    return parts_.back().frame != nullptr &&
           parts_.back().frame->at_ordered_step();
  }

  // Works within one stage. All earlier rows have reached `barrier`.
  void Advance(const Runtime& runtime, tsl::CancellationManager* cancellation,
               const std::atomic<bool>* pausing, Position barrier);

  // Where each random counter stood before the task first used it.
  using Noted =
      absl::flat_hash_map<std::pair<const ProgramInstance*, int>, uint64_t>;
  void NoteCounters() { counters_.emplace(); }
  const Noted& counters() const { return *counters_; }

  Blocks& results() { return results_; }

  // Of what is not yet in `results()`.
  int64_t rows() const;
  int64_t bytes() const;
  int64_t peak_row_bytes() const { return peak_row_bytes_; }
  // About how much of its time more rows could have shared.
  int64_t sharable_nanoseconds() const { return sharable_nanoseconds_; }

  // Whether `Unfinished` would repeat an outside effect.
  bool has_acted() const;
  // What it takes to go on from here, after `results()`.
  std::vector<Pending> Unfinished() const;

 private:
  // It has either blocks or a frame.
  struct Part {
    int stage;
    Blocks blocks;
    std::unique_ptr<Frame> frame;
  };

  static Position PositionOf(const Part& part) {
    return {part.stage, part.frame ? part.frame->position() : 0};
  }

  // Passes on all that needs no function, until the last part does.
  void Settle();
  void Give(Block block);

  const absl::Span<const BoundStage> stages_;
  // The last has the earliest rows.
  std::vector<Part> parts_;
  Blocks results_;
  // Where the results go, and how many there have been.
  BatchBuffers buffers_;
  Demand::Batch batch_;
  std::optional<Noted> counters_;
  int threads_ = 1;
  bool may_act_ = true;
  int64_t given_ = 0;
  int64_t peak_row_bytes_ = 0;
  int64_t sharable_nanoseconds_ = 0;
};

// Drops an error for `ignore_errors`.
void Ignore(const Block& error, const Stage& stage);

// How a checkpoint has the rows that are under way. In the place of an error it
// has the row that caused it, which may do better after the restore. That
// is only from the stage `first_to_repeat` on: earlier ones have drawn numbers.
std::string PendingKey(int index);
void PutPendingRows(absl::Span<const Task::Pending> pending, Saved* saved,
                    int first_to_repeat = 0);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_TASK_H_
