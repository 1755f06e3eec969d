// SPDX-License-Identifier: Apache-2.0
// Works out how the trips of each loop depend on each other.

#include "tensorflow/core/kernels/vectorized/engine/program/loop_analysis.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"

namespace tensorflow {
namespace vectorized {
namespace {

class LoopAnalyzer {
 public:
  LoopAnalyzer(const Program& program, const std::vector<int>& producers,
               Loop* loop)
      : steps_(program.steps),
        loops_(program.loops),
        producers_(producers),
        loop_(*loop) {}

  void Analyze() {
    absl::flat_hash_set<int> seen;
    const auto read = [&](int slot) {
      if (producers_[slot] < loop_.begin && seen.insert(slot).second)
        loop_.inputs.push_back({slot, Is(producers_[slot], "Enter")});
    };
    for (int i = loop_.begin, nested_end = 0; i + 1 < loop_.end; ++i) {
      const Step& step = steps_[i];
      for (const Step::Operand& input : step.inputs) read(input.slot);
      absl::c_for_each(step.controls, read);
      if (i > loop_.begin && i >= nested_end && step.loop >= 0) {
        nested_end = loops_[step.loop].end;
      }
      const bool own = i >= nested_end;
      if (own && Is(i, "Exit")) loop_.exits.push_back(i);
      if (own && Is(i, "LoopCond")) condition_ = i;
      if (own && step.kind == Step::Kind::kMerge && step.inputs.size() == 2 &&
          Is(producers_[step.inputs[1].slot], "NextIteration")) {
        merges_.push_back(i);
      }
      for (int slot = 0; slot <= step.num_outputs; ++slot) {
        if (step.used[slot] && !(own && Is(i, "NextIteration")))
          loop_.passing.push_back(step.output + slot);
      }
    }
    if (!FindVariables() || !FindBounds(condition_) || !OnlyCompares())
      loop_.bounds.clear();
  }

 private:
  using Kind = Loop::Variable::Kind;

  bool Is(int step, absl::string_view op) const {
    return step >= 0 && steps_[step].node != nullptr &&
           steps_[step].def().op() == op;
  }

  // The slot that first has this one's value, in this trip.
  int Source(int slot) const {
    const int producer = producers_[slot];
    if (producer < loop_.begin) return slot;
    const Step& step = steps_[producer];
    const bool passes =
        (step.kind == Step::Kind::kForward && !Is(producer, "Exit") &&
         !Is(producer, "Enter")) ||
        (step.kind == Step::Kind::kSwitch && slot == step.output + 1 &&
         producers_[step.inputs[1].slot] == condition_);
    if (!passes) return slot;
    return Source(
        step.inputs[step.kind == Step::Kind::kSwitch ? 0 : slot - step.output]
            .slot);
  }

  // The variable whose value the slot has, or -1.
  int VariableAt(int slot) const {
    const int source = Source(slot);
    const auto merge = absl::c_find_if(
        merges_, [&](int step) { return steps_[step].output == source; });
    return merge == merges_.end() ? -1 : merge - merges_.begin();
  }

  std::optional<int32_t> ConstantAt(int slot) const {
    const int producer = producers_[Source(slot)];
    if (producer < 0 || steps_[producer].kind != Step::Kind::kConstant)
      return std::nullopt;
    const Tensor& value = steps_[producer].value;
    if (value.dtype() != DT_INT32 || value.dims() > 0) return std::nullopt;
    return value.scalar<int32_t>()();
  }

  bool Is(int variable, Kind kind) const {
    return variable >= 0 && loop_.variables[variable].kind == kind;
  }

