// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/blocks/tape.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"

namespace tensorflow {
namespace vectorized {
namespace {

// A block is one number: the rows if it is stacked, 0 for one element, or the
// negated code of an error. Its components follow, or the error's message.
constexpr int64_t kElement = 0;
constexpr int64_t kLastCode = 16;

}  // namespace

Tape::Tape(std::vector<Tensor> tensors)
    : reading_(true), tensors_(std::move(tensors)) {
  Require(!tensors_.empty() && tensors_[0].dtype() == DT_INT64);
  if (!status_.ok()) return;
  const auto* first = static_cast<const int64_t*>(tensors_[0].data());
  numbers_.assign(first, first + tensors_[0].NumElements());
}

absl::StatusOr<std::vector<Tensor>> Tape::Finish() && {
  ABSL_RETURN_IF_ERROR(status_);
  tensors_[0] = Tensor(DT_INT64, {static_cast<int64_t>(numbers_.size())});
  std::copy(numbers_.begin(), numbers_.end(),
            tensors_[0].flat<int64_t>().data());
  return std::move(tensors_);
}

void Tape::Require(bool condition) {
  if (condition) return;
  status_.Update(absl::FailedPreconditionError(
      "The checkpoint is damaged, or is of a pipeline with other stages."));
}

int64_t Tape::Transfer(int64_t value) {
  if (!reading_) return numbers_.emplace_back(value);
  Require(next_number_ < numbers_.size());
  return status_.ok() ? numbers_[next_number_++] : 0;
}

int64_t Tape::Size(int64_t size) {
  size = Transfer(size);
  // Each item takes at least one number.
  Require(!reading_ || static_cast<size_t>(size) <= numbers_.size());
  return status_.ok() ? size : 0;
}

Tensor Tape::NextTensor() {
  Require(next_tensor_ < tensors_.size());
  return status_.ok() ? tensors_[next_tensor_++] : Tensor();
}

void Tape::Sequence(const DataTypeVector& types, Blocks* blocks) {
  const int64_t size = Size(blocks->size());
  for (int64_t i = 0; i < size; ++i) {
    if (reading_) {
      blocks->push_back(ReadBlock(types));
    } else {
      WriteBlock((*blocks)[i]);
    }
  }
}

void Tape::WriteBlock(Block block) {
  if (!block.ok()) {
    Transfer(-block.status().raw_code());
    tensors_.emplace_back(tstring(block.status().message()));
    return;
  }
  Transfer(block.stacked() ? block.rows() : kElement);
  const auto tensors = std::move(block).Tensors(cpu_allocator());
  status_.Update(tensors.status());
  if (tensors.ok()) {
    tensors_.insert(tensors_.end(), tensors->begin(), tensors->end());
  }
}

Block Tape::ReadBlock(const DataTypeVector& types) {
  const int64_t rows = Transfer(0);
  if (rows < 0) {
    const Tensor message = NextTensor();
    Require(rows >= -kLastCode && message.dtype() == DT_STRING &&
            message.dims() == 0);
    if (!status_.ok()) return Block::End();
    return Block::Error(absl::Status(static_cast<absl::StatusCode>(-rows),
                                     message.scalar<tstring>()()));
  }
  std::vector<Tensor> tensors;
  for (const DataType type : types) {
    const Tensor& tensor = tensors.emplace_back(NextTensor());
    Require(tensor.dtype() == type &&
            (rows == kElement ||
             (tensor.dims() > 0 && tensor.dim_size(0) == rows)));
  }
  return rows == kElement ? Block::Element(std::move(tensors))
                          : Block::Stacked(std::move(tensors), rows);
}

}  // namespace vectorized
}  // namespace tensorflow
