// SPDX-License-Identifier: Apache-2.0
// One component of several consecutive elements.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_COLUMN_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_COLUMN_H_

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/allocator.h"
#include "tensorflow/core/framework/tensor.h"
#include "tensorflow/core/kernels/vectorized/common/packing.h"

namespace tensorflow {
namespace vectorized {

// Some rows of one dtype. Copies share their buffers, which nobody writes to.
class Column {
 public:
  enum class Encoding {
    kShared,   // `values()` is every row.
    kStacked,  // The rows have one shape, and lie side by side in `values()`.
    kPacked,   // The rows have one rank, and `packing()` divides `values()`.
    kLoose,    // A tensor for each row: large, of many shapes, or a variant.
    // The rows of a ragged or a sparse batch: flat `values()`, which `index()`
    // divides. Only rows/batch_columns.h makes and joins these.
    kRagged,
    kSparse,
  };

  Column() = default;

  static Column Shared(Tensor value, int64_t rows) {
    return Column(Encoding::kShared, rows, std::move(value), {});
  }
  // The same for a value that outlives the column, and so adds nothing to the
  // size of a block.
  static Column Lasting(Tensor value, int64_t rows) {
    Column column = Shared(std::move(value), rows);
    column.lasts_ = true;
    return column;
  }
  // `stack` has at least one dimension.
  static Column Stacked(Tensor stack) {
    const int64_t rows = stack.dim_size(0);
    return Column(Encoding::kStacked, rows, std::move(stack), {});
  }
  static Column Loose(std::vector<Tensor> rows) {
    const int64_t size = rows.size();
    return Column(Encoding::kLoose, size, Tensor(), std::move(rows));
  }
  // `flat` has all values of `packing`. Rows of one shape are stacked.
  static Column Packed(const Tensor& flat,
                       std::shared_ptr<const Packing> packing);
  static Column Indexed(Encoding encoding, int64_t rows, Tensor values,
                        std::vector<Tensor> index) {
    return Column(encoding, rows, std::move(values), std::move(index));
  }

  // The rows of `parts` one after the other.
  static absl::StatusOr<Column> Concatenate(std::vector<Column> parts);

  // Row `i` is the next one of `parts[sources[i]]`. Takes all their rows.
  static absl::StatusOr<Column> Merge(std::vector<Column> parts,
                                      absl::Span<const int32_t> sources);

  Encoding encoding() const { return encoding_; }
  bool shared() const { return encoding_ == Encoding::kShared; }
  bool stacked() const { return encoding_ == Encoding::kStacked; }
  bool packed() const { return encoding_ == Encoding::kPacked; }
  bool loose() const { return encoding_ == Encoding::kLoose; }

  bool lasts() const { return lasts_; }
  int64_t rows() const { return rows_; }
  DataType dtype() const { return (loose() ? loose_row(0) : values_).dtype(); }

  // If stacked or packed, this may have other rows too: ours start at
  // `first_row()`.
  const Tensor& values() const { return values_; }
  int64_t first_row() const { return begin_; }
  const Packing& packing() const { return *packing_; }
  const std::vector<Tensor>& index() const { return parts_; }
  const Tensor& loose_row(int64_t row) const { return parts_[begin_ + row]; }

  TensorShape RowShape(int64_t row) const;

  // How many of the first rows tell all shapes.
  int64_t RowsWithOwnShape() const { return loose() || packed() ? rows_ : 1; }

  // Whether all rows have one shape.
  bool Uniform() const;

  // Whether the rows have one shape and are small, so that a copy into one
  // tensor costs less than a call for each.
  bool WorthStacking() const;

  // Whether the rows are stacked strings that nothing else has, and so can be
  // moved at little cost, however long they are.
  bool OwnsStrings() const {
    return stacked() && dtype() == DT_STRING && values_.RefCountIsOne();
  }

  // With those of strings and variants. A shared value counts once.
  int64_t Bytes() const;
  int64_t RowBytes(int64_t row) const;

  // Where the values of a row are, if they are numbers or strings.
  const void* RowData(int64_t row) const;

  // A view of one row, or a vector of all values unless they are shared or
  // loose. Neither need be aligned.
  Tensor RowView(int64_t row) const;
  Tensor FlatView() const;

  // An aligned tensor, which may be a view of `values()`.
  absl::StatusOr<Tensor> Row(int64_t row) const;
  // The same, but gives up a loose row or its own strings, which saves a copy.
  absl::StatusOr<Tensor> TakeRow(int64_t row);

  // Removes and returns the first `rows` rows.
  Column TakeFront(int64_t rows);
  // Removes them, which must not be all.
  void DropFront(int64_t rows);

  Column Slice(int64_t begin, int64_t end) const;
  absl::StatusOr<Column> Gather(absl::Span<const int64_t> rows) const;

  // One aligned tensor of all rows, which must be `Uniform()`.
  absl::StatusOr<Tensor> Stack() &&;

  // Writes the values of `count` rows from `row` on to the flat position `at`
  // of `to`, and returns the next position. They must not be read again.
  int64_t MoveRows(int64_t row, int64_t count, Tensor* to, int64_t at);

 private:
  Column(Encoding encoding, int64_t rows, Tensor values,
         std::vector<Tensor> parts)
      : encoding_(encoding),
        rows_(rows),
        values_(std::move(values)),
        parts_(std::move(parts)) {}

  // The position in `values()` of a stacked or packed row.
  int64_t Start(int64_t row) const;

  Encoding encoding_ = Encoding::kLoose;
  bool lasts_ = false;
  int64_t rows_ = 0;
  int64_t begin_ = 0;
  Tensor values_;
  std::shared_ptr<const Packing> packing_;
  std::vector<Tensor> parts_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_COLUMN_H_
