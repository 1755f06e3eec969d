// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/plan/example_function.h"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan_graph.h"

namespace tensorflow {
namespace vectorized {
namespace {

FunctionDefHelper::Node NodeOf(
    const std::string& name, const char* op, std::vector<std::string> inputs,
    std::vector<std::pair<std::string, FunctionDefHelper::AttrValueWrapper>>
        attrs) {
  FunctionDefHelper::Node node;
  node.ret = {name};
  node.op = op;
  node.arg = std::move(inputs);
  node.attr = std::move(attrs);
  return node;
}

}  // namespace

FunctionDef ExampleFunction(const NodeDef& dataset) {
  using Helper = FunctionDefHelper;
  const auto list = [&](const char* name) -> const AttrValue::ListValue& {
    return AttrOf(dataset, name).list();
  };
  const auto type = [&](const char* name, int i) {
    return static_cast<DataType>(list(name).type(i));
  };
  const auto keys = [&](const char* name) {
    return Helper::Const<tstring>(
        name,
        std::vector<tstring>(list(name).s().begin(), list(name).s().end()));
  };
  const auto parsed = [](const char* name, int i) {
    return absl::StrCat("parse:", name, ":", i);
  };
  std::vector<std::string> arguments = {"records: string"};
  std::vector<std::string> inputs = {
      "flat:output:0", "names:output:0", "sparse_keys:output:0",
      "dense_keys:output:0", "ragged_keys:output:0"};
  std::vector<Helper::Node> nodes = {
      Helper::Const<int32_t>("any", std::vector<int32_t>{-1}),
      keys("names"),
      keys("sparse_keys"),
      keys("dense_keys"),
      keys("ragged_keys"),
      NodeOf("flat", "Reshape", {"records", "any:output:0"},
             {{"T", DT_STRING}, {"Tshape", DT_INT32}})};
  // The components are in the order of their keys.
  std::map<std::string, std::pair<DataType, std::string>> results;
  for (int i = 0; i < list("dense_keys").s_size(); ++i) {
    inputs.push_back(absl::StrCat("default_", i));
    arguments.push_back(
        absl::StrCat(inputs.back(), ": ", DataTypeString(type("Tdense", i))));
    results[list("dense_keys").s(i)] = {type("Tdense", i),
                                        parsed("dense_values", i)};
  }
  for (int i = 0; i < list("sparse_keys").s_size(); ++i) {
    const std::string name = absl::StrCat("sparse_", i);
    nodes.push_back(
        NodeOf(name, "SerializeSparse",
               {parsed("sparse_indices", i), parsed("sparse_values", i),
                parsed("sparse_shapes", i)},
               {{"T", type("sparse_types", i)}, {"out_type", DT_VARIANT}}));
    results[list("sparse_keys").s(i)] = {DT_VARIANT,
                                         name + ":serialized_sparse:0"};
  }
  for (int i = 0; i < list("ragged_keys").s_size(); ++i) {
    const std::string name = absl::StrCat("ragged_", i);
    nodes.push_back(
        NodeOf(name, "RaggedTensorToVariant",
               {parsed("ragged_row_splits", i), parsed("ragged_values", i)},
               {{"RAGGED_RANK", 1},
                {"Tvalues", type("ragged_value_types", i)},
                {"Tsplits", type("ragged_split_types", i)},
                {"batched_input", false}}));
    results[list("ragged_keys").s(i)] = {DT_VARIANT,
                                         name + ":encoded_ragged:0"};
  }
  nodes.push_back(NodeOf("parse", "ParseExampleV2", inputs,
                         {{"num_sparse", list("sparse_keys").s_size()}}));
  for (const char* name : {"Tdense", "dense_shapes", "sparse_types",
                           "ragged_value_types", "ragged_split_types"}) {
    Helper::AttrValueWrapper& value =
        nodes.back().attr.emplace_back(name, 0).second;
    *value.proto.mutable_list() = list(name);
  }
  std::vector<std::string> outputs;
  std::vector<std::pair<std::string, std::string>> sources;
  for (const auto& [key, result] : results) {
    sources.emplace_back(absl::StrCat("component_", outputs.size()),
                         result.second);
    outputs.push_back(
        absl::StrCat(sources.back().first, ": ", DataTypeString(result.first)));
  }
  return Helper::Create("parse_example_dataset", arguments, outputs, {}, nodes,
                        sources);
}

}  // namespace vectorized
}  // namespace tensorflow
