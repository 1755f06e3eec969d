// SPDX-License-Identifier: Apache-2.0
// Computes a formula of elementwise ops a tile at a time, so that no value
// between its leaves and its result leaves the first cache.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_TILES_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_TILES_H_

#include <array>
#include <cstdint>
#include <vector>

#include "tensorflow/core/kernels/vectorized/common/isa.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/strided_copy.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {

// Computes `count` values. Returns false if stock might give other bits for
// one, as for the larger of 0 and -0.
using TileOp = bool (*)(const char* const* inputs, char* out, int count);

// An op on earlier terms, or a leaf if it has none.
struct TileTerm {
  TileOp op;
  std::array<int, 3> inputs;  // Negative where there is none.
  int width;                  // Of a value, in bytes.
  // Of a leaf: its first value, and how many values apart its neighbours along
  // each axis are.
  const char* data;
  const int64_t* strides;
};

class Tiles {
 public:
  // The last term is the result, whose dimensions are all positive.
  Tiles(Isa isa, std::vector<TileTerm> terms, const int64_t* dims, int rank);

  int64_t count() const { return count_; }
  // Where a tile's bytes start in the result. For `count()`, where they all
  // end.
  int64_t Start(int64_t tile) const;
  // Writes some tiles to their places in `out`. Returns the first that an op
  // declines, or else `end`.
  int64_t Write(int64_t begin, int64_t end, char* out) const;

 private:
  struct Leaf {
    std::vector<int64_t> strides;  // In bytes, along `dims_`.
    // A tile's values. The last loop is that of the split axis, if it has one.
    int64_t run_bytes;
    std::vector<CopyLoop> loops;
    bool in_place;
  };

  void MergeAxes(const int64_t* dims, int rank);
  void PlanCopy(int width, Leaf* leaf) const;
  void AssignBuffers();

  const Isa isa_;
  const std::vector<TileTerm> terms_;
  std::vector<Leaf> leaves_;  // For each term.
  std::vector<int> buffers_;  // Likewise.
  int num_buffers_ = 0;
  std::vector<int64_t> dims_;
  // A tile has `chunk_` places along the axis `split_`, each of `inner_`
  // values.
  int split_;
  int64_t chunk_;
  int64_t inner_ = 1;
  int64_t count_;
};

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_TILES_H_
