// SPDX-License-Identifier: Apache-2.0
// Operators that take their rows from several datasets.

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operators.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock.h"

namespace tensorflow {
namespace vectorized {
namespace {

// How many elements to read at once that each become a dataset.
constexpr int64_t kOuterRows = 16;

Demand OuterDemand(const Demand& demand) {
  return {std::min<int64_t>(demand.need, 1), kOuterRows, BlockSizer::kBytes, demand.wait};
}

// The dataset that an operator's function makes of an element.
class InnerDataset {
 public:
  Input& rows() { return rows_; }
  bool is_open() const { return rows_.is_open(); }

  absl::Status Open(const Scope& outer, const BoundFunction& function,
              std::vector<Tensor> element, int64_t index,
              std::shared_ptr<ReadGroup> group = nullptr) {
    ABSL_ASSIGN_OR_RETURN(Scope scope, Make(outer, function, std::move(element), index));
    scope.group = std::move(group);
    return rows_.Open(std::move(scope));
  }

  void Close() {
    rows_ = Input();
    element_.clear();
  }

  absl::Status Save(const std::string& key, Saved* parent) {
    if (!is_open()) return absl::OkStatus();
    Saved saved;
    saved.Put("index", index_);
    saved.Put("element", Blocks{Block::Element(element_)});
    ABSL_RETURN_IF_ERROR(rows_.Save("rows", &saved));
    parent->Put(key, std::move(saved));
    return absl::OkStatus();
  }

  absl::Status Restore(const std::string& key, const Saved& parent, const Scope& outer,
                 const BoundFunction& function, const DataTypeVector& types,
                 std::shared_ptr<ReadGroup> group = nullptr) {
    const Saved& saved = parent.Child(key);
    if (!saved.Has("index")) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const int64_t index, saved.GetCount("index"));
    ABSL_ASSIGN_OR_RETURN(std::vector<Tensor> element, saved.GetElement("element", types));
    ABSL_ASSIGN_OR_RETURN(Scope scope, Make(outer, function, std::move(element), index));
    scope.group = std::move(group);
    return rows_.Restore("rows", saved, std::move(scope));
  }

 private:
  absl::StatusOr<Scope> Make(const Scope& outer, const BoundFunction& function,
                       std::vector<Tensor> element, int64_t index) {
    absl::StatusOr<Bindings> values = function.Call(element);
    if (!values.ok()) {
      // OutOfRange would stand for the end.
      const absl::Status& status = values.status();
      return absl::Status(absl::IsOutOfRange(status) ? absl::StatusCode::kInternal : status.code(),
                    absl::StrCat("Error in user-defined function passed to ", outer.node->def.op(),
                           " transformation: ", status.message()));
    }
    element_ = std::move(element);
    index_ = index;
    return outer.Inner(*std::move(values), index);
  }

  std::vector<Tensor> element_;
  int64_t index_ = 0;
  Input rows_;
};

// An operator that makes a dataset of each element of its input.
class NestingOperator : public UnaryOperator {
 public:
  using UnaryOperator::UnaryOperator;

  absl::Status Open() override {
    ABSL_RETURN_IF_ERROR(function_.Bind(scope(), node().inner->function));
    return UnaryOperator::Open();
  }

  absl::Status Save(Saved* saved) override {
    saved->Put("opened", opened_);
    return UnaryOperator::Save(saved);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_ASSIGN_OR_RETURN(opened_, saved.GetCount("opened"));
    return UnaryOperator::Restore(saved);
  }

 protected:
  bool MayOpen(const Demand& demand) const {
    return demand.need > 0 || node().inner->root->traits.free();
  }

  // Opens the dataset of the next element, which the input holds.
  absl::Status OpenNext(InnerDataset* inner, std::shared_ptr<ReadGroup> group = nullptr) {
    Block block = input_.Take(1);
    ABSL_RETURN_IF_ERROR(block.status());
    ABSL_ASSIGN_OR_RETURN(std::vector<Tensor> element, block.TakeElement(0));
    return inner->Open(scope(), function_, std::move(element), ++opened_, std::move(group));
  }

