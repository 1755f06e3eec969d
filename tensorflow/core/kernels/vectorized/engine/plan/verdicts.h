// SPDX-License-Identifier: Apache-2.0
// What the report says of the datasets of a plan.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_VERDICTS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_VERDICTS_H_

#include <memory>
#include <string>
#include <vector>

#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/planner.h"

namespace tensorflow {
namespace vectorized {

// `program` is null unless the dataset is a stage that runs one.
Verdict MakeVerdict(const PlanNode& node, const Program* program,
                    bool measured);

// Gives a dataset that stays stock's its verdict, and notes those that it
// makes. `hider` is the op, if any, for whose sake it does.
void ExplainStock(const PlanContext& context, const std::string& hider,
                  PlanNode* node);

// Whether a function is the one behind `from_generator`.
bool IsPartOfGenerator(const FunctionDef& function);

struct ReportLine {
  Verdict verdict;
  // How many functions that make datasets it lies in.
  int depth;
  // The first of the lines of its inputs, or else its own.
  int first;
  bool in_blocks;
  // Whether it gets batches.
  bool batched;
  // Whether its function, or an earlier one, is random or has state.
  bool effects;
  // What counts its rows, which is another stage's meter if the two are fused.
  std::shared_ptr<const Meter> rows;
};

// Each dataset comes after its inputs, and before its inner datasets.
std::vector<ReportLine> ReportLinesOf(const PlanNode& root);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_VERDICTS_H_
