// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/common/block.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"

namespace tensorflow {
namespace vectorized {
namespace {

template <typename MakeColumn>
Block FromColumns(size_t count, Origins origins, MakeColumn make) {
  std::vector<Column> columns;
  columns.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    absl::StatusOr<Column> column = make(i);
    if (!column.ok()) return Block::Error(column.status());
    columns.push_back(*std::move(column));
  }
  return Block(std::move(columns), std::move(origins));
}

// It is empty if none has any.
std::vector<Origins::Part> OriginsOfEach(absl::Span<const Block> blocks) {
  std::vector<Origins::Part> parts;
  if (absl::c_all_of(
          blocks, [](const Block& block) { return block.origins().empty(); }))
    return parts;
  parts.reserve(blocks.size());
  for (const Block& block : blocks)
    parts.emplace_back(block.origins(), block.rows());
  return parts;
}

std::vector<Column> TakeColumns(std::vector<Block>* blocks, size_t index) {
  std::vector<Column> columns;
  columns.reserve(blocks->size());
  for (Block& block : *blocks) {
    columns.push_back(std::move(block.columns()[index]));
  }
  return columns;
}

}  // namespace

Block Block::Element(std::vector<Tensor> components, Origins origins) {
  std::vector<Column> columns;
  columns.reserve(components.size());
  for (Tensor& component : components) {
    columns.push_back(Column::Loose({std::move(component)}));
  }
  return Block(std::move(columns), std::move(origins));
}

Origins Block::OriginsOf(absl::Span<const Block> parts) {
  int64_t rows = 0;
  for (const Block& part : parts) {
    if (!part.origins_.Follows(parts[0].origins_, rows))
      return Origins::Concatenate(OriginsOfEach(parts));
    rows += part.rows();
  }
  return parts[0].origins_;
}

Block Block::Error(absl::Status status, Cause cause) {
  Block block = Error(std::move(status));
  block.cause_ = std::make_shared<const Cause>(std::move(cause));
  return block;
}

Block Block::Concatenate(std::vector<Block> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  return FromColumns(parts[0].columns_.size(), OriginsOf(parts), [&](size_t i) {
    return Column::Concatenate(TakeColumns(&parts, i));
  });
}

Block Block::Merge(std::vector<Block> parts,
                   absl::Span<const int32_t> sources) {
  return FromColumns(
      parts[0].columns_.size(), Origins::Merge(OriginsOfEach(parts), sources),
      [&](size_t i) { return Column::Merge(TakeColumns(&parts, i), sources); });
}

Block Block::Gather(absl::Span<const int64_t> rows) const {
  return FromColumns(columns_.size(), origins_.Gather(rows),
                     [&](size_t i) { return columns_[i].Gather(rows); });
}

Block Block::Pick(absl::Span<const int64_t> rows) const {
  constexpr int64_t kMinBytesToView = 64 << 10;
  return FromColumns(columns_.size(), origins_.Gather(rows),
                     [&](size_t i) -> absl::StatusOr<Column> {
                       const Column& column = columns_[i];
                       if (!DataTypeCanUseMemcpy(column.dtype()) ||
                           column.RowBytes(0) < kMinBytesToView) {
                         return column.Gather(rows);
                       }
                       std::vector<Tensor> views;
                       for (const int64_t row : rows) {
                         ABSL_ASSIGN_OR_RETURN(views.emplace_back(),
                                               column.Row(row));
                       }
                       return Column::Loose(std::move(views));
                     });
}

Block Block::Picked(int64_t rows, int64_t bytes,
                    std::function<Block()> gather) {
  Block block({});
  block.picks_ =
      std::make_shared<const Picks>(Picks{rows, bytes, std::move(gather)});
  return block;
}

Block Block::Gathered() && {
  return picks_ ? picks_->gather() : std::move(*this);
}

Block Block::Slice(int64_t begin, int64_t end) const {
  if (!ok()) return *this;
  return FromColumns(columns_.size(), origins_.From(begin),
                     [&](size_t i) { return columns_[i].Slice(begin, end); });
}

int64_t Block::Bytes() const {
  int64_t bytes = picks_ ? picks_->bytes : 0;
  for (const Column& column : columns_)
    bytes += column.lasts() ? 0 : column.Bytes();
  return bytes;
}

Block Block::TakeFront(int64_t rows) {
  return FromColumns(columns_.size(),
                     std::exchange(origins_, origins_.From(rows)),
                     [&](size_t i) { return columns_[i].TakeFront(rows); });
}

absl::StatusOr<std::vector<Tensor>> Block::TakeElement(int64_t row) {
  std::vector<Tensor> element;
  element.reserve(columns_.size());
  for (Column& column : columns_) {
    ABSL_ASSIGN_OR_RETURN(Tensor component, column.TakeRow(row));
    ABSL_ASSIGN_OR_RETURN(element.emplace_back(),
                          Detached(std::move(component)));
  }
  return element;
}

Block TakeFront(Blocks* blocks, int64_t rows) {
  if (rows < blocks->front().rows()) return blocks->front().TakeFront(rows);
  Block front = std::move(blocks->front());
  blocks->pop_front();
  return front;
}

int64_t DropFront(Blocks* blocks, int64_t rows) {
  Block& front = blocks->front();
  if (rows >= front.rows()) return TakeFront(blocks, rows).rows();
  for (Column& column : front.columns()) column.DropFront(rows);
  front.origins().DropFront(rows);
  return rows;
}

Blocks FirstRows(const Blocks& blocks, int64_t rows) {
  Blocks first;
  for (auto block = blocks.begin(); block != blocks.end() && rows > 0;
       ++block) {
    first.push_back(rows < block->rows() ? block->Slice(0, rows) : *block);
    rows -= block->rows();
  }
  return first;
}

int64_t CountRows(const Blocks& blocks) {
  int64_t rows = 0;
  for (const Block& block : blocks) rows += block.rows();
  return rows;
}

int64_t CountBytes(const Blocks& blocks) {
  int64_t bytes = 0;
  for (const Block& block : blocks) bytes += block.Bytes();
  return bytes;
}

}  // namespace vectorized
}  // namespace tensorflow
