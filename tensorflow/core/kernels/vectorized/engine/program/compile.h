// SPDX-License-Identifier: Apache-2.0
// Makes a program of the graph that stock would run for a function.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_COMPILE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_COMPILE_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program.h"

namespace tensorflow {

class FunctionLibraryDefinition;
class FunctionLibraryRuntime;

namespace vectorized {

// What keeps a function from running as a program, or from running on columns.
struct Obstacle {
  std::string op;
  std::string advice;
  // Where the op was written, if that is known.
  std::string function;
  std::string node;
};

Obstacle ObstacleAt(const std::string& function, const NodeDef& node,
                    std::string advice);

// What is known of the resources that a function captures.
struct Resources {
  // Whether all are tables that cannot change.
  bool static_tables = true;
  // Those whose handles are at hand, by their place among the arguments.
  std::map<int, Tensor> handles;
};

// Optimizes `function` as tf.data does, so that the same kernels run. If it
// cannot run as a program, returns null and says why in `obstacle`.
absl::StatusOr<std::shared_ptr<const Program>> Compile(
    FunctionLibraryRuntime* runtime, const FunctionLibraryDefinition& library,
    const NameAttrList& function, const Resources& resources,
    Obstacle* obstacle);

// The op of each step. It has advice if it runs for each row.
std::vector<Obstacle> OpsOfSteps(const Program& program);

// The ops of `program` that run for each row.
std::vector<Obstacle> OpsByRow(const Program& program);

// The names of the functions that `node` itself may call.
std::vector<std::string> CalledFunctions(
    const FunctionLibraryDefinition& library, const NodeDef& node);

// The effects of `node` and of all functions that it calls.
Effects EffectsOfNode(const FunctionLibraryDefinition& library,
                      const NodeDef& node, bool tables_are_static);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_COMPILE_H_
