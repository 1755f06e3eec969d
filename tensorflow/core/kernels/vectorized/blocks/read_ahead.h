// SPDX-License-Identifier: Apache-2.0
// Finds the datasets that can be read ahead without anyone noticing.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_READ_AHEAD_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_READ_AHEAD_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "absl/functional/function_ref.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/kernels/vectorized/common/dataset_graph.h"

namespace tensorflow {
namespace vectorized {

// Whether `test` holds for every node of the function `name`, and of the
// functions that it refers to.
bool AllNodes(const FunctionLibraryDefinition& library, const std::string& name,
              absl::FunctionRef<bool(const NodeDef&)> test);

class ReadAhead {
 public:
  struct Verdict {
    bool allowed = true;
    // The nodes of the handles of the seed generators in the dataset, and of
    // those among them that can be drawn from after its iterator is made.
    std::vector<const NodeDef*> generators;
    std::vector<const NodeDef*> late_generators;
  };

  // `pure_functions` are known to have no state, whatever their ops.
  ReadAhead(const DatasetGraph& graph, const FunctionLibraryDefinition& library,
            absl::flat_hash_set<std::string> pure_functions);

  // Allows only what is known to have no state and never to block.
  const Verdict& Through(const NodeDef& node);

 private:
  Verdict Judge(const NodeDef& node);
  bool IsPure(const std::string& function) const;
  const NodeDef* Generator(const NodeDef& node) const;
  std::string GeneratorName(const NodeDef& node) const;

  const DatasetGraph& graph_;
  const FunctionLibraryDefinition& library_;
  const absl::flat_hash_set<std::string> pure_functions_;
  absl::flat_hash_map<std::string, int> generator_uses_;
  absl::node_hash_map<const NodeDef*, Verdict> verdicts_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_READ_AHEAD_H_
