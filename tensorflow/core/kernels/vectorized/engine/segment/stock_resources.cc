// SPDX-License-Identifier: Apache-2.0
// The seed generators, caches and windows that operators share with stock.

#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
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

  void Next(int64_t* seed, int64_t* seed2) override {
    generator_->GenerateSeeds(seed, seed2);
  }
  int64_t position() const override { return generator_->num_random_samples(); }
  void Restore(int64_t position) override {
    generator_->set_num_random_samples(position);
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
  void Complete(Elements elements, Origins origins) override {
    cache_->Complete(std::move(elements));
    absl::MutexLock lock(mu_);
    for (auto each = Filled().begin(); each != Filled().end();)
      each = each->first.expired() ? Filled().erase(each) : std::next(each);
    if (!origins.empty())
      Filled()[cache_] = {cache_->data().data(), cache_->size(),
                          std::move(origins)};
  }

  Origins origins() const override {
    absl::ReaderMutexLock lock(mu_);
    const auto found = Filled().find(cache_);
    // A stock iterator may have filled it anew.
    return found != Filled().end() && complete() &&
                   found->second.elements == cache_->data().data() &&
                   found->second.size == cache_->size()
               ? found->second.origins
               : Origins();
  }
  void Reset() override {
    absl::MutexLock lock(mu_);
    cache_->Reset();
    Filled().erase(cache_);
  }

 private:
  struct Filling {
    const void* elements;
    size_t size;
    Origins origins;
  };
  using Fillings =
      std::map<std::weak_ptr<data::MemoryCache>, Filling, std::owner_less<>>;

  // Stock's cache has no room for origins.
  static Fillings& Filled() {
    static absl::NoDestructor<Fillings> filled;
    return *filled;
  }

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
