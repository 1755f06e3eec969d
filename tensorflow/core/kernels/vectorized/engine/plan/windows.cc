// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/plan/windows.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"

namespace tensorflow {
namespace vectorized {
namespace {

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

}  // namespace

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

}  // namespace vectorized
}  // namespace tensorflow
