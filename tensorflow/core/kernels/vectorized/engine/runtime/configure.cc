// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/runtime/configure.h"

#include <algorithm>
#include <climits>
#include <cstdint>

#include "tensorflow/core/data/dataset_utils.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/cpu_quota.h"
#include "tensorflow/core/platform/cpu_info.h"
#include "tensorflow/core/platform/denormal.h"
#include "tensorflow/core/platform/mem.h"
#include "tensorflow/core/util/work_sharder.h"

namespace tensorflow {
namespace vectorized {
namespace {

// What may be held ahead of the consumer for each core that runs functions.
constexpr int64_t kBytesPerCore = 8 << 20;

// A pipeline's root iterator gives each kernel one thread, unless it is told
// otherwise. Without a root, kernels have what the pipeline's own op has.
int IntraOpThreads(const data::Options* options) {
  if (options == nullptr) return GetPerThreadMaxParallelism();
  if (!data::ShouldConfigureMaxIntraOpParallelism(*options)) return 1;
  const int threads = options->threading_options().max_intra_op_parallelism();
  return threads > 0    ? threads
         : threads == 0 ? port::MaxParallelism()
                        : INT_MAX;
}

}  // namespace

WorkQueue::Limits Configure(data::IteratorContext* ctx, Runtime* runtime) {
  const data::Options& options =
      ctx->options() ? *ctx->options() : data::Options::default_instance();
  runtime->symbolic = ctx->symbolic_checkpoint();
  runtime->intra_op_threads = IntraOpThreads(ctx->options());
  runtime->maker_flushes = port::GetDenormalState().flush_to_zero();
  AllocatorAttributes for_devices;
  for_devices.set_gpu_compatible(true);
  if (ctx->allocator(for_devices) != ctx->allocator({}))
    runtime->fused_batch_allocator = ctx->allocator(for_devices);

  const data::AutotuneOptions& autotune = options.autotune_options();
  static const int quota = CpuQuota().value_or(INT_MAX);
  const int threads = std::max(ctx->runner_threadpool_size(), 1);
  const int cores = std::min(data::GetCpuBudget(), quota);
  const auto autotuned = [&](int64_t usual) -> int {
    return std::clamp<int64_t>(
        std::max<int64_t>(
            autotune.cpu_budget() > 0 ? autotune.cpu_budget() : usual,
            autotune.min_parallelism()),
        1, threads);
  };
  runtime->waiting_threads = autotuned(threads);
  // Stock's autotuner has half of the free memory.
  static const int64_t half_of_memory = port::AvailableRam() / 2;
  runtime->ram_budget =
      autotune.ram_budget() > 0 ? autotune.ram_budget() : half_of_memory;
  const int busy_cores = std::max(std::min(autotuned(cores), cores), 2);
  KeepRowBuffersFor(busy_cores);
  return {threads, autotuned(cores),
          std::min(kBytesPerCore * busy_cores, runtime->ram_budget)};
}

}  // namespace vectorized
}  // namespace tensorflow
