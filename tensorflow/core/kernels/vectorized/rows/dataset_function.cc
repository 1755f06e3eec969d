// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/rows/dataset_function.h"

#include <memory>
#include <vector>

#include "absl/status/status_macros.h"

namespace tensorflow {
namespace vectorized {

absl::StatusOr<DatasetFunction::Metadata> DatasetFunction::MakeMetadata(
    OpKernelConstruction* ctx, const NameAttrList& function) {
  Metadata metadata;
  data::FunctionMetadata::Params params;
  ABSL_RETURN_IF_ERROR(data::FunctionMetadata::Create(
      ctx, NameAttrList(function), params, &metadata.general));
  params.use_inter_op_parallelism = false;
  ABSL_RETURN_IF_ERROR(data::FunctionMetadata::Create(
      ctx, NameAttrList(function), params, &metadata.single_threaded));
  return metadata;
}

absl::StatusOr<DatasetFunction> DatasetFunction::Capture(
    OpKernelContext* ctx, const Metadata& metadata,
    const std::vector<Tensor>& captured_inputs) {
  DatasetFunction function;
  ABSL_RETURN_IF_ERROR(data::CapturedFunction::Create(
      ctx, metadata.general, std::vector<Tensor>(captured_inputs),
      &function.general_));
  ABSL_RETURN_IF_ERROR(data::CapturedFunction::Create(
      ctx, metadata.single_threaded, std::vector<Tensor>(captured_inputs),
      &function.single_threaded_));
  return function;
}

absl::StatusOr<DatasetFunction::Instance> DatasetFunction::Instantiate(
    const data::InstantiateCapturedFunctionParams& params) const {
  Instance instance;
  instance.single_threaded =
      single_threaded_->Instantiate(params, &instance.function).ok();
  if (!instance.single_threaded) {
    ABSL_RETURN_IF_ERROR(general_->Instantiate(params, &instance.function));
  }
  return instance;
}

absl::StatusOr<std::vector<Tensor>> InputTensors(OpKernelContext* ctx,
                                                 absl::string_view name) {
  OpInputList list;
  ABSL_RETURN_IF_ERROR(ctx->input_list(name, &list));
  std::vector<Tensor> tensors;
  for (const Tensor& tensor : list) tensors.push_back(tensor);
  return tensors;
}

}  // namespace vectorized
}  // namespace tensorflow
