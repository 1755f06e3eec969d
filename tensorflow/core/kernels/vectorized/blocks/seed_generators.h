// SPDX-License-Identifier: Apache-2.0
// The generators from which shuffles draw the seeds of each epoch.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_SEED_GENERATORS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_SEED_GENERATORS_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/kernels/data/random_seed_ops.h"
#include "tensorflow/core/kernels/vectorized/common/dataset_function.h"

namespace tensorflow {
namespace vectorized {

// They outlive an iterator, so how far it reads changes the next one's order.
class SeedGenerators {
 public:
  // How many numbers each generator has given.
  using Draws = absl::InlinedVector<int64_t, 2>;

  // The generators behind the handles of the list input `name`.
  static absl::StatusOr<SeedGenerators> FromInput(OpKernelContext* ctx,
                                                  absl::string_view name) {
    ABSL_ASSIGN_OR_RETURN(const std::vector<Tensor> handles,
                          InputTensors(ctx, name));
    SeedGenerators result;
    for (const Tensor& tensor : handles) {
      const ResourceHandle& handle = tensor.scalar<ResourceHandle>()();
      data::SeedGeneratorManager* manager = nullptr;
      ABSL_RETURN_IF_ERROR(ctx->resource_manager()->Lookup(
          handle.container(), handle.name(), &manager));
      result.generators_.push_back(manager->get());
      manager->Unref();
    }
    return result;
  }

  bool empty() const { return generators_.empty(); }
  data::SeedGenerator& front() const { return *generators_.front(); }

  Draws draws() const {
    Draws draws;
    for (const auto& generator : generators_) {
      draws.push_back(generator->num_random_samples());
    }
    return draws;
  }

  void Rewind(const Draws& draws) const {
    for (size_t i = 0; i < draws.size(); ++i) {
      generators_[i]->set_num_random_samples(draws[i]);
      generators_[i]->Reset();
    }
  }

 private:
  std::vector<std::shared_ptr<data::SeedGenerator>> generators_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_SEED_GENERATORS_H_
