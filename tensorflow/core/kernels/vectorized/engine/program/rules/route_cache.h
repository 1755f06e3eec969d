// SPDX-License-Identifier: Apache-2.0
// Learns how an op moves values, for each shape and argument that it meets.
//
// Stock's kernel runs once on the positions of a row's values in place of the
// values. Its results say where each value of the real results comes from, with
// no need to know the op's axes, masks or modes.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_ROUTE_CACHE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_ROUTE_CACHE_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/routes.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"

namespace tensorflow {
namespace vectorized {

struct Route {
  TensorShape shape;
  absl::InlinedVector<int64_t, 4> dims;  // The same.
  std::vector<Run> runs;
};

// A route for each result.
using Routes = std::vector<Route>;

struct RoutesOfRows {
  const Routes& of(int64_t row) const {
    return *rows[rows.size() > 1 ? row : 0];
  }

  // Only one, if all rows have the same.
  std::vector<const Routes*> rows;
  std::shared_ptr<const void> owner;
};

// Returns false if some row fails, or is not worth tracing.
bool FindRoutes(RuleCall& call, const std::deque<RowReader>& inputs,
                RoutesOfRows* found);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_ROUTE_CACHE_H_
