// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/segment/assemble.h"

#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/dataset_graph.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/passes/passes.h"
#include "tensorflow/core/kernels/vectorized/engine/program/kernel_call.h"
#include "tensorflow/core/kernels/vectorized/engine/segment/metered_dataset.h"
#include "tensorflow/core/kernels/vectorized/engine/segment/segment.h"
#include "tensorflow/core/platform/fingerprint.h"

namespace tensorflow {
namespace vectorized {
namespace {

absl::StatusOr<Tensor> AsTensor(core::RefCountPtr<data::DatasetBase> dataset) {
  Tensor tensor(DT_VARIANT, {});
  ABSL_RETURN_IF_ERROR(
      data::StoreDatasetInVariantTensor(dataset.release(), &tensor));
  return tensor;
}

absl::StatusOr<data::DatasetBase*> AsDataset(const Tensor& tensor) {
  data::DatasetBase* dataset;
  ABSL_RETURN_IF_ERROR(data::GetDatasetFromVariantTensor(tensor, &dataset));
  return dataset;
}

// Calls `visit` for each time that a dataset is read, with whether it is the
// first.
void VisitDatasets(
    const data::DatasetBase* pipeline,
    absl::FunctionRef<void(const data::DatasetBase&, bool first)> visit) {
  absl::flat_hash_set<const data::DatasetBase*> seen;
  for (std::vector<const data::DatasetBase*> left = {pipeline};
       !left.empty();) {
    const data::DatasetBase* dataset = left.back();
    left.pop_back();
    const bool first = seen.insert(dataset).second;
    visit(*dataset, first);
    std::vector<const data::DatasetBase*> inputs;
    if (first && dataset->InputDatasets(&inputs).ok())
      absl::c_copy(inputs, std::back_inserter(left));
  }
}

// Two readers of one dataset share the counters of its random ops, which its
// graph does not show. Stock's own rewrites, where they run, have made it two
// datasets.
bool ReadsStateTwice(const data::DatasetBase* pipeline) {
  bool twice = false;
  VisitDatasets(pipeline, [&](const data::DatasetBase& dataset, bool first) {
    twice = twice || (!first && !dataset.CheckExternalState().ok());
  });
  return twice;
}

class Assembler {
 public:
  Assembler(const PlanGraph& graph, const KernelHost& host,
            const PlanOptions& options, int64_t salt)
      : graph_(graph),
        host_(host),
        caller_(host, nullptr),
        options_(options),
        salt_(salt) {}

  // As `Make`, for a stock iterator to read.
  absl::StatusOr<Tensor> MakeForStock(
      const PlanPtr& node, const data::DatasetBase* original = nullptr) {
    ABSL_ASSIGN_OR_RETURN(const Tensor tensor, Make(node, original));
    if (!node->is_stock() || node->meter() == nullptr) return tensor;
    ABSL_ASSIGN_OR_RETURN(const auto* dataset, AsDataset(tensor));
    return AsTensor(MakeMetered(dataset, node->verdicts.back().meter));
  }

 private:
  // The dataset that does what the plan says of `node`. `original` may be null.
  absl::StatusOr<Tensor> Make(const PlanPtr& node,
                              const data::DatasetBase* original = nullptr) {
    if (node->is_stock()) {
      if (options_.measured ? node->inputs.empty() : !node->HasOperators())
        return AsWritten(graph_.bound()[node->dataset].tensor);
      std::vector<Tensor> inputs;
      for (const PlanPtr& input : node->inputs) {
        ABSL_ASSIGN_OR_RETURN(inputs.emplace_back(), MakeForStock(input));
      }
      return Run(node->def, std::move(inputs));
    }
    if (original == nullptr) {
      ABSL_ASSIGN_OR_RETURN(const Tensor written, AsWritten(node->def.name()));
      ABSL_ASSIGN_OR_RETURN(original, AsDataset(written));
    }
    Bindings bindings(graph_.bound().size());
    ABSL_RETURN_IF_ERROR(Bind(*node, &bindings));
    return AsTensor(
        MakeSegment(original, node, std::move(bindings), options_.level));
  }

