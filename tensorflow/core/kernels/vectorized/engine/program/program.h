// SPDX-License-Identifier: Apache-2.0
// A function of a pipeline, as a list of kernels to call.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_PROGRAM_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_PROGRAM_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "tensorflow/core/framework/node_properties.h"
#include "tensorflow/core/framework/tensor.h"

namespace tensorflow {

class OpKernel;

namespace vectorized {

struct OpInfo;

// What an op, or all ops of a function, do besides computing their results.
struct Effects {
  void Add(const Effects& more) {
    draws |= more.draws;
    seeded |= more.seeded;
    reads |= more.reads;
    acts |= more.acts;
    may_wait |= more.may_wait;
    calls_python |= more.calls_python;
    stateful |= more.stateful;
  }

  bool any() const { return draws || reads || acts; }

  // It draws random numbers from a counter of its own, and has a seed for it.
  bool draws = false;
  bool seeded = false;
  // It looks at something that may change: a file, a variable or a table.
  bool reads = false;
  // It does something else that cannot be undone.
  bool acts = false;
  // It may spend its time off the processor.
  bool may_wait = false;
  bool calls_python = false;
  // It reads or acts, and not merely on files or in place. The shape of a plan
  // goes by this.
  bool stateful = false;
};

// How a step has to be run, because of its effects.
enum class Effect {
  kNone,
  kPrivate,  // It has a random counter.
  kReads,    // Its results hold for one block.
  kOutside,  // One row at a time, in order with all others of its kind.
};

// A value that any thread may replace.
template <typename T>
class Memo {
 public:
  std::shared_ptr<const T> Get() const { return std::atomic_load(&value_); }
  void Set(std::shared_ptr<const T> value) const {
    std::atomic_store(&value_, std::move(value));
  }

 private:
  mutable std::shared_ptr<const T> value_;
};

struct KernelDeleter {
  void operator()(OpKernel* kernel) const;
};
using KernelPtr = std::unique_ptr<OpKernel, KernelDeleter>;

// Every value of a function has a numbered slot. A value is *dead* for a row
// that took another branch, or for which an op before it failed.
struct Step {
  enum class Kind {
    kKernel,
    kConstant,
    kForward,  // Gives its inputs, if it has any, as its results.
    kSwitch,
    kMerge,
    kRepeat,  // Goes back to `target` if any of its inputs is alive.
  };

  struct Operand {
    int slot;
    bool last_use = false;
  };

  const NodeDef& def() const { return node->node_def; }

  // A `Merge` that waits for other ops goes on if those are in a branch that
  // did not run, but not if they failed. Both leave their slots dead.
  bool StopsFailedRows() const {
    return kind == Kind::kMerge && !controls.empty();
  }

  Kind kind = Kind::kForward;
  std::shared_ptr<const NodeProperties> node;
  std::vector<Operand> inputs;
  // The slots that must be alive too.
  std::vector<int> controls;
  // The results have the slots from `output` on. The slot after them is alive
  // if the step ran.
  int output = 0;
  int num_outputs = 0;
  // Which of those slots anything reads.
  std::vector<bool> used;
  int target = 0;
  int loop = -1;  // The one of the program's loops that begins here.

  Tensor value;  // Of a constant.
  KernelPtr kernel;
  // Whether the kernel does no more than compute on tensors.
  bool plain = false;
  // Whether it must not write over any input.
  bool keeps_inputs = false;
  Effect effect = Effect::kNone;
  // Of a random op: whether it has a seed, and where its kernel keeps the
  // generator, if it has no rule and that is known.
  bool seeded = false;
  int generator_offset = -1;
  // Set once such a kernel, with no seed, has given a large result.
  Memo<bool> draws_many;
  bool reads_file = false;
  // After so many calls it only hands on its first input. Negative if never.
  int64_t acting_calls = -1;
  // Whether its results may be memory that Python goes on writing to.
  bool calls_python = false;
  // Null if the op has no column rule, or is in a region that acts.
  const OpInfo* info = nullptr;
  // The other kernel that the rule calls, if it has one.
  KernelPtr batch_kernel;
  Memo<void> rule_memo;
  // The result of the function that has just the values of its only one, or -1.
  int component = -1;
  // Whether every row gives the same results, and those once they are known.
  bool invariant = false;
  Memo<std::vector<Tensor>> results;
};

// The steps of a `while_loop`. The last is a `kRepeat`.
struct Loop {
  // A value that goes from trip to trip. It has the slots of its first value,
  // and of its last if anything reads that.
  struct Variable {
    enum class Kind {
      kConstant,
      kCounter,  // An int32 that grows by one.
      kList,     // Each trip sets one item, and nothing reads any.
      kOther,
    };
    Kind kind = Kind::kOther;
    int first;
    int last = -1;
    // Of a list: the step that sets an item, and the counter of its place.
    int setter = -1;
    int counter = -1;
  };

