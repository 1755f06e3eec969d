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

namespace deferred {
class Call;
}  // namespace deferred

// Describes an op's results, or returns false. See deferred/call.h.
using DeferRule = bool (*)(deferred::Call& call);

// For which rows that pays.
enum class Defers { kIfInputDoes, kIfLarge, kAlways };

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

// An op has up to four rules, which are tried in this order.
struct OpInfo {
  constexpr OpInfo() = default;
  explicit constexpr OpInfo(Rule rule, Inputs varying = Inputs::At(0))
      : uniform(rule), varying(varying) {}

  // Clang evaluates it in a constant only if it precedes its callers.
  template <typename T>
  constexpr OpInfo With(T OpInfo::* field, T value) const {
    OpInfo info = *this;
    info.*field = value;
    return info;
  }

  constexpr OpInfo Direct(Rule rule) const {
    return With(&OpInfo::direct, rule);
  }
  constexpr OpInfo Ragged(Rule rule) const {
    return With(&OpInfo::ragged, rule);
  }
  constexpr OpInfo Deferred(DeferRule rule,
                            Defers when = Defers::kIfLarge) const {
    return With(&OpInfo::defer, rule).With(&OpInfo::defers, when);
  }
  constexpr OpInfo ByThreads() const { return With(&OpInfo::by_threads, true); }
  constexpr OpInfo Seldom() const { return With(&OpInfo::seldom, true); }
  constexpr OpInfo Varying(Inputs inputs) const {
    return With(&OpInfo::varying, inputs);
  }
  constexpr OpInfo BatchKernel(void (*change)(NodeDef*)) const {
    return With(&OpInfo::batch_kernel, change);
  }
  constexpr OpInfo Unless(bool (*test)(const NodeProperties&)) const {
    return With(&OpInfo::unfit, test);
  }

  DeferRule defer = nullptr;
  Defers defers = Defers::kIfLarge;
  // For any number of rows of any shapes. It checks all that stock would.
  Rule direct = nullptr;
  // These two follow stock's kernel on the first row. One is for rows of one
  // shape, of which only the `varying` inputs differ.
  Rule uniform = nullptr;
  Rule ragged = nullptr;
  Inputs varying = Inputs::At(0);
  // Whether its rules take so few uses of the op that it counts as having none.
  bool seldom = false;
  // Whether the bits of stock's kernel depend on its number of threads.
  bool by_threads = false;
  // Changes the node into that of the second kernel that a rule calls.
  void (*batch_kernel)(NodeDef* node) = nullptr;
  // Whether the rules have nothing to offer for this node.
  bool (*unfit)(const NodeProperties& node) = nullptr;
};

// Null if `node` runs per row.
const OpInfo* FindRule(const NodeProperties& node);

// Whether the op's result is its first input, perhaps with another shape.
bool IsView(absl::string_view op);

// The attribute of a `reduce` or `get_single_element` whose dataset has no
// effect, and runs in the engine.
inline constexpr char kReadsPlannedDataset[] = "_reads_planned_dataset";

// The effects of one op, leaving aside the functions that it calls.
Effects EffectsOfOp(const OpDef& op, const NodeDef& node,
                    bool tables_are_static);

// Whether it makes one picture of a file, on the thread that calls it.
bool DecodesImages(absl::string_view op);

// Whether it is an op of tensorflow-text that makes a tokenizer or uses one.
bool IsTokenizer(absl::string_view op);

// Whether the op writes over an input, whoever else holds that.
bool WritesInPlace(absl::string_view op);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_OP_TABLE_H_
