// SPDX-License-Identifier: Apache-2.0
// How many cores' worth of time the process's cgroups allow.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_CPU_QUOTA_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_CPU_QUOTA_H_

#include <optional>
#include <string>

namespace tensorflow {
namespace vectorized {

// Rounded up, or nothing if there is no limit. The paths of /proc and /sys are
// taken to lie under `root`.
std::optional<int> CpuQuota(const std::string& root = "");

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_CPU_QUOTA_H_
