// SPDX-License-Identifier: Apache-2.0
// A stock iterator may give an error together with the end, as that of
// `assert_cardinality` does.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_ERROR_AT_END_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_ERROR_AT_END_H_

#include "absl/status/status.h"
#include "absl/strings/cord.h"

namespace tensorflow {
namespace vectorized {

// What a reader does with such an end, as stock's iterator in its place does.
enum class AtEnd { kPassOn, kHeed, kForget, kForgetTheError };

inline constexpr char kAtEndPayload[] = "tensorflow.vectorized.AlsoEnds";

inline void MarkAtEnd(absl::Status* error) {
  error->SetPayload(kAtEndPayload, absl::Cord());
}

inline bool IsAtEnd(const absl::Status& error) {
  return error.GetPayload(kAtEndPayload).has_value();
}

// Returns whether it had the mark.
inline bool UnmarkAtEnd(absl::Status* error) {
  return error->ErasePayload(kAtEndPayload);
}

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_ERROR_AT_END_H_
