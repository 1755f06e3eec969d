// SPDX-License-Identifier: Apache-2.0
// The `flat_map` over file names behind TFRecordDataset, TextLineDataset and
// FixedLengthRecordDataset, a block at a time.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/blocks/shared_function.h"
#include "tensorflow/core/kernels/vectorized/blocks/stand_in_dataset.h"
#include "tensorflow/core/kernels/vectorized/common/checkpoint.h"

namespace tensorflow {
namespace vectorized {
namespace {

using data::DatasetBase;
using data::IteratorBase;
using data::IteratorContext;

constexpr char kEnded[] = "ended";
constexpr char kFilesOpened[] = "files_opened";
constexpr char kFile[] = "file";

class BlockFlatMapDataset : public StandInDataset {
 public:
  BlockFlatMapDataset(OpKernelContext* ctx, const DatasetBase* original,
                      core::RefCountPtr<DatasetBase> files,
                      DatasetFunction open)
      : StandInDataset(ctx, original),
        files_(std::move(files)),
        open_(ctx, std::move(open)) {}

 protected:
  std::unique_ptr<IteratorBase> MakeIteratorInternal(
      const std::string& prefix) const override;

 private:
  class Iterator;

  const core::RefCountPtr<DatasetBase> files_;
  const SharedFunction open_;
};

class BlockFlatMapDataset::Iterator
    : public StandInIterator<BlockFlatMapDataset> {
 public:
  using StandInIterator::StandInIterator;

  absl::Status Initialize(IteratorContext* ctx) override {
    absl::MutexLock lock(mu_);
    ABSL_RETURN_IF_ERROR(
        dataset()->files_->MakeIterator(ctx, this, prefix(), &files_));
    return dataset()->open_.Instantiate();
  }

 protected:
  void ReadInternal(IteratorContext* ctx, Budget* budget,
                    Blocks* out) override {
    absl::MutexLock lock(mu_);
    const size_t size = out->size();
    while (out->size() == size) {
      if (const absl::Status status = OpenNext(ctx); !status.ok()) {
        return Spend(Block::Error(status), budget, out);
      }
      IteratorContext reader_ctx = ReaderContext(ctx);
      // The end of a file comes in a read of its own, and costs nothing.
      Budget left = *budget;
      while (!budget->spent()) {
        left = *budget;
        reader_.Read(&reader_ctx, budget, out);
      }
      ctx->MergeCheckpoint(reader_ctx.checkpoint());
      if (!out->back().end()) return;
      out->pop_back();
      *budget = left;
      ctx->PurgeCheckpoint(reader_.iterator()->prefix());
      reader_.Reset();
      file_.clear();
    }
  }

  std::shared_ptr<data::model::Node> CreateNode(
      IteratorContext*, data::model::Node::Args args) const override {
    return data::model::MakeUnknownRatioNode(std::move(args));
  }

  absl::Status SaveInternal(data::SerializationContext* ctx,
                            data::IteratorStateWriter* writer) override {
    absl::MutexLock lock(mu_);
    ABSL_RETURN_IF_ERROR(writer->WriteScalar(prefix(), kEnded, ended_));
    ABSL_RETURN_IF_ERROR(SaveInput(ctx, writer, files_));
    ABSL_RETURN_IF_ERROR(
        writer->WriteScalar(prefix(), kFilesOpened, files_opened_));
    ABSL_RETURN_IF_ERROR(WriteTensors(writer, prefix(), kFile, file_));
    if (file_.empty()) return absl::OkStatus();
    return SaveInput(ctx, writer, reader_.iterator());
  }

  absl::Status RestoreInternal(IteratorContext* ctx,
                               data::IteratorStateReader* reader) override {
    absl::MutexLock lock(mu_);
    int64_t ended;
    ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kEnded, &ended));
    reader_.Reset();
    file_.clear();
    ended_ = ended;
    ABSL_RETURN_IF_ERROR(RestoreInput(ctx, reader, files_));
    ABSL_RETURN_IF_ERROR(
        reader->ReadScalar(prefix(), kFilesOpened, &files_opened_));
    ABSL_ASSIGN_OR_RETURN(std::vector<Tensor> file,
                          ReadTensors(ctx, reader, prefix(), kFile));
    if (file.empty()) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(Open(ctx, std::move(file)));
    return RestoreInput(ctx, reader, reader_.iterator());
  }

