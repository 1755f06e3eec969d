// SPDX-License-Identifier: Apache-2.0
// Operators that make elements of several rows.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/variant.h"
#include "tensorflow/core/framework/variant_encode_decode.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/stacking.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"

namespace tensorflow {
namespace vectorized {
namespace {

class Batch : public UnaryOperator {
 public:
  explicit Batch(const Scope& scope)
      : Batch(scope, scope.Int("drop_remainder")) {}
  Batch(const Scope& scope, bool drop_remainder)
      : UnaryOperator(scope),
        size_(scope.Int("batch_size")),
        drop_remainder_(drop_remainder),
        fused_(scope.node->def.op() == "MapAndBatchDataset"),
        copies_early_(fused_ || scope.node->def.op() == "ParallelBatchDataset"),
        allocator_(fused_ ? scope.runtime->fused_batch_allocator
                          : cpu_allocator()) {
    if (copies_early_) input_.OnErrorAtEnd(AtEnd::kForget);
  }

  void Read(const Demand& demand, Blocks* out) override {
    Demand rows = demand.Through(
        [&](int64_t count) { return CappedProduct(count, size_); });
    // A batch may fail, and then be the last that is asked for.
    rows.need = std::min(rows.need, size_);
    if (size_ >= kSmallBatch) {
      rows.rows = size_;
      // A batch has to be held whole, however large it is.
      rows.bytes = std::max(demand.bytes, kBatchBytes);
    }
    rows.batch = {node().inputs[0].get(), size_, 0, allocator_};
    if (!Reach(size_, rows)) return;
    if (std::optional<Block> many = ManySmall(demand))
      return out->push_back(*std::move(many));
    if (std::optional<Block> one = LargeOne())
      return out->push_back(*std::move(one));
    ElementWriter writer(out);
    do {
      Origins origins;
      std::optional<absl::StatusOr<Element>> batch =
          Next(MayFail(demand.After(writer.rows())), &origins);
      if (!batch) break;
      writer.Add(*std::move(batch), std::move(origins));
    } while (writer.rows() < demand.rows && writer.bytes() < demand.bytes &&
             input_.held_rows() >= size_);
  }

  int64_t Rereadable(int64_t rows) override {
    return std::max<int64_t>(input_.Rereadable(InputsOfLast(rows)) + missing_,
                             0) /
           size_;
  }
  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    return input_.Save("input", saved, InputsOfLast(rows));
  }

 protected:
  // Reads the `size` rows of a batch, or those up to one that makes it fail.
  virtual bool Reach(int64_t size, const Demand& demand) {
    return input_.Reach(size, /*stop_at_error=*/!fused_, demand);
  }

  // Checks the first `rows` rows. After an error, the last of `rows` has it.
  virtual absl::Status Admit(const Block& /*block*/, int64_t* /*rows*/) const {
    return absl::OkStatus();
  }

  virtual absl::Status Check(absl::Span<const Block> parts) const {
    return CheckShapes(parts, fused_);
  }

  virtual absl::StatusOr<Element> Assemble(std::vector<Block> parts,
                                           int64_t rows) const {
    return Stack(allocator_, std::move(parts), rows);
  }

 private:
  static constexpr int64_t kBatchBytes = 8 << 20;

  int64_t InputsOfLast(int64_t batches) const {
    return CappedProduct(batches, size_) - missing_;
  }

  // Several small batches of stacked rows are those rows, with another shape.
  std::optional<Block> ManySmall(const Demand& demand) {
    const Block& first = input_.held().front();
    const int64_t count = std::min(first.rows() / size_, demand.rows);
    if (size_ >= kSmallBatch || count < 2 || node().kind != &kBatchOperator ||
        allocator_ != cpu_allocator() || !IsStacked(first)) {
      return std::nullopt;
    }
    Block batches = input_.Take(count * size_);
    for (Column& column : batches.columns()) {
      const TensorShape shape =
          WithRows(count, WithRows(size_, column.RowShape(0)));
      const absl::StatusOr<Tensor> stack = std::move(column).Stack();
      if (!stack.ok()) return Block::Error(stack.status());
      column = Column::Stacked(Reshaped(*stack, shape));
    }
    batches.origins() = scope().names_rows
                            ? batches.origins().Batched(size_, size_)
                            : Origins();
    return batches;
  }

