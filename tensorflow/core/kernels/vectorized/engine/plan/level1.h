// SPDX-License-Identifier: Apache-2.0
// What the plans of level 1 had, which checkpoints of format 1 are of. None of
// this may change.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_LEVEL1_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_LEVEL1_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan_graph.h"

namespace tensorflow {
namespace vectorized {

// Whether a function ran ahead as a stage, given that it has no effect.
bool IsStageAtLevel1(const PlanGraph& graph, const NodeDef& node);

// Whether a `flat_map` handed over blocks, which took a plain file reader.
bool ReadsFilesOnly(const FunctionLibraryDefinition& library,
                    const NodeDef& flat_map);

// Whether stages ran ahead over `dataset`. `is_stage` says which nodes below it
// are stages themselves.
bool ReadAheadAtLevel1(const PlanGraph& graph, const std::string& dataset,
                       absl::FunctionRef<bool(const NodeDef&)> is_stage);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_LEVEL1_H_
