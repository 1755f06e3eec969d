// SPDX-License-Identifier: Apache-2.0
// What operators need of stock's runtime, without its headers.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_STOCK_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_STOCK_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tensorflow/core/kernels/vectorized/common/origins.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/saved.h"

namespace tensorflow {
namespace vectorized {

class Operator;
struct Scope;

// The context in which a segment makes and reads stock iterators.
class StockContext;

// Reads the stock dataset of `scope`'s node.
std::unique_ptr<Operator> MakeStockReader(const Scope& scope);

// Whether the tf.data service is among the sources of the dataset of `scope`.
bool ReadsService(const Scope& scope);

// A dataset of `elements`, as `window` makes.
absl::StatusOr<Tensor> MakeWindow(
    std::vector<std::vector<Tensor>> elements, const DataTypeVector& types,
    const std::vector<PartialTensorShape>& shapes);

// The file of each shard of a `load` or a finished `snapshot`. Nothing if there
// are none, or if they have another layout than stock writes today.
std::optional<Tensor> FindStoredShards(const Scope& scope);

// The generator from which a shuffle takes the seeds of each epoch.
class EpochSeeds {
 public:
  static absl::StatusOr<std::unique_ptr<EpochSeeds>> Find(
      const StockContext* context, const Tensor& handle);
  virtual ~EpochSeeds() = default;

  virtual void Next(int64_t* seed, int64_t* seed2) = 0;
  // How many numbers it has given.
  virtual int64_t position() const = 0;
  virtual void Restore(int64_t position) = 0;
  // Like `Restore`, but it never goes back.
  void SkipTo(int64_t count) {
    if (count > position()) Restore(count);
  }
};

// The elements of a `cache()`, which pipelines that run as written share.
class ElementCache {
 public:
  using Elements = std::vector<std::vector<Tensor>>;

  static absl::StatusOr<std::unique_ptr<ElementCache>> Find(
      const StockContext* context, const Tensor& handle);
  virtual ~ElementCache() = default;

  virtual bool complete() const = 0;
  // Calls `read` with the elements, of which there are none until it is
  // complete.
  virtual void Read(absl::FunctionRef<void(const Elements&)> read) const = 0;
  virtual void Complete(Elements elements, Origins origins) = 0;

  // Those of the elements, if an operator has filled it.
  virtual Origins origins() const = 0;

  virtual void Reset() = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_STOCK_H_
