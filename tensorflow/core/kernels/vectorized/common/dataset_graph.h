// SPDX-License-Identifier: Apache-2.0
// A dataset as a graph, which is the only way to read a stock one's arguments.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_DATASET_GRAPH_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_DATASET_GRAPH_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/framework/graph.pb.h"

namespace tensorflow {
namespace vectorized {

// Large tensors, resources and datasets that have no graph are not copied. They
// are placeholders, to be given the `feeds()`.
class DatasetGraph {
 public:
  static absl::StatusOr<DatasetGraph> Of(const data::DatasetBase* dataset);

  const GraphDef& def() const { return def_; }
  const std::vector<std::pair<std::string, Tensor>>& feeds() const {
    return feeds_;
  }

  // The node of the dataset itself.
  const NodeDef& output() const { return def_.node(output_); }

  // The node behind an input of `node`. A negative index counts from the last.
  const NodeDef& Input(const NodeDef& node, int index) const;

  // The value of a constant or a feed.
  absl::StatusOr<Tensor> Value(const NodeDef& node) const;

  // The value of an input that is a scalar of type T.
  template <typename T>
  absl::StatusOr<T> Scalar(const NodeDef& node, int index) const {
    ABSL_ASSIGN_OR_RETURN(const Tensor value, Value(Input(node, index)));
    if (value.dtype() == DataTypeToEnum<T>::value && value.dims() == 0) {
      return value.scalar<T>()();
    }
    return absl::InternalError(absl::StrCat("Input ", index, " of ", node.op(),
                                            " is ", value.DebugString()));
  }

 private:
  GraphDef def_;
  std::vector<std::pair<std::string, Tensor>> feeds_;
  absl::flat_hash_map<std::string, int> index_;
  int output_ = -1;
};

// Whether `op` is `name`, or `name` followed by V and a version.
bool IsVersionOf(absl::string_view op, absl::string_view name);

// Whether `op` is a version of any of `names`.
bool IsAnyOf(absl::string_view op, absl::Span<const absl::string_view> names);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_DATASET_GRAPH_H_
