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
#include "tensorflow/core/kernels/vectorized/engine/operators/counters.h"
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
//
// Each count includes the one before. Rows that are needed are certain to be
// used. Rows that are due are those that stock may have started on by now. Any
// others are speculative.
struct Demand {
  static Demand Needed(int64_t rows) { return {rows, rows, rows}; }

  // What is left after `count` rows.
  Demand After(int64_t count) const {
    Demand rest = *this;
    for (int64_t* rows : {&rest.need, &rest.due, &rest.rows, &rest.most})
      *rows =
          *rows == kNoLimit ? kNoLimit : std::max<int64_t>(*rows - count, 0);
    rest.wait &= count == 0;
    rest.batch.filled += count;
    return rest;
  }

  // The demand on an input, of which so many rows take `inputs_for(rows)`.
  template <typename F>
  Demand Through(F inputs_for) const {
    const auto scale = [&](int64_t count) -> int64_t {
      return count == 0 ? 0 : inputs_for(count);
    };
    return {scale(need), scale(due), scale(rows), bytes, wait, scale(most)};
  }

  // The demand on an input of which only the next row is sure to be used.
  Demand OfNextRow(int64_t wanted) const {
    return {std::min<int64_t>(need, 1), std::min<int64_t>(due, 1), wanted,
            bytes, wait};
  }

  // Only for a needed row may something happen that cannot be undone: a side
  // effect, the seeds of an epoch, a finished cache, or a call of a stock
  // iterator that may block.
  int64_t need;
  // Only for a row that is due may a file be opened or a variable be read, or
  // its error be given, since a checkpoint would keep that.
  int64_t due;
  // About how much is wanted now: at least one row.
  int64_t rows;
  int64_t bytes = BlockSizer::kBytes;
  // Whether to wait for rows that are not needed, if other threads work on
  // them.
  bool wait = true;
  // No more will ever be used, unless some are errors.
  int64_t most = kNoLimit;

  // Set if the rows of `node` are stacked `size` at a time. A block of just
  // those rows needs no copy.
  struct Batch {
    const PlanNode* node = nullptr;
    int64_t size = 0;
    int64_t filled = 0;  // By rows that have been given.
    Allocator* allocator = nullptr;
  } batch = {};
};

// What the open datasets of a parallel `interleave` share. The queue's lock
// guards it.
struct ReadGroup {
  // For those in the cycle, and for those that are opened ahead.
  WorkQueue::Lane current;
  WorkQueue::Lane future;
  int64_t lookahead;
  Meter* meter;
  // If so, the `interleave` needs no row of any one of them.
  bool any_order;
  // It counts the times that one of them has had something new.
  int64_t events = 0;
  absl::CondVar news = {};
};

class SeedLog;
struct Selection;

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

  // The arguments of the op, by the names that it gives them.
  bool Has(absl::string_view name) const {
    return node->arguments.count(name) > 0;
  }
  const Tensor& argument(absl::string_view name, int index = 0) const;
  std::vector<Tensor> arguments(absl::string_view name) const;
  // The value of an integer or a boolean.
  int64_t Int(absl::string_view name) const { return IntOf(argument(name)); }
  // That of a binding, or 0 if the binding is -1.
  int64_t Bound(int binding) const {
    return binding < 0 ? 0 : IntOf((*bindings)[binding]);
  }
  static int64_t IntOf(const Tensor& scalar);
  std::vector<Tensor> Tensors(absl::Span<const int> indices) const;
  // The kernels and counters for the operator's function number `index`.
  absl::StatusOr<KernelStates::InstancePtr> Instance(const Function& function,
                                                     int index = 0) const;

  // Whether the pipeline keeps these values alive anyway.
  bool Holds(const Tensor& values) const;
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
  // How many operators after it work ahead.
  int depth = 0;
  // It tells this operator from all others that its segment ever opens.
  uint64_t id = 0;
  // Where the seeds of epochs are noted, if checkpoints are symbolic.
  std::shared_ptr<SeedLog> seed_log = nullptr;
  std::shared_ptr<ReadGroup> group = nullptr;
  // Whether it is opened ahead of its place in the group's cycle.
  bool future = false;
  // Whether an error may have to say where these rows came from.
  bool names_rows = false;
  // Those of the element that its inner dataset was made of.
  Origins outer = {};
  // Whether it is within an inner dataset whose draws would race with others.
  bool own_numbers = false;
  // If set, only some of its rows are read.
  std::shared_ptr<Selection> selection = nullptr;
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

  // An explicit checkpoint need not hold rows that can be read again. Returns
  // how many of the last `rows` those are. None of them was an error.
  virtual int64_t Rereadable(int64_t /*rows*/) { return 0; }
  // The state before so many of those, which are at least one.
  virtual absl::Status SaveBefore(int64_t /*rows*/, Saved* /*saved*/) {
    return absl::InternalError("These rows cannot be read again.");
  }

 protected:
  const Scope& scope() const { return scope_; }
  const PlanNode& node() const { return *scope_.node; }

  // Whether an error of its own may be given now. If not, it keeps what caused
  // that, for a checkpoint to have. A symbolic one has neither.
  bool MayFail(const Demand& demand) const {
    return demand.due > 0 || scope_.runtime->symbolic;
  }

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
  // Adds the files that it reads to the element's `origins`, if those are
  // given.
  absl::StatusOr<std::vector<Tensor>> Call(absl::Span<const Tensor> element,
                                           Origins* origins = nullptr) const;

  const Counters& counters() const { return counters_; }

 private:
  struct Caller;

  std::shared_ptr<Caller> caller_;
  Counters counters_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_OPERATOR_H_
