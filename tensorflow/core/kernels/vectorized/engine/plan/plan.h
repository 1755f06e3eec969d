// SPDX-License-Identifier: Apache-2.0
// What becomes of each dataset of a pipeline.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PLAN_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PLAN_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/kernels/vectorized/engine/measure/meter.h"
#include "tensorflow/core/kernels/vectorized/engine/program/compile.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program.h"

namespace tensorflow {
namespace vectorized {

class Operator;
struct Scope;

// The tensors that a plan's nodes refer to by number. A whole pipeline has one
// set, and each inner dataset of a `flat_map` another.
using Bindings = std::vector<Tensor>;

struct OperatorKind {
  // Part of the keys of checkpoints.
  const char* name;
  std::unique_ptr<Operator> (*make)(const Scope& scope);
  // Of what it writes into them.
  int version = 1;
};

// A function that an operator calls.
struct Function {
  std::shared_ptr<const Program> program;
  std::vector<int> captured;
  // Tells this call site from all others that one iterator reaches.
  std::string site;
};

// What is done to each row of a block.
struct Stage {
  enum class Kind {
    kMap,
    kFilter,
    kTakeWhile,
    kKey,  // Adds the function's result as a last component.
    kIgnoreErrors,
  };

  Effects effects() const {
    return function.program ? function.program->effects : Effects();
  }

  Kind kind = Kind::kMap;
  Function function;
  std::string op;
  std::string name;  // For errors.
  std::shared_ptr<Meter> meter;
  DataTypeVector input_types;
  // The bindings of `num_parallel_calls` and of a fused batch's size, or -1.
  int parallel_calls = -1;
  int batch_size = -1;
  bool unbounded_threads = false;
  // Whether it has `deterministic=False`.
  bool any_order = false;
  bool preserve_cardinality = true;
  bool log_warning = false;
};

// What is true of a dataset and all its inputs.
struct Traits {
  // Whether an iterator may be opened and closed for speculative rows.
  bool is_stateless() const { return !shares_state && !needed_only; }

  // It takes an epoch's seeds or fills a cache, which later iterators see.
  bool shares_state = false;
  // Some rows can only be had when they are needed. That holds for a dataset of
  // which we know nothing, and which may share state too.
  bool needed_only = false;
  // A function draws random numbers, or is stateful.
  bool effects = false;
  // A checkpoint cannot hold all that state, as it can the counters of the
  // random ops that operators run.
  bool unsaved_state = false;
  // It reads a file, a variable or a table, which may change meanwhile.
  bool reads = false;
  // It may change one.
  bool acts = false;
  // It may spend its time off the processor.
  bool may_wait = false;
  // It runs Python on the thread that reads it.
  bool calls_python = false;
  // As written, some of it runs on threads of its own.
  bool asynchronous = false;
  // Rows that are read again may be others, since stock chooses their seeds. It
  // is worked out only for symbolic checkpoints.
  bool varies = false;
  // The bindings of its seed generators.
  std::vector<int> generators;
  // The functions of its operators that have seeds. Their counters go on from
  // one iterator of it to the next.
  std::vector<Function> seeded;
};

// What the report says of a dataset.
struct Verdict {
  enum class Status {
    kPassesThrough,
    kGivesBlocks,
    kVectorized,
    kPartly,
    kNot
  };

  std::string op;
  std::string name;
  std::string function;
  Status status = Status::kPassesThrough;
  std::vector<Obstacle> obstacles;
  std::shared_ptr<Meter> meter;  // Of a plan that is measured.
};

struct PlanNode;
// Only the planner changes a node.
using PlanPtr = std::shared_ptr<PlanNode>;

// A function that makes a dataset. The results of its program are the bindings
// of `root`.
struct InnerPlan {
  Function function;
  PlanPtr root;
};

struct PlanNode {
  bool HasOperators() const {
    return !is_stock() || absl::c_any_of(inputs, [](const PlanPtr& input) {
      return input->HasOperators();
    });
  }
  bool is_stock() const { return kind == nullptr; }
  Meter* meter() const {
    return verdicts.empty() ? nullptr : verdicts.back().meter.get();
  }

  // The binding of an argument that is one tensor, or -1 if the op has none.
  int Binding(absl::string_view name) const {
    const auto found = arguments.find(name);
    return found == arguments.end() ? -1 : found->second[0];
  }

  // Leaves the dataset to stock's iterator.
  void LeaveToStock(Obstacle reason = {}) {
    kind = nullptr;
    stages.clear();
    functions.clear();
    inner.reset();
    if (obstacle.op.empty()) obstacle = std::move(reason);
  }

  // Null if stock's iterator runs. Its inputs may still be operators.
  const OperatorKind* kind = nullptr;
  // The dataset op. It is the last of them if the node stands for several.
  NodeDef def;
  std::vector<PlanPtr> inputs;
  // The bindings of the op's other inputs, by the names that it gives them.
  std::map<std::string, std::vector<int>, std::less<>> arguments;
  // That of stock's dataset.
  int dataset = -1;
  // Empty for a dataset that the graph does not show.
  DataTypeVector types;
  int64_t cardinality = -2;
  Traits traits;
  // One for each dataset that it stands for.
  std::vector<Verdict> verdicts;
  // For the report: datasets that its function captures or makes, which run as
  // written.
  std::vector<PlanPtr> hidden;
  // Whether it is stock's `from_generator`.
  bool generator = false;

  std::vector<Stage> stages;
  // Those that the operator calls for one element at a time, by attribute.
  std::map<std::string, Function, std::less<>> functions;
  std::optional<InnerPlan> inner;
  // Of sliding windows: the components to give, and the fewest rows. Of groups,
  // the least size that any can have.
  std::vector<int> components;
  int64_t min_rows = 0;
  // Of a `load`: the directory that its first iterator found.
  Memo<std::string> directory;

  // The rest is for the passes.

  // Why its `map` or `filter` is no stage.
  Obstacle obstacle;
  // Whether stock's iterator needs stock's iterators as its inputs.
  bool hides_inputs = false;
  // Whether it is left to stock unless it gains, whatever reads it.
  bool must_gain = false;
  // What runs on stock in the place of an operator that a pass has made.
  PlanPtr as_written;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PLAN_H_
