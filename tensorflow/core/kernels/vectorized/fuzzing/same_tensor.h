// SPDX-License-Identifier: Apache-2.0
// Compares tensors bit for bit.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_FUZZING_SAME_TENSOR_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_FUZZING_SAME_TENSOR_H_

#include <algorithm>

#include "tensorflow/core/framework/tensor.h"

namespace tensorflow {
namespace vectorized {

inline bool SameTensor(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (a.dtype() != DT_STRING) return a.tensor_data() == b.tensor_data();
  const auto* first = static_cast<const tstring*>(a.data());
  return std::equal(first, first + a.NumElements(),
                    static_cast<const tstring*>(b.data()));
}

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_FUZZING_SAME_TENSOR_H_
