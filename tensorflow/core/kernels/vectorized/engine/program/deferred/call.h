// SPDX-License-Identifier: Apache-2.0
// What a deferring rule gets, and how it answers.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_CALL_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_CALL_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/array.h"
#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {

// One op on rows of one shape. Those that differ between rows are the op's
// `varying` inputs. None of them is empty.
//
// The rule checks all that stock's kernel would, since nothing may fail later.
// It reads no values but those of small arguments.
class Call {
 public:
  Call(const Step& step, int position, KernelCaller* caller)
      : origin_{&step, position, 0, {}}, caller_(caller) {}

  const Step& step() const { return *origin_.step; }
  const std::string& op() const { return step().def().op(); }
  const AttrValue& attr(const char* name) const {
    return step().def().attr().at(name);
  }
  DataType result_type(int result = 0) const {
    return step().node->output_types[result];
  }
  // That of the results, which is 1 if all rows share all inputs.
  int64_t rows() const { return rows_; }
  int num_inputs() const { return origin_.operands.size(); }
  const ArrayPtr& input(int index) const { return origin_.operands[index]; }
  Dims dims(int input) const { return origin_.operands[input]->row_dims(); }
  // The value of an input that all rows share, or an empty tensor.
  Tensor Argument(int input) const;

  // These give the next result, whose rows have the dimensions `dims`.
  void Return(ArrayPtr array) { results_.push_back(std::move(array)); }
  void Return(Dims dims, Formula formula);
  // The producer is first compared with stock's kernel on random values, once
  // for the step. Returns false if they differ.
  bool Return(Dims dims, Producer producer);
  // The same where the order of stock's sums may depend on the shapes: compares
  // `tries` times for each, and takes the first of `producers` that agrees.
  bool ReturnLikeStock(Dims dims, std::vector<Producer> producers, int tries);
  // What the last rows got, or null.
  const ArrayPtr& last_result(int result) const;

  // Returns whether the rule gave results.
  bool Run(DeferRule rule, std::vector<ArrayPtr> inputs);
  const std::vector<ArrayPtr>& results() const { return results_; }

 private:
  bool ReturnFirstThatAgrees(Dims dims, std::vector<Producer> producers,
                             Axes key, int tries);
  std::optional<int> Compare(Dims dims, const std::vector<Producer>& producers,
                             int tries) const;
  void Add(Dims dims, Formula formula, std::optional<Producer> producer);

  Origin origin_;
  KernelCaller* const caller_;
  int64_t rows_ = 1;
  std::vector<ArrayPtr> results_, last_results_;
};

// An input of a step: either a column or arrays.
struct Operand {
  Column* column;
  const Arrays* arrays;
};

struct Deferral {
  // Those of each result. Empty if the rule has declined.
  std::vector<Arrays> results;
  // If this is less than the rows, they should be cut there.
  int64_t rows_that_fit;
};

// Applies the step's deferring rule, if that pays for these rows.
Deferral Defer(const Step& step, int position, absl::Span<const Operand> inputs,
               int64_t rows, int64_t max_bytes, KernelCaller* caller);

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_CALL_H_
