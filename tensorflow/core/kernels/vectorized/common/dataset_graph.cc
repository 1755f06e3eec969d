// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/common/dataset_graph.h"

#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "tensorflow/core/data/serialization_utils.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/graph/tensor_id.h"

namespace tensorflow {
namespace vectorized {

absl::StatusOr<DatasetGraph> DatasetGraph::Of(
    const data::DatasetBase* dataset) {
  DatasetGraph graph;
  data::SerializationContext::Params params;
  params.input_list = &graph.feeds_;
  params.external_state_policy = data::ExternalStatePolicy::POLICY_IGNORE;
  params.is_graph_rewrite = true;
  params.resource_mgr = nullptr;
  ABSL_RETURN_IF_ERROR(data::AsGraphDef(
      dataset, data::SerializationContext(params), &graph.def_));
  std::string output;
  for (int i = 0; i < graph.def_.node_size(); ++i) {
    const NodeDef& node = graph.def_.node(i);
    graph.index_[node.name()] = i;
    if (node.op() == "_Retval") output = ParseTensorName(node.input(0)).node();
  }
  const auto found = graph.index_.find(output);
  if (found == graph.index_.end()) {
    return absl::InternalError("The dataset's graph has no output.");
  }
  graph.output_ = found->second;
  return graph;
}

const NodeDef& DatasetGraph::Input(const NodeDef& node, int index) const {
  if (index < 0) index += node.input_size();
  return def_.node(index_.at(ParseTensorName(node.input(index)).node()));
}

absl::StatusOr<Tensor> DatasetGraph::Value(const NodeDef& node) const {
  for (const auto& [name, tensor] : feeds_) {
    if (name == node.name()) return tensor;
  }
  Tensor value;
  ABSL_RETURN_IF_ERROR(GetNodeAttr(node, "value", &value));
  return value;
}

bool IsVersionOf(absl::string_view op, absl::string_view name) {
  return absl::ConsumePrefix(&op, name) &&
         (op.empty() || (absl::ConsumePrefix(&op, "V") &&
                         absl::c_all_of(op, absl::ascii_isdigit)));
}

bool IsAnyOf(absl::string_view op, absl::Span<const absl::string_view> names) {
  return absl::c_any_of(
      names, [op](absl::string_view name) { return IsVersionOf(op, name); });
}

}  // namespace vectorized
}  // namespace tensorflow
