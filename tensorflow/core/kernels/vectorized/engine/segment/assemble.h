// SPDX-License-Identifier: Apache-2.0
// Makes the datasets that a plan calls for.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_ASSEMBLE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_ASSEMBLE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/planner.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/verdicts.h"

namespace tensorflow {
namespace vectorized {

class KernelHost;

// A pipeline with segments in the place of some datasets.
struct Assembly {
  // The runtime of its stock datasets.
  std::shared_ptr<const KernelHost> host;
  // Null if it all stays as written, and is not measured.
  core::RefCountPtr<data::DatasetBase> dataset;
  bool has_operators = false;
  // With the meters, if it is measured.
  std::vector<ReportLine> lines;
};

// An unseeded `Dataset.random` chooses its seeds when it is made, and stock
// keeps what it has made of a pipeline. We may make that anew, as for each call
// of a `tf.function`, and then take the seeds from this number. It is the same
// for as long as `pipeline` lives, and 0 if that has no such dataset.
absl::StatusOr<int64_t> SaltOf(OpKernelContext* ctx,
                               const data::DatasetBase* pipeline);

absl::StatusOr<Assembly> Assemble(FunctionLibraryRuntime* runtime,
                                  const data::DatasetBase* pipeline,
                                  const PlanOptions& options, int64_t salt);

// Whether it costs more to plan `pipeline` than to read it once as written.
bool IsTooShortToPlan(const data::DatasetBase* pipeline);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_SEGMENT_ASSEMBLE_H_
