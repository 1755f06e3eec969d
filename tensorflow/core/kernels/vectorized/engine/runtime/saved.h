// SPDX-License-Identifier: Apache-2.0
// The state of an operator: a tree of named tensors.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_SAVED_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_SAVED_H_

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/framework/tensor.h"
#include "tensorflow/core/kernels/vectorized/common/block.h"

namespace tensorflow {
namespace data {
class IteratorStateReader;
}  // namespace data

namespace vectorized {

// A checkpoint's tensors stay well below the limit of a protocol buffer.
inline constexpr int64_t kSavedBlockBytes = 16 << 20;

class Saved;
using SavedPtr = std::shared_ptr<const Saved>;

// Once it is shared it does not change, so a symbolic checkpoint need not copy
// the parts that have stayed the same.
class Saved {
 public:
  void Put(const std::string& key, int64_t value) { Put(key, Tensor(value)); }
  void Put(const std::string& key, Tensor value) {
    values_[key] = std::move(value);
  }
  void Put(const std::string& key, SavedPtr child) {
    children_[key] = std::move(child);
  }
  void Put(const std::string& key, Saved child);
  void Put(const std::string& key, const Blocks& blocks);

  bool Has(const std::string& key) const { return values_.count(key) > 0; }
  absl::StatusOr<Tensor> GetTensor(const std::string& key) const;
  absl::StatusOr<int64_t> GetInt(const std::string& key) const;
  // Fails unless 0 <= value <= `most`.
  absl::StatusOr<int64_t> GetCount(
      const std::string& key,
      int64_t most = std::numeric_limits<int64_t>::max()) const;
  // These two are empty if there is no such key.
  const Saved& Child(const std::string& key) const;
  absl::StatusOr<Blocks> GetBlocks(const std::string& key,
                                   const DataTypeVector& types) const;

  // What was put as the one `Block::Element`.
  absl::StatusOr<std::vector<Tensor>> GetElement(
      const std::string& key, const DataTypeVector& types,
      Origins* origins = nullptr) const;

  // About how many rows' work it took to make this, without its inputs.
  int64_t cost() const { return cost_; }
  void AddCost(int64_t cost) { cost_ += cost; }

  // Where a stock iterator finds its keys, if they are not in this tree.
  data::IteratorStateReader* reader() const { return reader_; }
  void set_reader(data::IteratorStateReader* reader) { reader_ = reader; }

  // Those of a block. Most states never reach a checkpoint, so only `Flatten`
  // writes them out.
  const Origins& origins() const { return origins_; }

  // All tensors, each with the keys that lead to it.
  using Entries = std::vector<std::pair<std::vector<std::string>, Tensor>>;
  Entries Flatten() const;
  static Saved Unflatten(const Entries& entries);

 private:
  std::map<std::string, Tensor> values_;
  std::map<std::string, SavedPtr> children_;
  Origins origins_;
  int64_t cost_ = 0;
  data::IteratorStateReader* reader_ = nullptr;
};

// The error for a checkpoint that has something else than `expected`.
absl::Status MisfitError(absl::string_view expected);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_SAVED_H_