  BoundFunction function_;
  int64_t opened_ = 0;
};

class FlatMap final : public NestingOperator {
 public:
  using NestingOperator::NestingOperator;

  void Read(const Demand& demand, Blocks* out) override {
    for (int turn = 0; turn < kOuterRows; ++turn) {
      if (inner_.is_open()) {
        const Block* block = inner_.rows().Peek(demand);
        if (block == nullptr) return;
        if (!block->end()) return out->push_back(inner_.rows().Take(kNoLimit));
        inner_.Close();
      }
      // To open a file may take long, so rows that have been read go first.
      if (!MayOpen(demand) || (demand.need == 0 && !demand.wait && IsSlowToOpen()) ||
          !input_.Peek(OuterDemand(demand))) {
        return;
      }
      if (const absl::Status status = OpenNext(&inner_); !status.ok()) {
        return out->push_back(Block::Error(status));
      }
    }
  }

  absl::Status Save(Saved* saved) override {
    ABSL_RETURN_IF_ERROR(inner_.Save("inner", saved));
    return NestingOperator::Save(saved);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_RETURN_IF_ERROR(NestingOperator::Restore(saved));
    return inner_.Restore("inner", saved, scope(), function_, node().inputs[0]->types);
  }

 private:
  bool IsSlowToOpen() const { return node().inner->root->is_stock(); }

  InnerDataset inner_;
};

// Lists whose turn it is for each row, and then merges those rows at once.
class Turns {
 public:
  explicit Turns(int inputs) : part_of_input_(inputs, -1) {}

  int64_t size() const { return sources_.size(); }

  // How many rows of an input's first block are on the list.
  int64_t listed(int input) const {
    return part_of_input_[input] < 0 ? 0 : parts_[part_of_input_[input]].second;
  }

  void Add(int index, Input* input, int64_t rows) {
    int& part = part_of_input_[index];
    if (part < 0) {
      part = parts_.size();
      parts_.emplace_back(input, 0);
    }
    parts_[part].second += rows;
    while (rows-- > 0) sources_.push_back(part);
  }

  void Merge(Blocks* out) && {
    std::vector<Block> blocks;
    for (const auto& [input, rows] : parts_) blocks.push_back(input->Take(rows));
    if (!blocks.empty()) out->push_back(Block::Merge(std::move(blocks), sources_));
  }

  // What to ask of one of the inputs. Only the row of this turn is certain.
  Demand Of(const Demand& all) const {
    const Demand rest = all.After(size());
    const int64_t inputs = part_of_input_.size();
    return {std::min<int64_t>(rest.need, 1), all.rows,
            1 + std::min(all.bytes, BlockSizer::kBytes) / std::max<int64_t>(inputs / 4, 1),
            rest.wait};
  }

 private:
  std::vector<int> part_of_input_;
  std::vector<std::pair<Input*, int64_t>> parts_;
  std::vector<int32_t> sources_;
};

// An error takes a turn in stock's parallel kernel, but not in the sequential
// one. The parallel one also opens a dataset as soon as it has a place for it.
class Interleave final : public NestingOperator {
 public:
  explicit Interleave(const Scope& scope)
      : NestingOperator(scope),
        block_length_(scope.Int(scope.node->inner->function.captured.size() + 1)),
        cycle_length_(scope.Int(scope.node->inner->function.captured.size())) {
    if (scope.node->kind != &kParallelInterleaveOperator) return;
    const int64_t calls = scope.Int(-1);
    const int64_t threads = scope.runtime->scheduler->limits().autotuned_threads;
    group_ = std::make_shared<ReadGroup>(
        ReadGroup{calls > 0 ? calls : threads, CappedProduct(block_length_, 2)});
  }

  absl::Status Open() override {
    places_.resize(cycle_length_);
    vacant_ = cycle_length_;
    return NestingOperator::Open();
  }

