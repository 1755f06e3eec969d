// SPDX-License-Identifier: Apache-2.0
// The op's input is a dataset of the names of files and their indexes, so that
// auto-sharding can put its `shard` between the two.

#include "tensorflow/core/kernels/vectorized/tfrecord/indexed/indexed_dataset.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/data/dataset_utils.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/graph/graph.h"
#include "tensorflow/core/kernels/vectorized/common/address_space.h"
#include "tensorflow/core/kernels/vectorized/common/settings.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/indexed/indexed_iterator.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/indexed/indexed_reader.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/record_tensor.h"
#include "tensorflow/core/platform/random.h"
#include "tensorflow/core/platform/threadpool.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Stock's optimizations and `vectorize` each make a dataset again from its
// graph. That graph names the indexes that are loaded already.
class LoadedIndexes {
 public:
  static constexpr char kAttr[] = "_loaded_indexes";

  // Others can find `files` while this lives.
  explicit LoadedIndexes(std::shared_ptr<const IndexedFiles> files) {
    absl::MutexLock lock(mu_);
    All()[id_] = std::move(files);
  }
  ~LoadedIndexes() {
    absl::MutexLock lock(mu_);
    All().erase(id_);
  }

  int64_t id() const { return id_; }

  static IndexedFiles::Files NamedBy(const NodeDef& node) {
    int64_t id;
    if (!TryGetNodeAttr(node, kAttr, &id)) return {};
    absl::MutexLock lock(mu_);
    const auto found = All().find(id);
    return found == All().end() ? IndexedFiles::Files()
                                : found->second->files();
  }

 private:
  using Table = std::map<int64_t, std::shared_ptr<const IndexedFiles>>;

  static Table& All() {
    static absl::NoDestructor<Table> all;
    return *all;
  }

  static inline absl::Mutex mu_{absl::kConstInit};
  const int64_t id_ = random::New64();
};

class IndexedDataset : public data::DatasetBase {
 public:
  IndexedDataset(OpKernelContext* ctx, const DatasetBase* names,
                 std::shared_ptr<const IndexedFiles> files)
      : DatasetBase(data::DatasetContext(ctx)),
        names_(names),
        files_(std::move(files)),
        loaded_(files_) {
    names_->Ref();
  }
  ~IndexedDataset() override { names_->Unref(); }

  const std::shared_ptr<const IndexedFiles>& files() const { return files_; }

  const DataTypeVector& output_dtypes() const override { return types_; }
  const std::vector<PartialTensorShape>& output_shapes() const override {
    return shapes_;
  }
  std::string DebugString() const override {
    return "IndexedTFRecordDatasetOp::Dataset";
  }
  absl::Status InputDatasets(
      std::vector<const DatasetBase*>* inputs) const override {
    inputs->push_back(names_);
    return absl::OkStatus();
  }
  absl::Status CheckExternalState() const override {
    return names_->CheckExternalState();
  }
  int64_t CardinalityInternal(data::CardinalityOptions) const override {
    return files_->records();
  }

  absl::Status MakeSplitProviders(
      std::vector<std::unique_ptr<data::SplitProvider>>* providers)
      const override {
    providers->push_back(MakeIndexedSplits(*files_));
    return absl::OkStatus();
  }

  absl::Status RandomIndexingCompatible() const override {
    return absl::OkStatus();
  }
  absl::Status Get(OpKernelContext* ctx, int64_t index,
                   std::vector<Tensor>* out_tensors) const override {
    return Get(data::AnyContext(ctx), index, out_tensors);
  }
  absl::Status Get(data::AnyContext, int64_t index,
                   std::vector<Tensor>* out_tensors) const override {
    ABSL_RETURN_IF_ERROR(CheckRandomAccessCompatible(index));
    Tensor record = NewRecordTensor();
    ABSL_RETURN_IF_ERROR(
        IndexedReader(*files_, /*reads_ahead=*/false)
            .Read(index, static_cast<tstring*>(record.data())));
    *out_tensors = {std::move(record)};
    return absl::OkStatus();
  }

 protected:
  std::unique_ptr<data::IteratorBase> MakeIteratorInternal(
      const std::string& prefix) const override {
    return MakeIndexedIterator(this, *files_, prefix);
  }

  absl::Status AsGraphDefInternal(data::SerializationContext* ctx,
                                  DatasetGraphDefBuilder* b,
                                  Node** output) const override {
    std::vector<Node*> inputs(3);
    ABSL_RETURN_IF_ERROR(b->AddInputDataset(ctx, names_, &inputs[0]));
    ABSL_RETURN_IF_ERROR(b->AddScalar(tstring(), &inputs[1]));
    ABSL_RETURN_IF_ERROR(b->AddScalar(files_->buffer_bytes(), &inputs[2]));
    ABSL_RETURN_IF_ERROR(b->AddDataset(this, inputs, output));
    if (ctx->is_graph_rewrite())
      (*output)->AddAttr(LoadedIndexes::kAttr, loaded_.id());
    return absl::OkStatus();
  }

 private:
  const DatasetBase* const names_;
  const std::shared_ptr<const IndexedFiles> files_;
  const LoadedIndexes loaded_;
  const DataTypeVector types_ = {DT_STRING};
  const std::vector<PartialTensorShape> shapes_ = {TensorShape()};
};

