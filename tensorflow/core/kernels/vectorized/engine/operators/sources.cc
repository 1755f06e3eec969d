// SPDX-License-Identifier: Apache-2.0
// Sources whose rows can be had by their numbers.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/epoch_random.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/shuffle_order.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"

namespace tensorflow {
namespace vectorized {
namespace {

class IndexedSource : public Operator {
 public:
  using Operator::Operator;

  void Read(const Demand& demand, Blocks* out) override {
    if (position_ == size_) return out->push_back(Block::End());
    const int64_t most =
        size_ < 0 ? demand.rows : std::min(demand.rows, size_ - position_);
    Block& block = out->emplace_back(Rows(position_, most, demand.bytes));
    if (block.ok() && block.origins().empty() && scope().names_rows)
      block.origins() = scope().outer.Divided(kNoLimit);
    position_ += block.rows();
  }

  absl::Status Save(Saved* saved) override { return SaveBefore(0, saved); }

  int64_t Rereadable(int64_t rows) override { return rows; }
  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    saved->Put("position", position_ - rows);
    return absl::OkStatus();
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_ASSIGN_OR_RETURN(
        position_, saved.GetCount("position", size_ < 0 ? kNoLimit : size_));
    return absl::OkStatus();
  }

 protected:
  // From one to `most` rows.
  virtual Block Rows(int64_t begin, int64_t most, int64_t bytes) const = 0;

  int64_t size_ = 0;  // Negative if there is no end.

 private:
  int64_t position_ = 0;
};

class Range final : public IndexedSource {
 public:
  using IndexedSource::IndexedSource;

  absl::Status Open() override {
    const absl::int128 start = scope().Int("start"), stop = scope().Int("stop"),
                       step = scope().Int("step");
    size_ = static_cast<int64_t>(std::clamp<absl::int128>(
        (stop - start + step - (step > 0 ? 1 : -1)) / step, 0, kNoLimit));
    return absl::OkStatus();
  }

 private:
  Block Rows(int64_t begin, int64_t most, int64_t bytes) const override {
    const DataType dtype = node().types[0];
    absl::StatusOr<Tensor> stack =
        AllocateRows(RowAllocator(), dtype,
                     std::min(most, 1 + bytes / DataTypeSize(dtype)), {});
    if (!stack.ok()) return Block::Error(stack.status());
    const auto fill = [&](auto zero) {
      auto* values = static_cast<decltype(zero)*>(stack->data());
      // Unsigned, since a product may overflow where the sum does not.
      const uint64_t step = scope().Int("step");
      uint64_t value = scope().Int("start") + begin * step;
      for (int64_t i = 0, n = stack->NumElements(); i < n; ++i, value += step) {
        values[i] = static_cast<int64_t>(value);
      }
    };
    dtype == DT_INT64   ? fill(int64_t{})
    : dtype == DT_INT32 ? fill(int32_t{})
    : dtype == DT_FLOAT ? fill(float{})
                        : fill(double{});
    return Block({Column::Stacked(*std::move(stack))});
  }
};

// The tensors of `from_tensor_slices`.
class Table {
 public:
  explicit Table(const Scope& scope) {
    for (const Tensor& tensor : scope.arguments("components")) {
      all_->columns().push_back(Column::Stacked(tensor));
      if (!DataTypeCanUseMemcpy(tensor.dtype())) {
        varying_.push_back(all_->columns().back());
      } else {
        fixed_bytes_ += RowScalars(tensor) * DataTypeSize(tensor.dtype());
      }
    }
    if (!scope.names_rows) return;
    all_->origins() = scope.outer.Divided(all_->rows());
    all_->origins().Add(Origins({Source::Make(Source::Kind::kArray)}));
  }

  const Block& all() const { return *all_; }

  Block Pick(std::vector<int64_t> rows) const {
    int64_t bytes = rows.size() * fixed_bytes_;
    for (const Column& column : varying_) {
      for (const int64_t row : rows) bytes += column.RowBytes(row);
    }
    const int64_t count = rows.size();
    return Block::Picked(count, bytes, [all = all_, rows = std::move(rows)] {
      return all->Pick(rows);
    });
  }

  // How many rows it takes to fill `bytes`, if all have one size.
  std::optional<int64_t> FitAny(int64_t most, int64_t bytes) const {
    if (!varying_.empty()) return std::nullopt;
    return fixed_bytes_ == 0
               ? most
               : std::min(most,
                          1 + std::max<int64_t>(bytes - 1, 0) / fixed_bytes_);
  }

  // How many of the rows `row_at(0)`, `row_at(1)`, ... it takes to fill
  // `bytes`.
  template <typename RowAt>
  int64_t Fit(int64_t most, int64_t bytes, RowAt row_at) const {
    int64_t rows = 0;
    for (; rows < most && bytes > 0; ++rows) {
      const int64_t row = row_at(rows);
      bytes -= fixed_bytes_;
      for (const Column& column : varying_) bytes -= column.RowBytes(row);
    }
    return rows;
  }