  void Read(const Demand& demand, Blocks* out) override {
    Turns turns(cycle_length_);
    std::optional<Block> last;
    OpenAhead(turns.Of(demand));
    for (int64_t idle = 0; !last && turns.size() < demand.rows && idle <= 2 * cycle_length_;) {
      const Demand one = turns.Of(demand);
      InnerDataset& inner = places_[index_].inner;
      const Block* block = inner.is_open() ? inner.rows().Peek(one) : nullptr;
      if (block != nullptr && block->ok()) {
        const int64_t rows =
            std::min(block->rows() - turns.listed(index_), block_length_ - taken_);
        if (rows == 0) break;
        turns.Add(index_, &inner.rows(), rows);
        CountTurns(rows);
        idle = 0;
        continue;
      }
      if (inner.is_open() ? block == nullptr : places_[index_].vacant() && !Fill(one, &last)) break;
      if (block != nullptr || places_[index_].failure) Finish(one, &last);
      ++idle;
    }
    std::move(turns).Merge(out);
    if (last) out->push_back(*std::move(last));
  }

  absl::Status Save(Saved* saved) override {
    saved->Put("cycle_length", cycle_length_);
    saved->Put("cycle_index", index_);
    saved->Put("block_index", taken_);
    for (int64_t i = 0; i < cycle_length_; ++i) {
      Place& place = places_[i];
      ABSL_RETURN_IF_ERROR(place.inner.Save(absl::StrCat("inner_", i), saved));
      if (place.failure) saved->Put(absl::StrCat("failure_", i), Blocks{*place.failure});
    }
    saved->AddCost(cycle_length_);
    return NestingOperator::Save(saved);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_RETURN_IF_ERROR(NestingOperator::Restore(saved));
    ABSL_ASSIGN_OR_RETURN(const int64_t length, saved.GetInt("cycle_length"));
    if (length != cycle_length_) {
      return MisfitError(absl::StrCat("a `cycle_length` of ", cycle_length_, ", got ", length));
    }
    ABSL_ASSIGN_OR_RETURN(index_, saved.GetCount("cycle_index", length - 1));
    ABSL_ASSIGN_OR_RETURN(taken_, saved.GetCount("block_index", block_length_ - 1));
    for (int64_t i = 0; i < length; ++i) {
      Place& place = places_[i];
      ABSL_RETURN_IF_ERROR(place.inner.Restore(absl::StrCat("inner_", i), saved, scope(), function_,
                                    node().inputs[0]->types, group_));
      ABSL_ASSIGN_OR_RETURN(const Blocks failure, saved.GetBlocks(absl::StrCat("failure_", i), node().types));
      if (!failure.empty()) place.failure = failure[0];
      vacant_ -= !place.vacant();
    }
    return absl::OkStatus();
  }

 private:
  struct Place {
    bool vacant() const { return !inner.is_open() && !failure; }

    InnerDataset inner;
    // In the place of a dataset that could not be made: its error, then the end.
    std::optional<Block> failure;
  };

  void CountTurns(int64_t rows) {
    if ((taken_ += rows) == block_length_) NextPlace();
  }

  void NextPlace() {
    taken_ = 0;
    if (++index_ == cycle_length_) index_ = 0;
  }

  // Fills the vacant place whose turn it is, or passes it by if the input has
  // ended. Returns false if that has to wait.
  bool Fill(const Demand& demand, std::optional<Block>* last) {
    const Block* next = input_.Peek(OuterDemand(demand));
    if (next == nullptr || (!next->end() && !MayOpen(demand))) return false;
    if (next->end()) {
      if (vacant_ == cycle_length_) *last = Block::End();
      NextPlace();
    } else if (group_ != nullptr) {
      OpenAt(&places_[index_], demand);
    } else if (const absl::Status status = OpenNext(&places_[index_].inner); status.ok()) {
      --vacant_;
    } else {
      *last = Block::Error(status);
    }
    return true;
  }

