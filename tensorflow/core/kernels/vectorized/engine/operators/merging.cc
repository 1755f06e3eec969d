// SPDX-License-Identifier: Apache-2.0
// Operators that take their rows from several datasets by turns.

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/marks.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/nesting.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/platform/cpu_info.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Lists the input that gives each row, and then merges those rows at once.
class MergeOrder {
 public:
  // It wants at least `rows` rows, if they are at hand.
  MergeOrder(int inputs, const Demand& demand, int64_t rows = 0)
      : demand_(demand),
        most_(std::max(demand.rows, std::min(rows, demand.most))),
        inputs_(inputs) {}

  int64_t size() const { return sources_.size(); }
  bool full() const { return size() >= most_ || bytes_ >= demand_.bytes; }
  // Whether it has the rows that were asked for.
  bool satisfied() const { return size() >= demand_.rows; }

  // How many more rows of an input may be listed.
  int64_t left(int input) const { return inputs_[input].left; }

  // Offers the rows of the first block of `input`.
  void Offer(int index, Input* input) {
    if (parts_.empty()) {
      const int64_t row_bytes = 1 + input->held().front().Slice(0, 1).Bytes();
      most_ =
          std::max(demand_.rows, std::min(most_, demand_.bytes / row_bytes));
    }
    inputs_[index] = {static_cast<int32_t>(parts_.size()),
                      input->held().front().rows()};
    parts_.emplace_back(std::vector<Column>());
    offers_.emplace_back(index, input);
  }

  // If those are the last on offer, the input goes on to its next block.
  void Add(int index, int64_t rows) {
    auto& [part, left] = inputs_[index];
    for (int64_t i = 0; i < rows; ++i) sources_.push_back(part);
    if ((left -= rows) > 0) return;
    parts_[part] = std::exchange(offers_[part].second, nullptr)->Take(kNoLimit);
    bytes_ += parts_[part].Bytes();
  }

  void Merge(Blocks* out) && {
    for (size_t part = 0; part < parts_.size(); ++part) {
      if (const auto [index, input] = offers_[part]; input != nullptr)
        parts_[part] = input->Take(input->held().front().rows() - left(index));
    }
    if (!parts_.empty())
      out->push_back(Block::Merge(std::move(parts_), sources_));
  }

  // What to ask of one of the inputs. Only the next row is certain.
  Demand OfOne() const {
    const Demand rest = demand_.After(size());
    const int64_t inputs = inputs_.size();
    Demand one = rest.OfNextRow(
        std::max(demand_.rows, std::min(most_, BlockSizer::kMaxRows)));
    const int64_t bytes = std::min(demand_.bytes, BlockSizer::kBytes);
    one.bytes = 1 + std::max(bytes / std::max<int64_t>(inputs / 4, 1),
                             std::min(bytes / 32, kBytesOfAllInputs / inputs));
    if (rest.most != kNoLimit) one.most = 1 + rest.most / inputs;
    return one;
  }

 private:
  // What the blocks of very many inputs may take together.
  static constexpr int64_t kBytesOfAllInputs = 8 << 20;

  struct Offered {
    int32_t part = 0;
    int64_t left = 0;
  };

  const Demand demand_;
  int64_t most_;
  std::vector<Offered> inputs_;
  // For each block that was offered: its listed rows once they are taken, and
  // until then its input.
  std::vector<Block> parts_;
  std::vector<std::pair<int, Input*>> offers_;
  std::vector<int32_t> sources_;
  int64_t bytes_ = 0;  // Of the blocks that are used up.
};

// An error counts as a row in stock's parallel kernel, but not in the
// sequential one. The parallel one also opens a dataset as soon as it has a
// place for it.
class Interleave final : public NestingOperator {
 public:
  explicit Interleave(const Scope& scope)
      : NestingOperator(scope),
        block_length_(scope.Int("block_length")),
        cycle_length_(CycleLength(scope)) {
    input_.OnErrorAtEnd(AtEnd::kHeed);
    if (scope.node->kind != &kParallelInterleaveOperator) return;
    const NodeDef& def = scope.node->def;
    const bool legacy = def.op() == "LegacyParallelInterleaveDatasetV2";
    const auto or_default = [&](const char* argument, int64_t usual) {
      return scope.Int(argument) < 0 ? usual : scope.Int(argument);
    };
    const int64_t calls =
        legacy ? cycle_length_ : scope.Int("num_parallel_calls");
    // Whatever the cores, all files of the cycle are read at once.
    const bool waits = scope.node->inner->root->traits.may_wait;
    const int64_t threads =
        calls > 0 ? calls
        : waits   ? cycle_length_
                  : scope.runtime->queue->limits().autotuned_threads;
    if (waits)
      most_futures_ = or_default("prefetch_input_elements",
                                 CappedProduct(cycle_length_, 2));
    constexpr WorkQueue::Pool kPool = WorkQueue::Pool::kUnbounded;
    any_order_ =
        scope.attr("deterministic").s() == "false" && !scope.runtime->symbolic;
    // A first read goes on in its lane while its dataset moves into the cycle.
    group_.reset(
        new ReadGroup{{kPool, threads, scope.node->inner->root.get()},
                      {kPool, CappedSum(most_futures_, cycle_length_),
                       scope.node->inner->root.get()},
                      or_default("buffer_output_elements",
                                 CappedSum(CappedProduct(block_length_, 2), 1)),
                      scope.node->meter(),
                      any_order_});
  }

