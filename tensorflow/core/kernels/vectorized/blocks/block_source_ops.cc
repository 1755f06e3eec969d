// SPDX-License-Identifier: Apache-2.0
// `range` and `from_tensor_slices`, shuffled or not, a block at a time.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/status/status_macros.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/blocks/seed_generators.h"
#include "tensorflow/core/kernels/vectorized/blocks/shuffle_order.h"
#include "tensorflow/core/kernels/vectorized/blocks/stand_in_dataset.h"
#include "tensorflow/core/kernels/vectorized/common/checkpoint.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"

namespace tensorflow {
namespace vectorized {
namespace {

using data::DatasetBase;
using data::IteratorBase;
using data::IteratorContext;

constexpr char kPosition[] = "position";
constexpr char kEpoch[] = "epoch";
constexpr char kSeed[] = "seed";
constexpr char kSeed2[] = "seed2";
constexpr char kDraws[] = "draws";

using Columns = absl::StatusOr<std::vector<Tensor>>;

Block ToBlock(Columns columns, int64_t rows) {
  return columns.ok() ? Block::Stacked(*std::move(columns), rows)
                      : Block::Error(columns.status());
}

// A source whose rows can be had by their numbers.
class IndexedSource : public SourceStandIn {
 public:
  IndexedSource(OpKernelContext* ctx, const DatasetBase* original, int64_t size)
      : SourceStandIn(ctx, original), size_(size) {}

  int64_t size() const { return size_; }

  virtual int64_t RowBytes(int64_t row) const = 0;
  virtual bool RowsHaveOneSize() const { return true; }

  virtual Columns Rows(Allocator* allocator, int64_t begin,
                       int64_t count) const = 0;

 protected:
  std::unique_ptr<IteratorBase> MakeIteratorInternal(
      const std::string& prefix) const override;

 private:
  const int64_t size_;
};

class SequentialIterator : public StandInIterator<IndexedSource> {
 public:
  using StandInIterator::StandInIterator;

 protected:
  void ReadInternal(IteratorContext* ctx, Budget* budget,
                    Blocks* out) override {
    absl::MutexLock lock(mu_);
    const int64_t left = dataset()->size() - position_;
    if (left == 0) return Spend(Block::End(), budget, out);
    int64_t rows = std::min(left, budget->rows);
    if (dataset()->RowsHaveOneSize()) {
      rows = std::min(rows, budget->RowsOf(dataset()->RowBytes(position_)));
    } else if (budget->bytes != Budget::kNoLimit) {
      const int64_t most = std::exchange(rows, 0);
      for (int64_t bytes = 0; rows < most && bytes < budget->bytes;) {
        bytes += dataset()->RowBytes(position_ + rows++);
      }
    }
    Spend(ToBlock(dataset()->Rows(ctx->allocator({}), position_, rows), rows),
          budget, out);
    position_ += rows;
  }

  std::shared_ptr<data::model::Node> CreateNode(
      IteratorContext*, data::model::Node::Args args) const override {
    return data::model::MakeSourceNode(std::move(args));
  }

  absl::Status SaveInternal(data::SerializationContext*,
                            data::IteratorStateWriter* writer) override {
    absl::MutexLock lock(mu_);
    return writer->WriteScalar(prefix(), kPosition, position_);
  }

  absl::Status RestoreInternal(IteratorContext*,
                               data::IteratorStateReader* reader) override {
    absl::MutexLock lock(mu_);
    int64_t position;
    ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kPosition, &position));
    if (position != dataset()->size()) {
      ABSL_RETURN_IF_ERROR(
          CheckRestored(prefix(), kPosition, position, dataset()->size()));
    }
    position_ = position;
    return absl::OkStatus();
  }

 private:
  absl::Mutex mu_;
  int64_t position_ ABSL_GUARDED_BY(mu_) = 0;
};

std::unique_ptr<IteratorBase> IndexedSource::MakeIteratorInternal(
    const std::string& prefix) const {
  return std::make_unique<SequentialIterator>(this, "BlockSource", prefix);
}

class RangeSource : public IndexedSource {
 public:
  RangeSource(OpKernelContext* ctx, const DatasetBase* original, int64_t start,
              int64_t stop, int64_t step)
      : IndexedSource(ctx, original, Length(start, stop, step)),
        start_(start),
        step_(step) {}

  int64_t RowBytes(int64_t) const override { return sizeof(int64_t); }

