// SPDX-License-Identifier: Apache-2.0
// Moves the ops that make a dataset into the function that reads it, where the
// planner sees them.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PASSES_CONSTRUCTION_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PASSES_CONSTRUCTION_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tensorflow/core/framework/function.pb.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/pipeline_graph.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan_graph.h"

namespace tensorflow {
namespace vectorized {

// Whether a dataset op gives the same, however often and wherever it is made.
bool MayMakeAgain(const FunctionLibraryDefinition& library,
                  const NodeDef& node);

// Whether it is a `flat_map` or an `interleave` that the engine could run.
bool ReadsInnerDatasets(const FunctionLibraryDefinition& library,
                        const NodeDef& node);

// Whether it is a `reduce` or a `get_single_element`.
inline bool ReadsWholeDataset(const NodeDef& node) {
  return node.op() == "ReduceDataset" || node.op() == "DatasetToSingleElement";
}

// The ops that make a dataset, as far back as they may make it again.
class Construction {
 public:
  // Nothing if there is no such op.
  static std::optional<Construction> Of(const PlanGraph& graph,
                                        const std::string& dataset);

  const std::vector<NodeDef>& nodes() const { return nodes_; }
  // The tensors of the graph that they take, but for constants.
  const std::vector<PlanGraph::Operand>& inputs() const { return inputs_; }
  // Whether some of those are datasets that they read.
  bool reads_inputs() const { return reads_inputs_; }

  // Has the function in the attribute `name` of `node` take `inputs()` in the
  // place of an argument, and make that from them.
  absl::Status MoveInto(PipelineGraph* graph, NodeDef* node, const char* name,
                        int argument) const;

 private:
  // Returns what stands for the tensor among `nodes_`.
  std::optional<std::string> Add(const PlanGraph& graph,
                                 const PlanGraph::Operand& operand,
                                 bool is_dataset);

  // They have the form that they need in a function, but for a prefix.
  std::vector<NodeDef> nodes_;
  std::string result_;
  std::vector<PlanGraph::Operand> inputs_;
  bool reads_inputs_ = false;
};

// Puts `values` in the place of one item of a list.
template <typename List, typename Values>
void Splice(List* list, int place, const Values& values) {
  List spliced;
  spliced.Add(list->begin(), list->begin() + place);
  spliced.Add(values.begin(), values.end());
  spliced.Add(list->begin() + place + 1, list->end());
  list->Swap(&spliced);
}

// The same with `count` shapes of which nothing is known.
void SpliceUnknownShapes(AttrValue* shapes, int place, int count);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PASSES_CONSTRUCTION_H_
