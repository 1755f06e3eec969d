// SPDX-License-Identifier: Apache-2.0
// The graph of a pipeline, or of a function that makes a dataset, as the
// planner reads it.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PLAN_GRAPH_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PLAN_GRAPH_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan.h"

namespace tensorflow {
namespace vectorized {

// Tensors are named as in the inputs of a `NodeDef`.
class PlanGraph {
 public:
  using Feeds = std::vector<std::pair<std::string, Tensor>>;

  struct Operand {
    std::string tensor;
    DataType type;
  };

  // The inputs of a dataset op.
  struct Operands {
    std::vector<std::string> datasets;
    std::vector<Operand> others;
  };

  // `feeds` are the values of its placeholders, as far as those are known.
  PlanGraph(const protobuf::RepeatedPtrField<NodeDef>& nodes,
            const FunctionLibraryDefinition& library, const Feeds& feeds = {});

  const FunctionLibraryDefinition& library() const { return library_; }

  const auto& nodes() const { return nodes_; }

  // The node behind a tensor, past any `Identity`, or null for an argument.
  const NodeDef* Producer(absl::string_view tensor) const;
  // The same tensor, as the first op gives it that does more than hand it on.
  std::string Origin(const std::string& dataset,
                     bool past_vectorize = true) const;

  // The value of a constant or a feed.
  std::optional<Tensor> Value(absl::string_view tensor) const;
  std::optional<int64_t> Int(absl::string_view tensor) const;

  absl::StatusOr<Operands> OperandsOf(const NodeDef& node) const;

  // The number of a tensor in the plan's bindings.
  int Bind(const Operand& operand);
  const std::vector<Operand>& bound() const { return bound_; }

 private:
  const NodeDef* Find(absl::string_view tensor) const;

  const FunctionLibraryDefinition& library_;
  absl::flat_hash_map<absl::string_view, const NodeDef*> nodes_;
  absl::flat_hash_map<std::string, Tensor> feeds_;
  std::vector<Operand> bound_;
  absl::flat_hash_map<std::string, int> bindings_;
};

// An attribute of `node`, which is empty if it has none of that name.
const AttrValue& AttrOf(const NodeDef& node, const std::string& name);

// The `name` of a dataset. A kernel makes one up if the user gave none.
std::string NameOf(const NodeDef& node);

// The attribute with the function of a `map` or `filter`, or null.
const char* StageFunction(const NodeDef& node);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_PLAN_GRAPH_H_
