// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/rules/row_reader.h"

#include <cstdint>
#include <memory>

namespace tensorflow {
namespace vectorized {

RowReader::RowReader(const Column& column)
    : rows_(column.rows()),
      dtype_(column.dtype()),
      width_(ScalarWidth(dtype_)),
      ok_(HasPlainValues(dtype_)) {
  if (column.packed()) {
    base_ = static_cast<const char*>(column.values().data());
    packing_ = &column.packing();
    first_ = column.first_row();
  } else if (column.loose() && column.rows() > 1) {
    packing_ =
        &loose_shapes_.emplace(column.loose_row(0).dims(), column.rows());
    loose_.reserve(column.rows());
    for (int64_t row = 0; ok_ && row < column.rows(); ++row) {
      const Tensor& values = column.loose_row(row);
      ok_ = values.dims() == rank();
      if (ok_) loose_shapes_->Add(values.shape().dim_sizes());
      loose_.push_back(static_cast<const char*>(values.data()));
    }
    ok_ &= packing_->valid();
  } else {
    const Tensor& values =
        column.loose() ? column.loose_row(0) : column.values();
    for (int d = column.stacked(); d < values.dims(); ++d)
      dims_.push_back(values.dim_size(d));
    size_ = column.stacked() ? RowScalars(values) : values.NumElements();
    stride_ = column.shared() ? 0 : size_ * width_;
    base_ = static_cast<const char*>(column.RowData(0));
  }
}

RowReader::RowReader(DataType dtype, Dims dims)
    : rows_(1),
      dtype_(dtype),
      width_(ScalarWidth(dtype)),
      ok_(true),
      dims_(dims.begin(), dims.end()),
      size_(1) {
  for (const int64_t dim : dims) size_ *= dim;
}

std::shared_ptr<const Packing> RowReader::Shapes(Dims inner) const {
  auto packing = std::make_shared<Packing>(rank() + inner.size(), rows_);
  for (int64_t row = 0; row < rows_; ++row) packing->Add(dims(row), inner);
  return packing;
}

}  // namespace vectorized
}  // namespace tensorflow
