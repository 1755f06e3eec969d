// SPDX-License-Identifier: Apache-2.0
// The iterator of a run of stages, which works ahead on several threads.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_RUN_ITERATOR_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_RUN_ITERATOR_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/framework/cancellation.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/blocks/planner.h"
#include "tensorflow/core/kernels/vectorized/blocks/seed_generators.h"
#include "tensorflow/core/kernels/vectorized/blocks/stage.h"
#include "tensorflow/core/kernels/vectorized/blocks/task.h"
#include "tensorflow/core/kernels/vectorized/common/block_iterator.h"
#include "tensorflow/core/kernels/vectorized/common/checkpoint.h"

namespace tensorflow {
namespace vectorized {

class RunIterator;

// What the iterators of one run share.
struct Run {
  core::RefCountPtr<data::DatasetBase> input;
  std::vector<Stage> stages;
  // What goes into each stage, and then what comes out of the last.
  std::vector<DataTypeVector> types;
  SeedGenerators generators;
  int64_t parallelism;  // Or -1 for as many as there are threads.
  int64_t batch_size;   // See Planner::Config.

  absl::Mutex mu;
  RunIterator* newest ABSL_GUARDED_BY(mu) = nullptr;
};

// The consumer queues tasks as the planner allows. A worker takes the first
// that has work: it reads the task's rows, one worker at a time and in order,
// and then runs the stages on them beside the other workers.
class RunIterator : public BlockIterator {
 public:
  RunIterator(const BaseParams& params, Run* run)
      : BlockIterator(params), run_(run) {}
  ~RunIterator() override;

  absl::Status Initialize(data::IteratorContext* ctx) override;

 protected:
  void ReadInternal(data::IteratorContext* ctx, Budget* budget,
                    Blocks* out) override;
  std::shared_ptr<data::model::Node> CreateNode(
      data::IteratorContext* ctx, data::model::Node::Args args) const override;
  absl::Status SaveInternal(data::SerializationContext* ctx,
                            data::IteratorStateWriter* writer) override;
  absl::Status RestoreInternal(data::IteratorContext* ctx,
                               data::IteratorStateReader* reader) override;

 private:
  struct Slot {
    explicit Slot(const Planner::Ticket& ticket) : task(ticket) {}

    Task task;
    // While this is set, the rest of the slot is a worker's.
    bool busy = false;
    DeferredCheckpoint input_checkpoint;
    std::optional<SeedGenerators::Draws> draws_before;
  };

  // The consumer's side.
  absl::Status TakeResults(data::IteratorContext* ctx)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(consumer_mu_);
  void Advance(data::IteratorContext* ctx, bool waiting)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(consumer_mu_, mu_);
  void Transfer(Tape* tape, bool symbolic)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(consumer_mu_, mu_);

  // The workers' side.
  void Work(data::IteratorContext* ctx);
  Slot* NextSlot() const ABSL_SHARED_LOCKS_REQUIRED(mu_);
  bool ReadRows(data::IteratorContext* ctx, Slot* slot);

  void Cancel();
  void AwaitIdle() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void ReturnSeeds();

  Run* const run_;
  CancellationManager cancellation_;
  std::function<void()> deregister_;
  BlockInput input_;  // For the worker that is `reading_`.

  absl::Mutex consumer_mu_ ABSL_ACQUIRED_BEFORE(mu_);
  std::optional<Planner> planner_ ABSL_GUARDED_BY(consumer_mu_);
  int64_t max_workers_ ABSL_GUARDED_BY(consumer_mu_) = 1;
  std::vector<std::unique_ptr<Thread>> workers_ ABSL_GUARDED_BY(consumer_mu_);
  // Results of the first slot, and how many of its results are gone.
  Blocks ready_ ABSL_GUARDED_BY(consumer_mu_);
  int64_t rows_taken_ ABSL_GUARDED_BY(consumer_mu_) = 0;
  // After a symbolic checkpoint, how many of them were gone before it.
  int64_t rows_to_skip_ ABSL_GUARDED_BY(consumer_mu_) = 0;

  absl::Mutex mu_;
  std::deque<std::unique_ptr<Slot>> slots_ ABSL_GUARDED_BY(mu_);
  bool reading_ ABSL_GUARDED_BY(mu_) = false;
  bool input_ended_ ABSL_GUARDED_BY(mu_) = false;
  bool paused_ ABSL_GUARDED_BY(mu_) = false;
  bool cancelled_ ABSL_GUARDED_BY(mu_) = false;
  SeedGenerators::Draws draws_after_ ABSL_GUARDED_BY(mu_);
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_RUN_ITERATOR_H_
