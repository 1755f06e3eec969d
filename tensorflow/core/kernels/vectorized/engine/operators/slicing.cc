// SPDX-License-Identifier: Apache-2.0
// Operators that pass on the blocks of their inputs, or parts of them.

#include <algorithm>
#include <cstdint>
#include <deque>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/error_at_end.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Whether `node` may end before its inputs do. It lets go of them only if that
// end is needed, since a checkpoint may go back to their rows, and that of a
// stock iterator among them may be all that tells which epoch it is in.
bool MayEnd(const PlanNode& node, const Demand& demand) {
  return demand.need > 0 || node.traits.is_stateless();
}

class Take final : public UnaryOperator {
 public:
  using UnaryOperator::UnaryOperator;

  absl::Status Open() override {
    left_ = scope().Int("count") < 0 ? kNoLimit : scope().Int("count");
    return left_ == 0 ? absl::OkStatus() : UnaryOperator::Open();
  }

  void Read(const Demand& demand, Blocks* out) override {
    if (left_ == 0) {
      if (demand.need > 0) input_.Close();
      if (MayEnd(node(), demand)) out->push_back(Block::End());
      return;
    }
    Demand rest =
        demand.Through([&](int64_t rows) { return std::min(rows, left_); });
    if (!input_.Peek(rest)) return;
    const Block& block = out->emplace_back(input_.Take(left_));
    if (block.ok()) left_ -= block.rows();
  }

  absl::Status Save(Saved* saved) override { return SaveBefore(0, saved); }

  int64_t Rereadable(int64_t rows) override { return input_.Rereadable(rows); }
  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    saved->Put("left", left_ + rows);
    return input_.Save("input", saved, rows);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_ASSIGN_OR_RETURN(left_, saved.GetCount("left", left_));
    return UnaryOperator::Restore(saved);
  }

 private:
  int64_t left_ = 0;
};

// `skip` and `shard`: some rows are dropped first, and some after each one
// kept.
class Stride final : public UnaryOperator {
 public:
  using UnaryOperator::UnaryOperator;

  absl::Status Open() override {
    const bool shards = scope().Has("num_shards");
    if (shards && scope().Int("num_shards") < 0) {
      return absl::FailedPreconditionError(
          "Nothing has replaced the `SHARD_HINT` of this `shard`: read it "
          "through tf.distribute or the tf.data service, with the `HINT` "
          "policy.");
    }
    gap_ = shards ? scope().Int("num_shards") - 1 : 0;
    left_ = this_gap_ = scope().Int(shards ? "index" : "count");
    // A negative `skip` drops everything.
    if (left_ >= 0) return UnaryOperator::Open();
    left_ = this_gap_ = 0;
    return absl::OkStatus();
  }

  void Read(const Demand& demand, Blocks* out) override {
    const auto inputs_for = [&](int64_t rows) {
      return CappedSum(left_, CappedSum(CappedProduct(rows - 1, gap_), rows));
    };
    if (!input_.Peek(demand.Through(inputs_for))) return;
    Block block = input_.Take(kNoLimit);
    const int64_t size = block.rows();
    if (!block.ok()) {
      // Stock forgets how many it had dropped.
      if (left_ > 0 && !block.end()) left_ = this_gap_;
      out->push_back(std::move(block));
    } else if (left_ >= size) {
      left_ -= size;
    } else if (gap_ == 0) {
      out->push_back(left_ == 0 ? std::move(block) : block.Slice(left_, size));
      left_ = 0;
    } else {
      std::vector<int64_t> rows;
      for (; left_ < size; left_ = CappedSum(left_ + 1, gap_))
        rows.push_back(left_);
      left_ -= size;
      this_gap_ = gap_;
      out->push_back(block.Gather(rows));
    }
  }

  absl::Status Save(Saved* saved) override {
    saved->Put("to_drop", left_);
    saved->Put("gap", this_gap_);
    return UnaryOperator::Save(saved);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_ASSIGN_OR_RETURN(this_gap_, saved.GetCount("gap"));
    ABSL_ASSIGN_OR_RETURN(left_, saved.GetCount("to_drop", this_gap_));
    return UnaryOperator::Restore(saved);
  }

  // Back to a row that was kept.
  int64_t Rereadable(int64_t rows) override {
    if (gap_ > kNoLimit / 2) return 0;
    const int64_t inputs = input_.Rereadable(InputsOfLast(rows));
    return (inputs + left_) / CappedSum(gap_, 1);
  }
  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    saved->Put("to_drop", int64_t{0});
    saved->Put("gap", gap_);
    return input_.Save("input", saved, InputsOfLast(rows));
  }

 private:
  int64_t InputsOfLast(int64_t rows) const {
    return CappedProduct(rows, CappedSum(gap_, 1)) - left_;
  }

  int64_t gap_ = 0;
  int64_t this_gap_ = 0;
  int64_t left_ = 0;
};