  Columns Rows(Allocator* allocator, int64_t begin,
               int64_t count) const override {
    const DataType dtype = output_dtypes()[0];
    ABSL_ASSIGN_OR_RETURN(Tensor column,
                          AllocateRows(allocator, dtype, count, {}));
    switch (dtype) {
      case DT_INT64:
        return Fill<int64_t>(begin, std::move(column));
      case DT_INT32:
        return Fill<int32_t>(begin, std::move(column));
      case DT_FLOAT:
        return Fill<float>(begin, std::move(column));
      case DT_DOUBLE:
        return Fill<double>(begin, std::move(column));
      default:
        return absl::InternalError(
            absl::StrCat("No block range of type ", DataTypeString(dtype)));
    }
  }

 private:
  static int64_t Length(absl::int128 start, absl::int128 stop, int64_t step) {
    const absl::int128 length =
        (stop - start + step - (step > 0 ? 1 : -1)) / step;
    return static_cast<int64_t>(
        std::clamp<absl::int128>(length, 0, Budget::kNoLimit));
  }

  template <typename T>
  std::vector<Tensor> Fill(uint64_t begin, Tensor column) const {
    T* values = column.flat<T>().data();
    // Unsigned, since a product may overflow where the sum does not.
    uint64_t value = start_ + begin * step_;
    for (int64_t i = 0, n = column.NumElements(); i < n; ++i, value += step_) {
      values[i] = static_cast<T>(static_cast<int64_t>(value));
    }
    return {std::move(column)};
  }

  const uint64_t start_;
  const uint64_t step_;
};

class SliceSource : public IndexedSource {
 public:
  SliceSource(OpKernelContext* ctx, const DatasetBase* original,
              std::vector<Tensor> components)
      : IndexedSource(ctx, original, components[0].dim_size(0)),
        components_(std::move(components)) {
    for (const Tensor& component : components_) {
      if (!DataTypeCanUseMemcpy(component.dtype())) {
        varying_.push_back(component);
      } else if (size() > 0) {
        fixed_bytes_ += HeldBytes(component) / size();
      }
    }
  }

  int64_t RowBytes(int64_t row) const override {
    int64_t bytes = fixed_bytes_;
    for (const Tensor& component : varying_) {
      bytes += HeldBytesOfRows(component, row, 1);
    }
    return bytes;
  }
  bool RowsHaveOneSize() const override { return varying_.empty(); }

  Columns Rows(Allocator* allocator, int64_t begin,
               int64_t count) const override {
    std::vector<Tensor> columns = components_;
    for (Tensor& column : columns) {
      ABSL_ASSIGN_OR_RETURN(column,
                            SliceRows(allocator, column, begin, begin + count));
    }
    return columns;
  }

  Columns Gather(Allocator* allocator, absl::Span<const int64_t> rows) const {
    std::vector<Tensor> columns = components_;
    for (Tensor& column : columns) {
      ABSL_ASSIGN_OR_RETURN(column, GatherRows(allocator, column, rows));
    }
    return columns;
  }

 private:
  const std::vector<Tensor> components_;
  std::vector<Tensor> varying_;
  int64_t fixed_bytes_ = 0;
};

struct Shuffle {
  SeedGenerators generator;
  int64_t buffer_size;
  int64_t epochs;  // Or -1 for ever.
};

class ShuffledSource : public SliceSource {
 public:
  ShuffledSource(OpKernelContext* ctx, const DatasetBase* original,
                 std::vector<Tensor> components, Shuffle shuffle)
      : SliceSource(ctx, original, std::move(components)),
        shuffle_(std::move(shuffle)) {}

  const Shuffle& shuffle() const { return shuffle_; }

 protected:
  std::unique_ptr<IteratorBase> MakeIteratorInternal(
      const std::string& prefix) const override;

 private:
  const Shuffle shuffle_;
};

// Draws seeds when stock does: once at the start, and then for the first
// element of each later epoch.
class ShuffledIterator : public StandInIterator<ShuffledSource> {
 public:
  using StandInIterator::StandInIterator;

  absl::Status Initialize(IteratorContext*) override {
    absl::MutexLock lock(mu_);
    shuffle().generator.front().GenerateSeeds(&seed_, &seed2_);
    StartEpoch();
    return absl::OkStatus();
  }

 protected:
  void ReadInternal(IteratorContext* ctx, Budget* budget,
                    Blocks* out) override {
    absl::MutexLock lock(mu_);
    const int64_t size = dataset()->size();
    int64_t most = budget->rows;
    if (order_->position() == size) {
      if (size == 0 || epoch_ + 1 == shuffle().epochs) {
        return Spend(Block::End(), budget, out);
      }
      ++epoch_;
      shuffle().generator.front().GenerateSeeds(&seed_, &seed2_);
      StartEpoch();
      most = 1;  // So that a reader can tell which row drew the seeds.
    }
    most = std::min(most, size - order_->position());
    std::vector<int64_t> rows;
    for (int64_t bytes = 0;
         static_cast<int64_t>(rows.size()) < most && bytes < budget->bytes;) {
      bytes += dataset()->RowBytes(rows.emplace_back(order_->Next()));
    }
    Spend(ToBlock(dataset()->Gather(ctx->allocator({}), rows), rows.size()),
          budget, out);
  }

