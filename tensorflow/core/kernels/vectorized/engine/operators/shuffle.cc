// SPDX-License-Identifier: Apache-2.0
// `shuffle` over any input.

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/epoch_random.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/marks.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/row_store.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/shuffle_history.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Fused with `repeat`, it holds the rows of several epochs, and picks from the
// oldest.
class Shuffle final : public Operator {
 public:
  explicit Shuffle(const Scope& scope)
      : Operator(scope),
        holds_all_(scope.Int("buffer_size") < 0),
        count_(scope.Has("count") ? scope.Int("count") : 1),
        capacity_(std::max<int64_t>(scope.Int("buffer_size"), 0)),
        store_(scope.node->types.size()) {
    input_.OnErrorAtEnd(AtEnd::kForget);
  }

  ~Shuffle() override { FixRoles(false); }

  absl::Status Open() override {
    // The rows' size is not known until the thread that fills the buffer is.
    FixRoles(holds_all_ || capacity_ >= kFewRows);
    input_.WillOpen(InputScope());
    return random_.Open(scope());
  }

  void Read(const Demand& demand, Blocks* out) override {
    MarkIfItPays();
    std::vector<int64_t> picked;
    std::vector<int64_t> places;  // For the first rows of `block`.
    std::optional<Block> last;
    Block* block = nullptr;
    for (int64_t count = 0; !last && failure_.ok() && count < demand.rows &&
                            count * store_.row_bytes() < demand.bytes;
         count = picked.size()) {
      if (!ShouldFill()) {
        if (held_ == 0) last = Block::End();
        if (last || !Pick(/*needed=*/count < demand.need, &picked)) break;
      } else if (block != nullptr &&
                 static_cast<int64_t>(places.size()) < block->rows()) {
        just_opened_ = false;
        Hold(places.emplace_back(store_.NewPlace()));
        if (held_ == capacity_ && epochs_.size() == 1 && !holds_all_ &&
            !replays_) {
          const int64_t wanted =
              std::min(demand.rows, 1 + demand.bytes / store_.row_bytes());
          Exchange(std::min<int64_t>(wanted - count - 1,
                                     block->rows() - places.size()),
                   &picked, &places);
        }
      } else {
        Store(&places);
        if (!picked.empty() && count >= demand.need) break;
        if (!Fetch(demand.After(count), &block, &last)) break;
      }
    }
    Store(&places);
    if (!failure_.ok()) return out->push_back(Block::Error(failure_));
    if (!picked.empty()) marks_.Count(out->emplace_back(store_.Get(picked)));
    if (last && last->end()) store_ = RowStore(node().types.size());
    if (last) marks_.Count(out->emplace_back(*std::move(last)));
  }

  absl::Status Save(Saved* saved) override {
    ABSL_RETURN_IF_ERROR(SaveBuffer(saved));
    return input_.Save("input", saved);
  }