  // A large batch is stacked by the thread that takes it through a function,
  // which then finds it in the cache, and may write over it.
  std::optional<Block> LargeOne() {
    constexpr int64_t kLargeBytes = 1 << 20;
    if (!scope().takes_picks || node().kind != &kBatchOperator || fused_ ||
        input_.held_rows() < size_ ||
        !absl::c_all_of(node().types, DataTypeCanUseMemcpy)) {
      return std::nullopt;
    }
    const Block& first = input_.held().front();
    int64_t bytes = 0;
    for (const Column& column : first.columns())
      bytes += size_ * column.RowBytes(0);
    if (bytes < kLargeBytes) return std::nullopt;
    const Blocks rows = FirstRows(input_.held(), size_);
    std::vector<Block> parts(rows.begin(), rows.end());
    if (!absl::c_all_of(parts, std::mem_fn(&Block::ok)) || !Check(parts).ok())
      return std::nullopt;
    for (size_t c = 0; c < node().types.size(); ++c) {
      if (BatchBuffers::Whole(parts, c)) return std::nullopt;
    }
    input_.Drop(size_);
    missing_ = 0;
    return Block::Picked(1, bytes,
                         [parts = std::move(parts), rows = size_,
                          named = scope().names_rows, meter = node().meter()] {
                           const Span span(meter, Span::Kind::kRead);
                           absl::StatusOr<Element> batch =
                               Stack(RowAllocator(), parts, rows);
                           if (!batch.ok()) return Block::Error(batch.status());
                           return Block::Element(
                               *std::move(batch),
                               named ? OriginsOfBatch(parts, rows) : Origins());
                         });
  }

  // An error costs the rows before it. Fused with a map, it costs all the
  // batch. Gives nothing in the place of its own error, unless it `may_fail`.
  std::optional<absl::StatusOr<Element>> Next(bool may_fail, Origins* origins) {
    std::vector<Block> parts;
    absl::Status input_status, own_status;
    int64_t rows = 0;
    while (rows < size_ && !input_.held().empty() &&
           !input_.held().front().end() && own_status.ok() &&
           (fused_ || input_status.ok())) {
      const Block& next = input_.held().front();
      int64_t count = std::min(size_ - rows, next.rows());
      if (next.ok()) own_status = Admit(next, &count);
      Block block = input_.Take(count);
      rows += block.rows();
      input_status.Update(block.status());
      if (input_status.ok()) parts.push_back(std::move(block));
    }
    const bool dropped = rows == 0 || (rows < size_ && drop_remainder_);
    if (own_status.ok() &&
        (input_status.ok() ? !dropped || copies_early_ : fused_)) {
      own_status = Check(parts);
    }
    if (!own_status.ok() && input_status.ok() && !may_fail) {
      input_.PutBack({parts.begin(), parts.end()});
      return std::nullopt;
    }
    ABSL_RETURN_IF_ERROR(own_status);
    ABSL_RETURN_IF_ERROR(input_status);
    if (rows > 0) missing_ = dropped ? -rows : size_ - rows;
    if (dropped) return Block::End().status();
    if (scope().names_rows) *origins = OriginsOfBatch(parts, rows);
    return Assemble(std::move(parts), rows);
  }

  const int64_t size_;
  const bool drop_remainder_;
  const bool fused_;
  // Whether stock copies the rows before it knows whether the batch is given.
  const bool copies_early_;
  Allocator* const allocator_;
  // How many rows fewer it has taken than its batches could hold.
  int64_t missing_ = 0;
};

// Copies `from` into the corner of an array with the dimensions `dims`.
void CopyToCorner(Tensor* from, int axis, int64_t from_at,
                  absl::Span<const int64_t> dims, Tensor* to, int64_t at) {
  int64_t from_step = 1, step = 1;
  for (int d = axis + 1; d < from->dims(); ++d) {
    from_step *= from->dim_size(d);
    step *= dims[d];
  }
  const int64_t count = axis < from->dims() ? from->dim_size(axis) : 1;
  if (from_step == step)
    return MoveScalars(from, from_at, count * step, to, at);
  for (int64_t i = 0; i < count; ++i) {
    CopyToCorner(from, axis + 1, from_at + i * from_step, dims, to,
                 at + i * step);
  }
}

class PaddedBatch final : public Batch {
 public:
  using Batch::Batch;