  // Fills in what the operators down from `node` read.
  absl::Status Bind(const PlanNode& node, Bindings* bindings) {
    std::vector<int> indices = node.traits.generators;
    for (const auto& [name, argument] : node.arguments)
      absl::c_copy(argument, std::back_inserter(indices));
    for (const Stage& stage : node.stages) {
      absl::c_copy(stage.function.captured, std::back_inserter(indices));
      indices.insert(indices.end(), {stage.parallel_calls, stage.batch_size});
    }
    for (const int index : indices) {
      if (index < 0) continue;
      ABSL_ASSIGN_OR_RETURN((*bindings)[index],
                            AsWritten(graph_.bound()[index].tensor));
    }
    for (const PlanPtr& input : node.inputs) {
      if (input->is_stock()) {
        ABSL_ASSIGN_OR_RETURN((*bindings)[input->dataset], Make(input));
      } else {
        ABSL_RETURN_IF_ERROR(Bind(*input, bindings));
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Tensor> AsWritten(const std::string& tensor) {
    const NodeDef* node = graph_.Producer(tensor);
    if (node == nullptr)
      return absl::InternalError(absl::StrCat("No node gives ", tensor));
    if (const auto known = written_.find(node); known != written_.end())
      return known->second;
    std::optional<Tensor> value = graph_.Value(tensor);
    if (!value) {
      ABSL_ASSIGN_OR_RETURN(value, Run(*node, {}));
    }
    return written_[node] = *std::move(value);
  }

  // Runs a node's kernel. Any inputs after `inputs` are as written.
  absl::StatusOr<Tensor> Run(const NodeDef& node, std::vector<Tensor> inputs) {
    ABSL_ASSIGN_OR_RETURN(const KernelPtr kernel, host_.MakeKernel(node));
    for (int i = inputs.size(); i < kernel->num_inputs(); ++i) {
      ABSL_ASSIGN_OR_RETURN(inputs.emplace_back(), AsWritten(node.input(i)));
    }
    if (node.op() == "RandomDataset" && salt_ != 0 &&
        inputs[0].scalar<int64_t>()() == 0 &&
        inputs[1].scalar<int64_t>()() == 0) {
      inputs = {Tensor(salt_), Tensor(int64_t{++unseeded_})};
    }
    if (kernel->num_outputs() != 1) {
      return absl::UnimplementedError(
          absl::StrCat(node.op(), " is not a dataset."));
    }
    Tensor result;
    ABSL_RETURN_IF_ERROR(caller_.Call(kernel.get(), /*plain=*/false,
                                      absl::MakeSpan(inputs), {&result, 1}));
    return result;
  }

  const PlanGraph& graph_;
  const KernelHost& host_;
  KernelCaller caller_;
  const PlanOptions& options_;
  const int64_t salt_;
  int unseeded_ = 0;
  absl::flat_hash_map<const NodeDef*, Tensor> written_;
};

}  // namespace

bool IsTooShortToPlan(const data::DatasetBase* pipeline) {
  constexpr int64_t kFewElements = 32;
  bool few = true;
  VisitDatasets(pipeline, [&](const data::DatasetBase& dataset, bool) {
    const int64_t count = dataset.Cardinality(data::CardinalityOptions());
    few = few && count >= 0 && count <= kFewElements;
  });
  // Random ops go on from one such pipeline to the next, which may be longer.
  return few && pipeline->CheckExternalState().ok();
}

absl::StatusOr<int64_t> SaltOf(OpKernelContext* ctx,
                               const data::DatasetBase* pipeline) {
  std::vector<const data::DatasetBase*> sources;
  VisitDatasets(pipeline, [&](const data::DatasetBase& dataset, bool first) {
    if (first && dataset.type_string() == "RandomDataset")
      sources.push_back(&dataset);
  });
  if (sources.empty()) return 0;
  // Their first numbers tell them from any that had the same address before.
  uint64_t salt = reinterpret_cast<uintptr_t>(pipeline);
  data::IteratorContext context(ctx);
  for (const data::DatasetBase* source : sources) {
    std::unique_ptr<data::IteratorBase> numbers;
    ABSL_RETURN_IF_ERROR(
        source->MakeIterator(&context, nullptr, "Iterator", &numbers));
    for (int i = 0; i < 2; ++i) {
      std::vector<Tensor> number;
      bool end;
      ABSL_RETURN_IF_ERROR(numbers->GetNext(&context, &number, &end));
      salt = FingerprintCat64(salt, number[0].scalar<int64_t>()());
    }
  }
  return salt | 1;
}

absl::StatusOr<Assembly> Assemble(FunctionLibraryRuntime* runtime,
                                  const data::DatasetBase* pipeline,
                                  const PlanOptions& options, int64_t salt) {
  Assembly assembly;
  if (options.level != 1 && ReadsStateTwice(pipeline)) return assembly;
  ABSL_ASSIGN_OR_RETURN(const DatasetGraph written, DatasetGraph::Of(pipeline));
  PipelineGraph rewritten(written.def(), written.feeds());
  ABSL_RETURN_IF_ERROR(RunPasses(options.level, &rewritten));
  ABSL_ASSIGN_OR_RETURN(assembly.host,
                        KernelHost::Create(runtime, rewritten.library));
  PlanGraph graph(rewritten.nodes, assembly.host->library(), rewritten.feeds);
  ABSL_ASSIGN_OR_RETURN(const PlanPtr plan, MakePlan({runtime, graph, options},
                                                     written.output().name()));
  if (options.measured) assembly.lines = ReportLinesOf(*plan);
  assembly.has_operators = plan->HasOperators();
  if (!assembly.has_operators && !options.measured && salt == 0)
    return assembly;
  ABSL_ASSIGN_OR_RETURN(const Tensor tensor,
                        Assembler(graph, *assembly.host, options, salt)
                            .MakeForStock(plan, pipeline));
  ABSL_ASSIGN_OR_RETURN(data::DatasetBase* const dataset, AsDataset(tensor));
  assembly.dataset = tsl::core::GetNewRef(dataset);
  return assembly;
}

}  // namespace vectorized
}  // namespace tensorflow
