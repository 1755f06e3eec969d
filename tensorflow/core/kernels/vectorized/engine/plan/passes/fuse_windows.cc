// SPDX-License-Identifier: Apache-2.0
// Makes one operator of `window` and a `flat_map` that makes one batch of each.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/dataset_table.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"

namespace tensorflow {
namespace vectorized {
namespace {

struct WindowBatches {
  // The component of the window that each one of the batch comes from.
  std::vector<int> components;
  // A window with fewer rows gives no batch.
  int64_t min_rows = 0;
};

class Matcher {
 public:
  Matcher(const FunctionLibraryDefinition& library, const FunctionDef& function,
          int64_t size)
      : graph_(function.node_def(), library),
        signature_(function.signature()),
        size_(size) {}

  bool Match(const std::string& tensor, bool batched) {
    const std::string origin = graph_.Origin(tensor);
    const NodeDef* node = graph_.Producer(origin);
    if (node == nullptr) {
      const auto& arguments = signature_.input_arg();
      result.components.push_back(absl::c_find_if(arguments,
                                                  [&](const auto& each) {
                                                    return each.name() ==
                                                           origin;
                                                  }) -
                                  arguments.begin());
      return batched;
    }
    if (node->op() == "ZipDataset") {
      for (int i = 0; i < AttrOf(*node, "N").i(); ++i) {
        if (!Match(node->input(i), batched)) return false;
      }
      return true;
    }
    if (node->op() != "BatchDatasetV2" || batched) return false;
    const std::optional<int64_t> size = graph_.Int(node->input(1));
    const std::optional<int64_t> drops = graph_.Int(node->input(2));
    if (!size || !drops || *size < size_) return false;
    if (*drops) result.min_rows = std::max(result.min_rows, *size);
    return Match(node->input(0), /*batched=*/true);
  }

  WindowBatches result;

 private:
  const PlanGraph graph_;
  const OpDef& signature_;
  const int64_t size_;
};

// `function` takes the datasets of a window of up to `size` rows. It may zip
// them before or after it batches them.
std::optional<WindowBatches> MatchWindowBatches(
    const FunctionLibraryDefinition& library, const FunctionDef& function,
    int64_t size) {
  const bool only_batches =
      absl::c_all_of(function.node_def(), [](const NodeDef& node) {
        return node.op() == "BatchDatasetV2" || node.op() == "Const" ||
               node.op() == "Identity" || node.op() == "NoOp" ||
               node.op() == "ZipDataset";
      });
  Matcher matcher(library, function, size);
  if (only_batches && function.ret_size() == 1 &&
      matcher.Match(function.ret().begin()->second, /*batched=*/false)) {
    return std::move(matcher.result);
  }
  return std::nullopt;
}

}  // namespace

void FuseWindows(const PlanContext& context, PlanPtr* root) {
  const FunctionLibraryDefinition& library = context.graph.library();
  for (PlanNode* node : NodesOf(**root)) {
    if (!FindDataset(node->def.op()).Is(DatasetInfo::kNests) ||
        node->inputs[0]->def.op() != "WindowDataset" ||
        !node->arguments["other_arguments"].empty()) {
      continue;
    }
    const PlanPtr window = node->inputs[0];
    const FunctionDef* function =
        library.Find(AttrOf(node->def, "f").func().name());
    const std::optional<int64_t> size = context.Int(*window, "size");
    // With a larger `block_length`, the order of this one depends on timing.
    if (function == nullptr || !size ||
        (node->def.op() == "LegacyParallelInterleaveDatasetV2" &&
         context.Int(*node, "block_length") != 1)) {
      continue;
    }
    std::optional<WindowBatches> batches =
        MatchWindowBatches(library, *function, *size);
    if (!batches) continue;
    node->as_written = std::make_shared<PlanNode>(*node);
    node->kind = &kWindowsOperator;
    node->inner.reset();
    node->arguments = window->arguments;
    node->inputs = window->inputs;
    node->verdicts.insert(node->verdicts.begin(), window->verdicts[0]);
    node->components = std::move(batches->components);
    node->min_rows = batches->min_rows;
  }
}

}  // namespace vectorized
}  // namespace tensorflow