  int64_t Rereadable(int64_t rows) override {
    return marks_.Reach(rows, marked_input()).value_or(0);
  }

  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    *saved = marks_.StateBefore(rows);
    random_.SaveSeedPosition(saved);
    return marks_.SaveBefore(rows, marked_input(), saved);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_ASSIGN_OR_RETURN(const int64_t position,
                          random_.Restore(saved, kNoLimit));
    if (seed_log_) {
      ABSL_RETURN_IF_ERROR(seed_log_->Restore(saved));
    }
    ABSL_ASSIGN_OR_RETURN(opened_, saved.GetCount("epochs_opened"));
    ABSL_ASSIGN_OR_RETURN(const int64_t epochs,
                          saved.GetCount("epochs_held", opened_));
    for (int64_t e = 0; e < epochs; ++e) {
      epochs_.emplace_back();
      ABSL_RETURN_IF_ERROR(saved.Child(HistoryKey(e)).Has("rows")
                               ? ReadAgain(saved, e, opened_ - epochs + e + 1)
                               : RestoreBuffer(saved, e));
    }
    if (random_.position() == 0) random_.Skip(position);
    if (holds_all_) {
      ABSL_ASSIGN_OR_RETURN(capacity_, saved.GetCount("capacity"));
    }
    ABSL_ASSIGN_OR_RETURN(had_rows_, saved.GetCount("had_rows", 1));
    ABSL_ASSIGN_OR_RETURN(just_opened_, saved.GetCount("just_opened", 1));
    ABSL_RETURN_IF_ERROR(input_.Restore("input", saved, InputScope()));
    return input_.is_open() && epochs_.empty() ? MisfitError("an epoch")
                                               : absl::OkStatus();
  }

 private:
  static constexpr size_t kMaxEpochs = 3;
  static constexpr int64_t kMuchBytes = 8 << 20;
  static constexpr int64_t kBuffersBetweenMarks = 4;
  static constexpr int64_t kRowsBetweenMarks = 1024;
  static constexpr int64_t kFewRows = 16;

  struct Epoch {
    std::deque<int64_t> places;
    // If it has one, a checkpoint has that in the place of the rows.
    std::optional<EpochHistory> history;
  };

  static std::string HistoryKey(int epoch) {
    return absl::StrCat("history_", epoch);
  }

  // Holds the rows of `block` in the last epoch.
  absl::Status HoldAll(Block* block) {
    ABSL_RETURN_IF_ERROR(block->status());
    store_.PutFrom(block, [](const Tensor&) { return false; });
    std::vector<int64_t> places(block->rows());
    for (int64_t& place : places) Hold(place = store_.NewPlace());
    return store_.Put(places);
  }

  absl::Status RestoreBuffer(const Saved& saved, int epoch) {
    ABSL_ASSIGN_OR_RETURN(
        Blocks blocks,
        saved.GetBlocks(absl::StrCat("buffer_", epoch), node().types));
    for (Block& block : blocks) ABSL_RETURN_IF_ERROR(HoldAll(&block));
    return absl::OkStatus();
  }

  // `epoch` is the `opened`th. This sets back the seeds and counters of the
  // input, which must be restored later.
  absl::Status ReadAgain(const Saved& saved, int epoch, int64_t opened) {
    if (!replays_) return MisfitError("a checkpoint that is not symbolic");
    EpochHistory history;
    ABSL_RETURN_IF_ERROR(history.Restore(saved.Child(HistoryKey(epoch))));
    const std::vector<int64_t> held = history.Held(&random_);
    std::vector<int64_t> rows = held;
    absl::c_sort(rows);
    std::deque<int64_t>& places = epochs_.back().places;
    Input input;
    if (!rows.empty()) {
      Scope scope = InputScope(opened);
      ABSL_ASSIGN_OR_RETURN(Selection selection, history.Select(rows));
      scope.selection = std::make_shared<Selection>(std::move(selection));
      // The input itself needs the seeds that its consumers have kept.
      scope.seed_log = std::make_shared<SeedLog>(nullptr);
      ABSL_RETURN_IF_ERROR(scope.seed_log->Restore(saved));
      ABSL_RETURN_IF_ERROR(input.Restore(EpochHistory::kInput,
                                         saved.Child(HistoryKey(epoch)),
                                         std::move(scope)));
    }
    while (const int64_t left = rows.size() - places.size()) {
      if (input.Peek(Demand::Needed(left))->end())
        return MisfitError("a longer input");
      Block block = input.Take(left);
      ABSL_RETURN_IF_ERROR(HoldAll(&block));
    }
    const std::deque<int64_t> in_order = places;
    for (size_t i = 0; i < held.size(); ++i)
      Number(places[i] =
                 in_order[absl::c_lower_bound(rows, held[i]) - rows.begin()],
             held[i]);
    epochs_.back().history = std::move(history);
    return absl::OkStatus();
  }

  void Number(size_t place, int64_t number) {
    if (place >= numbers_.size()) numbers_.resize(place + 1);
    numbers_[place] = number;
  }

  // So that a restore need not read from the start of the epoch.
  void MarkHistory() {
    auto& [places, history] = epochs_.back();
    if (!history ||
        history->RowsSinceMark() < std::max(capacity_, kRowsBetweenMarks))
      return;
    int64_t oldest = history->rows();
    for (const int64_t place : places)
      oldest = std::min(oldest, numbers_[place]);
    history->Mark(&input_, seed_log_->position(), oldest);
    if (const auto& first = epochs_.front().history;
        first && first->first_seed_position() >= 0) {
      seed_log_->ForgetBefore(first->first_seed_position());
      seed_log_->ForgetRestored();
    }
  }

  absl::Status SaveBuffer(Saved* saved) {
    ABSL_RETURN_IF_ERROR(failure_);
    random_.Save(saved);
    saved->Put("epochs_opened", opened_);
    saved->Put("epochs_held", static_cast<int64_t>(epochs_.size()));
    saved->Put("capacity", capacity_);
    saved->Put("had_rows", int64_t{had_rows_});
    saved->Put("just_opened", int64_t{just_opened_});
    const int64_t step = 1 + kSavedBlockBytes / store_.row_bytes();
    if (seed_log_) seed_log_->Save(saved);
    for (size_t e = 0; e < epochs_.size(); ++e) {
      if (epochs_[e].history) {
        ABSL_ASSIGN_OR_RETURN(Saved history, epochs_[e].history->Save());
        saved->AddCost(history.cost());
        saved->Put(HistoryKey(e), std::move(history));
        continue;
      }
      const std::vector<int64_t> places(epochs_[e].places.begin(),
                                        epochs_[e].places.end());
      Blocks blocks;
      for (size_t i = 0; i < places.size(); i += step) {
        ABSL_RETURN_IF_ERROR(blocks
                                 .emplace_back(store_.Get(
                                     absl::MakeSpan(places).subspan(i, step),
                                     /*keep=*/true))
                                 .status());
      }
      saved->Put(absl::StrCat("buffer_", e), blocks);
    }
    return absl::OkStatus();
  }

  // What is read ahead of a small buffer can be many times its size. So it is
  // copied now and then, for a checkpoint to go back to.
  void MarkIfItPays() {
    const int64_t bytes = CappedProduct(capacity_, store_.row_bytes());
    if (!marks_.Takes(bytes)) return marks_.Clear();
    const int64_t rows_between =
        kBuffersBetweenMarks * capacity_ +
        std::min(BlockSizer::kBytes / store_.row_bytes(), kRowsBetweenMarks);
    if (marks_.RowsSinceLast() <= rows_between || !input_.is_open() ||
        ended_.is_open()) {
      return;
    }
    if (Saved saved; SaveBuffer(&saved).ok())
      marks_.Add(input_.taken(), std::move(saved), 1 + bytes);
  }

  void FixRoles(bool wanted) {
    if (std::exchange(fixes_roles_, wanted) == wanted) return;
    const WorkQueue::Lock lock(scope().runtime->queue.get());
    scope().runtime->queue->FixRoles(wanted);
  }

  Input* marked_input() { return ended_.is_open() ? &ended_ : &input_; }

  // An input whose end was only read ahead stays, for the marks' sake.
  void CloseInput(const Demand& demand) {
    if (!ended_.is_open() && !marks_.empty() && demand.need == 0 &&
        node().inputs[0]->traits.is_stateless() && !node().traits.effects) {
      ended_ = std::exchange(input_, Input());
    }
    if (!ended_.is_open()) marks_.Clear();
    input_.Close();
  }

  Scope InputScope() const { return InputScope(opened_); }
  Scope InputScope(int64_t opened) const {
    Scope input = scope().Input(0);
    input.rows_are_held = true;
    input.id = input.IdOf(opened);
    if (seed_log_) input.seed_log = seed_log_;
    return input;
  }

  bool ShouldFill() const {
    if (just_opened_) return true;
    if (!input_.is_open() &&
        (count_ < 0 ? opened_ > 0 && !had_rows_ : opened_ >= count_)) {
      return false;
    }
    if (epochs_.size() > kMaxEpochs && held_ > 0) return false;
    if (held_ < capacity_) return true;
    // One that holds everything waits for the end of the epoch that it serves.
    return holds_all_ &&
           (held_ == 0 ||
            (input_.is_open() &&
             static_cast<int64_t>(epochs_.back().places.size()) == held_));
  }

  // Whether a cache or a source keeps these values alive anyway.
  bool OutlivesIterator(const Tensor& rows) const {
    return node().inputs[0]->kind == &kCacheOperator || scope().Holds(rows);
  }

  void Store(std::vector<int64_t>* places) {
    failure_.Update(store_.Put(*places));
    stored_ += input_.Drop(places->size());
    if (!places->empty()) {
      holds_much_ |=
          CappedProduct(capacity_, store_.heap_row_bytes()) > kMuchBytes;
      if (holds_much_ || (!holds_all_ && stored_ >= kFewRows))
        FixRoles(holds_much_);
      if (holds_much_ && has_stages_) store_.CopyShortStrings();
    }
    places->clear();
  }

  void Hold(int64_t place) {
    auto& [places, history] = epochs_.back();
    places.push_back(place);
    if (history) Number(place, history->CountRow());
    had_rows_ = true;
    capacity_ = std::max(capacity_, ++held_);
  }

  // Finds the next rows or error, or moves on to the next epoch. Returns false
  // if that has to wait.
  bool Fetch(const Demand& demand, Block** block, std::optional<Block>* error) {
    *block = nullptr;
    if (!input_.is_open()) {
      if (demand.need == 0 && !node().inputs[0]->traits.is_stateless())
        return false;
      epochs_.emplace_back();
      if (replays_) epochs_.back().history.emplace();
      ++opened_;
      const absl::Status status = input_.Open(InputScope());
      if (!status.ok()) *error = Block::Error(status);
      just_opened_ = status.ok();
      return true;
    }
    MarkHistory();
    const int64_t missing = held_ < capacity_ ? capacity_ - held_ : kNoLimit;
    // A block costs the input as much as a small batch of rows does. So blocks
    // grow with the rows so far, whatever the consumer takes at once.
    const int64_t rows = std::max(CappedSum(missing, demand.rows - 1), stored_);
    // Of an epoch beyond the limit, stock reads one row until the oldest is
    // gone.
    Demand own = demand.Through([&](int64_t count) {
      return epochs_.size() > kMaxEpochs ? 1 : CappedSum(missing, count - 1);
    });
    own.rows = std::min(rows, BlockSizer::kMaxRows);
    own.bytes = std::min(demand.bytes, BlockSizer::kBytes);
    if (holds_all_ || count_ != 1) own.most = kNoLimit;
    Block* next = input_.Peek(own);
    if (next == nullptr) return false;
    just_opened_ &= next->ok();
    if (next->ok()) {
      store_.PutFrom(*block = next, [&](const Tensor& rows) {
        return OutlivesIterator(rows);
      });
    } else if (next->end()) {
      CloseInput(demand);
    } else {
      *error = input_.Take(1);
      if (auto& history = epochs_.back().history) history->CountError();
    }
    return true;
  }

  // Picks from a full buffer of one epoch and fills it again, `count` times.
  void Exchange(int64_t count, std::vector<int64_t>* picked,
                std::vector<int64_t>* places) {
    std::deque<int64_t>& held = epochs_.front().places;
    for (; count > 0; --count) {
      int64_t& chosen = held[random_.Next(held_)];
      picked->push_back(std::exchange(chosen, int64_t{held.front()}));
      held.pop_front();
      held.push_back(places->emplace_back(store_.NewPlace()));
    }
  }

  // The oldest row takes the place of the one that is picked.
  bool Pick(bool needed, std::vector<int64_t>* picked) {
    if (epochs_.front().places.empty() && !needed) return false;
    while (epochs_.front().places.empty()) {
      epochs_.pop_front();
      marks_.Clear();
      ended_.Close();
      random_.StartEpoch(opened_ - epochs_.size());
    }
    auto& [places, history] = epochs_.front();
    if (history) history->CountPick();
    int64_t& chosen = places[random_.Next(places.size())];
    picked->push_back(std::exchange(chosen, int64_t{places.front()}));
    places.pop_front();
    --held_;
    return true;
  }

  static bool HasStages(const PlanNode& node) {
    return !node.stages.empty() ||
           (node.inner && HasStages(*node.inner->root)) ||
           absl::c_any_of(node.inputs, [](const PlanPtr& input) {
             return HasStages(*input);
           });
  }

  const bool holds_all_;
  // Whether its rows may have been made on any of the functions' threads.
  const bool has_stages_ = HasStages(node());
  const int64_t count_;  // Negative if there is no end.
  int64_t capacity_;
  RowStore store_;
  absl::Status failure_;  // Of the store, which has then lost rows.
  std::deque<Epoch> epochs_;
  // Whether its epochs have histories. If so: the seeds that their inputs have
  // picked, and for each place the number of its row.
  const bool replays_ =
      scope().runtime->symbolic && !node().inputs[0]->traits.needed_only;
  const std::shared_ptr<SeedLog> seed_log_ =
      replays_ ? std::make_shared<SeedLog>(scope().seed_log) : nullptr;
  std::vector<int64_t> numbers_;
  int64_t held_ = 0;
  int64_t stored_ = 0;  // By this iterator.
  int64_t opened_ = 0;
  bool had_rows_ = false;
  // Stock reads once from an epoch that it has opened, whatever it holds.
  bool just_opened_ = false;
  EpochRandom random_;
  Input input_;
  Input ended_;
  Marks<Saved> marks_{scope(), /*wanted=*/true};
  bool holds_much_ = false;
  bool fixes_roles_ = false;
};

}  // namespace

const OperatorKind kShuffleOperator = {"Shuffle", Make<Shuffle>};
const OperatorKind kShuffleAndRepeatOperator = {"ShuffleAndRepeat",
                                                Make<Shuffle>};

}  // namespace vectorized
}  // namespace tensorflow
