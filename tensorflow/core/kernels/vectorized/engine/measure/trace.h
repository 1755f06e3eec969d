// SPDX-License-Identifier: Apache-2.0
// How the engine's stages appear in the profiler's trace.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_TRACE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_TRACE_H_

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/profiler/lib/traceme.h"

namespace tensorflow {
namespace vectorized {

// That of stock's iterators.
inline constexpr int kTraceLevel = tsl::profiler::TraceMeLevel::kInfo;

inline std::string TraceName(absl::string_view op, absl::string_view name) {
  return tsl::profiler::TraceMeEncode(absl::StrCat("Vectorized::", op),
                                      {{"name", name}});
}

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_TRACE_H_
