// SPDX-License-Identifier: Apache-2.0
// `batch` over an input that hands over blocks.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/blocks/stand_in_dataset.h"

namespace tensorflow {
namespace vectorized {
namespace {

using data::DatasetBase;
using data::IteratorBase;
using data::IteratorContext;

constexpr char kEnded[] = "ended";

struct Arguments {
  int64_t batch_size;
  bool drop_remainder;
  // An error in a plain batch costs the rows before it. Fused with a map, it
  // costs the rows after it too, and rows need only have the same size.
  bool fused;
};

absl::Status CheckShapes(const Blocks& blocks, bool fused) {
  int64_t row = 0;
  for (const Block& block : blocks) {
    const Block& first = blocks.front();
    if (!block.StacksWith(first)) {
      for (int i = 0; i < first.num_components(); ++i) {
        const TensorShape expected = first.ElementShape(i);
        const TensorShape got = block.ElementShape(i);
        if (fused ? got.num_elements() == expected.num_elements()
                  : got == expected) {
          continue;
        }
        return absl::InvalidArgumentError(absl::StrCat(
            "Cannot batch tensors with different shapes in component ", i,
            ". First element had shape ", expected.DebugString(),
            " and element ", row, " had shape ", got.DebugString(), "."));
      }
    }
    row += block.rows();
  }
  return absl::OkStatus();
}

class BlockBatchDataset : public StandInDataset {
 public:
  BlockBatchDataset(OpKernelContext* ctx, const DatasetBase* original,
                    core::RefCountPtr<DatasetBase> rows, const Arguments& args)
      : StandInDataset(ctx, original), rows_(std::move(rows)), args_(args) {}

 protected:
  std::unique_ptr<IteratorBase> MakeIteratorInternal(
      const std::string& prefix) const override;

 private:
  class Iterator;

  const core::RefCountPtr<DatasetBase> rows_;
  const Arguments args_;
};

class BlockBatchDataset::Iterator
    : public data::DatasetIterator<BlockBatchDataset> {
 public:
  using DatasetIterator::DatasetIterator;

  bool SymbolicCheckpointCompatible() const override { return true; }

  absl::Status Initialize(IteratorContext* ctx) override {
    absl::MutexLock lock(mu_);
    return OpenInput(ctx, this, dataset()->rows_.get(), &input_);
  }

 protected:
  absl::Status GetNextInternal(IteratorContext* ctx,
                               std::vector<Tensor>* out_tensors,
                               bool* end_of_sequence) override {
    const Arguments& args = dataset()->args_;
    *end_of_sequence = false;
    Blocks blocks;
    const absl::Status status = Collect(ctx, &blocks);
    if (args.fused) {
      ABSL_RETURN_IF_ERROR(CheckShapes(blocks, args.fused));
    }
    if (!absl::IsOutOfRange(status)) {
      ABSL_RETURN_IF_ERROR(status);
    } else if (blocks.empty() || args.drop_remainder) {
      *end_of_sequence = true;
      return absl::OkStatus();
    }
    if (!args.fused) {
      ABSL_RETURN_IF_ERROR(CheckShapes(blocks, args.fused));
    }
    AllocatorAttributes attributes;
    attributes.set_gpu_compatible(true);
    ABSL_ASSIGN_OR_RETURN(*out_tensors, Block::Stack(ctx->allocator(attributes),
                                                     std::move(blocks)));
    return absl::OkStatus();
  }

  std::shared_ptr<data::model::Node> CreateNode(
      IteratorContext*, data::model::Node::Args args) const override {
    return data::model::MakeUnknownRatioNode(std::move(args));
  }

  absl::Status SaveInternal(data::SerializationContext* ctx,
                            data::IteratorStateWriter* writer) override {
    absl::MutexLock lock(mu_);
    ABSL_RETURN_IF_ERROR(writer->WriteScalar(prefix(), kEnded, ended_));
    // Even after its end, a shuffle holds the seeds of the epochs to come.
    return SaveInput(ctx, writer, input_.iterator());
  }

  absl::Status RestoreInternal(IteratorContext* ctx,
                               data::IteratorStateReader* reader) override {
    absl::MutexLock lock(mu_);
    int64_t ended;
    ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kEnded, &ended));
    ended_ = ended;
    return RestoreInput(ctx, reader, input_.iterator());
  }

 private:
  // Reads the rows of one batch up to the first error or the end, and returns
  // that.
  absl::Status Collect(IteratorContext* ctx, Blocks* blocks) {
    absl::MutexLock lock(mu_);
    const Arguments& args = dataset()->args_;
    absl::Status status;
    Blocks lost;
    for (int64_t left = args.batch_size; left > 0;) {
      if (ended_) {
        status.Update(Block::End().status());
        break;
      }
      Blocks* out = status.ok() ? blocks : &lost;
      const size_t size = out->size();
      Budget budget{left};
      input_.Read(ctx, &budget, out);
      for (size_t i = size; i < out->size(); ++i) left -= (*out)[i].rows();
      if (out->back().ok()) continue;
      const Block error = std::move(out->back());
      out->pop_back();
      status.Update(error.status());
      ended_ = error.end();
      if (!args.fused || absl::IsCancelled(error.status())) break;
    }
    return status;
  }

  absl::Mutex mu_;
  BlockInput input_ ABSL_GUARDED_BY(mu_);
  bool ended_ ABSL_GUARDED_BY(mu_) = false;
};

std::unique_ptr<IteratorBase> BlockBatchDataset::MakeIteratorInternal(
    const std::string& prefix) const {
  return std::make_unique<Iterator>(Iterator::Params{
      this, data::name_utils::IteratorPrefix("BlockBatch", prefix)});
}

class BlockBatchDatasetOp : public data::UnaryDatasetOpKernel {
 public:
  explicit BlockBatchDatasetOp(OpKernelConstruction* ctx)
      : UnaryDatasetOpKernel(ctx) {
    OP_REQUIRES_OK(ctx, ctx->GetAttr("batch_size", &args_.batch_size));
    OP_REQUIRES_OK(ctx, ctx->GetAttr("drop_remainder", &args_.drop_remainder));
    OP_REQUIRES_OK(ctx, ctx->GetAttr("fused", &args_.fused));
  }

 private:
  void MakeDataset(OpKernelContext* ctx, DatasetBase* original,
                   DatasetBase** output) override {
    OP_REQUIRES_VALUE(auto rows, ctx, InputDataset(ctx, 1));
    *output = new BlockBatchDataset(ctx, original, std::move(rows), args_);
  }

  Arguments args_;
};

REGISTER_KERNEL_BUILDER(Name("_BlockBatchDataset").Device(DEVICE_CPU),
                        BlockBatchDatasetOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
