// SPDX-License-Identifier: Apache-2.0
// The dataset that `tf.data.experimental.vectorize` appends to a pipeline.
//
// To everything but its iterators it is the pipeline as written, so stock's
// optimizations, auto-sharding and the tf.data service work on that. The first
// iterator rewrites whatever they have made of it.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/call_once.h"
#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/common_runtime/graph_constructor.h"
#include "tensorflow/core/common_runtime/graph_runner.h"
#include "tensorflow/core/common_runtime/process_function_library_runtime.h"
#include "tensorflow/core/data/dataset_utils.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/blocks/rewrite.h"
#include "tensorflow/core/kernels/vectorized/blocks/stand_in_dataset.h"
#include "tensorflow/core/kernels/vectorized/common/dataset_graph.h"

namespace tensorflow {
namespace vectorized {
namespace {

using data::DatasetBase;
using data::IteratorBase;
using data::IteratorContext;

constexpr char kRowFunctions[] = "row_functions";
constexpr char kBlockFunctions[] = "block_functions";
constexpr char kBlockRows[] = "block_rows";

// The version of what the rewritten iterators write into a checkpoint. It also
// covers the rewrite, which decides what iterators there are.
constexpr char kFormatKey[] = "format";
constexpr int64_t kFormat = 1;

struct Functions {
  std::vector<NameAttrList> row;
  std::vector<NameAttrList> block;
  std::vector<int64_t> block_rows;
  std::unique_ptr<FunctionLibraryDefinition> library;
};

// The runtime of the rewritten pipeline's functions.
struct Runtime {
  std::unique_ptr<FunctionLibraryDefinition> library;
  std::unique_ptr<ProcessFunctionLibraryRuntime> process;
  FunctionLibraryRuntime* device = nullptr;
};

class VectorizedDataset : public StandInDataset {
 public:
  VectorizedDataset(OpKernelContext* ctx, const DatasetBase* input,
                    std::shared_ptr<const Functions> functions, Runtime runtime)
      : StandInDataset(ctx, input),
        functions_(std::move(functions)),
        runtime_(std::move(runtime)) {}

 protected:
  std::unique_ptr<IteratorBase> MakeIteratorInternal(
      const std::string& prefix) const override;

  absl::Status AsGraphDefInternal(data::SerializationContext* ctx,
                                  DatasetGraphDefBuilder* b,
                                  Node** output) const override {
    Node* input_node;
    ABSL_RETURN_IF_ERROR(b->AddInputDataset(ctx, input(), &input_node));
    for (const auto* list : {&functions_->row, &functions_->block}) {
      for (const NameAttrList& function : *list) {
        ABSL_RETURN_IF_ERROR(
            b->AddFunction(ctx, function.name(), *functions_->library));
      }
    }
    return b->AddDataset(
        this, {input_node},
        {{kRowFunctions, b->BuildAttrValue(functions_->row)},
         {kBlockFunctions, b->BuildAttrValue(functions_->block)},
         {kBlockRows, b->BuildAttrValue(functions_->block_rows)}},
        output);
  }

 private:
  class Iterator;

  // Null if the pipeline runs as written.
  const DatasetBase* rewritten() const {
    absl::call_once(once_, [this] {
      if (const absl::Status status = Rewrite(); !status.ok()) {
        LOG(WARNING) << "An input pipeline could not be vectorized, and runs "
                     << "as it was written: " << status;
      }
    });
    return rewritten_.get();
  }

  absl::Status Rewrite() const {
    ABSL_ASSIGN_OR_RETURN(const DatasetGraph original,
                          DatasetGraph::Of(input()));
    FunctionLibraryDefinition* library = runtime_.library.get();
    ABSL_RETURN_IF_ERROR(
        data::AddToFunctionLibrary(library, *functions_->library));
    ABSL_RETURN_IF_ERROR(
        data::AddToFunctionLibrary(library, original.def().library()));
    BlockFunctions functions;
    for (size_t i = 0; i < functions_->row.size(); ++i) {
      functions[functions_->row[i].name()] = {functions_->block[i],
                                              functions_->block_rows[i]};
    }
    ABSL_ASSIGN_OR_RETURN(RewrittenGraph result,
                          RewriteForBlocks(original, *library, functions));
    if (!result.changed) return absl::OkStatus();

    Graph graph(OpRegistry::Global());
    GraphConstructorOptions options;
    options.allow_internal_ops = true;
    ABSL_RETURN_IF_ERROR(
        ConvertGraphDefToGraph(options, std::move(result.def), &graph));
    std::vector<Tensor> outputs;
    ABSL_RETURN_IF_ERROR(GraphRunner(runtime_.device->device())
                             .Run(&graph, runtime_.device, original.feeds(),
                                  {result.output}, &outputs));
    DatasetBase* dataset;
    ABSL_RETURN_IF_ERROR(
        data::GetDatasetFromVariantTensor(outputs[0], &dataset));
    rewritten_ = tsl::core::GetNewRef(dataset);
    return absl::OkStatus();
  }

