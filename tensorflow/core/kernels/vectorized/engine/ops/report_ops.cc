// SPDX-License-Identifier: Apache-2.0
// The ops by which Python asks what the planner decides, and what has run.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/kernels/vectorized/common/dataset_graph.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/planner.h"
#include "tensorflow/core/kernels/vectorized/engine/program/frame.h"

namespace tensorflow {
namespace vectorized {
namespace {

// The table has a line for each obstacle, or for a dataset without any.
constexpr int kFields = 7;
constexpr const char* kStatusNames[] = {"passes through", "gives blocks",
                                        "vectorized", "partly vectorized",
                                        "not vectorized"};

class Report {
 public:
  void Add(const PlanNode& node, bool nested = false) {
    // A reader over a list of files is one source to the user.
    const bool reads = !node.reader.empty() &&
                       node.def.op() == "FlatMapDataset" &&
                       node.verdicts.size() == 1 &&
                       (!node.inner || node.inner->root->is_stock());
    for (const PlanPtr& input : node.inputs) {
      if (!reads || !AttrOf(input->def, "is_files").b()) Add(*input, nested);
    }
    for (const PlanPtr& dataset : node.captured) Add(*dataset, /*nested=*/true);
    if (node.inner) Add(*node.inner->root, /*nested=*/true);
    for (Verdict verdict : node.verdicts) {
      if (reads) {
        verdict.op = node.reader;
        verdict.status = Verdict::Status::kGivesBlocks;
      }
      // Of an inner dataset, only the functions are of interest.
      if (!nested || verdict.status > Verdict::Status::kGivesBlocks)
        Add(verdict);
    }
  }

  Tensor Table() const {
    Tensor table(DT_STRING,
                 {static_cast<int64_t>(cells_.size()) / kFields, kFields});
    absl::c_copy(cells_, table.flat<tstring>().data());
    return table;
  }

 private:
  void Add(const Verdict& verdict) {
    // A dataset that is read twice is in the graph twice, under the name that
    // its kernel made up.
    if (absl::StrContains(verdict.name, ':') &&
        !seen_.emplace(verdict.op, verdict.name).second) {
      return;
    }
    std::vector<Obstacle> obstacles = verdict.obstacles;
    if (obstacles.empty()) obstacles.emplace_back();
    std::string op = verdict.op;
    for (const Obstacle& each : obstacles) {
      cells_.insert(cells_.end(),
                    {std::exchange(op, ""), verdict.name,
                     kStatusNames[static_cast<int>(verdict.status)], each.op,
                     each.advice, each.function, each.node});
    }
  }

  std::vector<std::string> cells_;
  absl::flat_hash_set<std::pair<std::string, std::string>> seen_;
};

// Puts the graph of each dataset among the feeds in the place of its node.
absl::Status ExpandDatasets(GraphDef* graph, FunctionLibraryDefinition* library,
                            PlanGraph::Feeds* feeds) {
  for (size_t i = 0; i < feeds->size(); ++i) {
    const auto [name, value] = (*feeds)[i];
    data::DatasetBase* dataset;
    if (!data::GetDatasetFromVariantTensor(value, &dataset).ok()) continue;
    ABSL_ASSIGN_OR_RETURN(const DatasetGraph inner, DatasetGraph::Of(dataset));
    // It has no graph, and is its own feed.
    if (inner.output().op() == "Placeholder") continue;
    for (const FunctionDef& function : inner.def().library().function()) {
      if (!library->Contains(function.signature().name())) {
        ABSL_RETURN_IF_ERROR(library->AddFunctionDef(function));
      }
    }
    const auto renamed = [&name = name](const std::string& node) {
      return absl::StrCat(name, "/", node);
    };
    for (NodeDef& node : *graph->mutable_node()) {
      if (node.name() != name) continue;
      node.set_op("Identity");
      node.clear_input();
      node.add_input(renamed(inner.output().name()));
    }
    for (const NodeDef& node : inner.def().node()) {
      NodeDef& copy = *graph->add_node() = node;
      copy.set_name(renamed(node.name()));
      for (std::string& input : *copy.mutable_input()) input = renamed(input);
    }
    for (const auto& [node, fed] : inner.feeds())
      feeds->emplace_back(renamed(node), fed);
  }
  return absl::OkStatus();
}

class ExplainOp : public OpKernel {
 public:
  using OpKernel::OpKernel;

  void Compute(OpKernelContext* ctx) override {
    OP_REQUIRES_VALUE(const Tensor table, ctx, Explain(ctx));
    ctx->set_output(0, table);
  }

 private:
  static absl::StatusOr<Tensor> Explain(OpKernelContext* ctx) {
    constexpr int kFirstValue = 3;
    const Tensor& names = ctx->input(2);
    GraphDef def;
    if (ctx->input(0).dims() != 0 || ctx->input(1).dims() != 0 ||
        names.NumElements() != ctx->num_inputs() - kFirstValue ||
        !def.ParseFromString(
            absl::string_view(ctx->input(0).scalar<tstring>()()))) {
      return absl::InvalidArgumentError(
          "Expected a GraphDef, a tensor's name and a name for each value.");
    }
    PlanGraph::Feeds feeds;
    PlanOptions options;
    for (int i = 0; i < names.NumElements(); ++i) {
      const Tensor& value = ctx->input(kFirstValue + i);
      feeds.emplace_back(names.flat<tstring>()(i), value);
      if (data::DatasetBase* dataset;
          data::GetDatasetFromVariantTensor(value, &dataset).ok()) {
        options.symbolic_checkpoints |=
            dataset->options().symbolic_checkpoint();
      }
    }
    FunctionLibraryDefinition library(OpRegistry::Global(), def.library());
    ABSL_RETURN_IF_ERROR(ExpandDatasets(&def, &library, &feeds));
    PlanGraph graph(def.node(), library, feeds);
    ABSL_ASSIGN_OR_RETURN(const PlanPtr plan,
                          MakePlan(ctx->function_library(), &graph,
                                   ctx->input(1).scalar<tstring>()(), options));
    Report report;
    report.Add(*plan);
    return report.Table();
  }
};

class RowCountsOp : public OpKernel {
 public:
  using OpKernel::OpKernel;

  void Compute(OpKernelContext* ctx) override {
    const RowCounts& counts = RowCounts::Global();
    ctx->set_output(0, Tensor(counts.rows.load()));
    ctx->set_output(1, Tensor(counts.by_column.load()));
    ctx->set_output(2, Tensor(counts.by_row.load()));
  }
};

REGISTER_KERNEL_BUILDER(Name("ExplainVectorizationV1000").Device(DEVICE_CPU),
                        ExplainOp);
REGISTER_KERNEL_BUILDER(Name("VectorizedRowCountsV1000").Device(DEVICE_CPU),
                        RowCountsOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
