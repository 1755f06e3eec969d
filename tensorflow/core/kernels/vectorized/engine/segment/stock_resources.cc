// SPDX-License-Identifier: Apache-2.0
// The seed generators, caches and windows that operators share with stock.

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/kernels/data/cache_ops.h"
#include "tensorflow/core/kernels/data/random_seed_ops.h"
#include "tensorflow/core/kernels/data/window_dataset.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock_context.h"

namespace tensorflow {
namespace vectorized {
namespace {

// What a dataset's resource manages.
template <typename Manager>
auto Lookup(const StockContext* context, const Tensor& tensor)
    -> absl::StatusOr<decltype(std::declval<Manager>().get())> {
  const ResourceHandle& handle = tensor.scalar<ResourceHandle>()();
  Manager* manager = nullptr;
  ABSL_RETURN_IF_ERROR(
      context->params()->flr->device()->resource_manager()->Lookup(
          handle.container(), handle.name(), &manager));
  const core::ScopedUnref unref(manager);
  return manager->get();
}

class StockSeeds final : public EpochSeeds {
 public:
  explicit StockSeeds(std::shared_ptr<data::SeedGenerator> generator)
      : generator_(std::move(generator)) {}

  void Draw(int64_t* seed, int64_t* seed2) override {
    generator_->GenerateSeeds(seed, seed2);
  }
  int64_t draws() const override { return generator_->num_random_samples(); }
  void Restore(int64_t draws) override {
    generator_->set_num_random_samples(draws);
    generator_->Reset();
  }

 private:
  const std::shared_ptr<data::SeedGenerator> generator_;
};

class StockCache final : public ElementCache {
 public:
  explicit StockCache(std::shared_ptr<data::MemoryCache> cache)
      : cache_(std::move(cache)) {}

  bool complete() const override { return cache_->IsCompleted(); }
  void Read(absl::FunctionRef<void(const Elements&)> read) const override {
    absl::ReaderMutexLock lock(mu_);
    complete() ? read(cache_->data()) : read({});
  }
  void Complete(Elements elements) override {
    cache_->Complete(std::move(elements));
  }
  void Reset() override {
    absl::MutexLock lock(mu_);
    cache_->Reset();
  }

 private:
  // While an iterator is restored, the one that it replaces may still be
  // reading.
  static inline absl::Mutex mu_{absl::kConstInit};

  const std::shared_ptr<data::MemoryCache> cache_;
};

}  // namespace

absl::StatusOr<Tensor> MakeWindow(
    std::vector<std::vector<Tensor>> elements, const DataTypeVector& types,
    const std::vector<PartialTensorShape>& shapes) {
  data::DatasetBase* window;
  ABSL_RETURN_IF_ERROR(
      data::NewWindow(std::move(elements), types, shapes, &window));
  Tensor tensor(DT_VARIANT, {});
  ABSL_RETURN_IF_ERROR(data::StoreDatasetInVariantTensor(window, &tensor));
  return tensor;
}

absl::StatusOr<std::unique_ptr<EpochSeeds>> EpochSeeds::Find(
    const StockContext* context, const Tensor& handle) {
  ABSL_ASSIGN_OR_RETURN(auto generator,
                        Lookup<data::SeedGeneratorManager>(context, handle));
  return std::make_unique<StockSeeds>(std::move(generator));
}

absl::StatusOr<std::unique_ptr<ElementCache>> ElementCache::Find(
    const StockContext* context, const Tensor& handle) {
  ABSL_ASSIGN_OR_RETURN(auto cache,
                        Lookup<data::MemoryCacheManager>(context, handle));
  return std::make_unique<StockCache>(std::move(cache));
}

}  // namespace vectorized
}  // namespace tensorflow
