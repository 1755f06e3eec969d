// SPDX-License-Identifier: Apache-2.0
// Sorts the places of numbers, by counting their digits.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_SORTING_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_SORTING_H_

#include <cstdint>
#include <vector>

namespace tensorflow {
namespace vectorized {

class Sorter {
 public:
  // The places of `count` values, of which none is NaN. Equal ones keep their
  // order. The result is valid until the next call.
  template <typename T>
  const int32_t* GreatestFirst(const T* values, int32_t count);

 private:
  std::vector<uint64_t> keys_;
  std::vector<int32_t> order_;
  std::vector<int32_t> other_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_SORTING_H_
