// SPDX-License-Identifier: Apache-2.0
// How far a pipe reads ahead, and on how many threads its stages run.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_PIPE_POLICY_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_PIPE_POLICY_H_

#include <cstdint>
#include <vector>

#include "absl/strings/string_view.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"

namespace tensorflow {
namespace vectorized {

struct PipePolicy {
  struct Gate {
    Scheduler::Pool pool;
    int64_t free;  // How many more calls may run now.
  };

  // It follows the pipe's stages and their arguments, and its place.
  static PipePolicy Of(const Scope& scope);

  // One for each stage.
  std::vector<Gate> gates;
  // Whether guessed rows may go through the stages.
  bool guesses = true;
  // Whether all work is done by the consumer, when it needs the next result.
  bool lazy = false;
  // The most input rows that can be certain, and that a block may have.
  int64_t max_need = kNoLimit;
  int64_t max_rows = kNoLimit;
  // So many rows stock works on ahead of its consumer, whatever they cost.
  int64_t lookahead = 0;
  // If those are read as if they were needed: how many at a time. Otherwise 0.
  int64_t lookahead_need = 0;
  // How many blocks may be under way.
  int64_t window = 0;
  // Whether each row that is read gives one row.
  bool only_maps = false;
  // If so, what is known of the shapes of those.
  std::vector<PartialTensorShape> row_shapes;
  // Whether it was asked for threads, and so should not wait to see the need.
  bool eager = false;
};

// Whether a consumer of the iterator with this prefix may drop it, or take its
// rows by turns, while another goes on with its random counters. Then a number
// that is drawn for a guessed row is missed by a real one.
bool CountersOutliveGuesses(absl::string_view prefix, bool is_parallel);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_PIPE_POLICY_H_
