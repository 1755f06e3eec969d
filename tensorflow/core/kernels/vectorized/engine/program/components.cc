// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/components.h"

#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"

namespace tensorflow {
namespace vectorized {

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
