// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"

#include <cfenv>  // NOLINT(build/c++11)
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/program/failures.h"
#include "tensorflow/core/kernels/vectorized/engine/program/row_interpreter.h"
#include "tensorflow/core/platform/fingerprint.h"
#include "tensorflow/core/util/work_sharder.h"

namespace tensorflow {
namespace vectorized {

namespace {

// Whether some strings of its input are among its results, as they are.
bool HandsOnStrings(const Stage& stage) {
  return stage.kind != Stage::Kind::kMap ||
         stage.function.program->hands_on_strings;
}

// Whether it may fail for a row of its input.
bool MayFailForARow(const PlanNode& node) {
  if (node.inner || !node.functions.empty() ||
      absl::c_any_of(node.stages, [](const Stage& stage) {
        return stage.function.program;
      })) {
    return true;
  }
  if (node.kind != &kBatchOperator)
    return node.kind == &kPaddedBatchOperator || node.kind == &kUnbatchOperator;
  const auto shapes = node.def.attr().find("output_shapes");
  return shapes != node.def.attr().end() &&
         absl::c_any_of(shapes->second.list().shape(), [](const auto& proto) {
           PartialTensorShape shape(proto);
           if (shape.dims() > 0) shape.RemoveDim(0);
           return !shape.IsFullyDefined();
         });
}

}  // namespace

ScopedFunctionThread::ScopedFunctionThread(const Runtime& runtime,
                                           bool unbounded)
    : round_(FE_TONEAREST), previous_threads_(GetPerThreadMaxParallelism()) {
  const bool flushes = !unbounded || runtime.maker_flushes;
  port::SetDenormalState(port::DenormalState(flushes, flushes));
  SetPerThreadMaxParallelism(unbounded ? std::numeric_limits<int>::max()
                                       : runtime.intra_op_threads);
}

ScopedFunctionThread::~ScopedFunctionThread() {
  SetPerThreadMaxParallelism(previous_threads_);
}

Scope Scope::Input(int input, int64_t index) const {
  Scope scope{node->inputs[input].get(),
              bindings,
              runtime,
              cancellation,
              index < 0 ? path() : absl::StrCat(path(), "[", index, "]"),
              nested,
              rows_are_held && absl::c_all_of(node->stages, HandsOnStrings),
              /*takes_picks=*/false,
              side_by_side,
              depth,
              FingerprintCat64(IdOf(input), index),
              seed_log};
  scope.names_rows = names_rows || MayFailForARow(*node);
  scope.outer = outer;
  scope.own_numbers = own_numbers;
  return scope;
}

Scope Scope::Inner(Bindings values, int64_t index) const {
  Scope scope{node->inner->root.get(),
              std::make_shared<const Bindings>(std::move(values)),
              runtime,
              cancellation,
              absl::StrCat(path(), "[", index, "]"),
              /*nested=*/true,
              rows_are_held,
              /*takes_picks=*/false,
              side_by_side || node->kind == &kParallelInterleaveOperator,
              depth,
              FingerprintCat64(IdOf(-1), index),
              seed_log};
  scope.names_rows = names_rows;
  scope.own_numbers =
      own_numbers || (node->kind == &kParallelInterleaveOperator && index > 1);
  return scope;
}

uint64_t Scope::IdOf(int64_t index) const {
  return FingerprintCat64(id, index);
}

std::string Scope::path() const {
  return absl::StrCat(prefix, "::", node->kind->name);
}

const Tensor& Scope::argument(absl::string_view name, int index) const {
  DCHECK(Has(name)) << name;
  return (*bindings)[node->arguments.find(name)->second[index]];
}

std::vector<Tensor> Scope::arguments(absl::string_view name) const {
  DCHECK(Has(name)) << name;
  return Tensors(node->arguments.find(name)->second);
}

int64_t Scope::IntOf(const Tensor& scalar) {
  switch (scalar.dtype()) {
    case DT_BOOL:
      return *static_cast<const bool*>(scalar.data());
    case DT_INT32:
      return *static_cast<const int32_t*>(scalar.data());
    default:
      return *static_cast<const int64_t*>(scalar.data());
  }
}

std::vector<Tensor> Scope::Tensors(absl::Span<const int> indices) const {
  std::vector<Tensor> tensors;
  for (const int index : indices) tensors.push_back((*bindings)[index]);
  return tensors;
}

// Numbers that nobody can tell from stock's belong to one operator, and so do
// not depend on what others draw meanwhile.
absl::StatusOr<KernelStates::InstancePtr> Scope::Instance(
    const Function& function, int index) const {
  const Effects& effects = function.program->effects;
  const uint64_t place = FingerprintCat64(IdOf(index), runtime->opening.count),
                 salt = FingerprintCat64(place, runtime->opening.salt);
  if (effects.acts || !function.program->counts_all_draws ||
      (effects.seeded && !own_numbers))
    return runtime->kernels->Instance(function, salt);
  return ProgramInstance::Create(function.program, {{salt, place}});
}

bool Scope::Holds(const Tensor& values) const {
  return !nested && absl::c_any_of(*bindings, [&](const Tensor& bound) {
    return bound.SharesBufferWith(values);
  });
}

const AttrValue& Scope::attr(const std::string& name) const {
  const auto found = node->def.attr().find(name);
  return found == node->def.attr().end() ? AttrValue::default_instance()
                                         : found->second;
}

struct BoundFunction::Caller {
  Caller(const Scope& scope, const Function& function,
         std::shared_ptr<const ProgramInstance> program)
      : runtime(*scope.runtime),
        instance(std::move(program)),
        captured(scope.Tensors(function.captured)),
        kernels(*instance->program().host, scope.cancellation),
        interpreter(*instance, &kernels) {}

  const Runtime& runtime;
  const std::shared_ptr<const ProgramInstance> instance;
  const std::vector<Tensor> captured;
  KernelCaller kernels;
  RowInterpreter interpreter;
};

absl::Status BoundFunction::Bind(const Scope& scope, const Function& function) {
  ABSL_ASSIGN_OR_RETURN(auto instance, scope.Instance(function, /*index=*/-1));
  counters_.Add(instance);
  caller_ = std::make_shared<Caller>(scope, function, std::move(instance));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Tensor>> BoundFunction::Call(
    absl::Span<const Tensor> element, Origins* origins) const {
  const ScopedFunctionThread thread(caller_->runtime);
  absl::StatusOr<std::vector<Tensor>> results =
      caller_->interpreter.Call(element, caller_->captured);
  Origins files = caller_->kernels.TakeFiles();
  if (origins != nullptr && !files.empty()) {
    files.Add(*origins);
    *origins = std::move(files);
  }
  if (results.ok()) return results;
  return WithOriginOfFailed(origins ? *origins : files, results.status());
}

}  // namespace vectorized
}  // namespace tensorflow
