// SPDX-License-Identifier: Apache-2.0
// What is known of each op on tensors: its effect, and its column rule.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_OP_TABLE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_OP_TABLE_H_

#include <algorithm>
#include <cstdint>

#include "absl/strings/string_view.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program.h"

namespace tensorflow {
namespace vectorized {

class RuleCall;

// Computes an op for all rows at once, or returns false. See rules/rule.h.
using Rule = bool (*)(RuleCall& call);

// A set of an op's inputs.
class Inputs {
 public:
  static constexpr Inputs All() { return Inputs(~0u); }
  static constexpr Inputs AllButLast() { return Inputs(0); }
  static constexpr Inputs At(int first, int second = -1) {
    return Inputs(1u << first | (second < 0 ? 0 : 1u << second));
  }

  bool Has(int input, int count) const {
    if (bits_ == 0) return input + 1 < count;
    return bits_ >> std::min(input, 31) & 1;
  }

 private:
  explicit constexpr Inputs(uint32_t bits) : bits_(bits) {}

  uint32_t bits_;
};

struct OpInfo {
  Rule rule;
  // The inputs that may differ between rows.
  Inputs varying = Inputs::At(0);
  // Turns the node into that of the second kernel that the rule calls.
  void (*twin)(NodeDef* node) = nullptr;
  // Whether the rule has nothing to offer for this node.
  bool (*unfit)(const NodeProperties& node) = nullptr;
  // Computes the one result of one row faster than stock's kernel, or declines.
  bool (*on_row)(const Step& step, absl::Span<Tensor> inputs,
                 Tensor* result) = nullptr;
};

// Null if `node` runs per row.
const OpInfo* FindRule(const NodeProperties& node);

// Whether the op's result is its first input, perhaps with another shape.
bool IsView(absl::string_view op);

// The effect of one op, leaving aside the functions that it calls.
Effect EffectOfOp(const OpDef& op, bool tables_are_static);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_OP_TABLE_H_
