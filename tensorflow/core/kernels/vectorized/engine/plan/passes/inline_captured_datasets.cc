// SPDX-License-Identifier: Apache-2.0
// Has the function of a `flat_map` or `interleave` make the datasets that it
// captures, so that they are planned with it.

#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/construction.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Puts the graph of a fed dataset in its place, if all of it may be made again.
absl::Status ExpandIfFed(PipelineGraph* graph, const std::string& tensor) {
  const PlanGraph view = graph->Read();
  const NodeDef* node = view.Producer(tensor);
  const std::optional<Tensor> fed = view.Value(tensor);
  data::DatasetBase* dataset;
  if (!fed || !data::GetDatasetFromVariantTensor(*fed, &dataset).ok())
    return absl::OkStatus();
  const absl::StatusOr<DatasetGraph> inner = DatasetGraph::Of(dataset);
  if (!inner.ok()) return absl::OkStatus();
  const PipelineGraph own(inner->def(), inner->feeds());
  const std::optional<Construction> made =
      Construction::Of(own.Read(), inner->output().name());
  return made && !made->reads_inputs()
             ? graph->Expand(std::string(node->name()), *inner)
             : absl::OkStatus();
}

}  // namespace

absl::Status InlineCapturedDatasets(PipelineGraph* graph) {
  // Nodes that are added here are moved into functions, and not planned.
  for (int n = 0, count = graph->nodes.size(); n < count; ++n) {
    NodeDef& node = graph->nodes[n];
    const auto types = [&]() -> auto& {
      return *(*node.mutable_attr())["Targuments"]
                  .mutable_list()
                  ->mutable_type();
    };
    if (!absl::c_linear_search(AttrOf(node, "Targuments").list().type(),
                               DT_VARIANT) ||
        !ReadsInnerDatasets(graph->library, node)) {
      continue;
    }
    // What takes a dataset's place is looked at next.
    for (int i = 0; i < types().size();) {
      const std::string tensor = node.input(1 + i);
      std::optional<Construction> made;
      if (types()[i] == DT_VARIANT) {
        ABSL_RETURN_IF_ERROR(ExpandIfFed(graph, tensor));
        made = Construction::Of(graph->Read(), tensor);
      }
      if (!made || made->reads_inputs()) {
        ++i;
        continue;
      }
      const int arguments =
          graph->library.Find(AttrOf(node, "f").func().name())
              ->signature()
              .input_arg_size();
      ABSL_RETURN_IF_ERROR(
          made->MoveInto(graph, &node, "f", arguments - types().size() + i));
      std::vector<std::string> tensors;
      std::vector<int> own_types;
      for (const PlanGraph::Operand& input : made->inputs()) {
        tensors.push_back(input.tensor);
        own_types.push_back(input.type);
      }
      Splice(node.mutable_input(), 1 + i, tensors);
      Splice(&types(), i, own_types);
    }
  }
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
