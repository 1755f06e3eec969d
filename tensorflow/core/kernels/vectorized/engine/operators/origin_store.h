// SPDX-License-Identifier: Apache-2.0
// The origins of rows that are held apart from their blocks, in numbered
// places.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_ORIGIN_STORE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_ORIGIN_STORE_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/origins.h"

namespace tensorflow {
namespace vectorized {

class OriginStore {
 public:
  // Those of the first rows go to `places`. There are `size` places in all.
  void Put(const Origins& origins, absl::Span<const int64_t> places,
           int64_t size);

  Origins Get(absl::Span<const int64_t> places) const;

  // Those of all places.
  Origins All() &&;

 private:
  void DropUnusedSources();

  SourceIndex sources_;
  int64_t most_sources_ = 0;
  std::vector<std::vector<ListedOrigins::Entry>> lists_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_ORIGIN_STORE_H_
