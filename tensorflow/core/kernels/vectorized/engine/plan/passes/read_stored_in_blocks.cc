// SPDX-License-Identifier: Apache-2.0
// Gives `load`, `snapshot` and a `cache` in a file a second way to be read: in
// blocks, if the files turn out to be complete and of the usual layout.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/dataset_table.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/lower.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"

namespace tensorflow {
namespace vectorized {
namespace {

using Helper = FunctionDefHelper;

Helper::Node Op(
    std::string name, std::string op, std::vector<std::string> inputs,
    std::vector<std::pair<std::string, Helper::AttrValueWrapper>> attrs = {}) {
  Helper::Node node;
  node.ret = {std::move(name)};
  node.op = std::move(op);
  node.arg = std::move(inputs);
  node.attr = std::move(attrs);
  return node;
}

// The `interleave` or `flat_map` of a `reader_func` that does no more than read
// all shards through it, as the default does. Otherwise null.
const NodeDef* ShardReader(const FunctionLibraryDefinition& library,
                           const FunctionDef& function, const PlanGraph& body) {
  if (function.ret_size() != 1 || function.signature().input_arg_size() != 1)
    return nullptr;
  const NodeDef* reader = body.Producer(function.ret().begin()->second);
  if (reader == nullptr || !FindDataset(reader->op()).Is(DatasetInfo::kNests) ||
      body.Producer(reader->input(0)) != nullptr) {
    return nullptr;
  }
  for (int i = 1; i < reader->input_size(); ++i) {
    if (!body.Int(reader->input(i))) return nullptr;
  }
  const FunctionDef* inner = library.Find(AttrOf(*reader, "f").func().name());
  const bool is_identity =
      inner != nullptr && inner->signature().input_arg_size() == 1 &&
      absl::c_all_of(inner->node_def(), [](const NodeDef& node) {
        return node.op() == "Identity";
      });
  return is_identity ? reader : nullptr;
}

NodeDef WithDefaults(const FunctionLibraryDefinition& library, NodeDef node) {
  if (const OpDef* op; library.LookUpOpDef(node.op(), &op).ok())
    AddDefaultsToNodeDef(*op, &node);
  return node;
}

// A shard has one record for each component of each element.
absl::StatusOr<std::string> AddShardFunction(PipelineGraph* graph,
                                             const NodeDef& stored) {
  const AttrValue& types = AttrOf(stored, "output_types");
  const int count = types.list().type_size();
  std::vector<Helper::Node> steps = {
      Op("split", "Unpack", {"records"},
         {{"T", DT_STRING}, {"num", count}, {"axis", 0}})};
  std::vector<std::string> results;
  std::vector<std::pair<std::string, std::string>> sources;
  for (int c = 0; c < count; ++c) {
    const std::string name = absl::StrCat("parse_", c);
    const DataType type = types.list().type(c);
    steps.push_back(Op(name, "ParseTensor", {absl::StrCat("split:output:", c)},
                       {{"out_type", type}}));
    sources.emplace_back(absl::StrCat("part_", c), name + ":output:0");
    results.push_back(absl::StrCat("part_", c, ": ", DataTypeString(type)));
  }
  NameAttrList parse;
  ABSL_ASSIGN_OR_RETURN(
      *parse.mutable_name(),
      graph->AddRewritten(Helper::Create("parse_stored", {"records: string"},
                                         results, {}, steps, sources)));
  const std::vector<PartialTensorShape> records = {PartialTensorShape({count})};
  FunctionDef shard = Helper::Create(
      "read_stored", {"file: string"}, {"shard: variant"}, {},
      {Helper::Const<tstring>("compression", AttrOf(stored, "compression").s()),
       Helper::Const<int64_t>("buffer", 256 << 10),
       Helper::Const<int64_t>("count", count),
       Helper::Const<bool>("whole", true),
       Op("read", "TFRecordDataset",
          {"file", "compression:output:0", "buffer:output:0"}),
       Op("batch", "BatchDatasetV2",
          {"read:handle:0", "count:output:0", "whole:output:0"},
          {{"output_types", DataTypeSlice{DT_STRING}},
           {"output_shapes", absl::MakeConstSpan(records)}}),
       Op("parse", "MapDataset", {"batch:handle:0"},
          {{"f", parse},
           {"Targuments", DataTypeSlice{}},
           {"preserve_cardinality", true}})},
      {{"shard", "parse:handle:0"}});
  for (const char* name : {"output_types", "output_shapes"})
    (*shard.mutable_node_def()->rbegin()->mutable_attr())[name] =
        AttrOf(stored, name);
  for (NodeDef& node : *shard.mutable_node_def())
    node = WithDefaults(graph->library, std::move(node));
  return graph->AddRewritten(std::move(shard));
}

absl::Status AddReaderOfShards(PipelineGraph* graph, NodeDef* stored) {
  const FunctionDef* function =
      graph->library.Find(AttrOf(*stored, "reader_func").func().name());
  if (function == nullptr) return absl::OkStatus();
  const PlanGraph body(function->node_def(), graph->library);
  const NodeDef* written = ShardReader(graph->library, *function, body);
  if (written == nullptr) return absl::OkStatus();
  const auto add = [&](NodeDef node) {
    node.set_name(absl::StrCat(stored->name(), "/blocks/", node.name()));
    return (*graph->nodes.Add() = WithDefaults(graph->library, std::move(node)))
        .name();
  };
  const std::string files =
      add(Helper::Const<tstring>("files", std::vector<tstring>()).ToNodeDef());
  const std::vector<PartialTensorShape> scalar = {TensorShape()};
  NodeDef reader = *written;
  reader.set_input(0, add(Op("names", "TensorSliceDataset", {files},
                             {{"Toutput_types", DataTypeSlice{DT_STRING}},
                              {"output_shapes", absl::MakeConstSpan(scalar)}})
                              .ToNodeDef()));
  for (int i = 1; i < reader.input_size(); ++i) {
    reader.set_input(i, add(Helper::Const<int64_t>(absl::StrCat("argument_", i),
                                                   *body.Int(reader.input(i)))
                                .ToNodeDef()));
  }
  ABSL_ASSIGN_OR_RETURN(
      *(*reader.mutable_attr())["f"].mutable_func()->mutable_name(),
      AddShardFunction(graph, *stored));
  auto& attrs = *stored->mutable_attr();
  attrs[kBlockReader].set_s(add(std::move(reader)));
  attrs[kStoredFiles].set_s(files);
  return absl::OkStatus();
}

template <typename Test>
bool AllTypes(const NodeDef& node, Test test) {
  return absl::c_all_of(
      AttrOf(node, "output_types").list().type(),
      [&](int type) { return test(static_cast<DataType>(type)); });
}

bool IsCacheOfNumbers(const PipelineGraph& graph, const NodeDef& node) {
  if (node.op() != "CacheDataset" && node.op() != "CacheDatasetV2")
    return false;
  const std::optional<Tensor> file = graph.Read().Value(node.input(1));
  return file && file->NumElements() == 1 && !StringsOf(*file)[0].empty() &&
         AllTypes(node, DataTypeCanUseMemcpy) &&
         absl::c_none_of(
             AttrOf(node, "output_shapes").list().shape(),
             [](const auto& shape) { return shape.unknown_rank(); });
}

}  // namespace

absl::Status ReadStoredInBlocks(PipelineGraph* graph) {
  for (int n = 0, count = graph->nodes.size(); n < count; ++n) {
    NodeDef& node = graph->nodes[n];
    if (IsCacheOfNumbers(*graph, node)) {
      (*node.mutable_attr())[kBlockReader].set_s("");
    } else if ((node.op() == "LoadDataset" ||
                (node.op() == "SnapshotDatasetV2" &&
                 AttrOf(node, "hash_valid").b())) &&
               AllTypes(node, HasPlainValues)) {
      ABSL_RETURN_IF_ERROR(AddReaderOfShards(graph, &node));
    }
  }
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
