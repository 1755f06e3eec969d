// SPDX-License-Identifier: Apache-2.0
// Replaces the parts of a pipeline's graph that can work on blocks.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_REWRITE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_REWRITE_H_

#include <cstdint>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/framework/graph.pb.h"
#include "tensorflow/core/kernels/vectorized/common/dataset_graph.h"

namespace tensorflow {
namespace vectorized {

struct BlockFunction {
  NameAttrList function;
  int64_t max_rows;
};

// By the names of the functions that they stand for.
using BlockFunctions = absl::flat_hash_map<std::string, BlockFunction>;

struct RewrittenGraph {
  GraphDef def;  // Without a library. It has the feeds of the original.
  std::string output;
  bool changed = false;
};

// A replaced node stays in the graph, as the `original` of its stand-in.
absl::StatusOr<RewrittenGraph> RewriteForBlocks(
    const DatasetGraph& graph, const FunctionLibraryDefinition& library,
    const BlockFunctions& functions);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_REWRITE_H_
