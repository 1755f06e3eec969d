// SPDX-License-Identifier: Apache-2.0
// The ops by which Python asks what the planner decides, and what has run.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/kernels/vectorized/common/dataset_graph.h"
#include "tensorflow/core/kernels/vectorized/engine/ops/measurement.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/planner.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/verdicts.h"
#include "tensorflow/core/kernels/vectorized/engine/program/frame.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr const char* kStatusNames[] = {"passes through", "gives blocks",
                                        "vectorized", "partly vectorized",
                                        "not vectorized"};

// Records for `plan_records.py`: each a kind and then its fields.
class Records {
 public:
  template <typename... Fields>
  void Add(const Fields&... fields) {
    records_.push_back(absl::StrJoin({absl::StrCat(fields)...}, "\x1f"));
  }

  void AddPlan(const std::vector<ReportLine>& lines) {
    Add("plan");
    for (const ReportLine& line : lines) {
      const Verdict& verdict = line.verdict;
      Add("stage", verdict.op, verdict.name, WrittenName(verdict.function),
          kStatusNames[static_cast<int>(verdict.status)], line.depth,
          line.first, line.rows ? line.rows->rows.load() : 0,
          int{line.in_blocks}, int{line.batched}, int{line.effects});
      for (const Obstacle& each : verdict.obstacles)
        Add("obstacle", each.op, each.advice, WrittenName(each.function),
            each.node);
      if (verdict.meter) AddMeter(*verdict.meter);
    }
  }

  Tensor AsTensor() const {
    Tensor tensor(DT_STRING, {static_cast<int64_t>(records_.size())});
    absl::c_copy(records_, tensor.flat<tstring>().data());
    return tensor;
  }

 private:
  void AddMeter(const Meter& meter) {
    Add("meter", meter.times.cpu.load(), meter.Wait(), meter.Busy(),
        meter.serial.load(), meter.by_column.load(), meter.by_row.load(),
        meter.dropped.load(), meter.bytes.load());
    meter.ForEachStep([&](const Meter::Step& step) {
      if (step.op.empty()) return;
      Add("op", step.op, step.advice, WrittenName(step.function), step.node,
          step.times.cpu + step.times.wait, step.by_row.load(),
          step.bytes.load());
    });
  }

  std::vector<std::string> records_;
};

// Puts the graph of each dataset among the feeds in the place of its node.
absl::Status ExpandDatasets(PipelineGraph* graph) {
  for (size_t i = 0; i < graph->feeds.size(); ++i) {
    const auto [name, value] = graph->feeds[i];
    data::DatasetBase* dataset;
    if (!data::GetDatasetFromVariantTensor(value, &dataset).ok()) continue;
    ABSL_ASSIGN_OR_RETURN(const DatasetGraph inner, DatasetGraph::Of(dataset));
    // It has no graph, and is its own feed.
    if (inner.output().op() == "Placeholder") continue;
    ABSL_RETURN_IF_ERROR(graph->Expand(name, inner));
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
    PipelineGraph pipeline(def, std::move(feeds));
    ABSL_RETURN_IF_ERROR(ExpandDatasets(&pipeline));
    ABSL_RETURN_IF_ERROR(RunPasses(options.level, &pipeline));
    PlanGraph graph = pipeline.Read();
    ABSL_ASSIGN_OR_RETURN(const PlanPtr plan,
                          MakePlan({ctx->function_library(), graph, options},
                                   ctx->input(1).scalar<tstring>()()));
    Records records;
    records.AddPlan(ReportLinesOf(*plan));
    return records.AsTensor();
  }
};

class TakeMeasurementsOp : public OpKernel {
 public:
  using OpKernel::OpKernel;

  void Compute(OpKernelContext* ctx) override {
    tstring prefix;
    OP_REQUIRES_OK(ctx, data::ParseScalarArgument(ctx, "prefix", &prefix));
    Records records;
    for (const auto& each : Measurement::Take(prefix)) {
      records.Add("pipeline", each->key, int{each->as_written},
                  each->elements.load(), each->waited.load(),
                  each->elapsed.load(), each->started.load(),
                  each->epochs.load());
      for (const auto& lines : each->plans()) records.AddPlan(lines);
    }
    ctx->set_output(0, records.AsTensor());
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
REGISTER_KERNEL_BUILDER(Name("TakeMeasurementsV1000").Device(DEVICE_CPU),
                        TakeMeasurementsOp);
REGISTER_KERNEL_BUILDER(Name("VectorizedRowCountsV1000").Device(DEVICE_CPU),
                        RowCountsOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