// Reads inputs one after the other: `repeat` and `concatenate`.
class Chain final : public Operator {
 public:
  explicit Chain(const Scope& scope)
      : Operator(scope),
        repeats_(scope.node->inputs.size() == 1),
        count_(repeats_ ? scope.Int("count") : 2) {}

  absl::Status Open() override {
    return count_ == 0 ? absl::OkStatus() : input_.Open(ScopeOf(0));
  }

  void Read(const Demand& demand, Blocks* out) override {
    if (Pass(demand, out)) return;
    // Other consumers may have taken all of an epoch of the service.
    const bool last = count_ < 0 ? !had_rows_ && !ReadsService(scope())
                                 : index_ + 1 >= count_;
    // Stock's finite `repeat` opens its input once more, which may take seeds.
    const bool opens = !last || (repeats_ && count_ > 0 && input_.is_open() &&
                                 !node().traits.is_stateless());
    if (opens) {
      const Scope next = ScopeOf(index_ + 1);
      if (demand.need == 0 && !next.node->traits.is_stateless()) return;
      ++index_;
      had_rows_ = false;
      KeepEarlier(demand);
      if (const absl::Status status = input_.Open(next); !status.ok()) {
        return out->push_back(Block::Error(status));
      }
    }
    if (!last) return void(Pass(demand, out));
    if (demand.need > 0 || !node().traits.is_stateless()) input_.Close();
    out->push_back(Block::End());
  }

  absl::Status Save(Saved* saved) override {
    return SaveAt(index_, had_rows_, &input_, 0, saved);
  }

  int64_t Rereadable(int64_t rows) override {
    int64_t found = 0;
    for (size_t back = 0; back <= earlier_.size() && found < rows; ++back) {
      Input& input = back == 0 ? input_ : earlier_[earlier_.size() - back];
      const int64_t own =
          input.Rereadable(std::min(rows - found, input.taken()));
      found += own;
      if (own < input.taken() || !input.is_open()) break;
    }
    return found;
  }

  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    Input* input = &input_;
    int64_t back = 0;
    while (rows > input->taken()) {
      rows -= input->taken();
      input = &earlier_[earlier_.size() - ++back];
    }
    return SaveAt(index_ - back, /*had_rows=*/true, input, rows, saved);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_ASSIGN_OR_RETURN(
        index_,
        saved.GetCount("index", count_ < 0 ? kNoLimit : count_ - !repeats_));
    ABSL_ASSIGN_OR_RETURN(had_rows_, saved.GetCount("had_rows", 1));
    if (!repeats_) {
      ABSL_RETURN_IF_ERROR(
          Input::RestoreSeedPosition(ScopeOf(1 - index_), saved));
    }
    return input_.Restore("input", saved, ScopeOf(index_));
  }

 private:
  absl::Status SaveAt(int64_t index, bool had_rows, Input* input, int64_t rows,
                      Saved* saved) {
    saved->Put("index", index);
    saved->Put("had_rows", int64_t{had_rows});
    if (!repeats_) {
      ABSL_RETURN_IF_ERROR(Input::SaveSeedPosition(ScopeOf(1 - index), saved));
    }
    return input->Save("input", saved, rows);
  }

  // An input whose end was only read ahead stays, for a checkpoint to go back
  // to.
  void KeepEarlier(const Demand& demand) {
    constexpr size_t kMostEarlier = 64;
    if (demand.need > 0 || scope().runtime->symbolic || node().traits.reads ||
        node().traits.effects || !input_.is_open()) {
      return earlier_.clear();
    }
    earlier_.push_back(std::exchange(input_, Input()));
    if (earlier_.size() > kMostEarlier) earlier_.pop_front();
  }

  // Passes on what the input has. Returns false if that is its end.
  bool Pass(const Demand& demand, Blocks* out) {
    const Block* block = input_.Peek(demand);
    if (block == nullptr || block->end()) return block == nullptr;
    had_rows_ |= block->ok();
    out->push_back(input_.Take(kNoLimit));
    return true;
  }

  Scope ScopeOf(int64_t index) const {
    return scope().Input(repeats_ ? 0 : index, index);
  }

  const bool repeats_;
  const int64_t count_;  // Negative if there is no end.
  int64_t index_ = 0;
  bool had_rows_ = false;
  Input input_;
  std::deque<Input> earlier_;
};

class Zip final : public ManyInputOperator {
 public:
  using ManyInputOperator::ManyInputOperator;

