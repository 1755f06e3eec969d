// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/eager_next/bound_iterator.h"

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/types/span.h"
#include "tensorflow/c/eager/tfe_context_internal.h"
#include "tensorflow/c/eager/tfe_tensorhandle_internal.h"
#include "tensorflow/core/common_runtime/eager/tensor_handle.h"
#include "tensorflow/core/data/dataset_utils.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/framework/resource_handle.h"
#include "tensorflow/core/platform/denormal.h"
#include "tensorflow/core/profiler/lib/traceme.h"

namespace tensorflow {
namespace vectorized {

std::unique_ptr<BoundIterator> BoundIterator::Create(
    TFE_Context* context, TFE_TensorHandle* resource, DataTypeVector types,
    std::vector<PartialTensorShape> shapes) {
  const Tensor* tensor;
  if (!TensorHandle::classof(unwrap(resource)) ||
      !TensorHandleFromInterface(unwrap(resource))->Tensor(&tensor).ok() ||
      tensor->dtype() != DT_RESOURCE || tensor->NumElements() != 1) {
    return nullptr;
  }
  const ResourceHandle& handle = tensor->flat<ResourceHandle>()(0);
  const auto iterator = handle.GetResource<data::IteratorResource>();
  if (!iterator.ok() || !handle.IsRefCounting()) return nullptr;
  return std::unique_ptr<BoundIterator>(
      new BoundIterator(ContextFromInterface(unwrap(context)), *iterator,
                        std::move(types), std::move(shapes)));
}

BoundIterator::BoundIterator(EagerContext* context,
                             data::IteratorResource* iterator,
                             DataTypeVector types,
                             std::vector<PartialTensorShape> shapes)
    : context_(context),
      iterator_(iterator),
      types_(std::move(types)),
      shapes_(std::move(shapes)),
      collectives_(context->GetCollectiveExecutorHandle()) {
  // Nothing can cancel a synchronous op, so there is no cancellation manager.
  params_.device = context->HostCPU();
  params_.function_library = context->func_lib(context->HostCPU());
  params_.resource_manager = context->HostCPU()->resource_manager();
  params_.runner = context->runner();
  params_.collective_executor = collectives_->get();
  kernel_context_ =
      std::make_unique<OpKernelContext>(&params_, /*num_outputs=*/0);
}

absl::Status BoundIterator::GetNext(absl::Span<TFE_TensorHandle*> components) {
  // The profiler finds the time that a step waits for input by this name.
  tsl::profiler::TraceMe trace("IteratorGetNextOp::DoCompute",
                               tsl::profiler::kInfo);
  // As on the threads that run kernels.
  const port::ScopedFlushDenormal flush;
  std::vector<Tensor> element;
  bool end = false;
  ABSL_RETURN_IF_ERROR(
      iterator_->GetNext(kernel_context_.get(), &element, &end));
  if (end) return absl::OutOfRangeError("End of sequence");
  ABSL_RETURN_IF_ERROR(data::VerifyTypesMatch(types_, element));
  ABSL_RETURN_IF_ERROR(data::VerifyShapesCompatible(shapes_, element));
  trace.AppendMetadata([&] {
    return tsl::profiler::TraceMeEncode(
        {{"element_size", data::GetTotalBytes(element)}});
  });
  for (size_t i = 0; i < element.size(); ++i) {
    components[i] = wrap(TensorHandle::CreateLocalHandle(
        std::move(element[i]), context_->HostCPU(), context_->HostCPU(),
        context_));
  }
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
