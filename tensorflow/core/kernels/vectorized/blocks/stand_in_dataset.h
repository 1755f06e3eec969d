// SPDX-License-Identifier: Apache-2.0
// A dataset that yields the elements of another in a faster way.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_STAND_IN_DATASET_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_STAND_IN_DATASET_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/data/name_utils.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/common/block_iterator.h"
#include "tensorflow/core/kernels/vectorized/common/unary_dataset.h"

namespace tensorflow {
namespace vectorized {

// Leaves everything but iteration to `input()`, the original.
class StandInDataset : public UnaryDataset {
 public:
  StandInDataset(OpKernelContext* ctx, const DatasetBase* original)
      : UnaryDataset(ctx, original,
                     {original->output_dtypes(), original->output_shapes()}) {}

  int64_t CardinalityInternal(data::CardinalityOptions options) const override {
    return input()->Cardinality(options);
  }
  absl::Status Get(OpKernelContext* ctx, int64_t index,
                   std::vector<Tensor>* out_tensors) const override {
    return input()->Get(ctx, index, out_tensors);
  }
  absl::Status Get(data::AnyContext ctx, int64_t index,
                   std::vector<Tensor>* out_tensors) const override {
    return input()->Get(ctx, index, out_tensors);
  }
  absl::Status RandomIndexingCompatible() const override {
    return input()->RandomIndexingCompatible();
  }

 protected:
  absl::Status AsGraphDefInternal(data::SerializationContext* ctx,
                                  DatasetGraphDefBuilder* b,
                                  Node** output) const override {
    return b->AddInputDataset(ctx, input(), output);
  }
};

// A stand-in for a source, which knows nothing of splits.
class SourceStandIn : public StandInDataset {
 public:
  using StandInDataset::StandInDataset;
};

// The dataset that is input `index` of a kernel.
inline absl::StatusOr<core::RefCountPtr<data::DatasetBase>> InputDataset(
    OpKernelContext* ctx, int index) {
  data::DatasetBase* dataset;
  ABSL_RETURN_IF_ERROR(
      data::GetDatasetFromVariantTensor(ctx->input(index), &dataset));
  return tsl::core::GetNewRef(dataset);
}

// Starts to read `dataset` as the input of `parent`.
inline absl::Status OpenInput(data::IteratorContext* ctx,
                              const data::IteratorBase* parent,
                              const data::DatasetBase* dataset,
                              BlockInput* input) {
  const auto* source = dynamic_cast<const SourceStandIn*>(dataset);
  if (source != nullptr && !ctx->split_providers().empty()) {
    dataset = source->input();
  }
  std::unique_ptr<data::IteratorBase> iterator;
  ABSL_RETURN_IF_ERROR(
      dataset->MakeIterator(ctx, parent, parent->prefix(), &iterator));
  input->Reset(std::move(iterator));
  return absl::OkStatus();
}

// Gives an iterator its dataset by its own type.
template <typename Dataset>
class StandInIterator : public BlockIterator {
 public:
  StandInIterator(const Dataset* dataset, const std::string& type,
                  const std::string& prefix)
      : BlockIterator(
            {dataset, data::name_utils::IteratorPrefix(type, prefix)}),
        dataset_(dataset) {}

  const Dataset* dataset() const final { return dataset_; }

 private:
  const Dataset* const dataset_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_STAND_IN_DATASET_H_
