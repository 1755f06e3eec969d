// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/cancellation.h"
#include "tensorflow/core/kernels/vectorized/engine/measure/trace.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/seed_log.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/selection.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/error_at_end.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock.h"

namespace tensorflow {
namespace vectorized {
namespace {

std::string KindOf(const PlanNode& node) {
  return node.is_stock()
             ? "stock"
             : absl::StrCat(node.kind->name, " ", node.kind->version);
}

// Counters with a seed outlive their operators. Any that is open saves its own
// too, and is restored later.
void SaveSharedCounters(const Runtime& runtime, const Traits& traits,
                        Saved* saved) {
  for (size_t i = 0; i < traits.seeded.size(); ++i) {
    Counters counters;
    if (const auto instance = runtime.kernels->Find(traits.seeded[i]))
      counters.Add(instance);
    counters.Save(counters.Now(), saved, absl::StrCat("shared_counters_", i));
  }
}

absl::Status RestoreSharedCounters(const Runtime& runtime, const Traits& traits,
                                   const Saved& saved) {
  for (size_t i = 0; i < traits.seeded.size(); ++i) {
    const std::string key = absl::StrCat("shared_counters_", i);
    if (!saved.Has(key)) continue;
    ABSL_ASSIGN_OR_RETURN(
        const auto instance,
        runtime.kernels->Instance(traits.seeded[i], /*salt=*/0));
    Counters counters;
    counters.Add(instance);
    ABSL_RETURN_IF_ERROR(counters.Restore(saved, key));
  }
  return absl::OkStatus();
}

}  // namespace

Saved Input::Describe(const PlanNode& node, Saved state) {
  Saved saved;
  saved.Put("operator", Tensor(tstring(KindOf(node))));
  saved.AddCost(state.cost());
  saved.Put("state", std::move(state));
  return saved;
}

absl::Status Input::SaveSeedPosition(const Scope& scope, Saved* saved) {
  SaveSharedCounters(*scope.runtime, scope.node->traits, saved);
  int index = 0;
  for (const Tensor& handle : scope.Tensors(scope.node->traits.generators)) {
    ABSL_ASSIGN_OR_RETURN(const auto seeds,
                          EpochSeeds::Find(scope.runtime->stock, handle));
    saved->Put(absl::StrCat("draws_", index++), seeds->position());
  }
  return absl::OkStatus();
}

absl::Status Input::RestoreSeedPosition(const Scope& scope,
                                        const Saved& saved) {
  ABSL_RETURN_IF_ERROR(
      RestoreSharedCounters(*scope.runtime, scope.node->traits, saved));
  int index = 0;
  for (const Tensor& handle : scope.Tensors(scope.node->traits.generators)) {
    const std::string key = absl::StrCat("draws_", index++);
    if (!saved.Has(key)) break;
    ABSL_ASSIGN_OR_RETURN(const int64_t epochs, saved.GetCount(key));
    ABSL_ASSIGN_OR_RETURN(const auto seeds,
                          EpochSeeds::Find(scope.runtime->stock, handle));
    seeds->Restore(epochs);
  }
  return absl::OkStatus();
}

Input::Input() { Close(); }

void Input::Close() {
  operator_.reset();
  held_.clear();
  held_.push_back(Block::End());
  read_ = taken_ = held_errors_ = good_since_ = 0;
  gave_end_ = restored_ = false;
  marks_.clear();
}

absl::Status Input::Open(Scope scope) {
  Close();
  scope_ = std::move(scope);
  if (scope_->runtime->symbolic)
    scope_->seed_log = std::make_shared<SeedLog>(std::move(scope_->seed_log));
  rows_meter_ = scope_->node->stages.empty() ? scope_->node->meter() : nullptr;
  const Span span(scope_->node->meter(), Span::Kind::kRead);
  std::unique_ptr<Operator> opened = scope_->node->is_stock()
                                         ? MakeStockReader(*scope_)
                                         : scope_->node->kind->make(*scope_);
  ABSL_RETURN_IF_ERROR(opened->Open());
  operator_ = std::move(opened);
  held_.clear();
  if (scope_->runtime->symbolic) AddMark({});
  return absl::OkStatus();
}

absl::StatusOr<Saved> Input::SaveOperator(int64_t before) {
  Saved state;
  ABSL_RETURN_IF_ERROR(before > 0 ? operator_->SaveBefore(before, &state)
                                  : operator_->Save(&state));
  if (const auto& inner = scope_->node->inner)
    SaveSharedCounters(*scope_->runtime, inner->root->traits, &state);
  return Describe(*scope_->node, std::move(state));
}

void Input::AddMark(const Blocks& held) {
  const int64_t seed_position = scope_->seed_log->position();
  if (marks_.empty()) scope_->seed_log->ForgetBefore(seed_position);
  absl::StatusOr<Saved> saved = SaveOperator();
  const int64_t position = read_ - (held.empty() ? 0 : held_rows());
  if (!saved.ok())
    return marks_.push_back({position, seed_position, saved.status()});
  // A large state is saved as seldom as it has rows.
  next_mark_ = read_ + saved->cost();
  saved->Put("held", held);
  marks_.push_back({position, seed_position,
                    std::make_shared<const Saved>(*std::move(saved))});
}

void Input::Count(size_t first_new) {
  for (size_t i = first_new; i < held_.size(); ++i) {
    if (at_end_ == AtEnd::kForgetTheError && IsAtEnd(held_[i].status()))
      held_[i] = Block::End();
    if (held_[i].end()) {
      held_.erase(held_.begin() + i + 1, held_.end());
    } else {
      read_ += held_[i].rows();
      held_errors_ += !held_[i].ok();
      if (!held_[i].ok()) good_since_ = read_;
    }
  }
}

// The rows that are held will be copied, say into a batch.
void Input::CheckRoom(size_t first_new) {
  int64_t rows = 0, bytes = 0;
  for (size_t i = first_new; i < held_.size(); ++i) {
    rows += held_[i].rows();
    bytes += held_[i].Bytes();
  }
  const int64_t earlier = rows > 0 ? held_rows() * (bytes / rows) : 0;
  if (scope_->runtime->room.Admit(earlier + bytes)) return;
  held_.erase(held_.begin() + first_new, held_.end());
  held_.push_back(Block::Cancelled());
}

bool Input::Extend(const Demand& demand) {
  const size_t size = held_.size();
  const PlanNode& node = *scope_->node;
  std::optional<tsl::profiler::TraceMe> trace;
  // Stages have events of their own.
  if (tsl::profiler::TraceMe::Active(kTraceLevel) && node.stages.empty() &&
      !node.verdicts.empty()) {
    const Verdict& last = node.verdicts.back();
    trace.emplace([&] { return TraceName(last.op, last.name); }, kTraceLevel);
  }
  const Span span(node.meter(), Span::Kind::kRead);
  do {
    if (scope_->cancellation->IsCancelled()) {
      held_.push_back(Block::Cancelled());
    } else {
      operator_->Read(demand, &held_);
      if (scope_->runtime->room.capped()) CheckRoom(size);
    }
  } while (held_.size() == size && demand.need > 0);
  if (held_.size() == size) return false;
  Count(size);
  // An operator that has ended could not say so again.
  if (scope_->runtime->symbolic && read_ >= next_mark_ && !held_.back().end()) {
    AddMark({});
  }
  return true;
}

bool Input::Reach(int64_t rows, bool stop_at_error, const Demand& demand) {
  while (held_rows() < rows && (held_.empty() || !held_.back().end()) &&
         !(stop_at_error && held_errors_ > 0)) {
    Demand rest = demand.After(held_rows());
    rest.rows = std::max(rest.rows, rows - held_rows());
    rest.wait = demand.wait;
    if (!Extend(rest)) return false;
    if (absl::IsCancelled(held_.back().status())) break;
  }
  return true;
}

void Input::CountTaken(int64_t rows, bool is_error) {
  taken_ += rows;
  held_errors_ -= is_error;
  if (rows_meter_ != nullptr && !is_error) rows_meter_->rows += rows;
  while (marks_.size() > 1 && marks_[1].position <= taken_) {
    marks_.pop_front();
    scope_->seed_log->ForgetBefore(marks_.front().seed_position);
  }
}

Block Input::Take(int64_t rows) {
  if ((gave_end_ = held_.front().end())) return Block::End();
  Block block = TakeFront(&held_, rows);
  CountTaken(block.rows(), !block.ok());
  if (at_end_ == AtEnd::kPassOn || !IsAtEnd(block.status())) return block;
  absl::Status error = block.status();
  UnmarkAtEnd(&error);
  if (at_end_ == AtEnd::kHeed) Close();
  return Block::Error(std::move(error));
}

void Input::PutBack(Blocks blocks) {
  gave_end_ = false;
  for (; !blocks.empty(); blocks.pop_back()) {
    Block& block = blocks.back();
    if (block.end()) continue;
    taken_ -= block.rows();
    held_errors_ += !block.ok();
    if (rows_meter_ != nullptr && block.ok()) rows_meter_->rows -= block.rows();
    held_.push_front(std::move(block));
  }
}

int64_t Input::Drop(int64_t rows) {
  rows = std::min(rows, held_rows());
  for (int64_t left = rows; left > 0;) {
    const bool is_error = !held_.front().ok();
    const int64_t dropped = DropFront(&held_, left);
    CountTaken(dropped, is_error);
    left -= dropped;
  }
  return rows;
}

int64_t Input::RereadableOfOperator(int64_t rows) {
  rows = std::min(rows, read_ - good_since_);
  return rows > 0 ? operator_->Rereadable(rows) : 0;
}

int64_t Input::Rereadable(int64_t rows) {
  return std::max<int64_t>(
      RereadableOfOperator(CappedSum(rows, held_rows())) - held_rows(), 0);
}

absl::Status Input::Save(const std::string& key, Saved* parent, int64_t rows) {
  Saved saved;
  if (!is_open()) {
    saved.Put("closed", int64_t{1});
    if (scope_) {
      ABSL_RETURN_IF_ERROR(SaveSeedPosition(*scope_, &saved));
    }
  } else if (scope_->runtime->symbolic) {
    ABSL_RETURN_IF_ERROR(marks_.front().saved.status());
    saved = **marks_.front().saved;
    saved.Put(kSkip, taken_ - marks_.front().position);
    scope_->seed_log->Save(&saved);
  } else {
    const int64_t again =
        rows > 0 ? rows + held_rows() : RereadableOfOperator(held_rows());
    ABSL_ASSIGN_OR_RETURN(saved, SaveOperator(again));
    saved.Put("held",
              again > 0 ? FirstRows(held_, held_rows() - again) : held_);
  }
  parent->Put(key, std::move(saved));
  return absl::OkStatus();
}

absl::Status Input::Restore(const std::string& key, const Saved& parent,
                            Scope scope) {
  const Saved& saved = parent.Child(key);
  const PlanNode& node = *scope.node;
  if (saved.Has("closed")) {
    Close();
    if (saved.Has("draws_0") || !node.traits.seeded.empty()) scope_ = scope;
    return RestoreSeedPosition(scope, saved);
  }
  ABSL_ASSIGN_OR_RETURN(const Tensor kind, saved.GetTensor("operator"));
  if (kind.dtype() != DT_STRING || kind.dims() != 0 ||
      kind.scalar<tstring>()() != KindOf(node)) {
    return MisfitError(absl::StrCat("the operator \"", KindOf(node), "\", got ",
                                    kind.SummarizeValue(1)));
  }
  if (scope.selection && !PassesSelectionOn(node, saved)) {
    Close();
    scope_ = std::move(scope);
    scope_->seed_log = std::make_shared<SeedLog>(scope_->seed_log);
    ABSL_ASSIGN_OR_RETURN(operator_, RestoreSelected(key, parent, *scope_));
    held_.clear();
    AddMark({});
    return absl::OkStatus();
  }
  if (!is_open() || read_ > 0 || scope_->prefix != scope.prefix) {
    ABSL_RETURN_IF_ERROR(Open(std::move(scope)));
  }
  if (scope_->seed_log) {
    ABSL_RETURN_IF_ERROR(scope_->seed_log->Restore(saved));
  }
  const Saved& state = saved.Child("state");
  if (node.inner) {
    ABSL_RETURN_IF_ERROR(RestoreSharedCounters(
        *scope_->runtime, node.inner->root->traits, state));
  }
  ABSL_RETURN_IF_ERROR(operator_->Restore(state));
  const auto skip_of = [](const Saved& each) {
    return each.Has(kSkip) ? each.GetCount(kSkip) : 0;
  };
  ABSL_ASSIGN_OR_RETURN(int64_t operators_skip, skip_of(state));
  ABSL_ASSIGN_OR_RETURN(const int64_t own_skip, skip_of(saved));
  if (scope_->selection) {
    int64_t& skip = scope_->selection->skip;
    skip = CappedSum(skip, CappedSum(operators_skip, own_skip));
    return absl::OkStatus();
  }
  ABSL_ASSIGN_OR_RETURN(const Blocks held, saved.GetBlocks("held", node.types));
  // What the operator gives again came before the rows that were held.
  if (!held.empty()) {
    ABSL_RETURN_IF_ERROR(Skip(std::exchange(operators_skip, 0)));
  }
  held_.insert(held_.begin(), held.begin(), held.end());
  read_ = taken_ = held_errors_ = 0;
  Count(0);
  good_since_ = read_;
  restored_ = true;
  marks_.clear();
  if (scope_->runtime->symbolic) AddMark(held_);
  return Skip(CappedSum(operators_skip, own_skip));
}

absl::Status Input::Skip(int64_t rows) {
  while (rows > 0 && !Peek(Demand::Needed(rows))->end()) {
    if (absl::IsCancelled(held_.front().status()))
      return held_.front().status();
    rows -= Drop(rows);
  }
  return absl::OkStatus();
}

absl::Status ManyInputOperator::Open() {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    ABSL_RETURN_IF_ERROR(inputs_[i].Open(scope().Input(i, i)));
  }
  return absl::OkStatus();
}

absl::Status ManyInputOperator::Save(Saved* saved) {
  return SaveInputs(std::vector<int64_t>(inputs_.size()), saved);
}

absl::Status ManyInputOperator::SaveInputs(absl::Span<const int64_t> rows,
                                           Saved* saved) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    ABSL_RETURN_IF_ERROR(
        inputs_[i].Save(absl::StrCat("input_", i), saved, rows[i]));
  }
  return absl::OkStatus();
}

absl::Status ManyInputOperator::Restore(const Saved& saved) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    ABSL_RETURN_IF_ERROR(inputs_[i].Restore(absl::StrCat("input_", i), saved,
                                            scope().Input(i, i)));
  }
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