  absl::Status Open() override {
    places_.resize(cycle_length_);
    vacant_ = cycle_length_;
    ABSL_RETURN_IF_ERROR(NestingOperator::Open());
    if (scope().runtime->warm_start)
      OpenAhead({0, 1, kOuterRows, BlockSizer::kBytes, /*wait=*/false});
    return absl::OkStatus();
  }

  void Read(const Demand& demand, Blocks* out) override {
    MarkIfItPays();
    const size_t size = out->size();
    // Each dataset's part of a block costs as much as many rows.
    MergeOrder order(cycle_length_, demand, kRoundsInABlock * cycle_length_);
    std::optional<Block> last;
    OpenAhead(order.OfOne());
    if (any_order_ && !FindReadyPlace(order.OfOne())) return;
    for (int64_t idle = 0;
         !last && !order.full() && idle <= 2 * cycle_length_;) {
      if (order.left(index_) > 0) {
        const int64_t rows =
            std::min(order.left(index_), block_length_ - taken_);
        order.Add(index_, rows);
        CountTaken(rows);
        steady_rows_ += rows;
        idle = 0;
        continue;
      }
      const Demand one = order.OfOne();
      InnerDataset& inner = places_[index_].inner;
      // Rows that were asked for must not wait for others.
      if (order.satisfied() && inner.rows().held().empty() &&
          group_ == nullptr && node().inner->root->traits.may_wait) {
        break;
      }
      const Block* block = inner.is_open() ? PeekAt(&inner, one) : nullptr;
      if (block != nullptr && block->ok()) {
        order.Offer(index_, &inner.rows());
        continue;
      }
      if (order.satisfied()) break;
      if (inner.is_open() ? block == nullptr
                          : places_[index_].vacant() && !Fill(one, &last))
        break;
      if ((block != nullptr || places_[index_].failure) && !Finish(one, &last))
        break;
      ++idle;
    }
    std::move(order).Merge(out);
    if (last) out->push_back(*std::move(last));
    for (size_t i = size; i < out->size(); ++i) marks_.Count((*out)[i]);
  }

  absl::Status Save(Saved* saved) override { return SaveBefore(0, saved); }

