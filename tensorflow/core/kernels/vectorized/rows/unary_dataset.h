// SPDX-License-Identifier: Apache-2.0
// What every dataset with one input and declared outputs has.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ROWS_UNARY_DATASET_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ROWS_UNARY_DATASET_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/framework/dataset.h"

namespace tensorflow {
namespace vectorized {

// The `output_types` and `output_shapes` attributes of a dataset op.
struct OutputSpec {
  absl::Status Read(OpKernelConstruction* ctx) {
    ABSL_RETURN_IF_ERROR(ctx->GetAttr("output_types", &types));
    ABSL_RETURN_IF_ERROR(ctx->GetAttr("output_shapes", &shapes));
    if (types.size() == shapes.size()) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(
        "Expected ", types.size(), " output_shapes, got ", shapes.size()));
  }

  DataTypeVector types;
  std::vector<PartialTensorShape> shapes;
};

class UnaryDataset : public data::DatasetBase {
 public:
  UnaryDataset(OpKernelContext* ctx, const DatasetBase* input, OutputSpec spec)
      : DatasetBase(data::DatasetContext(ctx)),
        input_(input),
        spec_(std::move(spec)) {
    input_->Ref();
  }
  ~UnaryDataset() override { input_->Unref(); }

  const DatasetBase* input() const { return input_; }

  const DataTypeVector& output_dtypes() const override { return spec_.types; }
  const std::vector<PartialTensorShape>& output_shapes() const override {
    return spec_.shapes;
  }
  std::string DebugString() const override {
    return absl::StrCat(type_string(), "Op::Dataset");
  }
  absl::Status InputDatasets(
      std::vector<const DatasetBase*>* inputs) const override {
    inputs->push_back(input_);
    return absl::OkStatus();
  }
  absl::Status CheckExternalState() const override {
    return input_->CheckExternalState();
  }

 private:
  const DatasetBase* const input_;
  const OutputSpec spec_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ROWS_UNARY_DATASET_H_
