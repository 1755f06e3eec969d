// SPDX-License-Identifier: Apache-2.0
// What is done to a pipeline between its graph and its finished plan.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PASSES_PASSES_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PASSES_PASSES_H_

#include <vector>

#include "absl/status/status.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/pipeline_graph.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/planner.h"

namespace tensorflow {
namespace vectorized {

// Run the passes that plans of a level have: first those on the graph, and
// after lowering those on the plan. Each keeps the elements, their errors and
// all random numbers, unless its file says otherwise.
absl::Status RunPasses(int level, PipelineGraph* graph);
absl::Status RunPasses(const PlanContext& context, PlanPtr* root);

// Each node once, after its inputs. Inner plans have had their own passes.
std::vector<PlanNode*> NodesOf(PlanNode& root, bool with_hidden = false);

// Whether it is a `TFRecordDataset` with `index_files`.
inline bool IsIndexedReader(const PlanNode& node) {
  return node.def.op() == "TFRecordDatasetV1000";
}

// A file for each, and a row in a table of passes.cc.
absl::Status DeferDatasetElements(PipelineGraph* graph);
absl::Status InlineCapturedDatasets(PipelineGraph* graph);
absl::Status PlanNestedReads(PipelineGraph* graph);
absl::Status ReadStoredInBlocks(PipelineGraph* graph);

void KeepLevel1(const PlanContext& context, PlanPtr* root);
void LeaveFileEffects(const PlanContext& context, PlanPtr* root);
void FuseWindows(const PlanContext& context, PlanPtr* root);
void FuseShuffledRecords(const PlanContext& context, PlanPtr* root);
void ChooseOperators(const PlanContext& context, PlanPtr* root);
void SplitOperators(const PlanContext& context, PlanPtr* root);
void FuseStages(const PlanContext& context, PlanPtr* root);
void FuseShuffledSlices(const PlanContext& context, PlanPtr* root);
void FuseRepeatedTensor(const PlanContext& context, PlanPtr* root);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PASSES_PASSES_H_