  int64_t Rereadable(int64_t rows) override {
    if (any_order_) return 0;
    const int64_t steady = SteadyRereadable(rows);
    if (steady == rows) return rows;
    return std::max(steady, marks_.Reach(rows, &input_).value_or(0));
  }

  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    if (rows > 0 && SteadyRereadable(rows) < rows) {
      *saved = marks_.StateBefore(rows);
      return marks_.SaveBefore(rows, &input_, saved);
    }
    const Past past = Before(rows);
    SaveCyclePosition(past, saved);
    const int64_t count = cycle_length_ + futures_.size();
    saved->Put("futures", count - cycle_length_);
    for (int64_t i = 0; i < count; ++i) {
      Place& place = PlaceAt(i);
      ABSL_RETURN_IF_ERROR(
          place.inner.Save(absl::StrCat("inner_", i), saved,
                           i < cycle_length_ ? past.rows[i] : 0));
      if (place.failure)
        saved->Put(absl::StrCat("failure_", i), Blocks{*place.failure});
    }
    saved->AddCost(count);
    return NestingOperator::Save(saved);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_ASSIGN_OR_RETURN(const int64_t length, saved.GetInt("cycle_length"));
    if (length != cycle_length_) {
      return MisfitError(absl::StrCat("a `cycle_length` of ", cycle_length_,
                                      ", got ", length));
    }
    ABSL_ASSIGN_OR_RETURN(index_, saved.GetCount("cycle_index", length - 1));
    ABSL_ASSIGN_OR_RETURN(taken_,
                          saved.GetCount("block_index", block_length_ - 1));
    ABSL_ASSIGN_OR_RETURN(
        const int64_t futures,
        saved.Has("futures") ? saved.GetCount("futures", kMostFutures) : 0);
    futures_.resize(futures);
    for (int64_t i = 0; i < length + futures; ++i) {
      Place& place = PlaceAt(i);
      ABSL_RETURN_IF_ERROR(place.inner.Restore(
          absl::StrCat("inner_", i), saved, scope(), function_,
          node().inputs[0]->types, {group_, i >= length}));
      ABSL_ASSIGN_OR_RETURN(
          const Blocks failure,
          saved.GetBlocks(absl::StrCat("failure_", i), node().types));
      if (!failure.empty()) place.failure = failure[0];
      if (i < length) vacant_ -= !place.vacant();
    }
    return NestingOperator::Restore(saved);
  }

 private:
  struct Place {
    bool vacant() const { return !inner.is_open() && !failure; }

    InnerDataset inner;
    // In the place of a dataset that could not be made: its error, then the
    // end.
    std::optional<Block> failure;
  };

  static constexpr int64_t kRoundsInABlock = 64;
  // No checkpoint has more, unless it is damaged.
  static constexpr int64_t kMostFutures = 1 << 24;

  // The cycle position of an earlier row, and what each place has given since.
  struct Past {
    int64_t index;
    int64_t taken;
    std::vector<int64_t> rows;
  };

  // `rows` are among the steady ones.
  Past Before(int64_t rows) const {
    Past past{index_, taken_, std::vector<int64_t>(cycle_length_)};
    while (rows > 0) {
      if (past.taken == 0) {
        past.index = (past.index + cycle_length_ - 1) % cycle_length_;
        past.taken = places_[past.index].vacant() ? 0 : block_length_;
      }
      const int64_t count = std::min(rows, past.taken);
      past.rows[past.index] += count;
      past.taken -= count;
      rows -= count;
    }
    return past;
  }

  // How many of the last `rows` each open dataset can take back.
  int64_t SteadyRereadable(int64_t rows) {
    const Past past = Before(rows = std::min(rows, steady_rows_));
    for (int64_t i = 0; i < cycle_length_; ++i) {
      if (places_[i].inner.rows().Rereadable(past.rows[i]) < past.rows[i])
        return 0;
    }
    return rows;
  }

  void SaveCyclePosition(const Past& past, Saved* saved) const {
    saved->Put("cycle_length", cycle_length_);
    saved->Put("cycle_index", past.index);
    saved->Put("block_index", past.taken);
  }

  // For short datasets, and seldom enough to cost little beside opening them.
  void MarkIfItPays() {
    if (!marks_.Takes(0) || opened_ < next_mark_ || !futures_.empty()) return;
    next_mark_ = opened_ + 4 * cycle_length_;
    Saved saved;
    SaveCyclePosition({index_, taken_, {}}, &saved);
    saved.Put("opened", opened_);
    int64_t bytes = 1, rows = 0;
    for (int64_t i = 0; i < cycle_length_; ++i) {
      InnerDataset& inner = places_[i].inner;
      rows += inner.rows().taken();
      if (places_[i].failure || rows > kMostInnerRowsToSkip ||
          !inner.SaveFromStart(absl::StrCat("inner_", i), &saved)) {
        return;
      }
      bytes += inner.element_bytes();
    }
    marks_.Add(input_.taken(), std::move(saved), bytes);
  }

  // Those of the cycle come first.
  Place& PlaceAt(int64_t i) {
    return i < cycle_length_ ? places_[i] : futures_[i - cycle_length_];
  }

  // Only a pipeline's own graph has AUTOTUNE resolved, not that of a function.
  static int64_t CycleLength(const Scope& scope) {
    const int64_t length = scope.Int("cycle_length");
    const int64_t cores = port::MaxParallelism();
    if (length > 0) return length;
    if (!scope.Has("num_parallel_calls")) return cores;
    return scope.Int("num_parallel_calls") > 0
               ? std::min(scope.Int("num_parallel_calls"), cores)
               : (cores + 2) / 3;
  }

  void CountTaken(int64_t rows) {
    if ((taken_ += rows) == block_length_) NextPlace();
  }

  void NextPlace() {
    taken_ = 0;
    if (++index_ == cycle_length_) index_ = 0;
  }

  // In any order, no dataset is waited for while another may have rows.
  const Block* PeekAt(InnerDataset* inner, Demand demand) const {
    if (any_order_) {
      demand.need = 0;
      demand.wait = false;
    }
    return inner->rows().Peek(demand);
  }

  // Passes over the places that have nothing yet. Returns false if all do.
  bool FindReadyPlace(const Demand& demand) {
    WorkQueue* const queue = scope().runtime->queue.get();
    const auto events = [&] {
      const WorkQueue::Lock lock(queue);
      return group_->events;
    };
    const int64_t before = events();
    bool all_vacant = true;
    for (int64_t i = 0; i < cycle_length_; ++i, NextPlace()) {
      Place& place = places_[index_];
      if (place.failure ||
          (place.inner.is_open() && PeekAt(&place.inner, demand)))
        return true;
      all_vacant &= place.vacant();
      if (place.vacant() && HasNext(demand)) return true;
    }
    if (all_vacant) return true;
    WorkQueue::Lock lock(queue);
    // Without other threads, it is read in order.
    if (queue->short_of_threads()) {
      any_order_ = false;
      steady_rows_ = 0;
      return true;
    }
    if ((demand.need > 0 || (demand.due > 0 && demand.wait)) &&
        group_->events == before) {
      const Span idle = Span::Idle();
      lock.Wait(&group_->news);
    }
    return false;
  }

  // Whether there is a dataset to put into a vacant place.
  bool HasNext(const Demand& demand) {
    if (!futures_.empty()) return true;
    const Block* next = input_.Peek(OuterDemand(demand));
    return next != nullptr && !next->end();
  }

  // Fills the vacant place that is next, or passes it by if the input has
  // ended. Returns false if that has to wait.
  bool Fill(const Demand& demand, std::optional<Block>* last) {
    if (!HasNext(demand)) {
      if (input_.held().empty()) return false;
      if (vacant_ == cycle_length_) *last = Block::End();
      NextPlace();
      return true;
    }
    if (group_ != nullptr) return MoveInto(&places_[index_], demand);
    const std::optional<absl::Status> status =
        MayOpen(demand) ? OpenNext(&places_[index_].inner, demand)
                        : std::nullopt;
    if (status && !status->ok()) *last = Block::Error(*status);
    vacant_ -= status && status->ok();
    steady_rows_ = 0;
    return status.has_value();
  }

  // Takes the error or the end of the place that is next. Returns false if
  // that has to wait.
  bool Finish(const Demand& demand, std::optional<Block>* last) {
    Place& place = places_[index_];
    const bool ends =
        (place.failure ? *place.failure : place.inner.rows().held().front())
            .end();
    if (ends ? !MayAdvance(demand) : !MayFail(demand)) return false;
    steady_rows_ = 0;
    Block block = place.failure ? std::exchange(*place.failure, Block::End())
                                : place.inner.rows().Take(1);
    if (!block.end()) {
      *last = std::move(block);
      if (group_ != nullptr) CountTaken(1);
      return true;
    }
    place = Place();
    ++vacant_;
    NextPlace();
    OpenAhead(demand);
    return true;
  }

  // Gives a vacant place of the cycle the next dataset, of which there is one.
  bool MoveInto(Place* place, const Demand& demand) {
    if (!MayAdvance(demand)) return false;
    if (!futures_.empty()) {
      *place = std::move(futures_.front());
      futures_.pop_front();
    } else if (!Start(place, demand, /*future=*/false)) {
      return false;
    }
    --vacant_;
    steady_rows_ = 0;
    return true;
  }

  bool Start(Place* place, const Demand& demand, bool future) {
    const std::optional<absl::Status> status =
        OpenNext(&place->inner, demand, {group_, future});
    if (!status) return false;
    if (!status->ok()) place->failure = Block::Error(*status);
    // This sets it going.
    place->inner.rows().Peek({0, demand.due, demand.rows, demand.bytes,
                              /*wait=*/false, demand.most});
    return true;
  }

  // Fills the vacant places in the order of the cycle, and opens more.
  void OpenAhead(Demand demand) {
    if (group_ == nullptr || !MayAdvance(demand)) return;
    // Stock waits for these too, but they need be needed only if they cannot be
    // had otherwise.
    if (!node().traits.needed_only) demand.need = 0;
    for (int64_t i = index_; vacant_ > 0; i = (i + 1) % cycle_length_) {
      if (places_[i].vacant() &&
          !(HasNext(demand) && MoveInto(&places_[i], demand)))
        return;
    }
    // A dataset that is not wanted yet must not hold up one that is.
    if (node().traits.needed_only) return;
    demand.wait = false;
    while (static_cast<int64_t>(futures_.size()) < most_futures_) {
      const Block* next = input_.Peek(OuterDemand(demand));
      if (next == nullptr || next->end()) return;
      if (!Start(&futures_.emplace_back(), demand, /*future=*/true))
        return futures_.pop_back();
    }
  }

  const int64_t block_length_;
  const int64_t cycle_length_;
  std::shared_ptr<ReadGroup> group_;  // Null if it is sequential.
  bool any_order_ = false;
  std::vector<Place> places_;
  // Datasets that wait for a place, and are read ahead meanwhile.
  std::deque<Place> futures_;
  int64_t most_futures_ = 0;
  int64_t vacant_ = 0;
  int64_t index_ = 0;
  int64_t taken_ = 0;  // Of `block_length_`.
  // How many have been given since a place was filled, emptied or failed.
  int64_t steady_rows_ = 0;
  Marks<Saved> marks_{scope(), HasSameDatasetsAgain(scope()),
                      2 * kMostInnerRowsToSkip};
  int64_t next_mark_ = 0;  // In datasets that have been opened.
};

