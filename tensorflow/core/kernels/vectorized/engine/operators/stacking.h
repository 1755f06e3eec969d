// SPDX-License-Identifier: Apache-2.0
// Makes elements of rows, and blocks of elements.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_STACKING_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_STACKING_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/allocation_description.pb.h"
#include "tensorflow/core/framework/tensor_description.pb.h"
#include "tensorflow/core/kernels/vectorized/common/batch_buffers.h"
#include "tensorflow/core/kernels/vectorized/common/block.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"

namespace tensorflow {
namespace vectorized {

using Element = std::vector<Tensor>;

// Gathers elements into blocks, between any errors.
class ElementWriter {
 public:
  explicit ElementWriter(Blocks* out) : out_(out) {}
  ~ElementWriter() { Flush(); }

  int64_t rows() const { return rows_; }
  int64_t bytes() const { return bytes_; }

  void Add(absl::StatusOr<Element> element, Origins origins = {}) {
    ++rows_;
    if (!element.ok()) {
      Flush();
      return out_->push_back(Block::Error(element.status()));
    }
    bytes_ += HeldBytes(*element);
    origins_.emplace_back(std::move(origins), 1);
    columns_.resize(element->size());
    for (size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].push_back(std::move((*element)[i]));
    }
  }

 private:
  void Flush() {
    if (columns_.empty()) return;
    Block& block = out_->emplace_back(std::vector<Column>(),
                                      Origins::Concatenate(origins_));
    for (auto& rows : columns_)
      block.columns().push_back(Column::Loose(std::move(rows)));
    columns_.clear();
    origins_.clear();
  }

  Blocks* const out_;
  std::vector<Element> columns_;
  std::vector<Origins::Part> origins_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

inline bool IsStacked(const Block& block) {
  return absl::c_all_of(block.columns(),
                        [](const Column& column) { return column.stacked(); });
}

// Those of one batch of all their `rows`.
inline Origins OriginsOfBatch(absl::Span<const Block> parts, int64_t rows) {
  return Block::OriginsOf(parts).Batched(rows, rows);
}

// A batch that is fused with a map needs only rows of one size.
inline absl::Status CheckShapes(absl::Span<const Block> parts, bool fused) {
  for (size_t c = 0; !parts.empty() && c < parts[0].columns().size(); ++c) {
    const TensorShape expected = parts[0].columns()[c].RowShape(0);
    int64_t first = 0;
    for (const Block& part : parts) {
      const Column& column = part.columns()[c];
      for (int64_t row = 0; row < column.RowsWithOwnShape(); ++row) {
        const TensorShape got = column.RowShape(row);
        if (fused ? got.num_elements() == expected.num_elements()
                  : got == expected) {
          continue;
        }
        absl::Status error = absl::InvalidArgumentError(absl::StrCat(
            "Cannot batch tensors with different shapes in component ", c,
            ". First element had shape ", expected.DebugString(),
            " and element ", first + row, " had shape ", got.DebugString(),
            fused ? ": the number of elements does not match." : "."));
        error = WithOrigin(error, part.origins().From(row).Describe());
        return WithOrigin(error, parts[0].origins().Describe(),
                          "The first element");
      }
      first += part.rows();
    }
  }
  return absl::OkStatus();
}

// Any memory will do in the place of the usual.
inline bool IsFrom(Allocator* allocator, const Tensor& tensor) {
  if (allocator == cpu_allocator()) return true;
  TensorDescription description;
  tensor.FillDescription(&description);
  return description.allocation_description().allocator_name() ==
         allocator->Name();
}

inline absl::StatusOr<Element> Stack(Allocator* allocator,
                                     std::vector<Block> parts, int64_t rows) {
  Element batch;
  for (size_t c = 0; c < parts[0].columns().size(); ++c) {
    const Column& first = parts[0].columns()[c];
    const Tensor* whole = BatchBuffers::Whole(parts, c);
    if (whole != nullptr && IsFrom(allocator, *whole)) {
      batch.push_back(*whole);
      continue;
    }
    ABSL_ASSIGN_OR_RETURN(
        batch.emplace_back(),
        AllocateRows(allocator, first.dtype(), rows, first.RowShape(0)));
    int64_t at = 0;
    for (Block& part : parts) {
      Column& column = part.columns()[c];
      at = column.MoveRows(0, column.rows(), &batch.back(), at);
    }
  }
  return batch;
}

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_STACKING_H_