  // Takes the error or the end of the place whose turn it is.
  void Finish(const Demand& demand, std::optional<Block>* last) {
    Place& place = places_[index_];
    Block block = place.failure ? std::exchange(*place.failure, Block::End())
                                : place.inner.rows().Take(1);
    if (!block.end()) {
      *last = std::move(block);
      if (group_ != nullptr) CountTurns(1);
      return;
    }
    place = Place();
    ++vacant_;
    NextPlace();
    OpenAhead(demand);
  }

  void OpenAt(Place* place, const Demand& demand) {
    --vacant_;
    const absl::Status status = OpenNext(&place->inner, group_);
    if (!status.ok()) place->failure = Block::Error(status);
    // This sets it going.
    place->inner.rows().Peek({0, demand.rows, demand.bytes, /*wait=*/false});
  }

  void OpenAhead(Demand demand) {
    if (group_ == nullptr) return;
    // Stock waits for these too. A guess is enough where nothing blocks.
    if (!node().inputs[0]->traits.blocks && node().inner->root->traits.free()) {
      demand.need = 0;
    }
    for (int64_t i = index_; vacant_ > 0 && MayOpen(demand); i = (i + 1) % cycle_length_) {
      const Block* next = input_.Peek(OuterDemand(demand));
      if (next == nullptr || next->end()) return;
      if (places_[i].vacant()) OpenAt(&places_[i], demand);
    }
  }

  const int64_t block_length_;
  const int64_t cycle_length_;
  std::shared_ptr<ReadGroup> group_;  // Null if it is sequential.
  std::vector<Place> places_;
  int64_t vacant_ = 0;
  int64_t index_ = 0;
  int64_t taken_ = 0;  // In this turn.
};

// `choose_from_datasets` and `sample_from_datasets`. The first input picks one of
// the others for each row.
class Choose final : public ManyInputOperator {
 public:
  using ManyInputOperator::ManyInputOperator;

