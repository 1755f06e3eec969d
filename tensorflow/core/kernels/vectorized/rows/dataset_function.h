// SPDX-License-Identifier: Apache-2.0
// A user's function that a dataset calls on the calling thread where it can.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ROWS_DATASET_FUNCTION_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ROWS_DATASET_FUNCTION_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "tensorflow/core/data/captured_function.h"
#include "tensorflow/core/framework/dataset.h"

namespace tensorflow {
namespace vectorized {

// Most of the cost of a small function is the hand-over between threads, which
// the single-threaded executor saves. That executor refuses some graphs, such
// as lowered control flow, and those go to the default one.
class DatasetFunction {
 public:
  struct Metadata {
    std::shared_ptr<data::FunctionMetadata> single_threaded;
    std::shared_ptr<data::FunctionMetadata> general;
  };

  struct Instance {
    std::unique_ptr<data::InstantiatedCapturedFunction> function;
    bool single_threaded;
  };

  static absl::StatusOr<Metadata> MakeMetadata(OpKernelConstruction* ctx,
                                               const NameAttrList& function);

  static absl::StatusOr<DatasetFunction> Capture(
      OpKernelContext* ctx, const Metadata& metadata,
      const std::vector<Tensor>& captured_inputs);

  absl::StatusOr<Instance> Instantiate(
      const data::InstantiateCapturedFunctionParams& params) const;

  const data::CapturedFunction& captured() const { return *general_; }

 private:
  std::unique_ptr<data::CapturedFunction> single_threaded_;
  std::unique_ptr<data::CapturedFunction> general_;
};

// The tensors of the list input `name`.
absl::StatusOr<std::vector<Tensor>> InputTensors(OpKernelContext* ctx,
                                                 absl::string_view name);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ROWS_DATASET_FUNCTION_H_