// `choose_from_datasets` and `sample_from_datasets`. The first input picks one
// of the others for each row.
class Choose final : public ManyInputOperator {
 public:
  using ManyInputOperator::ManyInputOperator;

  void Read(const Demand& demand, Blocks* out) override {
    Input& selector = inputs_[0];
    Demand own = demand.OfNextRow(demand.rows);
    own.most = demand.most;
    const Block* picks = selector.Peek(own);
    if (picks == nullptr) return;
    std::optional<Block> last;
    if (!picks->ok()) last = selector.Take(1);
    MergeOrder order(inputs_.size(), demand);
    int64_t used = 0;
    for (; !last && used < picks->rows() && !order.full(); ++used) {
      const int64_t pick =
          *static_cast<const int64_t*>(picks->columns()[0].RowData(used));
      if (pick < 0 || pick >= static_cast<int64_t>(inputs_.size()) - 1) {
        if (!MayFail(order.OfOne())) break;
        last = Block::Error(absl::InvalidArgumentError(
            absl::StrCat("Selector index out of range: ", pick,
                         " >= ", inputs_.size() - 1)));
        continue;
      }
      Input& input = inputs_[pick + 1];
      if (!input.is_open()) {
        picked_.clear();
        continue;
      }
      if (order.left(pick + 1) == 0) {
        const Block* block = input.Peek(order.OfOne());
        if (block == nullptr) break;
        if (block->ok()) order.Offer(pick + 1, &input);
      }
      if (order.left(pick + 1) > 0) {
        order.Add(pick + 1, 1);
        picked_.push_back(pick + 1);
      } else if (!input.held().front().end()) {
        last = input.Take(1);
      } else {
        // A checkpoint of a closed input may not tell its epoch.
        if (order.OfOne().need == 0 && !node().traits.is_stateless()) break;
        input.Close();
        picked_.clear();
        if (scope().attr("stop_on_empty_dataset").b() ||
            absl::c_count_if(inputs_, [](const Input& each) {
              return each.is_open();
            }) == 1) {
          last = Block::End();
        }
      }
    }
    selector.Drop(used);
    if (picked_.size() > 2 * kPicksToKeep)
      picked_.erase(picked_.begin(), picked_.end() - kPicksToKeep);
    std::move(order).Merge(out);
    if (!last) return;
    if (out->emplace_back(*std::move(last)).end()) {
      for (Input& input : inputs_) input.Close();
    }
  }

  int64_t Rereadable(int64_t rows) override {
    const std::vector<int64_t> counts =
        CountsOfLast(rows = std::min<int64_t>(rows, picked_.size()));
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].Rereadable(counts[i]) < counts[i]) return 0;
    }
    return rows;
  }

  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    return SaveInputs(CountsOfLast(rows), saved);
  }

 private:
  static constexpr size_t kPicksToKeep = 1 << 17;

  // What each input has given for the last `rows`.
  std::vector<int64_t> CountsOfLast(int64_t rows) const {
    std::vector<int64_t> counts(inputs_.size());
    counts[0] = rows;
    for (auto pick = picked_.end() - rows; pick != picked_.end(); ++pick)
      ++counts[*pick];
    return counts;
  }

  // The inputs of the last rows, since a pick was last passed over.
  std::vector<int32_t> picked_;
};

}  // namespace

const OperatorKind kInterleaveOperator = {"Interleave", Make<Interleave>};
const OperatorKind kParallelInterleaveOperator = {"ParallelInterleave",
                                                  Make<Interleave>};
const OperatorKind kChooseOperator = {"DirectedInterleave", Make<Choose>};

}  // namespace vectorized
}  // namespace tensorflow
