// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/row_interpreter.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/measure/meter.h"
#include "tensorflow/core/kernels/vectorized/engine/program/compile.h"
#include "tensorflow/core/kernels/vectorized/engine/program/failures.h"
#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr int64_t kManyNumbers = 2048;
constexpr int64_t kMaxBytesToRemember = 1 << 20;

bool DrawByRule(const RuleCall::Site& site, absl::Span<const Tensor> inputs,
                Tensor* result) {
  absl::InlinedVector<Column, 3> columns;
  absl::InlinedVector<Column*, 3> pointers;
  for (const Tensor& input : inputs)
    columns.push_back(Column::Shared(input, 1));
  for (Column& column : columns) pointers.push_back(&column);
  RuleCall call(site, 1, pointers, {}, std::numeric_limits<int64_t>::max());
  if (!call.Run(site.step->info->direct)) return false;
  if (call.fill()) call.fill()();
  *result = call.results()[0].RowView(0);
  return true;
}

}  // namespace

absl::Status CallStep(const ProgramInstance& instance, int index,
                      KernelCaller* caller, absl::Span<Tensor> inputs,
                      absl::Span<Tensor> outputs) {
  const Step& step = instance.program().steps[index];
  if (const auto known = step.invariant ? step.results.Get() : nullptr) {
    absl::c_copy(*known, outputs.begin());
    return absl::OkStatus();
  }
  if (step.effect == Effect::kOutside && !step.calls_python) {
    ABSL_RETURN_IF_ERROR(CopySharedStrings(inputs));
  }
  Counter* const counter = instance.counter(index);
  if (counter != nullptr &&
      DrawByRule({&step, instance.program().host.get(), caller, counter},
                 inputs, &outputs[0])) {
    return absl::OkStatus();
  }
  // See PinOrderOfSum.
  absl::InlinedVector<Tensor, 1> held;
  if (step.keeps_inputs) held.assign(inputs.begin(), inputs.end());
  if (step.reads_file && inputs[0].NumElements() == 1)
    caller->NoteFile(StringsOf(inputs[0])[0]);
  if (absl::Status status =
          caller->Call(instance.kernel(index), step.plain, inputs, outputs);
      !status.ok())
    return ExplainFailure(step, inputs, std::move(status));
  if (step.effect == Effect::kPrivate && !step.seeded && counter == nullptr &&
      outputs[0].NumElements() > kManyNumbers) {
    step.draws_many.Set(std::make_shared<bool>(true));
  }
  if (step.acting_calls >= 0) ++instance.calls(index);
  if (counter != nullptr)
    return rules::DrawAgain(step, *caller, inputs, counter, &outputs[0]);
  if (step.calls_python) {
    ABSL_RETURN_IF_ERROR(CopyBorrowed(outputs));
  }
  if (step.invariant && HeldBytes(outputs) <= kMaxBytesToRemember) {
    step.results.Set(
        std::make_shared<std::vector<Tensor>>(outputs.begin(), outputs.end()));
  }
  return absl::OkStatus();
}

absl::StatusOr<int> ReadPredicate(const Step& step, const Tensor& predicate) {
  if (predicate.dims() == 0 && predicate.dtype() == DT_BOOL) {
    return *static_cast<const bool*>(predicate.data());
  }
  if (predicate.dims() == 0) {
    // The last branch of a `switch_case` is its default.
    return std::min<uint32_t>(*static_cast<const int32_t*>(predicate.data()),
                              step.num_outputs - 1);
  }
  return AttachDef(absl::InvalidArgumentError(absl::StrCat(
                       "The second input must be a scalar, but it has "
                       "shape ",
                       predicate.shape().DebugString())),
                   step.def());
}

absl::Status DeadResultError(const Program& program) {
  return absl::InvalidArgumentError(absl::StrCat(
      "A result of ", program.name, " is in a branch that did not run."));
}

Tensor RowInterpreter::Read(const Step::Operand& operand) {
  std::optional<Tensor>& value = slots_[operand.slot];
  return operand.last_use ? *std::exchange(value, std::nullopt) : *value;
}

