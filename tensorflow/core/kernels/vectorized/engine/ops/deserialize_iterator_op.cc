// SPDX-License-Identifier: Apache-2.0
// Resumes a vectorized checkpoint in an iterator that runs as written.
//
// A job may be restarted with another value of `TF_DATA_VECTORIZE`. Any other
// restore is left to stock's kernel.

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "tensorflow/core/data/serialization_utils.h"
#include "tensorflow/core/framework/resource_mgr.h"
#include "tensorflow/core/kernels/data/iterator_ops.h"
#include "tensorflow/core/kernels/vectorized/engine/ops/vectorized_dataset_op.h"

namespace tensorflow {
namespace vectorized {
namespace {

using data::IteratorResource;

// Stock has no way to ask an iterator for its dataset, or to go back to the
// state that it had. An explicit instantiation may name a private member.
template <auto kMutex, auto kState>
struct Members {
  friend auto MutexMember(IteratorResource*) { return kMutex; }
  friend auto StateMember(IteratorResource*) { return kState; }
};
auto MutexMember(IteratorResource*);
auto StateMember(IteratorResource*);
template struct Members<&IteratorResource::mu_,
                        &IteratorResource::iterator_state_>;

// The state of each iterator in a checkpoint, or none if it is damaged.
std::vector<const VariantTensorData*> StatesOf(const Tensor& serialized) {
  std::vector<const VariantTensorData*> states;
  if (serialized.dtype() != DT_VARIANT) return states;
  for (int64_t i = 0; i < serialized.NumElements(); ++i) {
    const auto* state =
        serialized.flat<Variant>()(i).get<data::IteratorStateVariant>();
    if (state == nullptr || state->GetData() == nullptr) return {};
    states.push_back(state->GetData());
  }
  return states;
}

// Whether it is that of a `vectorize` with nothing after it but what stock
// adds.
bool IsOfVectorized(const VariantTensorData* state) {
  // The prefix comes before the keys.
  absl::string_view prefix = state->metadata_string();
  for (const char* added : {"Iterator", "::Root", "::Prefetch"})
    absl::ConsumePrefix(&prefix, added);
  return absl::StartsWith(prefix, "::Vectorized");
}

class ResumingDeserializeOp : public data::DeserializeIteratorOp {
 public:
  using DeserializeIteratorOp::DeserializeIteratorOp;

  void Compute(OpKernelContext* ctx) override {
    core::RefCountPtr<IteratorResource> iterator;
    const auto states = StatesOf(ctx->input(1));
    if (absl::c_none_of(states, IsOfVectorized) ||
        ctx->input(0).NumElements() != 1 ||
        !LookupResource(ctx, ctx->input(0).flat<ResourceHandle>()(0), &iterator)
             .ok()) {
      return DeserializeIteratorOp::Compute(ctx);
    }
    auto& mu = (*iterator).*MutexMember(iterator.get());
    auto& state = (*iterator).*StateMember(iterator.get());
    auto before = [&] {
      const std::lock_guard lock(mu);
      return state;
    }();
    const data::DatasetBase* const dataset = before->dataset();
    if (dataset == nullptr || IsVectorized(*dataset))
      return DeserializeIteratorOp::Compute(ctx);
    // Only a try tells whose `prefetch` the checkpoint has.
    if (HasVectorizedEnd(*dataset)) {
      data::VariantTensorDataReader reader(states);
      if (iterator->Restore(ctx, &reader).ok()) return;
    }

    OP_REQUIRES_VALUE(const auto vectorized, ctx,
                      Vectorize(ctx, dataset, NewSite()));
    vectorized->Initialize({});
    {
      const ScopedRestore restore;
      OP_REQUIRES_OK(ctx,
                     iterator->SetIteratorFromDataset(ctx, vectorized.get()));
    }
    // As stock does, so that its threads draw no seeds meanwhile.
    before->cancellation_manager()->StartCancel();
    DeserializeIteratorOp::Compute(ctx);
    if (ctx->status().ok()) return;
    const std::lock_guard lock(mu);
    std::swap(state, before);
  }

 private:
  // With nothing after it but what stock might have added.
  static bool HasVectorizedEnd(const data::DatasetBase& dataset) {
    std::vector<const data::DatasetBase*> inputs;
    return IsVectorized(dataset) ||
           dataset.type_string() == "MeasuredDataset" ||
           ((dataset.type_string() == "OptionsDataset" ||
             dataset.type_string() == "PrefetchDataset") &&
            dataset.InputDatasets(&inputs).ok() &&
            HasVectorizedEnd(*inputs[0]));
  }
};

REGISTER_KERNEL_BUILDER(
    Name("DeserializeIterator").Device(DEVICE_CPU).Priority(1),
    ResumingDeserializeOp);

}  // namespace

}  // namespace vectorized
}  // namespace tensorflow
