// SPDX-License-Identifier: Apache-2.0
// What a column rule gets, and how it answers.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_RULE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_RULE_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/column.h"
#include "tensorflow/core/kernels/vectorized/engine/program/kernel_call.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program.h"

namespace tensorflow {
namespace vectorized {

// One op on several rows. The rows of each input have one shape, and only the
// `varying` inputs of the op's table entry are not shared.
//
// Stock's kernel has already run on the first row. That has checked shapes and
// attributes, and tells the shapes of the results. Whatever a rule returns for
// the first row must have the same bits, or the op runs per row after all. So
// it does if the rule fails for any other reason, which finds the failing rows.
class RuleCall {
 public:
  RuleCall(const Step& step, int64_t rows, absl::Span<Column* const> inputs,
           absl::Span<const Tensor> first, int64_t max_bytes,
           const KernelHost& host, KernelCaller* caller)
      : step_(step),
        rows_(rows),
        inputs_(inputs),
        first_(first),
        max_bytes_(max_bytes),
        host_(host),
        caller_(caller) {}

  const Step& step() const { return step_; }
  const KernelHost& host() const { return host_; }
  int64_t rows() const { return rows_; }

  int num_inputs() const { return inputs_.size(); }
  const Column& column(int input) const { return *inputs_[input]; }
  bool shared(int input) const { return column(input).shared(); }
  TensorShape shape(int input) const { return column(input).RowShape(0); }

  // Stock's results for the first row.
  absl::Span<const Tensor> first() const { return first_; }

  // The value of a shared input, or else the stack of its rows. Null if those
  // are not worth stacking.
  const Tensor* Get(int input);

  // The same for all inputs.
  bool GetAll(std::vector<Tensor>* tensors);

  // Whether results of this size stay within the block's memory.
  bool Fits(double bytes) const { return bytes <= max_bytes_; }

  // Whether they do if the strings of the inputs are copied to fill them.
  bool CopiesOfStringsFit() const;

  // Calls the op's kernel, or its twin.
  bool Call(absl::Span<Tensor> inputs, std::vector<Tensor>* outputs,
            bool twin = false);

  // Gives the next result.
  void Return(Column column) { results_.push_back(std::move(column)); }

  // Gives all results, as the values of all rows in any shape.
  bool ReturnFlat(absl::Span<const Tensor> outputs);

  // Gives all results, which must have a first dimension of rows.
  bool ReturnStacked(absl::Span<const Tensor> outputs);

  // Runs the rule. Returns its results if they agree with `first()`.
  std::optional<std::vector<Column>> Run() &&;

 private:
  const Step& step_;
  const int64_t rows_;
  const absl::Span<Column* const> inputs_;
  const absl::Span<const Tensor> first_;
  const int64_t max_bytes_;
  const KernelHost& host_;
  KernelCaller* const caller_;
  std::vector<Column> results_;
};

// Whether `tensor` has no float that is infinite, NaN, -0 or denormal.
bool IsOrdinary(const Tensor& tensor);

// The integers of an int32 or int64 tensor.
std::vector<int64_t> Integers(const Tensor& tensor);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_RULE_H_
