// SPDX-License-Identifier: Apache-2.0
// Spreads the rows of a kernel's input over the device's threads.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_PARALLEL_ROWS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_PARALLEL_ROWS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "tensorflow/core/framework/device_base.h"

namespace tensorflow {
namespace vectorized {

// Calls `fn(begin, end)` on ranges that cover `rows` rows, on several threads
// if they take enough `nanoseconds` in all to pay for waking one. Returns the
// error of the first range that has one. `workers` may be null.
absl::Status ForRowRanges(const DeviceBase::CpuWorkerThreads* workers,
                          int64_t rows, int64_t nanoseconds,
                          absl::FunctionRef<absl::Status(int64_t, int64_t)> fn);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_PARALLEL_ROWS_H_
