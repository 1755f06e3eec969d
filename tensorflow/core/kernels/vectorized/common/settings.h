// SPDX-License-Identifier: Apache-2.0
// What the environment asks of the kernels. It is read once in a process.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_SETTINGS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_SETTINGS_H_

#include "absl/status/statusor.h"
#include "tensorflow/core/kernels/vectorized/common/isa.h"

namespace tensorflow {
namespace vectorized {

struct Settings {
  bool fast_kernels;  // TF_DATA_FAST_KERNELS
  Isa isa;            // The processor's best, capped by TF_DATA_MAX_ISA.
};

// Fails if a variable has a value that means nothing.
const absl::StatusOr<Settings>& GetSettings();

// The priority of a kernel that only speeds up a stock op: above stock's, or
// below it if fast kernels are off.
int FastKernelPriority();

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_SETTINGS_H_