  const std::shared_ptr<const Functions> functions_;
  const Runtime runtime_;
  mutable absl::once_flag once_;
  mutable core::RefCountPtr<DatasetBase> rewritten_;
};

// A pipeline that runs as written keeps stock's keys in a checkpoint. Those of
// a rewritten one lie under this iterator's prefix, so that neither is ever
// taken for the other.
class VectorizedDataset::Iterator
    : public data::DatasetIterator<VectorizedDataset> {
 public:
  Iterator(const VectorizedDataset* dataset, const std::string& parent_prefix)
      : DatasetIterator({dataset, data::name_utils::IteratorPrefix(
                                      "Vectorized", parent_prefix)}),
        parent_prefix_(parent_prefix) {}

  bool SymbolicCheckpointCompatible() const override { return true; }

  absl::Status Initialize(IteratorContext* ctx) override {
    return Open(ctx, dataset()->rewritten() != nullptr);
  }

 protected:
  absl::Status GetNextInternal(IteratorContext* ctx,
                               std::vector<Tensor>* out_tensors,
                               bool* end_of_sequence) override {
    ABSL_RETURN_IF_ERROR(HonorIndexMapper(ctx));
    return input_->GetNext(ctx, out_tensors, end_of_sequence);
  }

  absl::Status SkipInternal(IteratorContext* ctx, int num_to_skip,
                            bool* end_of_sequence, int* num_skipped) override {
    ABSL_RETURN_IF_ERROR(HonorIndexMapper(ctx));
    return input_->Skip(ctx, num_to_skip, end_of_sequence, num_skipped);
  }

  std::shared_ptr<data::model::Node> CreateNode(
      IteratorContext*, data::model::Node::Args args) const override {
    return data::model::MakeKnownRatioNode(std::move(args), /*ratio=*/1);
  }

  absl::Status SaveInternal(data::SerializationContext* ctx,
                            data::IteratorStateWriter* writer) override {
    if (in_blocks_) {
      ABSL_RETURN_IF_ERROR(writer->WriteScalar(prefix(), kFormatKey, kFormat));
    }
    return SaveInput(ctx, writer, input_);
  }

  absl::Status RestoreInternal(IteratorContext* ctx,
                               data::IteratorStateReader* reader) override {
    if (!reader->Contains(prefix(), kFormatKey)) {
      if (in_blocks_) {
        ABSL_RETURN_IF_ERROR(Open(ctx, /*in_blocks=*/false));
      }
      return RestoreInput(ctx, reader, input_);
    }
    int64_t format;
    ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kFormatKey, &format));
    if (format != kFormat) {
      return absl::FailedPreconditionError(absl::StrCat(
          "Expected the checkpoint of a vectorized pipeline to have format ",
          kFormat, ", got ", format, ". A later release wrote it."));
    }
    const absl::Status status =
        in_blocks_ ? RestoreInput(ctx, reader, input_)
                   : absl::NotFoundError("this one runs as written.");
    if (!absl::IsNotFound(status)) return status;
    return absl::NotFoundError(absl::StrCat(
        "Could not restore the checkpoint of a vectorized pipeline. It may be "
        "of one with other stages: ",
        status.message()));
  }

 private:
  absl::Status Open(IteratorContext* ctx, bool in_blocks) {
    if (in_blocks_) ctx->PurgeCheckpoint(prefix());
    const DatasetBase* input =
        in_blocks ? dataset()->rewritten() : dataset()->input();
    std::unique_ptr<IteratorBase> iterator;
    ABSL_RETURN_IF_ERROR(input->MakeIterator(
        ctx, this, in_blocks ? prefix() : parent_prefix_, &iterator));
    input_ = std::move(iterator);
    in_blocks_ = in_blocks;
    return absl::OkStatus();
  }

  // A `global_shuffle` downstream reads by position, which only stock's
  // iterators can. It says so in every call, but not when the iterator is made.
  absl::Status HonorIndexMapper(IteratorContext* ctx) {
    if (ctx->index_mapper() == nullptr) return absl::OkStatus();
    absl::MutexLock lock(mu_);
    return in_blocks_ ? Open(ctx, /*in_blocks=*/false) : absl::OkStatus();
  }

  absl::Mutex mu_;
  const std::string parent_prefix_;
  bool in_blocks_ = false;
  std::unique_ptr<IteratorBase> input_;
};

std::unique_ptr<IteratorBase> VectorizedDataset::MakeIteratorInternal(
    const std::string& prefix) const {
  return std::make_unique<Iterator>(this, prefix);
}

class VectorizedDatasetOp : public data::UnaryDatasetOpKernel {
 public:
  explicit VectorizedDatasetOp(OpKernelConstruction* ctx)
      : UnaryDatasetOpKernel(ctx), functions_(std::make_shared<Functions>()) {
    Functions& functions = *functions_;
    OP_REQUIRES_OK(ctx, ctx->GetAttr(kRowFunctions, &functions.row));
    OP_REQUIRES_OK(ctx, ctx->GetAttr(kBlockFunctions, &functions.block));
    OP_REQUIRES_OK(ctx, ctx->GetAttr(kBlockRows, &functions.block_rows));
    OP_REQUIRES(
        ctx,
        functions.block.size() == functions.row.size() &&
            functions.block_rows.size() == functions.row.size(),
        absl::InvalidArgumentError(absl::StrCat(
            "Expected a block function and a number of rows for each "
            "of ",
            functions.row.size(), " row functions, got ",
            functions.block.size(), " and ", functions.block_rows.size())));
    GraphDef graph;
    *graph.add_node() = def();
    functions.library = std::make_unique<FunctionLibraryDefinition>(
        ctx->function_library()
            ->GetFunctionLibraryDefinition()
            ->ReachableDefinitions(graph));
  }

 private:
  void MakeDataset(OpKernelContext* ctx, DatasetBase* input,
                   DatasetBase** output) override {
    Runtime runtime;
    OP_REQUIRES_OK(ctx, ctx->function_library()->Clone(
                            &runtime.library, &runtime.process, &runtime.device,
                            /*skip_flib_def=*/true));
    *output = new VectorizedDataset(ctx, input, functions_, std::move(runtime));
  }

  const std::shared_ptr<Functions> functions_;
};

REGISTER_KERNEL_BUILDER(Name("OptimizeDatasetV1000").Device(DEVICE_CPU),
                        VectorizedDatasetOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
