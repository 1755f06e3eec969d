// SPDX-License-Identifier: Apache-2.0
// Counts the rows in all the batches of a dataset without iterating it.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ROWS_ROW_COUNT_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ROWS_ROW_COUNT_H_

#include <cstdint>

#include "tensorflow/core/framework/dataset.h"

namespace tensorflow {
namespace vectorized {

// A dataset that can count its own rows.
class RowCounter {
 public:
  virtual ~RowCounter() = default;
  virtual int64_t RowCount(data::CardinalityOptions options) const = 0;
};

// Returns the count, kInfiniteCardinality or kUnknownCardinality.
// `rows_per_batch` is the size of every batch, or -1 if that is not known.
int64_t CountRows(const data::DatasetBase* batches, int64_t rows_per_batch,
                  data::CardinalityOptions options);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ROWS_ROW_COUNT_H_
