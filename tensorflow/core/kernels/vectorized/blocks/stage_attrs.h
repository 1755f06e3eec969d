// SPDX-License-Identifier: Apache-2.0
// What the rewrite adds to the node of a map or filter to make it a stage.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_STAGE_ATTRS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_STAGE_ATTRS_H_

namespace tensorflow {
namespace vectorized {

// The block function. Without it the stage works row by row.
inline constexpr char kBlockFunctionAttr[] = "_block_function";
// The most rows that it takes, or 0.
inline constexpr char kBlockRowsAttr[] = "_block_rows";
// Whether it does some of its work row by row.
inline constexpr char kHasLoopsAttr[] = "_has_loops";

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_STAGE_ATTRS_H_
