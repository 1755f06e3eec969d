// SPDX-License-Identifier: Apache-2.0
// `TF_DATA_VECTORIZE` and `TF_DATA_VECTORIZE_REPORT` for graphs.
//
// It acts on the copy of a graph that is about to run, and only where a dataset
// is consumed. So no graph that is stored or hashed ever shows it.

#include <atomic>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/common_runtime/optimization_registry.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/graph/graph.h"
#include "tensorflow/core/graph/node_builder.h"
#include "tensorflow/core/util/device_name_utils.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr char kVectorize[] = "_VectorizeDataset";
constexpr char kMeasure[] = "_MeasureDataset";

// Each reads the dataset that is its first input, or sends it to be read.
constexpr absl::string_view kConsumers[] = {
    "DatasetToSingleElement", "DatasetToTFRecord",       "DistributedSave",
    "MakeIterator",           "MultiDeviceIteratorInit", "ReduceDataset",
    "RegisterDataset",        "RegisterDatasetV2",       "SaveDataset",
    "SaveDatasetV2"};

// These read it as fast as the program asks.
constexpr absl::string_view kMeasuredConsumers[] = {
    "MakeIterator", "MultiDeviceIteratorInit", "ReduceDataset"};

std::atomic<bool> vectorizes_by_default = false;

// `switch.py` refuses any other value.
bool IsOn(const char* variable, bool by_default) {
  const absl::string_view value =
      absl::NullSafeStringView(std::getenv(variable));
  return value.empty() ? by_default : value == "1";
}

bool IsOnCpu(const Node& node) {
  DeviceNameUtils::ParsedName device;
  return DeviceNameUtils::ParseFullName(node.assigned_device_name(), &device) &&
         device.type == DEVICE_CPU;
}

absl::Status InsertBefore(Graph* graph, Node* consumer, const char* op) {
  const Edge* edge;
  ABSL_RETURN_IF_ERROR(consumer->input_edge(0, &edge));
  // A session may run the passes over a graph again.
  if (edge->src()->type_string() == op ||
      edge->src()->type_string() == kMeasure) {
    return absl::OkStatus();
  }
  Node* node;
  ABSL_RETURN_IF_ERROR(
      NodeBuilder(graph->NewName(absl::StrCat(consumer->name(), "/", op)), op)
          .Input(edge->src(), edge->src_output())
          .AssignedDevice(consumer->assigned_device_name())
          .Finalize(graph, &node));
  return graph->UpdateEdge(node, 0, consumer, 0);
}

// A one-shot iterator calls a function for its dataset.
absl::Status VectorizeFactory(FunctionLibraryDefinition* library,
                              Node* iterator) {
  NameAttrList factory;
  ABSL_RETURN_IF_ERROR(
      GetNodeAttr(iterator->attrs(), "dataset_factory", &factory));
  const FunctionDef* original = library->Find(factory.name());
  if (original == nullptr || original->ret_size() != 1 ||
      absl::EndsWith(factory.name(), kVectorize)) {
    return absl::OkStatus();
  }
  FunctionDef function = *original;
  factory.set_name(absl::StrCat(factory.name(), kVectorize));
  function.mutable_signature()->set_name(factory.name());
  std::string& result = function.mutable_ret()->begin()->second;
  NodeDef* node = function.add_node_def();
  node->set_name("vectorize");
  node->set_op(kVectorize);
  node->add_input(std::exchange(result, "vectorize:handle:0"));
  iterator->ClearAttr("dataset_factory");
  iterator->AddAttr("dataset_factory", factory);
  return library->AddFunctionDef(function);
}

class SwitchPass : public GraphOptimizationPass {
 public:
  absl::Status Run(const GraphOptimizationPassOptions& options) override {
    const bool vectorizes = IsOn("TF_DATA_VECTORIZE", vectorizes_by_default);
    const bool reports = IsOn("TF_DATA_VECTORIZE_REPORT", false);
    if (options.graph == nullptr || !(vectorizes || reports))
      return absl::OkStatus();
    // Python sees to eager ops, each of which runs as a function that is kept.
    // A dataset that a pipeline's own function reads is too short-lived.
    if (const FunctionDef* function = options.function_def;
        function != nullptr &&
        (absl::StartsWith(function->signature().name(), "__wrapped__") ||
         function->attr().contains("_tf_data_function"))) {
      return absl::OkStatus();
    }
    Graph* graph = options.graph->get();
    const std::vector<Node*> nodes(graph->op_nodes().begin(),
                                   graph->op_nodes().end());
    for (Node* node : nodes) {
      if (!IsOnCpu(*node)) continue;
      const std::string& op = node->type_string();
      if (vectorizes && absl::c_linear_search(kConsumers, op)) {
        ABSL_RETURN_IF_ERROR(InsertBefore(graph, node, kVectorize));
      }
      if (reports && absl::c_linear_search(kMeasuredConsumers, op)) {
        ABSL_RETURN_IF_ERROR(InsertBefore(graph, node, kMeasure));
      }
      if (vectorizes && op == "OneShotIterator" &&
          options.flib_def != nullptr) {
        ABSL_RETURN_IF_ERROR(VectorizeFactory(options.flib_def, node));
      }
    }
    return absl::OkStatus();
  }
};

REGISTER_OPTIMIZATION(OptimizationPassRegistry::POST_REWRITE_FOR_EXEC, 0,
                      SwitchPass);

}  // namespace

// A wheel that is built with `vectorize_by_default` calls this on import.
extern "C" void TF_VectorizeByDefault() { vectorizes_by_default = true; }

}  // namespace vectorized
}  // namespace tensorflow
