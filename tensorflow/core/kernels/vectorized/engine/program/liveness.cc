// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/liveness.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr int kNever = -1;

// The outermost loops, and the range of the outside effects.
std::vector<Region> FindRegions(const std::vector<Step>& steps) {
  std::vector<Region> regions;
  const auto add = [&](int begin, int end) {
    while (!regions.empty() && regions.back().end > begin) {
      begin = std::min(begin, regions.back().begin);
      regions.pop_back();
    }
    regions.push_back({begin, end});
  };
  for (int i = 0, first_outside = kNever; i < static_cast<int>(steps.size());
       ++i) {
    if (steps[i].kind == Step::Kind::kRepeat) add(steps[i].target, i + 1);
    if (steps[i].effect == Effect::kOutside) {
      if (first_outside == kNever) first_outside = i;
      add(first_outside, i + 1);
    }
  }
  for (Region& region : regions) {
    for (int i = region.begin; i < region.end; ++i) {
      region.acts |= steps[i].effect == Effect::kOutside;
      region.draws |= steps[i].effect == Effect::kPrivate;
      region.has_loop |= steps[i].kind == Step::Kind::kRepeat;
    }
  }
  return regions;
}

// The first input of `sum` that stock's kernel could write over, or else 0.
int FirstReusableInput(const std::vector<Step>& steps,
                       absl::Span<const int> producers, const Step& sum,
                       bool may_reuse_arguments) {
  const auto is_reusable = [&](Step::Operand input) {
    while (input.last_use) {
      if (producers[input.slot] == kNever) return may_reuse_arguments;
      const Step& producer = steps[producers[input.slot]];
      if (producer.kind == Step::Kind::kConstant || producer.invariant) break;
      if (producer.kind == Step::Kind::kMerge ||
          (producer.kind == Step::Kind::kKernel &&
           !IsView(producer.def().op()))) {
        return true;
      }
      input = producer.inputs[producer.kind == Step::Kind::kForward
                                  ? input.slot - producer.output
                                  : 0];
    }
    return false;
  };
  const auto first =
      absl::c_find_if(sum.inputs, [&](const Step::Operand& input) {
        return is_reusable(input) &&
               absl::c_count_if(sum.inputs, [&](const Step::Operand& other) {
                 return other.slot == input.slot;
               }) == 1;
      });
  // The first two terms commute.
  return first == sum.inputs.end() || first - sum.inputs.begin() < 2
             ? 0
             : first - sum.inputs.begin();
}

// Stock's `AddN` starts its sum with the first input that it can write over,
// which changes how floats round. So that this does not depend on how rows are
// held here, moves that input to the front, and lets the kernel have none.
// Returns false if it depends on who else holds the function's arguments.
bool PinOrderOfSum(const std::vector<Step>& steps,
                   absl::Span<const int> producers, Step* sum) {
  const DataType dtype = sum->node->output_types[0];
  if (!DataTypeIsFloating(dtype) && !DataTypeIsComplex(dtype)) return true;
  sum->keeps_inputs = true;
  const int first =
      FirstReusableInput(steps, producers, *sum, /*may_reuse_arguments=*/false);
  if (first !=
      FirstReusableInput(steps, producers, *sum, /*may_reuse_arguments=*/true))
    return false;
  std::vector<Step::Operand>& inputs = sum->inputs;
  std::swap(inputs[0], inputs[first]);
  // Of two uses of one value, it must still be the later that gives it up.
  for (int i = 0; i < first; ++i) {
    if (inputs[i].slot == inputs[first].slot && inputs[i].last_use) {
      std::swap(inputs[i].last_use, inputs[first].last_use);
    }
  }
  return true;
}

}  // namespace

const Step* AnalyzeUses(Program* program) {
  std::vector<Step>& steps = program->steps;
  const int count = steps.size();
  // The step that writes each slot, and the last that reads it.
  std::vector<int> producers(program->num_slots, kNever), readers = producers;
  // Where the innermost loop around each step begins.
  std::vector<int> loops(count, kNever);
  for (int i = 0; i < count; ++i) {
    const Step& step = steps[i];
    std::fill_n(producers.begin() + step.output, step.num_outputs + 1, i);
    for (const Step::Operand& input : step.inputs) readers[input.slot] = i;
    for (const int slot : step.controls) readers[slot] = i;
    if (step.kind != Step::Kind::kRepeat) continue;
    std::replace(loops.begin() + step.target, loops.begin() + i, kNever,
                 step.target);
  }
  for (const int slot : program->results) readers[slot] = count;

  for (int i = 0; i < count; ++i) {
    Step& step = steps[i];
    for (int result = 0; result <= step.num_outputs; ++result) {
      step.used.push_back(readers[step.output + result] != kNever);
    }
    absl::flat_hash_set<int> later;
    for (auto input = step.inputs.rbegin(); input != step.inputs.rend();
         ++input) {
      const int producer = producers[input->slot];
      // A loop reads a value from before it again, unless that is the first
      // value of one of its variables.
      const bool once = producer >= loops[i] || step.kind == Step::Kind::kMerge;
      const bool carried = producer > i;
      input->last_use = step.kind != Step::Kind::kRepeat &&
                        later.insert(input->slot).second &&
                        (carried || (once && readers[input->slot] == i));
    }
  }

  program->regions = FindRegions(steps);
  for (Region& region : program->regions) {
    absl::flat_hash_set<int> seen;
    const auto read = [&](int slot) {
      if (producers[slot] < region.begin && seen.insert(slot).second) {
        region.inputs.push_back({slot, readers[slot] < region.end});
      }
    };
    for (int i = region.begin; i < region.end; ++i) {
      Step& step = steps[i];
      if (region.acts) step.info = nullptr;
      for (const Step::Operand& input : step.inputs) read(input.slot);
      for (const int slot : step.controls) read(slot);
      for (int slot = step.output; slot <= step.output + step.num_outputs;
           ++slot) {
        if (readers[slot] >= region.end) region.outputs.push_back(slot);
      }
    }
  }
  for (Step& step : steps) {
    if (step.kind == Step::Kind::kKernel && step.def().op() == "AddN" &&
        !PinOrderOfSum(steps, producers, &step)) {
      return &step;
    }
  }
  return nullptr;
}

}  // namespace vectorized
}  // namespace tensorflow