  // Returns whether no trip needs what an earlier one has computed.
  bool FindVariables() {
    if (condition_ < 0) return false;
    for (int v = 0; v < static_cast<int>(merges_.size()); ++v) {
      const Step& merge = steps_[merges_[v]];
      if (merge.used[1]) return false;
      Loop::Variable& variable = loop_.variables.emplace_back();
      variable.first = merge.inputs[0].slot;
      const int next = merge.inputs[1].slot, maker = producers_[Source(next)];
      if (VariableAt(next) == v) {
        variable.kind = Kind::kConstant;
      } else if (Is(maker, "TensorListSetItem")) {
        if (VariableAt(steps_[maker].inputs[0].slot) != v) return false;
        variable.kind = Kind::kList;
        variable.setter = maker;
        variable.counter = VariableAt(steps_[maker].inputs[1].slot);
      } else if (Is(maker, "AddV2") || Is(maker, "Add")) {
        const int a = steps_[maker].inputs[0].slot,
                  b = steps_[maker].inputs[1].slot;
        if (!(VariableAt(a) == v && ConstantAt(b) == 1) &&
            !(VariableAt(b) == v && ConstantAt(a) == 1)) {
          return false;
        }
        variable.kind = Kind::kCounter;
      } else {
        return false;
      }
    }
    for (const int exit : loop_.exits) {
      const Step& last = steps_[producers_[steps_[exit].inputs[0].slot]];
      const int v = last.kind == Step::Kind::kSwitch
                        ? VariableAt(last.inputs[0].slot)
                        : -1;
      if (v < 0 || loop_.variables[v].last >= 0) return false;
      loop_.variables[v].last = steps_[exit].output;
    }
    for (size_t v = 0; v < merges_.size(); ++v) {
      const Loop::Variable& variable = loop_.variables[v];
      if (variable.kind == Kind::kList &&
          (variable.last < 0 || !Is(variable.counter, Kind::kCounter) ||
           Readers(steps_[merges_[v]].output) != 1 ||
           Readers(steps_[variable.setter].output) != 1)) {
        return false;
      }
    }
    return true;
  }

  // How many inputs have the value of `source`, but for those of steps that
  // pass it on within a trip.
  int Readers(int source) const {
    int count = 0;
    for (int i = loop_.begin; i + 1 < loop_.end; ++i) {
      const Step& step = steps_[i];
      const int last = step.output + step.num_outputs - 1;
      if (step.num_outputs > 0 && Source(last) != last) continue;
      for (const Step::Operand& input : step.inputs)
        count += Source(input.slot) == source;
    }
    return count;
  }

  // The condition must be comparisons of counters, joined by `and`.
  bool FindBounds(int index) {
    if (index < loop_.begin) return false;
    compared_.push_back(index);
    const auto operand = [&](int i) { return steps_[index].inputs[i].slot; };
    const auto within = [&](int i) {
      return FindBounds(producers_[Source(operand(i))]);
    };
    if (Is(index, "LoopCond")) return within(0);
    if (Is(index, "LogicalAnd")) return within(0) && within(1);
    if (!Is(index, "Less")) return false;
    Loop::Bound bound{VariableAt(operand(0))};
    if (const std::optional<int32_t> constant = ConstantAt(operand(1))) {
      bound.constant = *constant;
    } else if (const int v = VariableAt(operand(1)); Is(v, Kind::kConstant)) {
      bound.slot = loop_.variables[v].first;
    } else if (producers_[Source(operand(1))] < loop_.begin) {
      bound.slot = Source(operand(1));
    } else {
      return false;
    }
    loop_.bounds.push_back(bound);
    return Is(bound.counter, Kind::kCounter);
  }

  // Whether no other op runs for the test that ends the loop.
  bool OnlyCompares() const {
    absl::flat_hash_set<int> body;
    const auto in_body = [&](int slot) {
      return body.contains(producers_[slot]);
    };
    for (int i = loop_.begin; i + 1 < loop_.end; ++i) {
      const Step& step = steps_[i];
      if ((step.kind == Step::Kind::kSwitch &&
           producers_[step.inputs[1].slot] == condition_) ||
          absl::c_any_of(step.controls, in_body) ||
          absl::c_any_of(step.inputs, [&](const Step::Operand& input) {
            return in_body(input.slot);
          })) {
        body.insert(i);
      } else if (step.kind == Step::Kind::kKernel &&
                 !absl::c_linear_search(compared_, i)) {
        return false;
      }
    }
    return true;
  }

  const std::vector<Step>& steps_;
  const std::vector<Loop>& loops_;
  const std::vector<int>& producers_;
  Loop& loop_;
  int condition_ = -1;
  std::vector<int> merges_;  // One for each variable.
  std::vector<int> compared_;
};

}  // namespace

void AnalyzeLoops(Program* program) {
  std::vector<int> producers(program->num_slots, -1);
  for (int i = 0; i < static_cast<int>(program->steps.size()); ++i) {
    const Step& step = program->steps[i];
    std::fill_n(producers.begin() + step.output, step.num_outputs + 1, i);
    if (step.kind != Step::Kind::kRepeat) continue;
    program->steps[step.target].loop = program->loops.size();
    program->loops.push_back({step.target, i + 1});
  }
  for (Loop& loop : program->loops)
    LoopAnalyzer(*program, producers, &loop).Analyze();
}

}  // namespace vectorized
}  // namespace tensorflow
