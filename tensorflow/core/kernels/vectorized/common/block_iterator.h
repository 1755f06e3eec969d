// SPDX-License-Identifier: Apache-2.0
// An iterator of a stock op that can also hand over many elements in one call.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_BLOCK_ITERATOR_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_BLOCK_ITERATOR_H_

#include <cstdint>

#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/common/block.h"
#include "tensorflow/core/kernels/vectorized/common/file_place.h"
#include "tensorflow/core/kernels/vectorized/common/string_arena.h"

namespace tensorflow {
namespace vectorized {

class BlockIterator : public data::DatasetBaseIterator {
 public:
  using DatasetBaseIterator::DatasetBaseIterator;

  bool SymbolicCheckpointCompatible() const override { return true; }

  struct Limits {
    int64_t rows;
    int64_t bytes;
    // For a later row than these, no file is opened and no error is given.
    int64_t due;
  };

  // Appends blocks, and stops at a limit or an error. It may give none only if
  // no row is due. Their strings are kept in `arena`.
  void Read(data::IteratorContext* ctx, const Limits& limits,
            StringArena* arena, Blocks* out) {
    ReadInternal(ctx, limits, arena, out);
    ctx->SaveCheckpoint(this);
  }

  // Where the next row is, and the state that `Save` would write there.
  virtual FilePlace place() = 0;
  virtual absl::Status SaveAt(const FilePlace& place,
                              data::IteratorStateWriter* writer) = 0;

  // Tells an iterator that has been restored the `number` of its place.
  virtual void SetNumber(int64_t /*number*/) {}

 protected:
  virtual void ReadInternal(data::IteratorContext* ctx, const Limits& limits,
                            StringArena* arena, Blocks* out) = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_BLOCK_ITERATOR_H_
