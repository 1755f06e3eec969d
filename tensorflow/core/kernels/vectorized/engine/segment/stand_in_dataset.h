// SPDX-License-Identifier: Apache-2.0
// A dataset that yields the elements of another in a different way.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_STAND_IN_DATASET_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_STAND_IN_DATASET_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/framework/dataset.h"

namespace tensorflow {
namespace vectorized {

// Leaves everything but iteration to the original.
class StandInDataset : public data::DatasetBase {
 public:
  StandInDataset(const std::string& op, const DatasetBase* original)
      : DatasetBase(data::DatasetContext({op, op})), original_(original) {
    original_->Ref();
  }
  ~StandInDataset() override { original_->Unref(); }

  const DatasetBase* original() const { return original_; }

  const DataTypeVector& output_dtypes() const override {
    return original_->output_dtypes();
  }
  const std::vector<PartialTensorShape>& output_shapes() const override {
    return original_->output_shapes();
  }
  std::string DebugString() const override {
    return absl::StrCat(type_string(), "Op::Dataset");
  }
  absl::Status InputDatasets(
      std::vector<const DatasetBase*>* inputs) const override {
    inputs->push_back(original_);
    return absl::OkStatus();
  }
  absl::Status CheckExternalState() const override {
    return original_->CheckExternalState();
  }
  int64_t CardinalityInternal(data::CardinalityOptions options) const override {
    return original_->Cardinality(options);
  }
  absl::Status Get(OpKernelContext* ctx, int64_t index,
                   std::vector<Tensor>* out_tensors) const override {
    return original_->Get(ctx, index, out_tensors);
  }
  absl::Status Get(data::AnyContext ctx, int64_t index,
                   std::vector<Tensor>* out_tensors) const override {
    return original_->Get(ctx, index, out_tensors);
  }
  absl::Status RandomIndexingCompatible() const override {
    return original_->RandomIndexingCompatible();
  }

 protected:
  absl::Status AsGraphDefInternal(data::SerializationContext* ctx,
                                  DatasetGraphDefBuilder* b,
                                  Node** output) const override {
    return b->AddInputDataset(ctx, original_, output);
  }

 private:
  const DatasetBase* const original_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_STAND_IN_DATASET_H_
