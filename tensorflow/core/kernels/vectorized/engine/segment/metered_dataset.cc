// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/segment/metered_dataset.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "tensorflow/core/kernels/vectorized/engine/segment/stand_in_dataset.h"

namespace tensorflow {
namespace vectorized {
namespace {

class MeteredIterator final : public data::IteratorBase {
 public:
  MeteredIterator(const data::DatasetBase* dataset, Meter* meter,
                  std::string prefix)
      : dataset_(tsl::core::GetNewRef(dataset)),
        meter_(meter->shared_from_this()),
        prefix_(std::move(prefix)) {}

  absl::Status Initialize(data::IteratorContext* ctx) override {
    // The input's node goes right under that of the consumer.
    if (node_ != nullptr) {
      ctx->model()->RemoveNode(std::exchange(node_, node_->output_shared()));
    }
    const Span span(meter_.get(), Span::Kind::kRead);
    const absl::Status status =
        dataset_->MakeIterator(ctx, this, prefix_, &input_);
    node_ = nullptr;
    return status;
  }

  absl::Status GetNext(data::IteratorContext* ctx,
                       std::vector<Tensor>* out_tensors,
                       bool* end_of_sequence) override {
    const Span span(meter_.get(), Span::Kind::kRead);
    const absl::Status status =
        input_->GetNext(ctx, out_tensors, end_of_sequence);
    if (status.ok() && !*end_of_sequence) ++meter_->rows;
    return status;
  }

  absl::Status Skip(data::IteratorContext* ctx, int num_to_skip,
                    bool* end_of_sequence, int* num_skipped) override {
    const Span span(meter_.get(), Span::Kind::kRead);
    return input_->Skip(ctx, num_to_skip, end_of_sequence, num_skipped);
  }

  const DataTypeVector& output_dtypes() const override {
    return dataset_->output_dtypes();
  }
  const std::vector<PartialTensorShape>& output_shapes() const override {
    return dataset_->output_shapes();
  }
  const std::string& prefix() const override {
    return input_ ? input_->prefix() : prefix_;
  }
  bool SymbolicCheckpointCompatible() const override { return true; }

 protected:
  std::shared_ptr<data::model::Node> CreateNode(
      data::IteratorContext*, data::model::Node::Args args) const override {
    return data::model::MakeUnknownNode(std::move(args));
  }
  absl::Status SaveInternal(data::SerializationContext* ctx,
                            data::IteratorStateWriter* writer) override {
    return SaveInput(ctx, writer, input_);
  }
  absl::Status RestoreInternal(data::IteratorContext* ctx,
                               data::IteratorStateReader* reader) override {
    const Span span(meter_.get(), Span::Kind::kRead);
    return RestoreInput(ctx, reader, input_);
  }

 private:
  const core::RefCountPtr<const data::DatasetBase> dataset_;
  const std::shared_ptr<Meter> meter_;
  const std::string prefix_;
  std::unique_ptr<data::IteratorBase> input_;
};

class MeteredDataset final : public StandInDataset {
 public:
  MeteredDataset(const DatasetBase* original, std::shared_ptr<Meter> meter)
      : StandInDataset("MeteredDataset", original), meter_(std::move(meter)) {}

 protected:
  std::unique_ptr<data::IteratorBase> MakeIteratorInternal(
      const std::string& prefix) const override {
    return std::make_unique<MeteredIterator>(original(), meter_.get(), prefix);
  }

 private:
  const std::shared_ptr<Meter> meter_;
};

}  // namespace

core::RefCountPtr<data::DatasetBase> MakeMetered(
    const data::DatasetBase* original, std::shared_ptr<Meter> meter) {
  core::RefCountPtr<data::DatasetBase> metered(
      new MeteredDataset(original, std::move(meter)));
  metered->Initialize(original->metadata());
  return metered;
}

}  // namespace vectorized
}  // namespace tensorflow