  // It goes on while a counter is less than the first value of a slot, or than
  // a constant.
  struct Bound {
    int counter;
    int slot = -1;
    int64_t constant = 0;
  };

  // Whether no trip depends on another, as in a `map_fn`.
  bool maps() const { return !bounds.empty(); }

  int begin;
  int end;
  std::vector<Step::Operand> inputs = {};
  std::vector<int> exits = {};  // Steps.
  // The slots whose values hold for one trip.
  std::vector<int> passing = {};
  std::vector<Variable> variables = {};
  std::vector<Bound> bounds = {};
  // Set once its random ops are seen to need the rows one by one.
  Memo<bool> by_row = {};
};

// Steps that a row passes as one: an outermost loop, or all from the first op
// with an outside effect to the last. Those run one row at a time.
struct Region {
  int begin;
  int end;
  bool acts = false;
  bool draws = false;
  bool has_loop = false;
  std::vector<Step::Operand> inputs = {};
  std::vector<int> outputs = {};
};

// Where a program's kernels run. See kernel_call.h.
class KernelHost;

struct Program {
  // Fails unless these are the types of all its arguments.
  absl::Status CheckArguments(const DataTypeVector& types) const;

  // The region that starts at `step`, or null.
  const Region* RegionAt(int step) const {
    for (const Region& region : regions) {
      if (region.begin == step) return &region;
    }
    return nullptr;
  }

  // Whether blocks must reach `step` in the order of their rows, so that each
  // row gets the same random numbers in every run. If they `may_race`, as those
  // of a parallel `map` do on stock, they do not wait for a step that takes
  // long.
  bool IsOrderedAt(int step, bool may_race) const {
    if (const Region* region = RegionAt(step))
      return region->draws && !region->acts && !may_race;
    return steps[step].effect == Effect::kPrivate &&
           !(may_race && steps[step].info == nullptr &&
             steps[step].draws_many.Get());
  }

  std::shared_ptr<const KernelHost> host;
  std::string name;
  // An element's components and then the captured values have the first slots.
  int num_arguments = 0;
  DataTypeVector argument_types;
  int num_slots = 0;
  std::vector<Step> steps;
  std::vector<Region> regions;
  std::vector<Loop> loops;
  std::vector<int> results;
  DataTypeVector result_types;
  // Whether one of those is an argument, and has strings.
  bool hands_on_strings = false;
  Effects effects;
  // The random ops whose counters can be read and set, and whether those are
  // all.
  std::vector<int> counted_steps;
  bool counts_all_draws = true;
  // Whether it acts, but a row may well pass it with no effect at all: its ops
  // that act are in branches, or stop after their first calls.
  bool acts_seldom = false;
  // An op that reads or acts, but which stock takes for a constant and runs
  // once for each iterator. Null if there is none.
  const Step* folded_effect = nullptr;
};

// Takes the place of the generator in a random op's kernel.
struct Counter {
  uint64_t seed;
  uint64_t seed2;
  std::atomic<uint64_t> position;
};

// A program with the kernels that belong to one iterator, since they have
// state.
class ProgramInstance {
 public:
  // What decides the random numbers.
  struct Salts {
    uint64_t unseeded;
    // Unless this is 0, ops with a seed give other numbers than stock's.
    uint64_t seeded = 0;
  };

  // Where a random op stands.
  struct Stream {
    uint64_t seed;
    uint64_t seed2;
    uint64_t position;
  };

  static absl::StatusOr<std::unique_ptr<ProgramInstance>> Create(
      std::shared_ptr<const Program> program,
      std::optional<Salts> salts = std::nullopt);

  // Adds a random op to the program's `counted_steps`, if it can be.
  static void Count(int step, Program* program);

  const Program& program() const { return *program_; }

  OpKernel* kernel(int step) const {
    return own_.empty() || own_[step] == nullptr
               ? program_->steps[step].kernel.get()
               : own_[step].get();
  }

  // Null unless the step is a random op with a rule.
  Counter* counter(int step) const {
    return counters_.empty() ? nullptr : counters_[step].get();
  }

  // For one of the `counted_steps`, which must not be running.
  Stream stream(int step) const;
  void SetStream(int step, const Stream& stream) const;
  void SetPosition(int step, uint64_t position) const {
    const Stream now = stream(step);
    SetStream(step, {now.seed, now.seed2, position});
  }

  // How often a step with `acting_calls` has been called.
  std::atomic<int64_t>& calls(int step) const { return calls_[step]; }

 private:
  std::shared_ptr<const Program> program_;
  mutable std::vector<std::atomic<int64_t>> calls_;
  std::vector<KernelPtr> own_;
  std::vector<std::unique_ptr<Counter>> counters_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_PROGRAM_H_
