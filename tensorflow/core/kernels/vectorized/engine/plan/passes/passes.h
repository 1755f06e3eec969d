// SPDX-License-Identifier: Apache-2.0
// Rewrites of a pipeline's graph that let more of it run in blocks.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PASSES_PASSES_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PASSES_PASSES_H_

#include "absl/status/status.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/pipeline_graph.h"

namespace tensorflow {
namespace vectorized {

// Runs the passes that plans of `level` have. Each keeps the elements, their
// errors and all random numbers.
absl::Status RunPasses(int level, PipelineGraph* graph);

// A file for each, and a row in the table of passes.cc.

absl::Status InlineCapturedDatasets(PipelineGraph* graph);
absl::Status DeferDatasetElements(PipelineGraph* graph);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PASSES_PASSES_H_
