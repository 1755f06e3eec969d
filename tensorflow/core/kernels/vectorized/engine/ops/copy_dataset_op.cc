// SPDX-License-Identifier: Apache-2.0
// Copies a pipeline, so that reading the copy leaves the original's shuffles
// and caches as they are.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/common_runtime/graph_constructor.h"
#include "tensorflow/core/common_runtime/graph_runner.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/data/cache_ops.h"
#include "tensorflow/core/kernels/vectorized/common/dataset_graph.h"
#include "tensorflow/core/kernels/vectorized/engine/program/kernel_call.h"

namespace tensorflow {
namespace vectorized {
namespace {

class CopyDatasetOp : public OpKernel {
 public:
  using OpKernel::OpKernel;

  void Compute(OpKernelContext* ctx) override {
    OP_REQUIRES_VALUE(const Tensor copy, ctx, Copy(ctx, ctx->input(0)));
    ctx->set_output(0, copy);
  }

 private:
  // Copies the datasets in `value`, if it has any.
  static absl::StatusOr<Tensor> Copy(OpKernelContext* ctx,
                                     const Tensor& value) {
    if (value.dtype() != DT_VARIANT) return value;
    Tensor copies(DT_VARIANT, value.shape());
    for (int64_t i = 0; i < value.NumElements(); ++i) {
      Tensor one(DT_VARIANT, {});
      one.scalar<Variant>()() = value.flat<Variant>()(i);
      data::DatasetBase* dataset;
      if (!data::GetDatasetFromVariantTensor(one, &dataset).ok()) return value;
      ABSL_ASSIGN_OR_RETURN(const DatasetGraph graph,
                            DatasetGraph::Of(dataset));
      // One that has no graph is its own feed.
      if (graph.output().op() != "Placeholder") {
        ABSL_ASSIGN_OR_RETURN(one, Rebuild(ctx, graph));
      }
      copies.flat<Variant>()(i) = one.scalar<Variant>()();
    }
    return copies;
  }

  static absl::StatusOr<Tensor> Rebuild(OpKernelContext* ctx,
                                        const DatasetGraph& original) {
    GraphRunner::NamedTensorList feeds;
    for (const auto& [name, value] : original.feeds()) {
      ABSL_ASSIGN_OR_RETURN(Tensor copy, Copy(ctx, value));
      feeds.emplace_back(name, std::move(copy));
    }
    GraphDef def = original.def();
    // A kernel makes a resource of its own for a handle that names none.
    const auto blank = [&](int index, int input, DataType type) {
      NodeDef* node = def.add_node();
      node->set_name(absl::StrCat("blank_", def.node_size()));
      node->set_op("Placeholder");
      AddNodeAttr("dtype", type, node);
      feeds.emplace_back(node->name(), Tensor(type, {}));
      def.mutable_node(index)->set_input(input, node->name());
    };
    for (int i = 0; i < original.def().node_size(); ++i) {
      const NodeDef& node = original.def().node(i);
      const OpDef* op;
      ABSL_RETURN_IF_ERROR(OpRegistry::Global()->LookUpOpDef(node.op(), &op));
      const bool fills = absl::StartsWith(node.op(), "CacheDataset") &&
                         !IsComplete(ctx, original, node);
      for (int input = 0; input < op->input_arg_size(); ++input) {
        const OpDef::ArgDef& argument = op->input_arg(input);
        if (argument.name() == "seed_generator" || (fills && input > 0))
          blank(i, input, argument.type());
      }
    }
    ABSL_ASSIGN_OR_RETURN(
        const auto host,
        KernelHost::Create(
            ctx->function_library(),
            FunctionLibraryDefinition(OpRegistry::Global(), def.library())));
    Graph graph(OpRegistry::Global());
    ABSL_RETURN_IF_ERROR(ImportGraphDef({}, def, &graph, nullptr));
    std::vector<Tensor> outputs;
    ABSL_RETURN_IF_ERROR(GraphRunner(host->runtime()->device())
                             .Run(&graph, host->runtime(), feeds,
                                  {original.output().name()}, &outputs));
    return outputs[0];
  }

  static bool IsComplete(OpKernelContext* ctx, const DatasetGraph& graph,
                         const NodeDef& cache) {
    const absl::StatusOr<Tensor> file = graph.Value(graph.Input(cache, 1));
    if (file.ok() && !file->scalar<tstring>()().empty()) {
      const std::string prefix = file->scalar<tstring>()();
      return ctx->env()->FileExists(prefix + ".index").ok();
    }
    const absl::StatusOr<Tensor> last = graph.Value(graph.Input(cache, -1));
    if (!last.ok() || last->dtype() != DT_RESOURCE) return false;
    const ResourceHandle& handle = last->scalar<ResourceHandle>()();
    data::MemoryCacheManager* manager;
    if (!ctx->resource_manager()
             ->Lookup(handle.container(), handle.name(), &manager)
             .ok()) {
      return false;
    }
    const core::ScopedUnref unref(manager);
    return manager->get()->IsCompleted();
  }
};

REGISTER_KERNEL_BUILDER(Name("CopyDatasetV1000").Device(DEVICE_CPU),
                        CopyDatasetOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