  std::shared_ptr<data::model::Node> CreateNode(
      IteratorContext*, data::model::Node::Args args) const override {
    return data::model::MakeSourceNode(std::move(args));
  }

  absl::Status SaveInternal(data::SerializationContext*,
                            data::IteratorStateWriter* writer) override {
    absl::MutexLock lock(mu_);
    ABSL_RETURN_IF_ERROR(
        writer->WriteScalar(prefix(), kDraws, shuffle().generator.draws()[0]));
    ABSL_RETURN_IF_ERROR(writer->WriteScalar(prefix(), kSeed, seed_));
    ABSL_RETURN_IF_ERROR(writer->WriteScalar(prefix(), kSeed2, seed2_));
    ABSL_RETURN_IF_ERROR(writer->WriteScalar(prefix(), kEpoch, epoch_));
    return writer->WriteScalar(prefix(), kPosition, order_->position());
  }

  absl::Status RestoreInternal(IteratorContext*,
                               data::IteratorStateReader* reader) override {
    absl::MutexLock lock(mu_);
    int64_t draws, position;
    ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kDraws, &draws));
    ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kSeed, &seed_));
    ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kSeed2, &seed2_));
    ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kEpoch, &epoch_));
    ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kPosition, &position));
    ABSL_RETURN_IF_ERROR(
        CheckRestored(prefix(), kPosition, position, dataset()->size() + 1));
    if (shuffle().epochs > 0) {
      ABSL_RETURN_IF_ERROR(
          CheckRestored(prefix(), kEpoch, epoch_, shuffle().epochs));
    }
    shuffle().generator.Rewind({draws});
    StartEpoch();
    while (order_->position() < position) order_->Next();
    return absl::OkStatus();
  }

 private:
  const Shuffle& shuffle() const { return dataset()->shuffle(); }

  void StartEpoch() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    order_.emplace(dataset()->size(), shuffle().buffer_size, seed_, seed2_);
  }

  absl::Mutex mu_;
  int64_t seed_ ABSL_GUARDED_BY(mu_) = 0;
  int64_t seed2_ ABSL_GUARDED_BY(mu_) = 0;
  int64_t epoch_ ABSL_GUARDED_BY(mu_) = 0;
  std::optional<ShuffleOrder> order_ ABSL_GUARDED_BY(mu_);
};

std::unique_ptr<IteratorBase> ShuffledSource::MakeIteratorInternal(
    const std::string& prefix) const {
  return std::make_unique<ShuffledIterator>(this, "BlockShuffle", prefix);
}

// The kernels of the originals have checked the arguments.

class BlockRangeDatasetOp : public data::UnaryDatasetOpKernel {
 public:
  using UnaryDatasetOpKernel::UnaryDatasetOpKernel;

 private:
  void MakeDataset(OpKernelContext* ctx, DatasetBase* original,
                   DatasetBase** output) override {
    const auto value = [ctx](int i) {
      return ctx->input(i).scalar<int64_t>()();
    };
    *output = new RangeSource(ctx, original, value(1), value(2), value(3));
  }
};

class BlockSliceDatasetOp : public data::UnaryDatasetOpKernel {
 public:
  explicit BlockSliceDatasetOp(OpKernelConstruction* ctx)
      : UnaryDatasetOpKernel(ctx) {
    OP_REQUIRES_OK(ctx, ctx->GetAttr("buffer_size", &buffer_size_));
    OP_REQUIRES_OK(ctx, ctx->GetAttr("count", &epochs_));
  }

 private:
  void MakeDataset(OpKernelContext* ctx, DatasetBase* original,
                   DatasetBase** output) override {
    OP_REQUIRES_VALUE(std::vector<Tensor> components, ctx,
                      InputTensors(ctx, "components"));
    OP_REQUIRES_VALUE(SeedGenerators generator, ctx,
                      SeedGenerators::FromInput(ctx, "seed_generator"));
    *output = generator.empty()
                  ? new SliceSource(ctx, original, std::move(components))
                  : new ShuffledSource(ctx, original, std::move(components),
                                       {generator, buffer_size_, epochs_});
  }

  int64_t buffer_size_;
  int64_t epochs_;
};

REGISTER_KERNEL_BUILDER(Name("_BlockRangeDataset").Device(DEVICE_CPU),
                        BlockRangeDatasetOp);
REGISTER_KERNEL_BUILDER(Name("_BlockSliceDataset").Device(DEVICE_CPU),
                        BlockSliceDatasetOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
