// SPDX-License-Identifier: Apache-2.0
// `cache` in memory.

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/origin_store.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock.h"

namespace tensorflow {
namespace vectorized {
namespace {

class Cache final : public Operator {
 public:
  using Operator::Operator;

  ~Cache() override {
    LOG_IF(WARNING, !elements_.empty() && !cache_->complete())
        << "An iterator was dropped before the end of its `cache`, which stays "
           "empty. If it comes before a `take`, move it after that.";
  }

  absl::Status Open() override {
    ABSL_ASSIGN_OR_RETURN(
        cache_,
        ElementCache::Find(scope().runtime->stock, scope().argument("cache")));
    return cache_->complete() ? absl::OkStatus()
                              : input_.Open(scope().Input(0));
  }

  void Read(const Demand& demand, Blocks* out) override {
    if (!input_.is_open()) {
      const Origins origins =
          scope().names_rows ? cache_->origins() : Origins();
      return cache_->Read([&](const Elements& all) {
        if (position_ >= static_cast<int64_t>(all.size()))
          return out->push_back(Block::End());
        position_ +=
            out->emplace_back(Rows(all, origins, position_, demand)).rows();
      });
    }
    const Block* next = input_.Peek(demand);
    if (next == nullptr) return;
    // The end completes the cache, and so does the last of a known number.
    const int64_t left = node().cardinality - position_;
    int64_t rows = next->rows();
    if (next->end() || (next->ok() && left > 0 && rows >= left)) {
      if (!next->end()) rows = left;
      if (demand.need < rows) --rows;
      if (rows == 0) return;
    }
    Block& block = out->emplace_back(input_.Take(rows));
    if (block.ok()) {
      if (const absl::Status status = Keep(block); !status.ok())
        block = Block::Error(status);
    }
    if (block.end() || (block.ok() && rows == left)) {
      if (!cache_->complete()) Complete();
      elements_.clear();
    }
  }

  absl::Status Save(Saved* saved) override {
    const bool complete = cache_->complete();
    const Origins origins =
        complete ? cache_->origins() : OriginStore(origins_).All();
    Blocks blocks;
    const auto save = [&](const Elements& all) {
      for (size_t i = 0; i < all.size(); i += blocks.back().rows()) {
        blocks.push_back(
            Rows(all, origins, i, {0, 0, kNoLimit, kSavedBlockBytes}));
      }
    };
    complete ? cache_->Read(save) : save(elements_);
    saved->Put("elements", blocks);
    saved->Put("complete", int64_t{complete});
    saved->Put("position", position_);
    return input_.Save("input", saved);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_ASSIGN_OR_RETURN(const Blocks blocks,
                          saved.GetBlocks("elements", node().types));
    for (const Block& block : blocks) {
      ABSL_RETURN_IF_ERROR(block.ok() ? Keep(block) : block.status());
    }
    ABSL_ASSIGN_OR_RETURN(position_, saved.GetCount("position"));
    ABSL_ASSIGN_OR_RETURN(const bool complete, saved.GetCount("complete", 1));
    cache_->Reset();
    if (complete) Complete();
    return input_.Restore("input", saved, scope().Input(0));
  }

 private:
  using Elements = ElementCache::Elements;

  void Complete() {
    cache_->Complete(std::exchange(elements_, {}),
                     std::exchange(origins_, {}).All());
  }

  static Block Rows(const Elements& all, const Origins& origins, int64_t begin,
                    const Demand& demand) {
    std::vector<std::vector<Tensor>> columns(all[begin].size());
    const int64_t end = all.size();
    for (int64_t i = begin, bytes = 0;
         i < end && i - begin < demand.rows && bytes < demand.bytes; ++i) {
      const std::vector<Tensor>& element = all[i];
      bytes += HeldBytes(element);
      for (size_t c = 0; c < columns.size(); ++c)
        columns[c].push_back(element[c]);
    }
    Block block({}, origins.From(begin));
    for (auto& rows : columns)
      block.columns().push_back(Column::Loose(std::move(rows)));
    return block;
  }

  // Whether the rows may stay views of their stack. Strings may be views of
  // more.
  bool WastesNothing(const Column& column) const {
    return column.shared() ||
           (column.stacked() && DataTypeCanUseMemcpy(column.dtype()) &&
            (scope().Holds(column.values()) ||
             BytesKeptAlive(column.values()) <= column.Bytes()));
  }

  absl::Status Keep(const Block& block) {
    std::vector<int64_t> places(block.rows());
    absl::c_iota(places, elements_.size());
    origins_.Put(block.origins(), places, places.back() + 1);
    std::vector<bool> as_views;
    for (const Column& column : block.columns())
      as_views.push_back(WastesNothing(column));
    for (int64_t row = 0; row < block.rows(); ++row) {
      std::vector<Tensor> element;
      element.reserve(block.columns().size());
      for (size_t c = 0; c < as_views.size(); ++c) {
        ABSL_ASSIGN_OR_RETURN(element.emplace_back(),
                              block.columns()[c].Row(row));
        if (!as_views[c]) {
          ABSL_ASSIGN_OR_RETURN(element.back(),
                                Detached(std::move(element.back())));
        }
      }
      elements_.push_back(std::move(element));
      ++position_;
    }
    return absl::OkStatus();
  }

  std::unique_ptr<ElementCache> cache_;
  Elements elements_;  // Until they are complete.
  OriginStore origins_;
  int64_t position_ = 0;
  Input input_;
};

}  // namespace

const OperatorKind kCacheOperator = {"Cache", Make<Cache>};

}  // namespace vectorized
}  // namespace tensorflow
