// SPDX-License-Identifier: Apache-2.0
// What every source and transformation is in the engine.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_OPERATOR_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_OPERATOR_H_

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/block.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/runtime.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/saved.h"

namespace tsl {
class CancellationManager;
}  // namespace tsl

namespace tensorflow {
namespace vectorized {

inline constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

// For counts of rows, which are not negative and may be `kNoLimit`.
inline int64_t CappedSum(int64_t a, int64_t b) {
  return a > kNoLimit - b ? kNoLimit : a + b;
}
inline int64_t CappedProduct(int64_t a, int64_t b) {
  return b > 0 && a > kNoLimit / b ? kNoLimit : a * b;
}

// Smaller batches are made several at a time, of one block.
inline constexpr int64_t kSmallBatch = 64;

// What a reader asks for. An error or the end counts as a row.
struct Demand {
  // What is left after `count` rows.
  Demand After(int64_t count) const {
    return {std::max<int64_t>(need - count, 0),
            rows - count,
            bytes,
            wait && count == 0,
            batch,
            batched};
  }

  // So many rows are certain to be used. Any more are a guess, for which
  // nothing irreversible may happen: no outside effect, no seed of an epoch, no
  // finished cache, and no call of a stock iterator that may block.
  int64_t need;
  // About how much is wanted now: at least one row.
  int64_t rows;
  int64_t bytes = BlockSizer::kBytes;
  // Whether to wait for guessed rows that other threads are working on.
  bool wait = true;
  // If not 0, rows are stacked so many at a time. A block of just those rows
  // needs no copy.
  int64_t batch = 0;
  // The node whose rows are stacked as they come.
  const PlanNode* batched = nullptr;
};

// Limits how many inner datasets of a parallel `interleave` are read at once.
struct ReadGroup {
  int64_t free;  // Guarded by the scheduler's lock.
  int64_t lookahead;
  Meter* meter;
};

class DrawLog;

// Where an operator stands in a running pipeline.
struct Scope {
  // The scope of an input, or of an inner dataset. As in stock's prefixes,
  // `index` tells those apart that would have the same name.
  Scope Input(int input, int64_t index = -1) const;
  Scope Inner(Bindings values, int64_t index) const;

  // A number for one of several things here, which is the same in any process.
  uint64_t IdOf(int64_t index) const;

  // The names of this operator and its consumers.
  std::string path() const;

  // A negative index counts from the last.
  const Tensor& argument(int index) const;
  // The value of an integer or a boolean.
  int64_t Int(int index) const { return IntOf(argument(index)); }
  static int64_t IntOf(const Tensor& scalar);
  std::vector<Tensor> Tensors(absl::Span<const int> indices) const;
  const AttrValue& attr(const std::string& name) const;

  const PlanNode* node;
  std::shared_ptr<const Bindings> bindings;
  Runtime* runtime;
  tsl::CancellationManager* cancellation;
  std::string prefix;
  bool nested = false;
  // Whether a `shuffle` holds these rows. A reader then gives each string bytes
  // of its own, which leaves the shuffle's one thread nothing to copy.
  bool rows_are_held = false;
  // Whether the consumer takes `Block::Picked`, to gather on any thread.
  bool takes_picks = false;
  // Whether it is within an inner dataset of a parallel `interleave`.
  bool side_by_side = false;
  // It tells this operator from all others that its segment ever opens.
  uint64_t id = 0;
  // Where the seeds of epochs are noted, if checkpoints are symbolic.
  std::shared_ptr<DrawLog> draws = nullptr;
  std::shared_ptr<ReadGroup> group = nullptr;
};

// One thread at a time calls it, though not always the same.
class Operator {
 public:
  explicit Operator(const Scope& scope) : scope_(scope) {}
  virtual ~Operator() = default;

  // Does what stock's iterator does when it is made.
  virtual absl::Status Open() = 0;

  // Appends any number of blocks, after a bounded amount of work: more than
  // were asked for, or none. It is not called again after it gives the end.
  virtual void Read(const Demand& demand, Blocks* out) = 0;

  // The state after all that `Read` has given. `Restore` follows `Open`.
  virtual absl::Status Save(Saved* saved) = 0;
  virtual absl::Status Restore(const Saved& saved) = 0;

 protected:
  const Scope& scope() const { return scope_; }
  const PlanNode& node() const { return *scope_.node; }

 private:
  const Scope scope_;
};

template <typename T>
std::unique_ptr<Operator> Make(const Scope& scope) {
  return std::make_unique<T>(scope);
}

// Calls a function for one element at a time.
class BoundFunction {
 public:
  absl::Status Bind(const Scope& scope, const Function& function);
  absl::StatusOr<std::vector<Tensor>> Call(
      absl::Span<const Tensor> element) const;

 private:
  struct Caller;

  std::shared_ptr<Caller> caller_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_OPERATOR_H_