  void Read(const Demand& demand, Blocks* out) override {
    Input& selector = inputs_[0];
    const Block* picks =
        selector.Peek({std::min<int64_t>(demand.need, 1), demand.rows, demand.bytes, demand.wait});
    if (picks == nullptr) return;
    std::optional<Block> last;
    if (!picks->ok()) last = selector.Take(1);
    Turns turns(inputs_.size());
    int64_t used = 0;
    for (; !last && used < picks->rows() && turns.size() < demand.rows; ++used) {
      const int64_t pick = *static_cast<const int64_t*>(picks->columns()[0].RowData(used));
      if (pick < 0 || pick >= static_cast<int64_t>(inputs_.size()) - 1) {
        last = Block::Error(absl::InvalidArgumentError(absl::StrCat(
            "Selector index out of range: ", pick, " >= ", inputs_.size() - 1)));
        continue;
      }
      Input& input = inputs_[pick + 1];
      if (!input.is_open()) continue;
      const Block* block = input.Peek(turns.Of(demand));
      if (block == nullptr || block->rows() == turns.listed(pick + 1)) break;
      if (block->ok()) {
        turns.Add(pick + 1, &input, 1);
      } else if (!block->end()) {
        last = input.Take(1);
      } else {
        input.Close();
        if (scope().attr("stop_on_empty_dataset").b() ||
            absl::c_count_if(inputs_, [](const Input& each) { return each.is_open(); }) == 1) {
          last = Block::End();
        }
      }
    }
    selector.Drop(used);
    std::move(turns).Merge(out);
    if (!last) return;
    if (out->emplace_back(*std::move(last)).end()) {
      for (Input& input : inputs_) input.Close();
    }
  }
};

// `group_by_window`. The last component of its input is the key.
class Group final : public NestingOperator {
 public:
  explicit Group(const Scope& scope)
      : NestingOperator(scope), types_(scope.node->inputs[0]->types) {
    types_.pop_back();
    for (const auto& shape : node().inputs[0]->def.attr().at("output_shapes").list().shape()) {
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
      Block* block = input_.Peek(
          {std::min<int64_t>(demand.need, 1), BlockSizer::kMaxRows, BlockSizer::kBytes, demand.wait});
      if (block == nullptr) return;
      if (block->ok()) {
        status = Sort(block);
        if (status.ok() && !inner_.is_open() && demand.need == 0) return;
      } else if (block->end() && !groups_.empty()) {
        status = Flush(groups_.begin()->first);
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
      for (const auto& element : elements) blocks.push_back(Block::Element(element));
      saved->Put(absl::StrCat("key_", index), key);
      saved->Put(absl::StrCat("group_", index++), blocks);
    }
    ABSL_RETURN_IF_ERROR(inner_.Save("inner", saved));
    return NestingOperator::Save(saved);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_RETURN_IF_ERROR(NestingOperator::Restore(saved));
    for (int64_t i = 0; saved.Has(absl::StrCat("key_", i)); ++i) {
      ABSL_ASSIGN_OR_RETURN(const int64_t key, saved.GetInt(absl::StrCat("key_", i)));
      ABSL_ASSIGN_OR_RETURN(Blocks blocks, saved.GetBlocks(absl::StrCat("group_", i), types_));
      for (Block& block : blocks) {
        ABSL_ASSIGN_OR_RETURN(groups_[key].emplace_back(), block.TakeElement(0));
      }
    }
    return inner_.Restore("inner", saved, scope(), function_, {DT_INT64, DT_VARIANT});
  }

 private:
  // Puts rows into their groups, until one is full.
  absl::Status Sort(Block* block) {
    absl::Status status;
    int64_t row = 0;
    while (status.ok() && row < block->rows() && !inner_.is_open()) {
      status = Add(block->TakeElement(row++));
    }
    input_.Drop(row);
    return status;
  }

  absl::Status Add(absl::StatusOr<std::vector<Tensor>> element) {
    ABSL_RETURN_IF_ERROR(element.status());
    const Tensor key_tensor = std::move(element->back());
    element->pop_back();
    const int64_t key = Scope::IntOf(key_tensor);
    if (!sizes_.contains(key)) {
      ABSL_ASSIGN_OR_RETURN(const std::vector<Tensor> size, window_size_.Call({key_tensor}));
      if (size[0].NumElements() != 1 || Scope::IntOf(size[0]) <= 0) {
        return absl::InvalidArgumentError(absl::StrCat(
            "Window size must be greater than zero, but got ", size[0].SummarizeValue(4), "."));
      }
      sizes_[key] = Scope::IntOf(size[0]);
    }
    auto& group = groups_[key];
    group.push_back(*std::move(element));
    return static_cast<int64_t>(group.size()) == sizes_[key] ? Flush(key) : absl::OkStatus();
  }

  absl::Status Flush(int64_t key) {
    ABSL_ASSIGN_OR_RETURN(Tensor window,
           MakeWindow(std::move(groups_.extract(key).mapped()), types_, shapes_));
    const absl::Status status =
        inner_.Open(scope(), function_, {Tensor(key), std::move(window)}, ++opened_);
    return status.ok() ? status : absl::InternalError(status.ToString());
  }

  DataTypeVector types_;
  std::vector<PartialTensorShape> shapes_;
  BoundFunction window_size_;
  absl::flat_hash_map<int64_t, int64_t> sizes_;
  std::map<int64_t, std::vector<std::vector<Tensor>>> groups_;
  InnerDataset inner_;
};

}  // namespace

const OperatorKind kFlatMapOperator = {"BlockFlatMap", Make<FlatMap>};
const OperatorKind kInterleaveOperator = {"Interleave", Make<Interleave>};
const OperatorKind kParallelInterleaveOperator = {"ParallelInterleave", Make<Interleave>};
const OperatorKind kChooseOperator = {"DirectedInterleave", Make<Choose>};
const OperatorKind kGroupOperator = {"GroupByWindow", Make<Group>};

}  // namespace vectorized
}  // namespace tensorflow
