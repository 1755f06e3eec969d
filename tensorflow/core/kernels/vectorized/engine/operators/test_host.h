// SPDX-License-Identifier: Apache-2.0
// What tests of operators need of a process: a device, functions and seeds.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_TEST_HOST_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_TEST_HOST_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/common_runtime/device_factory.h"
#include "tensorflow/core/common_runtime/device_mgr.h"
#include "tensorflow/core/common_runtime/process_function_library_runtime.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/framework/resource_mgr.h"
#include "tensorflow/core/kernels/data/random_seed_ops.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock_context.h"
#include "tensorflow/core/public/session_options.h"
#include "tensorflow/core/public/version.h"

namespace tensorflow {
namespace vectorized {

class TestHost {
 public:
  TestHost() {
    params_.device = device_;
    params_.function_library = libraries_.GetFLR(device_->name());
    params_.runner = &runner_;
    OpKernelContext kernel(&params_, 0);
    context_ = std::make_unique<data::IteratorContext::Params>(&kernel);
    data::IteratorContext context(*context_);
    stock_.Update(&context);
  }

  const data::IteratorContext::Params& context() const { return *context_; }
  StockContext* stock() { return &stock_; }

  // A function of the int64 `x`, whose `results` are int64 too.
  Function Define(const std::string& name,
                  const std::vector<FunctionDefHelper::Node>& nodes,
                  const std::vector<std::string>& results) {
    std::vector<std::string> outputs;
    std::vector<std::pair<std::string, std::string>> sources;
    for (const std::string& result : results) {
      sources.emplace_back(absl::StrCat("y", outputs.size()), result);
      outputs.push_back(sources.back().first + ": int64");
    }
    CHECK_OK(library_.AddFunctionDef(FunctionDefHelper::Create(
        name, {"x: int64"}, outputs, {}, nodes, sources)));
    NameAttrList function;
    function.set_name(name);
    Obstacle obstacle;
    const auto program =
        Compile(params_.function_library, library_, function, {}, &obstacle);
    CHECK_OK(program.status());
    CHECK(*program != nullptr) << obstacle.advice;
    return {*program, {}, name};
  }

  // The handle of a generator that gives every epoch these seeds.
  Tensor FixedSeeds(int64_t seed, int64_t seed2) {
    const std::string name = absl::StrCat(generators_++);
    CHECK_OK(device_->resource_manager()->Create(
        "test", name,
        new data::SeedGeneratorManager(
            new data::FixedSeedGenerator(data::RandomSeeds(seed, seed2)))));
    Tensor handle(DT_RESOURCE, {});
    handle.scalar<ResourceHandle>()() = MakeResourceHandle(
        "test", name, *device_, TypeIndex::Make<data::SeedGeneratorManager>());
    return handle;
  }

 private:
  StaticDeviceMgr devices_{DeviceFactory::NewDevice(
      "CPU", SessionOptions(), "/job:localhost/replica:0/task:0")};
  Device* const device_ = devices_.HostCPU();
  FunctionLibraryDefinition library_{OpRegistry::Global()};
  ProcessFunctionLibraryRuntime libraries_{&devices_, Env::Default(),
                                           nullptr,   TF_GRAPH_DEF_VERSION,
                                           &library_, OptimizerOptions()};
  std::function<void(std::function<void()>)> runner_ =
      [](const std::function<void()>& work) { work(); };
  OpKernelContext::Params params_;
  std::unique_ptr<data::IteratorContext::Params> context_;
  StockContext stock_{nullptr};
  int generators_ = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_TEST_HOST_H_
