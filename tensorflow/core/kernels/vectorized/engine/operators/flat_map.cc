// SPDX-License-Identifier: Apache-2.0
// Operators that read one inner dataset after another.

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/nesting.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock.h"

namespace tensorflow {
namespace vectorized {
namespace {

class FlatMap final : public NestingOperator {
 public:
  using NestingOperator::NestingOperator;

  void Read(const Demand& demand, Blocks* out) override {
    for (int turn = 0; turn < kOuterRows; ++turn) {
      if (inner_.is_open()) {
        const Block* block = inner_.rows().Peek(demand);
        if (block == nullptr) return;
        if (!block->end()) return out->push_back(inner_.rows().Take(kNoLimit));
        if (!MayAdvance(demand)) return;
        inner_.Close();
      }
      // To open a file may take long, so rows that have been read go first.
      if (!MayOpen(demand) ||
          (demand.need == 0 && !demand.wait &&
           node().inner->root->traits.may_wait) ||
          !input_.Peek(OuterDemand(demand))) {
        return;
      }
      const std::optional<absl::Status> status = OpenNext(&inner_, demand);
      if (!status) return;
      if (!status->ok()) return out->push_back(Block::Error(*status));
    }
  }

  absl::Status Save(Saved* saved) override { return SaveBefore(0, saved); }

  int64_t Rereadable(int64_t rows) override {
    return inner_.rows().Rereadable(rows);
  }
  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    ABSL_RETURN_IF_ERROR(inner_.Save("inner", saved, rows));
    return NestingOperator::Save(saved);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_RETURN_IF_ERROR(inner_.Restore("inner", saved, scope(), function_,
                                        node().inputs[0]->types));
    return NestingOperator::Restore(saved);
  }

 private:
  InnerDataset inner_;
};

// `group_by_window`. The last component of its input is the key.
class Group final : public NestingOperator {
 public:
  explicit Group(const Scope& scope)
      : NestingOperator(scope), types_(scope.node->inputs[0]->types) {
    input_.OnErrorAtEnd(AtEnd::kHeed);
    types_.pop_back();
    for (const auto& shape :
         node().inputs[0]->def.attr().at("output_shapes").list().shape()) {
      shapes_.emplace_back(shape);
    }
  }

  absl::Status Open() override {
    ABSL_RETURN_IF_ERROR(window_size_.Bind(scope(), *node().function));
    return NestingOperator::Open();
  }

  void Read(const Demand& demand, Blocks* out) override {
    absl::Status status;
    while (status.ok()) {
      if (inner_.is_open()) {
        const Block* block = inner_.rows().Peek(demand);
        if (block == nullptr) return;
        if (!block->end()) return out->push_back(inner_.rows().Take(kNoLimit));
        inner_.Close();
      }
      if (!MayOpen(demand)) return;
      if (full_) {
        status = Flush(MayFail(demand));
        if (full_) return;
        continue;
      }
      Demand rows = OuterDemand(demand);
      rows.rows = BlockSizer::kMaxRows;
      Block* block = input_.Peek(rows);
      if (block == nullptr) return;
      if (block->ok()) {
        status = Sort(block, MayFail(demand));
        if (status.ok() && !full_ && demand.need == 0) return;
      } else if (block->end() && !groups_.empty()) {
        full_ = groups_.begin()->first;
      } else {
        return out->push_back(input_.Take(1));
      }
    }
    out->push_back(Block::Error(status));
  }

  absl::Status Save(Saved* saved) override {
    int64_t index = 0;
    for (const auto& [key, elements] : groups_) {
      Blocks blocks;
      for (const auto& element : elements)
        blocks.push_back(Block::Element(element));
      saved->Put(absl::StrCat("key_", index), key);
      saved->Put(absl::StrCat("group_", index++), blocks);
    }
    if (full_) saved->Put("full", *full_);
    ABSL_RETURN_IF_ERROR(inner_.Save("inner", saved));
    return NestingOperator::Save(saved);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_RETURN_IF_ERROR(NestingOperator::Restore(saved));
    if (saved.Has("full")) {
      ABSL_ASSIGN_OR_RETURN(full_, saved.GetInt("full"));
    }
    for (int64_t i = 0; saved.Has(absl::StrCat("key_", i)); ++i) {
      ABSL_ASSIGN_OR_RETURN(const int64_t key,
                            saved.GetInt(absl::StrCat("key_", i)));
      ABSL_ASSIGN_OR_RETURN(Blocks blocks,
                            saved.GetBlocks(absl::StrCat("group_", i), types_));
      for (Block& block : blocks) {
        ABSL_ASSIGN_OR_RETURN(groups_[key].emplace_back(),
                              block.TakeElement(0));
      }
    }
    return inner_.Restore("inner", saved, scope(), function_,
                          {DT_INT64, DT_VARIANT});
  }

 private:
  // Puts rows into their groups, until one is full.
  absl::Status Sort(Block* block, bool may_fail) {
    absl::Status status;
    int64_t row = 0;
    while (status.ok() && row < block->rows() && !full_) {
      const int64_t key =
          *static_cast<const int64_t*>(block->columns().back().RowData(row));
      const absl::StatusOr<int64_t> size = SizeOf(key);
      if (!size.ok() && !may_fail) break;
      absl::StatusOr<std::vector<Tensor>> element = block->TakeElement(row++);
      status = size.ok() ? element.status() : size.status();
      if (!status.ok()) break;
      element->pop_back();
      auto& group = groups_[key];
      group.push_back(*std::move(element));
      if (static_cast<int64_t>(group.size()) == *size) full_ = key;
    }
    input_.Drop(row);
    return status;
  }

  absl::StatusOr<int64_t> SizeOf(int64_t key) {
    if (const auto known = sizes_.find(key); known != sizes_.end())
      return known->second;
    ABSL_ASSIGN_OR_RETURN(const std::vector<Tensor> size,
                          window_size_.Call({Tensor(key)}));
    if (size[0].NumElements() != 1 || Scope::IntOf(size[0]) <= 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("Window size must be greater than zero, but got ",
                       size[0].SummarizeValue(4), "."));
    }
    return sizes_[key] = Scope::IntOf(size[0]);
  }

  // Opens the dataset of the full group. That stays if it fails and may not.
  absl::Status Flush(bool may_fail) {
    auto& group = groups_[*full_];
    ABSL_ASSIGN_OR_RETURN(
        Tensor window,
        MakeWindow(may_fail ? std::move(group) : group, types_, shapes_));
    const absl::Status status = inner_.Open(
        scope(), function_, {Tensor(*full_), std::move(window)}, opened_ + 1);
    if (!status.ok() && !may_fail) return absl::OkStatus();
    ++opened_;
    groups_.erase(*std::exchange(full_, std::nullopt));
    return status.ok() ? status : absl::InternalError(status.ToString());
  }

  DataTypeVector types_;
  std::vector<PartialTensorShape> shapes_;
  BoundFunction window_size_;
  absl::flat_hash_map<int64_t, int64_t> sizes_;
  std::map<int64_t, std::vector<std::vector<Tensor>>> groups_;
  std::optional<int64_t> full_;  // The key of the group that comes next.
  InnerDataset inner_;
};

}  // namespace

const OperatorKind kFlatMapOperator = {"BlockFlatMap", Make<FlatMap>};
const OperatorKind kGroupOperator = {"GroupByWindow", Make<Group>};

}  // namespace vectorized
}  // namespace tensorflow
