// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/followers.h"

#include <algorithm>
#include <vector>

#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {

void FindFollowers(Program* program) {
  const int slots = program->num_slots;
  std::vector<int> reads(slots);
  std::vector<const Step*> readers(slots), writers(slots);
  // Whether a slot is alive for all rows, and may be the same for all.
  std::vector<bool> fixed(slots);
  std::fill_n(fixed.begin(), program->num_arguments, true);
  for (const Step& step : program->steps) {
    bool is_fixed = step.controls.empty() &&
                    (step.kind == Step::Kind::kConstant || step.invariant);
    for (const Step::Operand& input : step.inputs) {
      ++reads[input.slot];
      readers[input.slot] = &step;
      is_fixed &= fixed[input.slot];
    }
    writers[step.output] = &step;
    fixed[step.output] = is_fixed;
  }
  for (const int slot : program->results) ++reads[slot];

  const auto may_join = [](const Step* step) {
    return step != nullptr && step->info != nullptr &&
           step->info->direct == rules::Floats &&
           step->node->output_types[0] == DT_FLOAT;
  };
  for (Step& head : program->steps) {
    for (const Step* last = &head;
         may_join(last) && !last->used[1] && reads[last->output] == 1;) {
      const Step* next = readers[last->output];
      if (!may_join(next) || next->inputs.size() != 2 ||
          !next->controls.empty() || next->used[1])
        break;
      const int other = next->inputs[0].slot == last->output;
      const int slot = next->inputs[other].slot;
      if (!fixed[slot]) break;
      head.followers.push_back({next, other, writers[slot]});
      last = next;
    }
  }
}

void FindComponents(Program* program) {
  for (size_t c = 0; c < program->results.size(); ++c) {
    int slot = program->results[c];
    for (auto step = program->steps.rbegin(); step != program->steps.rend();
         ++step) {
      if (slot < step->output || slot >= step->output + step->num_outputs)
        continue;
      const bool computes = step->kind == Step::Kind::kKernel;
      if (step->kind == Step::Kind::kForward ||
          (computes && IsView(step->def().op()))) {
        slot = step->inputs[slot - step->output].slot;
      } else if (computes && step->num_outputs == 1) {
        step->component = c;
      }
    }
    program->hands_on_strings |=
        slot < program->num_arguments && program->result_types[c] == DT_STRING;
  }
}

}  // namespace vectorized
}  // namespace tensorflow
