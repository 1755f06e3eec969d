// SPDX-License-Identifier: Apache-2.0
// The dataset that stands in for a run of maps, filters and ignore_errors.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/blocks/run_iterator.h"
#include "tensorflow/core/kernels/vectorized/blocks/stage.h"
#include "tensorflow/core/kernels/vectorized/blocks/stand_in_dataset.h"

namespace tensorflow {
namespace vectorized {
namespace {

using data::DatasetBase;

class BlockRunDataset : public StandInDataset {
 public:
  BlockRunDataset(OpKernelContext* ctx, const DatasetBase* original,
                  std::unique_ptr<Run> run)
      : StandInDataset(ctx, original), run_(std::move(run)) {}

 protected:
  std::unique_ptr<data::IteratorBase> MakeIteratorInternal(
      const std::string& prefix) const override {
    return std::make_unique<RunIterator>(
        RunIterator::BaseParams{
            this, data::name_utils::IteratorPrefix("BlockRun", prefix)},
        run_.get());
  }

 private:
  const std::unique_ptr<Run> run_;
};

class BlockRunDatasetOp : public data::UnaryDatasetOpKernel {
 public:
  explicit BlockRunDatasetOp(OpKernelConstruction* ctx)
      : UnaryDatasetOpKernel(ctx) {
    OP_REQUIRES_OK(ctx, ctx->GetAttr("parallelism", &parallelism_));
    OP_REQUIRES_OK(ctx, ctx->GetAttr("batch_size", &batch_size_));
    std::vector<std::string> stages;
    OP_REQUIRES_OK(ctx, ctx->GetAttr("stages", &stages));
    for (const std::string& stage : stages) {
      NodeDef node;
      OP_REQUIRES(ctx, node.ParseFromString(stage),
                  absl::InternalError("A stage is not a NodeDef."));
      OP_REQUIRES_VALUE(specs_.emplace_back(), ctx, Stage::Parse(ctx, node));
      specs_.back().after_drop = drops_rows_;
      drops_rows_ |= specs_.back().kind != Stage::Kind::kMap;
    }
  }

 private:
  void MakeDataset(OpKernelContext* ctx, DatasetBase* original,
                   DatasetBase** output) override {
    OP_REQUIRES_VALUE(std::unique_ptr<Run> run, ctx, MakeRun(ctx));
    *output = new BlockRunDataset(ctx, original, std::move(run));
  }

  absl::StatusOr<std::unique_ptr<Run>> MakeRun(OpKernelContext* ctx) const {
    auto run = std::make_unique<Run>();
    run->parallelism = parallelism_;
    run->batch_size = drops_rows_ ? 0 : batch_size_;
    ABSL_ASSIGN_OR_RETURN(run->input, InputDataset(ctx, 1));
    ABSL_ASSIGN_OR_RETURN(run->generators,
                          SeedGenerators::FromInput(ctx, "seed_generators"));
    ABSL_ASSIGN_OR_RETURN(const auto captured,
                          InputTensors(ctx, "other_arguments"));
    run->types.push_back(run->input->output_dtypes());
    auto next = captured.begin();
    for (const Stage::Spec& spec : specs_) {
      ABSL_ASSIGN_OR_RETURN(
          Stage stage,
          Stage::Create(ctx, spec, {next, next + spec.num_captured}));
      next += spec.num_captured;
      run->stages.push_back(std::move(stage));
      run->types.push_back(spec.kind == Stage::Kind::kMap ? spec.output_types
                                                          : run->types.back());
    }
    return run;
  }

  std::vector<Stage::Spec> specs_;
  bool drops_rows_ = false;
  int64_t parallelism_;
  int64_t batch_size_;
};

REGISTER_KERNEL_BUILDER(Name("_BlockRunDataset").Device(DEVICE_CPU),
                        BlockRunDatasetOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
