// SPDX-License-Identifier: Apache-2.0
// Runs a program's steps on one row.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_ROW_INTERPRETER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_ROW_INTERPRETER_H_

#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/engine/program/kernel_call.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program.h"

namespace tensorflow {
namespace vectorized {

// Calls the kernel of a step, unless its results are known.
absl::Status CallStep(const ProgramInstance& instance, int index,
                      KernelCaller* caller, absl::Span<Tensor> inputs,
                      absl::Span<Tensor> outputs);

// Which way a `Switch` sends its value.
absl::StatusOr<int> ReadPredicate(const Step& step, const Tensor& predicate);

// The error of a function that gave no result.
absl::Status DeadResultError(const Program& program);

class RowInterpreter {
 public:
  RowInterpreter(const ProgramInstance& instance, KernelCaller* caller)
      : instance_(instance),
        caller_(caller),
        slots_(instance.program().num_slots) {}

  // The value in a slot, which is empty if it is dead.
  std::optional<Tensor>& slot(int index) { return slots_[index]; }

  // Runs the steps from `begin` to before `end`. With a `deadline`, a loop is
  // given up after that or for a checkpoint, and the result is false.
  absl::StatusOr<bool> Run(int begin, int end,
                           std::optional<absl::Time> deadline = std::nullopt);

  // Forgets the row.
  void Clear();
  // How often it has called a kernel that has a column rule.
  int64_t calls_with_rules() const { return calls_with_rules_; }

  // Says that an earlier step has failed for this row.
  void MarkFailed() { failed_ = true; }

  // Runs the whole function.
  absl::StatusOr<std::vector<Tensor>> Call(absl::Span<const Tensor> element,
                                           absl::Span<const Tensor> captured);

 private:
  absl::Status RunStep(int index);
  Tensor Read(const Step::Operand& operand);

  const ProgramInstance& instance_;
  KernelCaller* const caller_;
  bool failed_ = false;
  int64_t calls_with_rules_ = 0;
  std::vector<std::optional<Tensor>> slots_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_ROW_INTERPRETER_H_
