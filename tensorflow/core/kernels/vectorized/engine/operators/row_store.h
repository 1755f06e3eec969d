// SPDX-License-Identifier: Apache-2.0
// Rows that are held apart from their blocks, in numbered places.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_ROW_STORE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_ROW_STORE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/block.h"

namespace tensorflow {
namespace vectorized {

// Small rows of one shape are copied side by side, so that none keeps its block
// alive. Other rows stay tensors of their own.
class RowStore {
 public:
  explicit RowStore(int components) : components_(components) {}

  // The row must not be read again. Returns its place.
  absl::StatusOr<int64_t> Put(Block* block, int64_t row);

  // The rows in `places`. Those are free again unless they are to be kept.
  Block Get(absl::Span<const int64_t> places, bool keep = false);

  // Of the rows that were put in last.
  int64_t row_bytes() const { return row_bytes_; }

 private:
  struct Component {
    // Each has `chunk_rows` rows, or is empty until one is put there.
    std::vector<Tensor> chunks;
    std::optional<TensorShape> shape;
    int64_t chunk_rows = 0;
    // By place. Empty until the first row that is not copied.
    std::vector<std::optional<Tensor>> loose;
  };

  static absl::Status Put(Column* column, int64_t row, int64_t place, Component* to);
  static absl::StatusOr<Column> Get(absl::Span<const int64_t> places, bool keep, Component* from);

  std::vector<Component> components_;
  std::vector<int64_t> free_;
  int64_t size_ = 0;
  int64_t row_bytes_ = 1;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_ROW_STORE_H_