absl::Status RowInterpreter::RunStep(int index) {
  const Step& step = instance_.program().steps[index];
  const auto alive = [&](int slot) { return slots_[slot].has_value(); };
  const auto given = [&](const Step::Operand& input) {
    return alive(input.slot);
  };
  std::optional<Tensor>* const results = &slots_[step.output];
  std::fill_n(results, step.num_outputs + 1, std::nullopt);
  if (failed_ && step.StopsFailedRows()) return absl::OkStatus();
  if (step.kind == Step::Kind::kMerge) {
    // In a loop, the value of the last iteration comes last.
    for (int32_t i = step.inputs.size() - 1; i >= 0; --i) {
      if (!given(step.inputs[i])) continue;
      results[0] = Read(step.inputs[i]);
      if (step.used[1]) results[1] = Tensor(i);
      results[2].emplace();
      break;
    }
    return absl::OkStatus();
  }
  if (!absl::c_all_of(step.inputs, given) ||
      !absl::c_all_of(step.controls, alive)) {
    return absl::OkStatus();
  }
  switch (step.kind) {
    case Step::Kind::kConstant:
      results[0] = step.value;
      break;
    case Step::Kind::kSwitch: {
      Tensor value = Read(step.inputs[0]);
      ABSL_ASSIGN_OR_RETURN(const int taken,
                            ReadPredicate(step, Read(step.inputs[1])));
      results[taken] = std::move(value);
      break;
    }
    case Step::Kind::kKernel: {
      calls_with_rules_ += step.info != nullptr && !step.info->seldom;
      inputs_.clear();
      for (const auto& input : step.inputs) inputs_.push_back(Read(input));
      outputs_.resize(step.num_outputs);
      ABSL_RETURN_IF_ERROR(CallStep(instance_, index, caller_,
                                    absl::MakeSpan(inputs_),
                                    absl::MakeSpan(outputs_)));
      inputs_.clear();
      std::move(outputs_.begin(), outputs_.end(), results);
      break;
    }
    default:
      for (int i = 0; i < step.num_outputs; ++i)
        results[i] = Read(step.inputs[i]);
  }
  results[step.num_outputs].emplace();
  return absl::OkStatus();
}

absl::StatusOr<bool> RowInterpreter::Run(int begin, int end,
                                         std::optional<absl::Time> deadline) {
  for (int index = begin; index < end;) {
    const Step& step = instance_.program().steps[index];
    if (step.kind == Step::Kind::kKernel) {
      const Span span = Span::Step(index, /*serial=*/false);
      ABSL_RETURN_IF_ERROR(RunStep(index++));
    } else if (step.kind != Step::Kind::kRepeat) {
      ABSL_RETURN_IF_ERROR(RunStep(index++));
    } else if (absl::c_none_of(step.inputs, [&](const Step::Operand& next) {
                 return slots_[next.slot].has_value();
               })) {
      ++index;
    } else if (caller_->cancelled()) {
      return absl::CancelledError("Iterator was cancelled");
    } else if (deadline && (caller_->pausing() || absl::Now() > *deadline)) {
      return false;
    } else {
      index = step.target;
    }
  }
  return true;
}

void RowInterpreter::Clear() {
  absl::c_fill(slots_, std::nullopt);
  failed_ = false;
  caller_->EndFunctionCall();
}

absl::StatusOr<std::vector<Tensor>> RowInterpreter::Call(
    absl::Span<const Tensor> element, absl::Span<const Tensor> captured) {
  const Program& program = instance_.program();
  const Span span = Span::Inside(program, OpsOfSteps);
  DataTypeVector types;
  for (const auto& tensors : {element, captured}) {
    for (const Tensor& tensor : tensors) types.push_back(tensor.dtype());
  }
  ABSL_RETURN_IF_ERROR(program.CheckArguments(types));
  absl::c_copy(captured, absl::c_copy(element, slots_.begin()));
  absl::Status status = Run(0, program.steps.size()).status();
  std::vector<Tensor> results;
  for (const int slot : program.results) {
    if (status.ok() && !slots_[slot]) status = DeadResultError(program);
    if (status.ok()) results.push_back(*slots_[slot]);
  }
  Clear();
  ABSL_RETURN_IF_ERROR(status);
  return results;
}

}  // namespace vectorized
}  // namespace tensorflow
