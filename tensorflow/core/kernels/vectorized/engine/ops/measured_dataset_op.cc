// SPDX-License-Identifier: Apache-2.0
// The dataset through which a consumer reads a pipeline that is measured.
//
// It lies above all that stock adds to a pipeline, such as its last `prefetch`,
// and so sees how long the consumer waits. It leaves no trace in a checkpoint
// or in a stored graph.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/data/finalization_utils.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/engine/ops/measurement.h"
#include "tensorflow/core/kernels/vectorized/engine/ops/vectorized_dataset_op.h"
#include "tensorflow/core/kernels/vectorized/engine/segment/stand_in_dataset.h"

namespace tensorflow {
namespace vectorized {
namespace {

class MeasuredDataset final : public StandInDataset {
 public:
  // `metered` is `original` with meters. `finalized` is what an iterator over
  // that would read, and lives only as long as it does.
  MeasuredDataset(const DatasetBase* original,
                  core::RefCountPtr<DatasetBase> metered,
                  const DatasetBase* finalized,
                  std::shared_ptr<Measurement> measurement)
      : StandInDataset("MeasuredDataset", original),
        metered_(std::move(metered)),
        finalized_(finalized),
        measurement_(std::move(measurement)) {
    Initialize({});
    // `reduce` finalizes it all the same, which must add nothing.
    data::Options plain = options();
    plain.mutable_optimization_options()->set_apply_default_optimizations(
        false);
    plain.mutable_autotune_options()->set_enabled(false);
    plain.clear_slack();
    plain.clear_threading_options();
    set_options(plain);
  }

  absl::StatusOr<DatasetBase*> Finalize(
      OpKernelContext*,
      std::function<absl::StatusOr<core::RefCountPtr<DatasetBase>>()>)
      const override {
    return const_cast<MeasuredDataset*>(this);
  }

 protected:
  std::unique_ptr<data::IteratorBase> MakeIteratorInternal(
      const std::string& prefix) const override;

  absl::Status AsGraphDefInternal(data::SerializationContext* ctx,
                                  DatasetGraphDefBuilder* b,
                                  Node** output) const override {
    // A rewrite then keeps this very dataset.
    if (ctx->is_graph_rewrite()) return absl::UnimplementedError("Measured");
    return StandInDataset::AsGraphDefInternal(ctx, b, output);
  }

 private:
  class Iterator;

  const core::RefCountPtr<DatasetBase> metered_;
  const DatasetBase* const finalized_;
  const std::shared_ptr<Measurement> measurement_;
};

class MeasuredDataset::Iterator
    : public data::DatasetIterator<MeasuredDataset> {
 public:
  using DatasetIterator::DatasetIterator;

  bool SymbolicCheckpointCompatible() const override { return true; }

  absl::Status Initialize(data::IteratorContext* ctx) override {
    ABSL_RETURN_IF_ERROR(
        MeasuredIteration::Start(ctx, dataset()->measurement_));
    return dataset()->finalized_->MakeIterator(ctx, /*parent=*/nullptr,
                                               prefix(), &input_);
  }

 protected:
  absl::Status GetNextInternal(data::IteratorContext* ctx,
                               std::vector<Tensor>* out_tensors,
                               bool* end_of_sequence) override {
    const int64_t start = Meter::Now();
    const absl::Status status =
        input_->GetNext(ctx, out_tensors, end_of_sequence);
    const int64_t end = Meter::Now(), last = last_call_.exchange(end);
    Measurement& measurement = *dataset()->measurement_;
    measurement.elements += status.ok() && !*end_of_sequence;
    measurement.epochs += status.ok() && *end_of_sequence;
    if (measurement.started == 0) measurement.started = start;
    measurement.waited += end - start;
    measurement.elapsed += end - (last > 0 ? last : start);
    return status;
  }

  absl::Status SaveInternal(data::SerializationContext* ctx,
                            data::IteratorStateWriter* writer) override {
    return SaveInput(ctx, writer, input_);
  }

  absl::Status RestoreInternal(data::IteratorContext* ctx,
                               data::IteratorStateReader* reader) override {
    return RestoreInput(ctx, reader, input_);
  }

 private:
  std::unique_ptr<data::IteratorBase> input_;
  std::atomic<int64_t> last_call_{0};
};

std::unique_ptr<data::IteratorBase> MeasuredDataset::MakeIteratorInternal(
    const std::string& prefix) const {
  return std::make_unique<Iterator>(Iterator::Params{this, prefix});
}

class MeasureDatasetOp : public OpKernel {
 public:
  using OpKernel::OpKernel;

  void Compute(OpKernelContext* ctx) override {
    Tensor result(DT_VARIANT, {});
    OP_REQUIRES_OK(ctx, Measure(ctx, &result));
    ctx->set_output(0, result);
  }

 private:
  absl::Status Measure(OpKernelContext* ctx, Tensor* result) const {
    data::DatasetBase* input;
    ABSL_RETURN_IF_ERROR(
        data::GetDatasetFromVariantTensor(ctx->input(0), &input));
    std::string key;
    if (ctx->num_inputs() > 1) {
      tstring given;
      ABSL_RETURN_IF_ERROR(data::ParseScalarArgument(ctx, "key", &given));
      key = given;
    } else if (input->type_string() == "MeasuredDataset") {
      *result = ctx->input(0);
      return absl::OkStatus();
    } else {
      key = absl::StrCat("report/graph/", NameOfPipeline(*input));
    }
    const bool as_written = !IsVectorized(*input);
    core::RefCountPtr<data::DatasetBase> metered = tsl::core::GetNewRef(input);
    if (as_written) {
      ABSL_ASSIGN_OR_RETURN(metered, Vectorize(ctx, input, site_));
      metered->Initialize({});
    }
    ABSL_ASSIGN_OR_RETURN(const data::DatasetBase* finalized,
                          data::GetFinalizedDataset(ctx, metered.get()));
    return data::StoreDatasetInVariantTensor(
        new MeasuredDataset(input, std::move(metered), finalized,
                            Measurement::Named(key, as_written)),
        result);
  }

  // The switch vectorizes a graph's pipeline anew for each epoch.
  static std::string NameOfPipeline(const data::DatasetBase& dataset) {
    return (IsVectorized(dataset)
                ? *static_cast<const StandInDataset&>(dataset).original()
                : dataset)
        .metadata()
        .name();
  }

  const std::string site_ = NewSite();
};

REGISTER_KERNEL_BUILDER(Name("MeasureDatasetV1000").Device(DEVICE_CPU),
                        MeasureDatasetOp);
REGISTER_KERNEL_BUILDER(Name("_MeasureDataset").Device(DEVICE_CPU),
                        MeasureDatasetOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
