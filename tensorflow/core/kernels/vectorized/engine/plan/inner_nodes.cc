// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/plan/inner_nodes.h"

#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tensorflow/core/framework/graph.pb.h"
#include "tensorflow/core/kernels/vectorized/common/dataset_graph.h"

namespace tensorflow {
namespace vectorized {

bool AllInnerNodes(const FunctionLibraryDefinition& library,
                   const NodeDef& node,
                   absl::FunctionRef<bool(const NodeDef&)> test) {
  GraphDef graph;
  *graph.add_node() = node;
  const FunctionLibraryDefinition reached = library.ReachableDefinitions(graph);
  return absl::c_all_of(
      reached.ListFunctionNames(), [&](const std::string& name) {
        return absl::c_all_of(reached.Find(name)->node_def(), test);
      });
}

bool IsDatasetOf(absl::string_view op, absl::string_view kinds) {
  return absl::c_any_of(absl::StrSplit(kinds, ' '),
                        [&](absl::string_view kind) {
                          return IsVersionOf(op, absl::StrCat(kind, "Dataset"));
                        });
}

bool ReadsFilesOnly(const FunctionLibraryDefinition& library,
                    const NodeDef& flat_map) {
  int readers = 0;
  return AllInnerNodes(library, flat_map,
                       [&](const NodeDef& inner) {
                         const bool reader = IsDatasetOf(
                             inner.op(), "FixedLengthRecord TFRecord TextLine");
                         readers += reader;
                         return reader ||
                                IsAnyOf(inner.op(),
                                        {"Const", "Identity", "NoOp"});
                       }) &&
         readers == 1;
}

}  // namespace vectorized
}  // namespace tensorflow
