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
#include "tensorflow/core/kernels/vectorized/engine/operators/marks.h"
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
    for (int tries = 0; tries < kOuterRows; ++tries) {
      if (inner_.is_open()) {
        const Block* block = inner_.rows().Peek(demand);
        if (block == nullptr) return;
        if (!block->end())
          return marks_.Count(out->emplace_back(inner_.rows().Take(kNoLimit)));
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
      if (marks_.RowsSinceLast() >= kRowsBetweenMarks)
        marks_.Add(input_.taken(), opened_);
      const std::optional<absl::Status> status = OpenNext(&inner_, demand);
      if (!status) return;
      if (!status->ok())
        return marks_.Count(out->emplace_back(Block::Error(*status)));
    }
  }

  absl::Status Save(Saved* saved) override { return SaveBefore(0, saved); }

  int64_t Rereadable(int64_t rows) override {
    const int64_t own = inner_.rows().Rereadable(rows);
    if (own == rows) return own;
    return std::max(own, marks_.Reach(rows, &input_).value_or(0));
  }
  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    if (rows > 0 && inner_.rows().Rereadable(rows) < rows) {
      saved->Put("opened", marks_.StateBefore(rows));
      return marks_.SaveBefore(rows, &input_, saved);
    }
    ABSL_RETURN_IF_ERROR(inner_.Save("inner", saved, rows));
    return NestingOperator::Save(saved);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_RETURN_IF_ERROR(inner_.Restore("inner", saved, scope(), function_,
                                        node().inputs[0]->types));
    return NestingOperator::Restore(saved);
  }

 private:
  static constexpr int64_t kRowsBetweenMarks = 128;

  InnerDataset inner_;
  // Before an inner dataset.
  Marks<> marks_{scope(), HasSameDatasetsAgain(scope()), kMostInnerRowsToSkip};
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
    ABSL_RETURN_IF_ERROR(
        window_size_.Bind(scope(), node().functions.at("window_size_func")));
    return NestingOperator::Open();
  }

  void Read(const Demand& demand, Blocks* out) override {
    absl::Status status;
    while (status.ok()) {
      if (inner_.is_open()) {
        const Block* block = inner_.rows().Peek(demand);
        if (block == nullptr) return;
        if (!block->end())
          return marks_.Count(out->emplace_back(inner_.rows().Take(kNoLimit)));
        inner_.Close();
        MarkIfItPays();
      }
      if (!MayOpen(demand)) return;
      if (full_) {
        status = Flush(MayFail(demand));
        if (full_) return;
        continue;
      }
      Demand rows = OuterDemand(demand);
      rows.rows = BlockSizer::kMaxRows;
      if (rows.due > 0 && node().inputs[0]->traits.reads &&
          input_.held().empty())
        rows.due = RowsUntilFull();
      Block* block = input_.Peek(rows);
      if (block == nullptr) return;
      if (block->ok()) {
        status = Sort(block, MayFail(demand));
        if (status.ok() && !full_ && demand.need == 0) return;
      } else if (block->end() && !groups_.empty()) {
        full_ = groups_.begin()->first;
      } else {
        return marks_.Count(out->emplace_back(input_.Take(1)));
      }
    }
    marks_.Count(out->emplace_back(Block::Error(status)));
  }

  absl::Status Save(Saved* saved) override {
    SaveGroups(saved);
    ABSL_RETURN_IF_ERROR(inner_.Save("inner", saved));
    return NestingOperator::Save(saved);
  }

  int64_t Rereadable(int64_t rows) override {
    return marks_.Reach(rows, &input_).value_or(0);
  }

  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    *saved = marks_.StateBefore(rows);
    return marks_.SaveBefore(rows, &input_, saved);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_RETURN_IF_ERROR(inner_.Restore("inner", saved, scope(), function_,
                                        {DT_INT64, DT_VARIANT}));
    if (saved.Has("full")) {
      ABSL_ASSIGN_OR_RETURN(full_, saved.GetInt("full"));
    }
    for (int64_t i = 0; saved.Has(absl::StrCat("key_", i)); ++i) {
      ABSL_ASSIGN_OR_RETURN(const int64_t key,
                            saved.GetInt(absl::StrCat("key_", i)));
      ABSL_ASSIGN_OR_RETURN(Blocks blocks,
                            saved.GetBlocks(absl::StrCat("group_", i), types_));
      for (Block& block : blocks) {
        ABSL_RETURN_IF_ERROR(block.status());
        for (int64_t row = 0; row < block.rows(); ++row) {
          ABSL_ASSIGN_OR_RETURN(groups_[key].emplace_back(),
                                block.TakeElement(row));
          origins_[key].emplace_back(block.origins().From(row), 1);
        }
      }
    }
    return NestingOperator::Restore(saved);
  }

 private:
  // Returns the bytes of their rows.
  int64_t SaveGroups(Saved* saved) const {
    int64_t index = 0, bytes = 0;
    for (const auto& [key, elements] : groups_) {
      Block rows({}, Origins::Concatenate(origins_.at(key)));
      for (size_t c = 0; c < types_.size(); ++c) {
        std::vector<Tensor> column;
        for (const auto& element : elements) column.push_back(element[c]);
        rows.columns().push_back(Column::Loose(std::move(column)));
      }
      bytes += rows.Bytes();
      saved->Put(absl::StrCat("key_", index), key);
      saved->Put(absl::StrCat("group_", index++), Blocks{std::move(rows)});
    }
    if (full_) saved->Put("full", *full_);
    return bytes;
  }

  // Between two inner datasets, and seldom enough for the copy to cost little.
  void MarkIfItPays() {
    if (!marks_.Takes(0) || input_.taken() < next_mark_) return;
    Saved saved;
    saved.Put("opened", opened_);
    const int64_t bytes = SaveGroups(&saved);
    next_mark_ = input_.taken() + 16 * (saved.cost() + kOuterRows);
    marks_.Add(input_.taken(), std::move(saved), 1 + bytes);
  }

  // At least so many come before a group is full.
  int64_t RowsUntilFull() const {
    int64_t rows = node().min_rows;
    for (const auto& [key, elements] : groups_) {
      const auto size = sizes_.find(key);
      rows = std::min<int64_t>(
          rows, size == sizes_.end() ? 1 : size->second - elements.size());
    }
    return std::max<int64_t>(rows, 1);
  }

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
      origins_[key].emplace_back(block->origins().From(row - 1), 1);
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
    const Origins origins =
        Origins::Concatenate(origins_[*full_]).Batched(group.size(), 0);
    ABSL_ASSIGN_OR_RETURN(
        Tensor window,
        MakeWindow(may_fail ? std::move(group) : group, types_, shapes_));
    const absl::Status status = inner_.Open(
        scope(), function_,
        Block::Element({Tensor(*full_), std::move(window)}, origins),
        opened_ + 1);
    if (!status.ok() && !may_fail) return absl::OkStatus();
    ++opened_;
    origins_.erase(*full_);
    groups_.erase(*std::exchange(full_, std::nullopt));
    return status.ok() ? status : absl::InternalError(status.ToString());
  }

  DataTypeVector types_;
  std::vector<PartialTensorShape> shapes_;
  BoundFunction window_size_;
  absl::flat_hash_map<int64_t, int64_t> sizes_;
  std::map<int64_t, std::vector<std::vector<Tensor>>> groups_;
  absl::flat_hash_map<int64_t, std::vector<Origins::Part>>
      origins_;                  // Of those.
  std::optional<int64_t> full_;  // The key of the group that comes next.
  InnerDataset inner_;
  Marks<Saved> marks_{scope(), !node().traits.effects};
  int64_t next_mark_ = 0;
};

}  // namespace

const OperatorKind kFlatMapOperator = {"BlockFlatMap", Make<FlatMap>};
const OperatorKind kGroupOperator = {"GroupByWindow", Make<Group>};

}  // namespace vectorized
}  // namespace tensorflow