  void Read(const Demand& demand, Blocks* out) override {
    const int64_t bytes =
        1 + demand.bytes / static_cast<int64_t>(inputs_.size());
    int64_t rows = kNoLimit;
    for (Input& input : inputs_) {
      Demand own{demand.need, demand.due,  demand.rows,
                 bytes,       demand.wait, demand.most};
      for (const Input& other : inputs_) {
        if (&other == &input) continue;
        // A row is certain only if no other input ends or fails before it.
        const int64_t sure = std::max<int64_t>(GoodRows(other), 1);
        own.need = std::min(own.need, sure);
        if (node().traits.acts) own.due = std::min(own.due, sure);
      }
      const Block* block = input.Peek(own);
      if (block == nullptr || (block->end() && !MayEnd(node(), demand))) return;
      // The other inputs are read once more, which moves their counters on.
      if (block->end() && demand.need == 0 && !node().traits.seeded.empty())
        return;
      if (block->end() && demand.need == 0 && HoldsOnlyRows(input))
        return out->push_back(Block::End());
      rows = std::min(rows, block->rows());
    }
    // Every input moves on, and the first error or end is the result.
    Block zipped({});
    bool ended = false;
    for (Input& input : inputs_) {
      Block block = input.Take(rows);
      ended |= block.end() || IsAtEnd(block.status());
      if (zipped.ok() && !block.ok()) zipped = std::move(block);
      if (!zipped.ok()) continue;
      absl::c_move(block.columns(), std::back_inserter(zipped.columns()));
      zipped.origins().Add(block.origins());
    }
    out->push_back(std::move(zipped));
    if (!ended) return;
    for (Input& input : inputs_) input.Close();
  }

  int64_t Rereadable(int64_t rows) override {
    for (Input& input : inputs_) rows = input.Rereadable(rows);
    return rows;
  }
  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    return SaveInputs(std::vector<int64_t>(inputs_.size(), rows), saved);
  }

 private:
  // Whether the inputs before `last` have no error next.
  bool HoldsOnlyRows(const Input& last) const {
    return std::all_of(inputs_.data(), &last, [](const Input& input) {
      return input.held().front().ok();
    });
  }

  static int64_t GoodRows(const Input& input) {
    int64_t rows = 0;
    for (const Block& block : input.held()) {
      if (!block.ok()) break;
      rows += block.rows();
    }
    return rows;
  }
};

class AssertCardinality final : public UnaryOperator {
 public:
  using UnaryOperator::UnaryOperator;

  void Read(const Demand& demand, Blocks* out) override {
    const int64_t expected = scope().Int("cardinality");
    const int64_t left = expected == -1 ? kNoLimit : expected - count_;
    Demand own = demand;
    own.need = std::min(own.need, CappedSum(std::max<int64_t>(left, 0), 1));
    const Block* next = input_.Peek(own);
    if (next == nullptr) return;
    const bool fails =
        next->end() ? count_ != expected : next->ok() && left <= 0;
    if (fails && !MayFail(demand)) return;
    Block block = input_.Take(std::max<int64_t>(left, 1));
    if (block.ok()) count_ += block.rows();
    if (fails) {
      absl::Status error = absl::FailedPreconditionError(absl::StrCat(
          "Input dataset was expected to contain ", Elements(expected),
          " but contained ", block.end() ? "only " : "at least ",
          Elements(count_), "."));
      if (block.end()) MarkAtEnd(&error);
      block = Block::Error(std::move(error));
    }
    out->push_back(std::move(block));
  }

  absl::Status Save(Saved* saved) override { return SaveBefore(0, saved); }

  int64_t Rereadable(int64_t rows) override { return input_.Rereadable(rows); }
  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    saved->Put("count", count_ - rows);
    return input_.Save("input", saved, rows);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_ASSIGN_OR_RETURN(count_, saved.GetCount("count"));
    return UnaryOperator::Restore(saved);
  }

 private:
  static std::string Elements(int64_t count) {
    if (count == -1) return "an infinite number of elements";
    return absl::StrCat(count, count == 1 ? " element" : " elements");
  }

  int64_t count_ = 0;
};

}  // namespace

const OperatorKind kTakeOperator = {"Take", Make<Take>};
const OperatorKind kSkipOperator = {"Skip", Make<Stride>};
const OperatorKind kShardOperator = {"Shard", Make<Stride>};
const OperatorKind kRepeatOperator = {"Repeat", Make<Chain>};
const OperatorKind kConcatenateOperator = {"Concatenate", Make<Chain>};
const OperatorKind kZipOperator = {"Zip", Make<Zip>};
const OperatorKind kAssertCardinalityOperator = {"AssertCardinality",
                                                 Make<AssertCardinality>};

}  // namespace vectorized
}  // namespace tensorflow
