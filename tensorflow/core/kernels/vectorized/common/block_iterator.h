// SPDX-License-Identifier: Apache-2.0
// Iterators that can hand over many elements in one call.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_BLOCK_ITERATOR_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_BLOCK_ITERATOR_H_

#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/common/block.h"

namespace tensorflow {
namespace vectorized {

class BlockIterator : public data::DatasetBaseIterator {
 public:
  using DatasetBaseIterator::DatasetBaseIterator;

  bool SymbolicCheckpointCompatible() const override { return true; }

  // Spends some of `budget`, which is not spent yet, on at least one block.
  // Only the last can be an error.
  void Read(data::IteratorContext* ctx, Budget* budget, Blocks* out);

 protected:
  virtual void ReadInternal(data::IteratorContext* ctx, Budget* budget,
                            Blocks* out) = 0;

  absl::Status GetNextInternal(data::IteratorContext* ctx,
                               std::vector<Tensor>* out_tensors,
                               bool* end_of_sequence) override;
};

// Any iterator, read in blocks: its own if it has them, or else its elements.
class BlockInput {
 public:
  void Reset(std::unique_ptr<data::IteratorBase> iterator = nullptr);

  const std::unique_ptr<data::IteratorBase>& iterator() const {
    return iterator_;
  }

  // Like BlockIterator::Read.
  void Read(data::IteratorContext* ctx, Budget* budget, Blocks* out);

 private:
  std::unique_ptr<data::IteratorBase> iterator_;
  BlockIterator* blocks_ = nullptr;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_BLOCK_ITERATOR_H_
