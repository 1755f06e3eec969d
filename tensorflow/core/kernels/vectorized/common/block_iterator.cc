// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/common/block_iterator.h"

#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"

namespace tensorflow {
namespace vectorized {

void BlockIterator::Read(data::IteratorContext* ctx, Budget* budget,
                         Blocks* out) {
  ReadInternal(ctx, budget, out);
  ctx->SaveCheckpoint(this);
  // The autotuner does not look past a node that has produced nothing.
  if (node_ != nullptr) node_->record_element();
}

absl::Status BlockIterator::GetNextInternal(data::IteratorContext* ctx,
                                            std::vector<Tensor>* out_tensors,
                                            bool* end_of_sequence) {
  Budget budget{1};
  Blocks blocks;
  ReadInternal(ctx, &budget, &blocks);
  Block& block = blocks.front();
  *end_of_sequence = block.end();
  if (block.end()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(block.status());
  ABSL_ASSIGN_OR_RETURN(*out_tensors,
                        std::move(block).ToElement(ctx->allocator({})));
  return absl::OkStatus();
}

void BlockInput::Reset(std::unique_ptr<data::IteratorBase> iterator) {
  iterator_ = std::move(iterator);
  blocks_ = dynamic_cast<BlockIterator*>(iterator_.get());
}

void BlockInput::Read(data::IteratorContext* ctx, Budget* budget, Blocks* out) {
  if (blocks_ != nullptr) return blocks_->Read(ctx, budget, out);
  std::vector<Tensor> element;
  bool end = false;
  absl::Status status = iterator_->GetNext(ctx, &element, &end);
  Spend(!status.ok() ? Block::Error(std::move(status))
        : end        ? Block::End()
                     : Block::Element(std::move(element)),
        budget, out);
}

}  // namespace vectorized
}  // namespace tensorflow