 private:
  const std::shared_ptr<Block> all_ =
      std::make_shared<Block>(std::vector<Column>());
  std::vector<Column> varying_;
  int64_t fixed_bytes_ = 0;
};

class Slices final : public IndexedSource {
 public:
  explicit Slices(const Scope& scope) : IndexedSource(scope), table_(scope) {}

  absl::Status Open() override {
    size_ = table_.all().rows();
    return absl::OkStatus();
  }

 private:
  Block Rows(int64_t begin, int64_t most, int64_t bytes) const override {
    std::optional<int64_t> rows = table_.FitAny(most, bytes);
    if (!rows)
      rows = table_.Fit(most, bytes, [&](int64_t i) { return begin + i; });
    return table_.all().Slice(begin, begin + *rows);
  }

  const Table table_;
};

// `from_tensors`, alone or repeated.
class Constant final : public IndexedSource {
 public:
  using IndexedSource::IndexedSource;

  absl::Status Open() override {
    const bool repeated = !node().inputs.empty();
    const Scope source = repeated ? scope().Input(0) : scope();
    element_ = source.arguments("components");
    size_ = repeated ? scope().Int("count") : 1;
    return absl::OkStatus();
  }

 private:
  Block Rows(int64_t, int64_t most, int64_t) const override {
    std::vector<Column> columns;
    for (const Tensor& component : element_) {
      columns.push_back((scope().nested ? Column::Shared : Column::Lasting)(
          component, std::min(most, BlockSizer::kMaxRows)));
    }
    return Block(std::move(columns));
  }

  std::vector<Tensor> element_;
};

class Random final : public Operator {
 public:
  using Operator::Operator;

  absl::Status Open() override {
    if (scope().Has("seed_generator")) return random_.Open(scope());
    random_.Open(scope().Int("seed"), scope().Int("seed2"));
    return absl::OkStatus();
  }

  void Read(const Demand& demand, Blocks* out) override {
    const int64_t rows =
        std::min<int64_t>(demand.rows, 1 + demand.bytes / sizeof(int64_t));
    absl::StatusOr<Tensor> stack =
        AllocateRows(RowAllocator(), DT_INT64, rows, {});
    if (!stack.ok()) return out->push_back(Block::Error(stack.status()));
    std::generate_n(static_cast<int64_t*>(stack->data()), rows,
                    [this] { return random_.Next(); });
    out->push_back(Block({Column::Stacked(*std::move(stack))}));
  }

  absl::Status Save(Saved* saved) override { return SaveBefore(0, saved); }

  int64_t Rereadable(int64_t rows) override { return rows; }
  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    random_.Save(saved, rows);
    return absl::OkStatus();
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_ASSIGN_OR_RETURN(const int64_t position,
                          random_.Restore(saved, kNoLimit));
    random_.Skip(position);
    return absl::OkStatus();
  }

 private:
  EpochRandom random_;
};

// A shuffle of `from_tensor_slices`, which holds only the numbers of rows.
class ShuffledSlices final : public Operator {
 public:
  explicit ShuffledSlices(const Scope& scope)
      : Operator(scope), table_(scope.Input(0)) {}

  absl::Status Open() override {
    return order_.Open(scope(), table_.all().rows());
  }

  void Read(const Demand& demand, Blocks* out) override {
    if (!order_.HasNext(demand, out)) return;
    const int64_t most = std::min(demand.rows, order_.left());
    std::vector<int64_t> rows;
    if (const std::optional<int64_t> count =
            table_.FitAny(most, demand.bytes)) {
      rows = order_.Next(*count);
    } else {
      table_.Fit(most, demand.bytes,
                 [&](int64_t) { return rows.emplace_back(order_.Next()); });
    }
    out->push_back(scope().takes_picks ? table_.Pick(std::move(rows))
                                       : table_.all().Pick(rows));
  }

  absl::Status Save(Saved* saved) override { return SaveBefore(0, saved); }

  int64_t Rereadable(int64_t rows) override {
    return std::min(rows, order_.position());
  }
  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    order_.SaveBefore(rows, saved);
    return absl::OkStatus();
  }

  absl::Status Restore(const Saved& saved) override {
    return order_.Restore(saved);
  }

 private:
  const Table table_;
  ShuffleOrder order_;
};

}  // namespace

const OperatorKind kRangeOperator = {"Range", Make<Range>};
const OperatorKind kSlicesOperator = {"Slices", Make<Slices>};
const OperatorKind kRandomOperator = {"Random", Make<Random>};
const OperatorKind kTensorOperator = {"Tensor", Make<Constant>};
const OperatorKind kRepeatedTensorOperator = {"RepeatedTensor", Make<Constant>};
const OperatorKind kShuffledSlicesOperator = {"ShuffledSlices",
                                              Make<ShuffledSlices>};

}  // namespace vectorized
}  // namespace tensorflow
