// SPDX-License-Identifier: Apache-2.0
// The rule for crosses of features, whose kernels cross the batches of all rows
// at once.

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {
namespace rules {
namespace {

// The inputs are the indices, values and shapes of the sparse tensors, the
// dense ones, and then any settings.
class Crossing {
 public:
  explicit Crossing(RuleCall& call)
      : call_(call), sparse_(call.attr("N").i()) {}

  bool Run() {
    std::vector<Tensor> inputs(call_.num_inputs()), outputs;
    if (!CountBatches()) return false;
    for (int i = 0; i < sparse_; ++i) {
      if (!JoinSparse(i, &inputs)) return false;
    }
    const int settings =
        3 * sparse_ + call_.attr("dense_types").list().type_size();
    for (int i = 3 * sparse_; i < settings; ++i) {
      if (!JoinDense(i, &inputs[i])) return false;
    }
    for (int i = settings; i < call_.num_inputs(); ++i) {
      if (!call_.shared(i)) return false;
      inputs[i] = call_.column(i).values();
    }
    return Fits() && call_.Call(absl::MakeSpan(inputs), &outputs) &&
           Divide(outputs);
  }

 private:
  bool CountBatches() {
    constexpr int64_t kLargestBatch = 1 << 16;
    const RowReader first(call_.column(2 * sparse_));
    if (sparse_ > 0 ? !IsPair(first) : !first.ok() || first.rank() != 2)
      return false;
    for (int64_t row = 0; row < call_.rows(); ++row) {
      const int64_t size = sparse_ > 0 ? first.Int(row) : first.dims(row)[0];
      if (size < 0 || size > kLargestBatch) return false;
      batches_.Add({size});
    }
    crosses_.assign(batches_.total(), 1);
    return true;
  }

  static bool IsPair(const RowReader& shapes) {
    return shapes.HasIntegers(1) && shapes.uniform() && shapes.size(0) == 2;
  }

  bool JoinSparse(int i, std::vector<Tensor>* inputs) {
    if (call_.shared(sparse_ + i)) return false;
    const std::optional<Tensor> flat = call_.Flat(sparse_ + i);
    const RowReader indices(call_.column(i)), values(call_.column(sparse_ + i)),
        shapes(call_.column(2 * sparse_ + i));
    if (!flat || !indices.HasIntegers(2) || values.rank() != 1 ||
        !IsPair(shapes))
      return false;
    Tensor joined(RowAllocator(), DT_INT64, {flat->NumElements(), 2}),
        shape(DT_INT64, {2});
    if (!joined.IsInitialized()) return false;
    auto* next = static_cast<int64_t*>(joined.data());
    std::vector<int64_t> counts(batches_.total());
    for (int64_t row = 0; row < call_.rows(); ++row) {
      if (shapes.Int(row) != batches_.size(row) ||
          indices.dims(row) != RowReader::Dims({values.size(row), 2})) {
        return false;
      }
      for (int64_t k = 0, last = 0; k < values.size(row); ++k) {
        const int64_t place = indices.Int(row, 2 * k);
        if (place < std::exchange(last, place) || place >= batches_.size(row))
          return false;
        ++counts[*next++ = batches_.start(row) + place];
        *next++ = indices.Int(row, 2 * k + 1);
      }
    }
    for (size_t k = 0; k < counts.size(); ++k) crosses_[k] *= counts[k];
    std::fill_n(static_cast<int64_t*>(shape.data()), 2, batches_.total());
    (*inputs)[i] = joined;
    (*inputs)[sparse_ + i] = *flat;
    (*inputs)[2 * sparse_ + i] = shape;
    return true;
  }

  bool JoinDense(int i, Tensor* input) {
    const std::optional<Tensor> flat =
        call_.shared(i) ? std::nullopt : call_.Flat(i);
    const RowReader rows(call_.column(i));
    if (!flat || rows.rank() != 2) return false;
    const int64_t width = rows.dims(0)[1];
    for (int64_t row = 0; row < call_.rows(); ++row) {
      if (rows.dims(row) != RowReader::Dims({batches_.size(row), width}))
        return false;
    }
    for (double& count : crosses_) count *= width;
    *input = Reshaped(*flat, {batches_.total(), width});
    return true;
  }

  // A crossed string has one of each input, which may be the longest.
  bool Fits() const {
    double bytes = 4 * sizeof(int64_t);
    for (int i = 0; call_.result_type(1) == DT_STRING && i < call_.num_inputs();
         ++i) {
      const RowReader rows(call_.column(i));
      size_t longest = 24;
      for (int64_t row = 0; rows.dtype() == DT_STRING && row < call_.rows();
           ++row) {
        for (const tstring& each :
             absl::MakeSpan(rows.data<tstring>(row), rows.size(row)))
          longest = std::max(longest, each.size());
      }
      // The separator comes last, and goes between all.
      if (i >= 3 * sparse_ || (i >= sparse_ && i < 2 * sparse_))
        bytes += longest * (rows.rank() == 0 ? i : 1);
    }
    return call_.Fits(bytes * absl::c_accumulate(crosses_, 0.0));
  }

  bool Divide(const std::vector<Tensor>& outputs) {
    auto pairs = std::make_shared<Packing>(2, call_.rows()),
         lists = std::make_shared<Packing>(1, call_.rows());
    Tensor shapes(RowAllocator(), DT_INT64, {call_.rows(), 2});
    if (!shapes.IsInitialized()) return false;
    auto* shape = static_cast<int64_t*>(shapes.data());
    for (int64_t row = 0; row < call_.rows(); ++row) {
      int64_t count = 0, most = 0;
      for (int64_t k = batches_.start(row); k < batches_.start(row + 1); ++k) {
        count += crosses_[k];
        most = std::max<int64_t>(most, crosses_[k]);
      }
      pairs->Add({count, 2});
      lists->Add({count});
      *shape++ = batches_.size(row);
      *shape++ = most;
    }
    if (lists->total() != outputs[1].NumElements()) return false;
    auto* index = static_cast<int64_t*>(outputs[0].data());
    for (int64_t row = 0; row < call_.rows(); ++row) {
      for (int64_t k = 0; k < lists->size(row); ++k, index += 2)
        *index -= batches_.start(row);
    }
    call_.Return(Column::Packed(outputs[0], pairs));
    call_.Return(Column::Packed(outputs[1], lists));
    call_.Return(Column::Stacked(std::move(shapes)));
    return true;
  }

  RuleCall& call_;
  const int sparse_;
  Packing batches_{1, 0};
  std::vector<double> crosses_;  // For each place of each batch.
};

}  // namespace

bool SparseCross(RuleCall& call) { return Crossing(call).Run(); }

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
