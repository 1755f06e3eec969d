// SPDX-License-Identifier: Apache-2.0
// The graph of a whole pipeline, which passes may rewrite before it is planned.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PIPELINE_GRAPH_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PIPELINE_GRAPH_H_

#include <string>

#include "absl/status/status.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/framework/graph.pb.h"
#include "tensorflow/core/kernels/vectorized/common/dataset_graph.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan_graph.h"

namespace tensorflow {
namespace vectorized {

struct PipelineGraph {
  PipelineGraph(const GraphDef& graph, PlanGraph::Feeds values);

  // It is valid until a node or a function changes.
  PlanGraph Read() const { return PlanGraph(nodes, library, feeds); }

  // Puts `dataset` in the place of the node `name`, which was fed with it.
  absl::Status Expand(const std::string& name, const DatasetGraph& dataset);

  // Adds a changed copy of a function, and returns its new name.
  absl::StatusOr<std::string> AddRewritten(FunctionDef function);

  protobuf::RepeatedPtrField<NodeDef> nodes;
  FunctionLibraryDefinition library;
  PlanGraph::Feeds feeds;
};

// The name that a function had before it was rewritten.
absl::string_view WrittenName(absl::string_view function);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PIPELINE_GRAPH_H_
