// SPDX-License-Identifier: Apache-2.0
// Undoes PNG's filters, which store each byte as its difference from a
// prediction by the pixels to its left and above it.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_PNG_FILTERS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_PNG_FILTERS_H_

#include <cstddef>
#include <cstdint>

#include "tensorflow/core/kernels/vectorized/common/isa.h"

namespace tensorflow {
namespace vectorized {

struct FilteredRows {
  // Each row is the number of its filter, and then `row_bytes`.
  const uint8_t* data;
  int count;
  size_t row_bytes;
  int pixel_bytes;  // 1 to 4.
};

// Writes the rows one after another. `above` is the unfiltered row before the
// first, or zeros. Returns false for a filter that does not exist.
bool Unfilter(Isa isa, FilteredRows rows, const uint8_t* above, uint8_t* out);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_PNG_FILTERS_H_