 private:
  // Timing each record for the autotuner costs more than reading it, and a
  // reader has nothing to tune.
  static IteratorContext ReaderContext(IteratorContext* ctx) {
    IteratorContext::Params params(ctx);
    params.model = nullptr;
    params.split_providers.clear();
    return IteratorContext(std::move(params));
  }

  // Opens the next file unless one is open. Returns OutOfRange at the end.
  absl::Status OpenNext(IteratorContext* ctx)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    if (!file_.empty()) return absl::OkStatus();
    if (ctx->cancellation_manager() != nullptr &&
        ctx->cancellation_manager()->IsCancelled()) {
      return absl::CancelledError("Iterator was cancelled");
    }
    std::vector<Tensor> file;
    bool ended = ended_;
    if (!ended) {
      ABSL_RETURN_IF_ERROR(files_->GetNext(ctx, &file, &ended));
    }
    if ((ended_ = ended)) return Block::End().status();
    ++files_opened_;
    return Open(ctx, std::move(file));
  }

  absl::Status Open(IteratorContext* ctx, std::vector<Tensor> file)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    CallContext call(ctx);
    ABSL_ASSIGN_OR_RETURN(const std::vector<Tensor> result,
                          dataset()->open_.Call(&call, file));
    DatasetBase* records;
    ABSL_RETURN_IF_ERROR(
        data::GetDatasetFromVariantTensor(result[0], &records));
    IteratorContext reader_ctx = ReaderContext(ctx);
    std::unique_ptr<IteratorBase> iterator;
    ABSL_RETURN_IF_ERROR(records->MakeIterator(
        &reader_ctx, this, absl::StrCat(prefix(), "[", files_opened_, "]"),
        &iterator));
    ctx->MergeCheckpoint(reader_ctx.checkpoint());
    reader_.Reset(std::move(iterator));
    file_ = std::move(file);
    return absl::OkStatus();
  }

  absl::Mutex mu_;
  std::unique_ptr<IteratorBase> files_ ABSL_GUARDED_BY(mu_);
  bool ended_ ABSL_GUARDED_BY(mu_) = false;
  int64_t files_opened_ ABSL_GUARDED_BY(mu_) = 0;
  // The element of `files_` that `reader_` reads, or empty.
  std::vector<Tensor> file_ ABSL_GUARDED_BY(mu_);
  BlockInput reader_ ABSL_GUARDED_BY(mu_);
};

std::unique_ptr<IteratorBase> BlockFlatMapDataset::MakeIteratorInternal(
    const std::string& prefix) const {
  return std::make_unique<Iterator>(this, "BlockFlatMap", prefix);
}

class BlockFlatMapDatasetOp : public data::UnaryDatasetOpKernel {
 public:
  explicit BlockFlatMapDatasetOp(OpKernelConstruction* ctx)
      : UnaryDatasetOpKernel(ctx) {
    NameAttrList function;
    OP_REQUIRES_OK(ctx, ctx->GetAttr("f", &function));
    OP_REQUIRES_VALUE(metadata_, ctx,
                      DatasetFunction::MakeMetadata(ctx, function));
  }

 private:
  void MakeDataset(OpKernelContext* ctx, DatasetBase* original,
                   DatasetBase** output) override {
    OP_REQUIRES_VALUE(auto files, ctx, InputDataset(ctx, 1));
    OP_REQUIRES_VALUE(const std::vector<Tensor> captured, ctx,
                      InputTensors(ctx, "other_arguments"));
    OP_REQUIRES_VALUE(DatasetFunction open, ctx,
                      DatasetFunction::Capture(ctx, metadata_, captured));
    *output = new BlockFlatMapDataset(ctx, original, std::move(files),
                                      std::move(open));
  }

  DatasetFunction::Metadata metadata_;
};

REGISTER_KERNEL_BUILDER(Name("_BlockFlatMapDataset").Device(DEVICE_CPU),
                        BlockFlatMapDatasetOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
