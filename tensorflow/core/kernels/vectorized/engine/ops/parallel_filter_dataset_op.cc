// SPDX-License-Identifier: Apache-2.0
// Stock's ParallelFilterDataset, but with a graph that can be read. Stock's own
// lacks an input, so no pipeline with one could be planned.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/data/captured_function.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/data/parallel_filter_dataset_op.h"
#include "tensorflow/core/kernels/vectorized/engine/segment/stand_in_dataset.h"

namespace tensorflow {
namespace vectorized {
namespace {

using data::DatasetBase;
using data::ParallelFilterDatasetOp;

class ParallelFilterDataset : public StandInDataset {
 public:
  ParallelFilterDataset(const DatasetBase* stock, const DatasetBase* input,
                        std::unique_ptr<data::CapturedFunction> predicate,
                        Tensor calls, AttrValue deterministic)
      : StandInDataset(stock->type_string(), stock),
        input_(input),
        predicate_(std::move(predicate)),
        calls_(std::move(calls)),
        deterministic_(std::move(deterministic)) {}

 protected:
  std::unique_ptr<data::IteratorBase> MakeIteratorInternal(
      const std::string& prefix) const override {
    struct Access : DatasetBase {
      using DatasetBase::MakeIteratorInternal;
    };
    return (original()->*&Access::MakeIteratorInternal)(prefix);
  }

  absl::Status AsGraphDefInternal(data::SerializationContext* ctx,
                                  DatasetGraphDefBuilder* b,
                                  Node** output) const override {
    Node *input, *calls;
    std::vector<Node*> captured;
    DataTypeVector types;
    ABSL_RETURN_IF_ERROR(b->AddInputDataset(ctx, input_, &input));
    ABSL_RETURN_IF_ERROR(predicate_->AddToGraph(ctx, b, &captured, &types));
    ABSL_RETURN_IF_ERROR(b->AddTensor(calls_, &calls));
    return b->AddDataset(
        this, {{0, input}, {2, calls}}, {{1, captured}},
        {{ParallelFilterDatasetOp::kPredicate,
          b->BuildAttrValue(predicate_->func())},
         {ParallelFilterDatasetOp::kDeterministic, deterministic_},
         {ParallelFilterDatasetOp::kTarguments, b->BuildAttrValue(types)}},
        output);
  }

 private:
  const DatasetBase* const input_;  // The original holds it.
  const std::unique_ptr<data::CapturedFunction> predicate_;
  const Tensor calls_;
  const AttrValue deterministic_;
};

class SerializableParallelFilterOp : public ParallelFilterDatasetOp {
 public:
  explicit SerializableParallelFilterOp(OpKernelConstruction* ctx)
      : ParallelFilterDatasetOp(ctx) {
    OP_REQUIRES_OK(
        ctx, data::FunctionMetadata::Create(ctx, kPredicate, {}, &function_));
  }

 private:
  void MakeDataset(OpKernelContext* ctx, DatasetBase* input,
                   DatasetBase** output) override {
    DatasetBase* stock = nullptr;
    ParallelFilterDatasetOp::MakeDataset(ctx, input, &stock);
    if (!ctx->status().ok()) return;
    const core::ScopedUnref unref(stock);
    data::Metadata metadata;
    metadata.ParseFromString(GetNodeAttrString(def(), data::kMetadata));
    stock->Initialize(metadata);
    std::unique_ptr<data::CapturedFunction> predicate;
    OP_REQUIRES_OK(ctx, data::CapturedFunction::Create(
                            ctx, function_, kOtherArguments, &predicate));
    *output = new ParallelFilterDataset(stock, input, std::move(predicate),
                                        ctx->input(ctx->num_inputs() - 1),
                                        def().attr().at(kDeterministic));
  }

  std::shared_ptr<data::FunctionMetadata> function_;
};

REGISTER_KERNEL_BUILDER(
    Name("ParallelFilterDataset").Device(DEVICE_CPU).Priority(1),
    SerializableParallelFilterOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
