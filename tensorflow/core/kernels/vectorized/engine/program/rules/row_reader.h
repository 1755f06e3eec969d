// SPDX-License-Identifier: Apache-2.0
// Reads the rows of a column in place, whatever its encoding.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_ROW_READER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_ROW_READER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "tensorflow/core/kernels/vectorized/common/column.h"
#include "tensorflow/core/kernels/vectorized/common/packing.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"

namespace tensorflow {
namespace vectorized {

// It is valid until the column changes.
class RowReader {
 public:
  using Dims = Packing::Dims;

  explicit RowReader(const Column& column);
  // For rows of which only the shape is known.
  RowReader(DataType dtype, Dims dims);
  RowReader(const RowReader&) = delete;

  // Whether the rows have one rank, and are numbers or strings. If not, nothing
  // else may be asked.
  bool ok() const { return ok_; }

  // Whether the rows have one shape, and lie `stride()` bytes apart.
  bool regular() const { return packing_ == nullptr; }
  int64_t stride() const { return stride_; }
  // Whether all are known to have one shape.
  bool uniform() const { return regular() || packing_->uniform(); }

  DataType dtype() const { return dtype_; }
  int64_t width() const { return width_; }
  int rank() const { return regular() ? dims_.size() : packing_->rank(); }

  Dims dims(int64_t row) const {
    return regular() ? Dims(dims_) : packing_->dims(first_ + row);
  }
  int64_t size(int64_t row) const {
    return regular() ? size_ : packing_->size(first_ + row);
  }

  template <typename T = char>
  const T* data(int64_t row) const {
    const char* bytes = regular() ? base_ + row * stride_
                        : loose_.empty()
                            ? base_ + packing_->start(first_ + row) * width_
                            : loose_[row];
    return reinterpret_cast<const T*>(bytes);
  }

  // The shapes of all rows, each with `inner` after it.
  std::shared_ptr<const Packing> Shapes(Dims inner = {}) const;

  // Whether the rows are int32 or int64 and have this rank, and one such value.
  bool HasIntegers(int rank) const {
    return ok_ && (dtype_ == DT_INT32 || dtype_ == DT_INT64) &&
           this->rank() == rank;
  }
  int64_t Int(int64_t row, int64_t index = 0) const {
    return width_ == 4 ? data<int32_t>(row)[index] : data<int64_t>(row)[index];
  }

 private:
  const int64_t rows_;
  const DataType dtype_;
  const int64_t width_;
  bool ok_;
  const char* base_ = nullptr;
  int64_t stride_ = 0;
  absl::InlinedVector<int64_t, 4> dims_;
  int64_t size_ = 0;
  const Packing* packing_ = nullptr;
  int64_t first_ = 0;
  std::optional<Packing> loose_shapes_;
  std::vector<const char*> loose_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_ROW_READER_H_