 private:
  absl::Status Check(absl::Span<const Block> parts) const override {
    dims_.resize(node().types.size());
    for (size_t c = 0; c < dims_.size(); ++c) {
      ABSL_ASSIGN_OR_RETURN(dims_[c], PaddedDims(parts, c));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Element> Assemble(std::vector<Block> parts,
                                   int64_t rows) const override {
    const int count = node().types.size();
    Element batch;
    for (int c = 0; c < count; ++c) {
      const std::vector<int64_t>& dims = dims_[c];
      TensorShape shape;
      ABSL_RETURN_IF_ERROR(TensorShape::BuildTensorShape(dims, &shape));
      const Tensor* whole = BatchBuffers::Whole(parts, c);
      if (whole != nullptr && RowShape(*whole) == shape) {
        batch.push_back(*whole);
        continue;
      }
      ABSL_ASSIGN_OR_RETURN(
          Tensor padded,
          AllocateRows(cpu_allocator(), node().types[c], rows, shape));
      int64_t at = 0;
      const auto fits = [&](const Block& part) {
        return part.columns()[c].Uniform() &&
               part.columns()[c].RowShape(0) == shape;
      };
      if (!absl::c_all_of(parts, fits))
        FillRows(&scope().argument("padding_values", c), &padded, 0);
      for (Block& part : parts) {
        Column& column = part.columns()[c];
        if (fits(part)) {
          at = column.MoveRows(0, column.rows(), &padded, at);
          continue;
        }
        for (int64_t row = 0; row < column.rows();
             ++row, at += shape.num_elements()) {
          // Only the first dimension is padded.
          if (column.packed() &&
              column.packing().dims(column.first_row() + row).subspan(1) ==
                  absl::MakeSpan(dims).subspan(1)) {
            column.MoveRows(row, 1, &padded, at);
            continue;
          }
          ABSL_ASSIGN_OR_RETURN(Tensor values, column.TakeRow(row));
          if (values.NumElements() > 0)
            CopyToCorner(&values, 0, 0, dims, &padded, at);
        }
      }
      batch.push_back(std::move(padded));
    }
    return batch;
  }

  absl::StatusOr<std::vector<int64_t>> PaddedDims(absl::Span<const Block> parts,
                                                  int c) const {
    const Tensor& wanted = scope().argument("padded_shapes", c);
    const auto* fixed = static_cast<const int64_t*>(wanted.data());
    std::vector<int64_t> dims(fixed, fixed + wanted.NumElements());
    for (int64_t& dim : dims) dim = std::max<int64_t>(dim, 0);
    for (const Block& part : parts) {
      const Column& column = part.columns()[c];
      for (int64_t row = 0; row < column.RowsWithOwnShape(); ++row) {
        const TensorShape shape = column.RowShape(row);
        const auto blame = [&](const absl::Status& error) {
          return WithOrigin(error, part.origins().From(row).Describe());
        };
        if (shape.dims() != wanted.NumElements()) {
          return blame(absl::InvalidArgumentError(absl::StrCat(
              "Expected the elements of a padded batch to have rank ",
              dims.size(), " in component ", c, ", got ", shape.DebugString(),
              ".")));
        }
        for (int d = 0; d < shape.dims(); ++d) {
          if (fixed[d] >= 0 && shape.dim_size(d) > fixed[d]) {
            return blame(absl::DataLossError(
                "Attempted to pad to a smaller size than the input element."));
          }
          dims[d] = std::max(dims[d], shape.dim_size(d));
        }
      }
    }
    return dims;
  }

  // Of a row of each component, in the batch that was checked last.
  mutable std::vector<std::vector<int64_t>> dims_;
};

class SparseBatch final : public Batch {
 public:
  explicit SparseBatch(const Scope& scope)
      : Batch(scope, /*drop_remainder=*/false),
        limits_(static_cast<const int64_t*>(scope.argument("row_shape").data()),
                scope.argument("row_shape").NumElements()) {}

 private:
  bool Reach(int64_t size, const Demand& demand) override {
    for (size_t checked = 0; input_.held_rows() < size; ++checked) {
      if (checked == input_.held().size() &&
          !Batch::Reach(input_.held_rows() + 1, demand)) {
        return false;
      }
      const Block& block = input_.held()[checked];
      if (int64_t rows = block.rows(); !block.ok() || !Admit(block, &rows).ok())
        break;
    }
    return true;
  }

  absl::Status Admit(const Block& block, int64_t* rows) const override {
    const Column& column = block.columns()[0];
    for (int64_t row = 0; row < std::min(column.RowsWithOwnShape(), *rows);
         ++row) {
      if (absl::Status status = CheckRow(column.RowShape(row)); !status.ok()) {
        *rows = row + 1;
        return WithOrigin(status, block.origins().From(row).Describe());
      }
    }
    return absl::OkStatus();
  }

  absl::Status Check(absl::Span<const Block>) const override {
    return absl::OkStatus();
  }

  absl::Status CheckRow(const TensorShape& shape) const {
    // Programs match on stock's words.
    const auto message = [&](const char* fault) {
      return absl::StrCat("An element of shape ", shape.DebugString(), " is ",
                          fault, " the row shape ",
                          PartialTensorShape(limits_).DebugString(),
                          " of a sparse batch.");
    };
    if (shape.dims() != static_cast<int>(limits_.size()))
      return absl::InvalidArgumentError(message("incompatible with"));
    for (int d = 0; d < shape.dims(); ++d) {
      if (limits_[d] >= 0 && shape.dim_size(d) > limits_[d])
        return absl::DataLossError(message("larger than"));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Element> Assemble(std::vector<Block> parts,
                                   int64_t rows) const override {
    const int rank = limits_.size();
    Tensor dense_shape(DT_INT64, {rank + 1});
    auto* const dims = static_cast<int64_t*>(dense_shape.data());
    dims[0] = rows;
    absl::c_copy(limits_, dims + 1);
    std::vector<TensorShape> shapes;
    int64_t total = 0;
    for (const Block& part : parts) {
      for (int64_t row = 0; row < part.rows(); ++row) {
        const auto& shape =
            shapes.emplace_back(part.columns()[0].RowShape(row));
        total += shape.num_elements();
        for (int d = 0; d < rank; ++d)
          dims[d + 1] = std::max(dims[d + 1], shape.dim_size(d));
      }
    }
    ABSL_ASSIGN_OR_RETURN(
        Tensor indices,
        AllocateRows(cpu_allocator(), DT_INT64, total, {rank + 1}));
    auto* index = static_cast<int64_t*>(indices.data());
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < shapes[row].num_elements(); ++i) {
        int64_t rest = i;
        for (int d = rank; d > 0; --d) {
          index[d] = rest % shapes[row].dim_size(d - 1);
          rest /= shapes[row].dim_size(d - 1);
        }
        index[0] = row;
        index += rank + 1;
      }
    }
    ABSL_ASSIGN_OR_RETURN(
        Tensor values, AllocateRows(cpu_allocator(),
                                    parts[0].columns()[0].dtype(), total, {}));
    int64_t at = 0;
    for (Block& part : parts)
      at = part.columns()[0].MoveRows(0, part.rows(), &values, at);
    Tensor sparse(DT_VARIANT, {3});
    auto* const fields = static_cast<Variant*>(sparse.data());
    fields[0] = std::move(indices);
    fields[1] = std::move(values);
    fields[2] = std::move(dense_shape);
    return Element{std::move(sparse)};
  }

  // For each dimension of a row, its size in the batch, or -1.
  const absl::Span<const int64_t> limits_;
};

}  // namespace

const OperatorKind kBatchOperator = {"BlockBatch", Make<Batch>};
const OperatorKind kPaddedBatchOperator = {"PaddedBatch", Make<PaddedBatch>};
const OperatorKind kSparseBatchOperator = {"SparseBatch", Make<SparseBatch>};

}  // namespace vectorized
}  // namespace tensorflow
