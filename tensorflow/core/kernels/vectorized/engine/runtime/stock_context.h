// SPDX-License-Identifier: Apache-2.0
// The side of stock.h that a segment sees.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_STOCK_CONTEXT_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_STOCK_CONTEXT_H_

#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock.h"

namespace tensorflow {
namespace vectorized {

class StockContext {
 public:
  explicit StockContext(const data::IteratorBase* parent) : parent_(parent) {}

  const data::IteratorBase* parent() const { return parent_; }

  // What a call from the consumer comes with. It differs between making an
  // iterator, restoring it and reading it, and from then on stays the same.
  void Update(data::IteratorContext* ctx) {
    auto params = std::make_shared<const data::IteratorContext::Params>(ctx);
    absl::MutexLock lock(mu_);
    params_ = std::move(params);
  }
  std::shared_ptr<const data::IteratorContext::Params> params() const {
    absl::MutexLock lock(mu_);
    return params_;
  }

  // Set while an explicit checkpoint is being saved.
  data::SerializationContext* serialization = nullptr;

 private:
  const data::IteratorBase* const parent_;
  mutable absl::Mutex mu_;
  std::shared_ptr<const data::IteratorContext::Params> params_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_STOCK_CONTEXT_H_
