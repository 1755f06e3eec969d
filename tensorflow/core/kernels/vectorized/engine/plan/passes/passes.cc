// SPDX-License-Identifier: Apache-2.0
// The table of passes.

#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"

#include <cstdlib>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr struct {
  absl::string_view name;
  // The first plan level that has it. A checkpoint needs the plan that it had.
  int level;
  absl::Status (*run)(PipelineGraph* graph);
} kPasses[] = {
    {"defer_dataset_elements", 4, DeferDatasetElements},
    {"inline_captured_datasets", 4, InlineCapturedDatasets},
};

// For tests, which compare plans with and without each pass.
bool IsSkipped(absl::string_view name) {
  const char* names = std::getenv("TF_DATA_VECTORIZE_SKIP_PASSES");
  return absl::c_linear_search(
      absl::StrSplit(absl::NullSafeStringView(names), ','), name);
}

}  // namespace

absl::Status RunPasses(int level, PipelineGraph* graph) {
  for (const auto& pass : kPasses) {
    if (level < pass.level || IsSkipped(pass.name)) continue;
    ABSL_RETURN_IF_ERROR(pass.run(graph));
  }
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