class IndexedDatasetOp : public data::UnaryDatasetOpKernel {
 public:
  explicit IndexedDatasetOp(OpKernelConstruction* ctx)
      : UnaryDatasetOpKernel(ctx) {
    OP_REQUIRES_OK(ctx, GetSettings().status());
  }

 private:
  static constexpr int64_t kUsualBufferBytes = 256 << 10;
  static constexpr int64_t kMostBufferBytes = 256 << 20;
  static constexpr size_t kMostThreads = 16;
  static constexpr size_t kFilesForAThread = 4;

  void MakeDataset(OpKernelContext* ctx, data::DatasetBase* input,
                   data::DatasetBase** output) override {
    tstring compression;
    int64_t buffer_bytes;
    OP_REQUIRES_OK(
        ctx, data::ParseScalarArgument(ctx, "compression_type", &compression));
    OP_REQUIRES_OK(
        ctx, data::ParseScalarArgument(ctx, "buffer_size", &buffer_bytes));
    OP_REQUIRES(ctx, buffer_bytes >= -1,
                absl::InvalidArgumentError(
                    absl::StrCat("Expected a `buffer_size` of at least 0, got ",
                                 buffer_bytes, ".")));
    OP_REQUIRES_VALUE(std::vector<IndexedFile> names, ctx, Names(ctx, *input));
    OP_REQUIRES(ctx, compression.empty() || names.empty(),
                names[0].Error(absl::InvalidArgumentError(
                    "a compressed file cannot have an index, so there must be "
                    "no `compression_type`.")));
    OP_REQUIRES_VALUE(IndexedFiles::Files files, ctx, Load(std::move(names)));
    *output = new IndexedDataset(
        ctx, input,
        std::make_shared<IndexedFiles>(
            std::move(files), buffer_bytes < 0
                                  ? kUsualBufferBytes
                                  : std::min(buffer_bytes, kMostBufferBytes)));
  }

  static absl::StatusOr<std::vector<IndexedFile>> Names(
      OpKernelContext* ctx, const data::DatasetBase& input) {
    if (input.Cardinality(data::CardinalityOptions()) < 0) {
      return absl::InvalidArgumentError(
          "Expected a known number of TFRecord files with indexes.");
    }
    data::IteratorContext context(ctx);
    std::unique_ptr<data::IteratorBase> iterator;
    ABSL_RETURN_IF_ERROR(
        input.MakeIterator(&context, nullptr, "Iterator", &iterator));
    for (std::vector<IndexedFile> names;;) {
      std::vector<Tensor> pair;
      bool end = false;
      ABSL_RETURN_IF_ERROR(iterator->GetNext(&context, &pair, &end));
      if (end) return names;
      ABSL_RETURN_IF_ERROR(
          data::VerifyTypesMatch({DT_STRING, DT_STRING}, pair));
      ABSL_RETURN_IF_ERROR(
          data::VerifyShapesCompatible({TensorShape(), TensorShape()}, pair));
      names.push_back(
          {pair[0].scalar<tstring>()(), pair[1].scalar<tstring>()()});
    }
  }

  absl::StatusOr<IndexedFiles::Files> Load(
      std::vector<IndexedFile> names) const {
    std::map<std::pair<std::string, std::string>,
             std::shared_ptr<const IndexedFile>>
        known;
    for (const auto& file : LoadedIndexes::NamedBy(def()))
      known[{file->path, file->index_path}] = file;
    IndexedFiles::Files files;
    std::vector<IndexedFile*> missing;
    for (IndexedFile& name : names) {
      auto& file = known[{name.path, name.index_path}];
      if (file == nullptr) {
        const auto made = std::make_shared<IndexedFile>(std::move(name));
        missing.push_back(made.get());
        file = made;
      }
      files.push_back(file);
    }
    std::vector<absl::Status> statuses(missing.size());
    {
      // Each file takes a few requests, whose time is spent waiting.
      const size_t threads =
          std::min(missing.size() / kFilesForAThread, kMostThreads);
      std::optional<thread::ThreadPool> pool;
      if (threads > 1 && CheckRoomFor(threads * kThreadBytes).ok())
        pool.emplace(Env::Default(), "tf_data_indexes", threads);
      for (size_t i = 0; i < missing.size(); ++i) {
        const auto load = [&, i] { statuses[i] = missing[i]->Load(); };
        pool ? pool->Schedule(load) : load();
      }
    }
    for (const absl::Status& status : statuses) ABSL_RETURN_IF_ERROR(status);
    return files;
  }
};

REGISTER_KERNEL_BUILDER(Name("TFRecordDatasetV1000").Device(DEVICE_CPU),
                        IndexedDatasetOp);

}  // namespace

absl::StatusOr<std::shared_ptr<const IndexedFiles>> IndexedFilesOf(
    const Tensor& dataset) {
  data::DatasetBase* base;
  ABSL_RETURN_IF_ERROR(data::GetDatasetFromVariantTensor(dataset, &base));
  if (const auto* indexed = dynamic_cast<const IndexedDataset*>(base))
    return indexed->files();
  return absl::InternalError(
      absl::StrCat("Expected indexed files, got ", base->DebugString()));
}

}  // namespace vectorized
}  // namespace tensorflow
