// SPDX-License-Identifier: Apache-2.0
// The elementwise ops that a formula can have.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_TILE_OPS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_TILE_OPS_H_

#include <string_view>

#include "tensorflow/core/kernels/vectorized/common/isa.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/tiles.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {

enum class Number {
  kBool,
  kUint8,
  kInt16,
  kUint16,
  kInt32,
  kInt64,
  kFloat,
  kDouble,
  kBfloat16,
};

// These give null for what they do not have. `type` is that of the last input.
TileOp FindTileOp(Isa isa, std::string_view op, Number type);
TileOp FindCast(Isa isa, Number from, Number to);

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_TILE_OPS_H_
