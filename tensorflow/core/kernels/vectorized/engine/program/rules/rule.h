// SPDX-License-Identifier: Apache-2.0
// What a column rule gets, and how it answers.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_RULE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_RULE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/batch_buffers.h"
#include "tensorflow/core/kernels/vectorized/common/column.h"
#include "tensorflow/core/kernels/vectorized/common/isa.h"
#include "tensorflow/core/kernels/vectorized/engine/program/kernel_call.h"
#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/row_reader.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/strided_copy.h"

namespace tensorflow {
namespace vectorized {

// One op on some rows. `OpInfo` says which rows each kind of rule gets. If all
// rules decline, the op runs per row, which finds the failing rows.
//
// Unless the rule is direct, stock's kernel has already run on the first row.
// That has checked ranks and attributes. Whatever the rule returns for that row
// must have the same bits.
class RuleCall {
 public:
  struct Site {
    const Step* step;
    const KernelHost* host;
    KernelCaller* caller;
    Counter* counter = nullptr;
    // Null unless these are the first rows of what it has.
    const BatchBuffers* buffers = nullptr;
  };

  RuleCall(const Site& site, int64_t rows, absl::Span<Column* const> inputs,
           absl::Span<const Tensor> first, int64_t max_bytes)
      : site_(site),
        rows_(rows),
        inputs_(inputs),
        first_(first),
        max_bytes_(max_bytes),
        rows_that_fit_(rows) {}

  const Site& site() const { return site_; }
  const Step& step() const { return *site_.step; }
  const std::string& op() const { return step().def().op(); }
  const AttrValue& attr(const char* name) const {
    return step().def().attr().at(name);
  }
  DataType result_type(int result = 0) const {
    return step().node->output_types[result];
  }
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

  // An aligned vector of the values of all rows. The input must not be shared,
  // and its readers are no longer valid.
  std::optional<Tensor> Flat(int input);

  // The place in its batch for the result, if it has one of this size.
  std::optional<Tensor> PlaceInBatch(DataType dtype, int64_t values) const;

  int64_t max_bytes() const { return max_bytes_; }

  // Whether results of this size stay within the block's memory.
  bool Fits(double bytes) const { return bytes <= max_bytes_; }

  // Whether they do if the strings of the inputs are copied to fill them.
  bool CopiesOfStringsFit() const;

  // Calls the op's kernel, or `Step::batch_kernel`.
  bool Call(absl::Span<Tensor> inputs, std::vector<Tensor>* outputs,
            bool batch_kernel = false);

  // Gives the next result.
  void Return(Column column) { results_.push_back(std::move(column)); }

  // Gives the next result, and returns where its values go. If that fails the
  // rule must decline, and may be called again with fewer rows.
  std::optional<char*> Allocate(DataType dtype, const TensorShape& row_shape);
  std::optional<char*> Allocate(DataType dtype,
                                std::shared_ptr<const Packing> packing);

  std::optional<char*> AllocateLike(DataType dtype, const RowReader& rows) {
    return rows.uniform() ? Allocate(dtype, TensorShape(rows.dims(0)))
                          : Allocate(dtype, rows.Shapes());
  }

  // Copies values to a result. Returns false if strings outgrow the memory.
  bool Copy(DataType dtype, const char* from, int64_t count, char* to);

  // Leaves the writing of the result to `fill`, for which the next block need
  // not wait. It must not read the inputs.
  void FillLater(std::function<void()> fill) { fill_ = std::move(fill); }

  // Gives all results, as the values of all rows in any shape.
  bool ReturnFlat(absl::Span<const Tensor> outputs);

  // Gives all results, which must have a first dimension of rows.
  bool ReturnStacked(absl::Span<const Tensor> outputs);

  // Returns whether the rule gave results, and they agree with `first()`.
  bool Run(Rule rule);
  std::vector<Column>& results() { return results_; }
  std::function<void()>& fill() { return fill_; }
  int64_t rows_that_fit() const { return rows_that_fit_; }

 private:
  std::optional<Tensor> AllocateValues(DataType dtype, double count);

  const Site site_;
  const int64_t rows_;
  const absl::Span<Column* const> inputs_;
  const absl::Span<const Tensor> first_;
  int64_t max_bytes_;
  int64_t rows_that_fit_;
  std::vector<Column> results_;
  std::function<void()> fill_;
};

// Whether rows of this shape can be given one more dimension.
bool CanStack(const TensorShape& shape);

// The instruction set that the rules' loops use.
Isa RuleIsa();

// Calls `use` with a zero of the type, if that is int32 or int64.
template <typename Use>
bool WithInteger(DataType dtype, Use use) {
  return dtype == DT_INT32 ? use(int32_t{})
                           : dtype == DT_INT64 && use(int64_t{});
}

// Whether `tensor` has no float that is infinite, NaN, -0 or denormal.
bool IsOrdinary(const Tensor& tensor);

// The integers of an int32 or int64 tensor.
std::vector<int64_t> Integers(const Tensor& tensor);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_RULE_H_
