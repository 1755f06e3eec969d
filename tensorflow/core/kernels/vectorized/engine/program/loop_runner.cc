// SPDX-License-Identifier: Apache-2.0
// Takes the rows of a frame through a loop together.

#include "tensorflow/core/kernels/vectorized/engine/program/loop_runner.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "tensorflow/core/kernels/tensor_list.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/program/kernel_call.h"

namespace tensorflow {
namespace vectorized {
namespace {

// A step on columns costs as much as one for each of so many rows.
constexpr int64_t kMinRowsToLoopTogether = 12;
constexpr int64_t kMinTripsAsRows = 4;
constexpr int64_t kMaxTripsAsRows = 1 << 14;
// Of one row. The lists of a longer loop should not all be there at once.
constexpr int64_t kMaxTripsOfARow = 1 << 20;
constexpr int64_t kNanosecondsOfAStep = 1000;
// How long rows that have left a loop wait for later ones, which then start
// again.
constexpr absl::Duration kLoopPatience = absl::Milliseconds(250);
// Larger rows are not copied each time that other rows leave.
constexpr int64_t kMaxBytesToSelect = 256;

using VariableKind = Loop::Variable::Kind;

Column IntegersAsColumn(const std::vector<int64_t>& values) {
  Tensor stack(RowAllocator(), DT_INT32, {static_cast<int64_t>(values.size())});
  absl::c_copy(values, static_cast<int32_t*>(stack.data()));
  return Column::Stacked(std::move(stack));
}

// The rows `of`, or all if that is null, in a form that is cheap to select
// from.
absl::StatusOr<Column> ForTrips(const Column& column,
                                const std::vector<int64_t>* of) {
  const int64_t rows = of ? of->size() : column.rows();
  if (column.shared()) return Column::Shared(column.values(), rows);
  if (of != nullptr && of->front() == of->back()) {
    ABSL_ASSIGN_OR_RETURN(Tensor only, column.Row(of->front()));
    return Column::Shared(std::move(only), rows);
  }
  if (!column.loose() && column.Bytes() <= kMaxBytesToSelect * column.rows())
    return of ? column.Gather(*of) : column;
  std::vector<Tensor> loose(rows);
  for (int64_t i = 0; i < rows; ++i) {
    if (of != nullptr && i > 0 && (*of)[i] == (*of)[i - 1]) {
      loose[i] = loose[i - 1];
    } else {
      ABSL_ASSIGN_OR_RETURN(loose[i], column.Row(of ? (*of)[i] : i));
    }
  }
  return Column::Loose(std::move(loose));
}

// A copy of a list, with `items` from `place` on.
std::optional<Tensor> WithItems(const Tensor& handle, int64_t place,
                                absl::Span<Tensor> items) {
  const TensorList* list = handle.dims() == 0
                               ? handle.scalar<Variant>()().get<TensorList>()
                               : nullptr;
  if (list == nullptr || place < 0 ||
      place + items.size() > list->tensors().size()) {
    return std::nullopt;
  }
  TensorList copy = list->Copy();
  for (Tensor& item : items) {
    if (item.dtype() != list->element_dtype || !item.IsInitialized() ||
        !list->element_shape.IsCompatibleWith(item.shape())) {
      return std::nullopt;
    }
    copy.tensors()[place++] = std::move(item);
  }
  Tensor result(RowAllocator(), DT_VARIANT, {});
  result.scalar<Variant>()() = std::move(copy);
  return result;
}

}  // namespace

Frame::LoopRunner::LoopRunner(Frame* frame, const Loop& loop,
                              KernelCaller* caller, const Limits& limits)
    : frame_(*frame),
      program_(frame->instance_->program()),
      loop_(loop),
      caller_(caller),
      limits_{limits.step_bytes,
              limits.total_bytes - frame->bytes_,
              0,
              nullptr,
              /*may_act=*/false,
              this},
      outer_(limits.loop) {
  for (const Step::Operand& input : loop.inputs)
    entered_ = frame_.Intersect(entered_, frame_.values_[input.slot].rows);
  // A loop that an assertion was to guard may never end.
  if (frame_.has_errors()) {
    std::vector<int64_t> rows;
    for (int64_t place = 0; place < frame_.Count(entered_); ++place) {
      if (frame_.errors_.count(RowAt(entered_, place)) == 0)
        rows.push_back(RowAt(entered_, place));
    }
    entered_ = frame_.MakeRows(std::move(rows));
  }
  count_ = frame_.Count(entered_);
}

Frame::LoopRunner::Outcome Frame::LoopRunner::Run(bool ordered) {
  ordered_ = ordered;
  rows_done_ = frame_.size();
  if (count_ == 0) return Outcome::kDone;
  if (ordered && loop_.by_row.Get()) return Outcome::kByRow;
  // Nothing else has these counters until this frame has passed the loop.
  std::vector<std::pair<Counter*, uint64_t>> counters;
  for (int i = loop_.begin; ordered && i < loop_.end; ++i) {
    if (program_.steps[i].effect != Effect::kPrivate) continue;
    Counter* const counter = frame_.instance_->counter(i);
    if (counter == nullptr) return Outcome::kByRow;
    counters.emplace_back(counter, counter->position);
  }
  const auto take_back = [&] {
    for (const auto& [counter, position] : counters)
      counter->position = position;
  };
  for (const Step::Operand& input : loop_.inputs) {
    const Value& value = frame_.values_[input.slot];
    if (value.column.rows() == 0) continue;
    absl::StatusOr<Column> first = frame_.Select(value, entered_);
    if (!first.ok()) return Outcome::kByRow;
    firsts_[input.slot] = *std::move(first);
  }
  as_rows_ = loop_.maps() && CountTrips();
  if (!as_rows_ && outer_ == nullptr && count_ < kMinRowsToLoopTogether)
    return Outcome::kByRow;
  Outcome outcome = as_rows_ ? RunTripsAsRows() : RunTogether();
  // A row that fails draws for none of its later trips.
  if (outcome == Outcome::kDone && HasDrawnInOrder() && !errors_.empty())
    outcome = Outcome::kByRow;
  if (outcome != Outcome::kDone) take_back();
  if (outer_ != nullptr) outer_->draws_ += draws_;
  if (count_ < frame_.Count(entered_)) rows_done_ = RowAt(entered_, count_);
  return outcome;
}

void Frame::LoopRunner::GiveResults() {
  for (const auto& [place, status] : errors_) {
    if (place < count_) frame_.Fail(RowAt(entered_, place), status);
  }
  for (auto& [slot, parts] : results_) {
    std::vector<int32_t> part_of(count_, -1), sources;
    std::vector<Column> columns;
    for (auto& [rows, column] : parts) {
      int64_t kept = 0;
      for (; kept < column.rows() && RowAt(rows, kept) < count_; ++kept)
        part_of[RowAt(rows, kept)] = columns.size();
      if (kept > 0) columns.push_back(column.TakeFront(kept));
    }
    std::vector<int64_t> alive;
    for (int64_t place = 0; place < count_; ++place) {
      if (part_of[place] < 0) continue;
      alive.push_back(RowAt(entered_, place));
      sources.push_back(part_of[place]);
    }
    if (alive.empty()) continue;
    absl::StatusOr<Column> merged = Column::Merge(std::move(columns), sources);
    if (!merged.ok()) {
      for (const int64_t row : alive) frame_.Fail(row, merged.status());
      continue;
    }
    const Rows rows = frame_.MakeRows(std::move(alive));
    frame_.Set(slot, rows, *std::move(merged));
    frame_.Set(slot + 1, rows);
  }
}

std::optional<int> Frame::LoopRunner::SlotForItem(int step) const {
  for (const Loop::Variable& variable : loop_.variables) {
    if (as_rows_ && variable.setter == step) return variable.last;
  }
  return std::nullopt;
}

// A frame of the rows `of`, or of all that entered.
absl::StatusOr<std::unique_ptr<Frame>> Frame::LoopRunner::Enter(
    const std::vector<int64_t>* of) {
  std::unique_ptr<Frame> inner(new Frame);
  inner->instance_ = frame_.instance_;
  inner->arguments_ =
      Block({Column::Shared(Tensor(false), of ? of->size() : count_)});
  inner->values_.assign(program_.num_slots, Value{NoRows(), {}});
  inner->position_ = loop_.begin;
  for (const Step::Operand& input : loop_.inputs) {
    Column column;
    if (const auto first = firsts_.find(input.slot); first != firsts_.end()) {
      ABSL_ASSIGN_OR_RETURN(column, ForTrips(first->second, of));
    }
    // The outer frame has counted their bytes.
    inner->Set(input.slot, nullptr, std::move(column), /*bytes=*/0);
  }
  return inner;
}

bool Frame::LoopRunner::TakeTrip(Frame* frame,
                                 std::vector<std::unique_ptr<Frame>>* rests) {
  frame_.sharable_nanoseconds_ +=
      kNanosecondsOfAStep * (loop_.end - frame->position_);
  while (std::unique_ptr<Frame> rest = frame->Run(caller_, limits_))
    rests->push_back(std::move(rest));
  frame_.sharable_nanoseconds_ += frame->TakeSharableNanoseconds();
  return frame->position_ == loop_.end - 1 && !gave_up_ &&
         !caller_->cancelled();
}

Frame::LoopRunner::Outcome Frame::LoopRunner::RunTogether() {
  const absl::StatusOr<std::unique_ptr<Frame>> entered = Enter(nullptr);
  if (!entered.ok()) return Outcome::kByRow;
  Frame& inner = **entered;
  const absl::Time deadline = absl::Now() + kLoopPatience;
  for (bool first_trip = true;; first_trip = false) {
    std::vector<std::unique_ptr<Frame>> dropped;
    const int64_t draws = draws_, rows = inner.size();
    if (!TakeTrip(&inner, &dropped)) return Stopped();
    // One row's numbers would come between those of another.
    if (ordered_ && draws_ > draws && rows > 1 && !first_trip) {
      loop_.by_row.Set(std::make_shared<bool>(true));
      return Outcome::kByRow;
    }
    if (!dropped.empty() && HasDrawnInOrder()) return Outcome::kByRow;
    frame_.peak_row_bytes_ =
        std::max(frame_.peak_row_bytes_, inner.peak_row_bytes_);
    for (const int exit : loop_.exits) {
      const int slot = program_.steps[exit].output;
      // Later ops may only wait for it.
      const bool used = program_.steps[exit].used[0];
      Value& value = inner.values_[slot + !used];
      const int64_t count = inner.Count(value.rows);
      if (count == 0) continue;
      results_[slot].push_back(
          {value.rows, used ? std::move(value.column)
                            : inner.arguments_.columns()[0].Slice(0, count)});
      limits_.total_bytes -= value.bytes;
    }
    for (const int slot : loop_.passing) inner.Release(slot);
    // The first row that goes on. One that has failed does not.
    int64_t next = inner.size();
    for (const Step::Operand& input : program_.steps[loop_.end - 1].inputs) {
      const Value& value = inner.values_[input.slot];
      if (inner.has_errors()) {
        std::vector<int64_t> good;
        for (int64_t place = 0; place < inner.Count(value.rows); ++place) {
          if (inner.errors_.count(RowAt(value.rows, place)) == 0)
            good.push_back(RowAt(value.rows, place));
        }
        const Rows alive = inner.MakeRows(std::move(good));
        absl::StatusOr<Column> column =
            inner.Count(alive) > 0 ? inner.Select(value, alive) : Column();
        if (!column.ok()) return Outcome::kByRow;
        inner.Set(input.slot, alive, *std::move(column));
      }
      if (inner.Count(value.rows) > 0)
        next = std::min(next, RowAt(value.rows, 0));
    }
    if (next == inner.size() ||
        (next > 0 && !HasDrawnInOrder() && absl::Now() > deadline)) {
      count_ = next;
      errors_ = std::move(inner.errors_);
      return Outcome::kDone;
    }
    inner.position_ = loop_.begin;
  }
}

int64_t Frame::LoopRunner::FirstValue(int slot, int64_t row) const {
  return *static_cast<const int32_t*>(firsts_.at(slot).RowData(row));
}

// Keeps as many rows as one frame should have trips. Returns false if the loop
// should not run in that way.
bool Frame::LoopRunner::CountTrips() {
  const auto is_integer = [&](int slot) {
    const Column& column = firsts_.at(slot);
    return column.dtype() == DT_INT32 && column.Uniform() &&
           column.RowShape(0).dims() == 0;
  };
  for (const Loop::Variable& variable : loop_.variables) {
    if (variable.kind == VariableKind::kCounter && !is_integer(variable.first))
      return false;
  }
  for (const Loop::Bound& bound : loop_.bounds) {
    if (bound.slot >= 0 && !is_integer(bound.slot)) return false;
  }
  int64_t total = 0;
  for (int64_t row = 0; row < count_ && total < kMaxTripsAsRows; ++row) {
    int64_t trips = std::numeric_limits<int64_t>::max();
    for (const auto& [counter, slot, constant] : loop_.bounds) {
      trips =
          std::min(trips, (slot < 0 ? constant : FirstValue(slot, row)) -
                              FirstValue(loop_.variables[counter].first, row));
    }
    if (trips > kMaxTripsOfARow) break;
    total += trips_.emplace_back(std::max<int64_t>(trips, 0));
  }
  if (total < (outer_ ? 1 : kMinTripsAsRows)) return false;
  count_ = trips_.size();
  return true;
}

Frame::LoopRunner::Outcome Frame::LoopRunner::RunTripsAsRows() {
  std::vector<int64_t> rows_of_trips;
  for (int64_t row = 0; row < count_; ++row)
    rows_of_trips.insert(rows_of_trips.end(), trips_[row], row);
  absl::StatusOr<std::unique_ptr<Frame>> entered = Enter(&rows_of_trips);
  if (!entered.ok()) return Outcome::kByRow;
  for (const Loop::Variable& variable : loop_.variables) {
    if (variable.kind == VariableKind::kList) {
      (*entered)->Set(variable.first, nullptr,
                      (*entered)->arguments_.columns()[0]);
    } else if (variable.kind == VariableKind::kCounter) {
      std::vector<int64_t> values;
      for (int64_t row = 0; row < count_; ++row) {
        for (int64_t trip = 0; trip < trips_[row]; ++trip)
          values.push_back(FirstValue(variable.first, row) + trip);
      }
      (*entered)->Set(variable.first, nullptr, IntegersAsColumn(values));
    }
  }
  // For each list, the item of each trip.
  std::vector<std::vector<Tensor>> items(loop_.variables.size());
  std::vector<std::unique_ptr<Frame>> left;
  left.push_back(*std::move(entered));
  const absl::Time deadline = absl::Now() + kLoopPatience;
  int64_t done = 0, bytes = 0, peak = 0;
  while (!left.empty()) {
    const std::unique_ptr<Frame> part = std::move(left.back());
    left.pop_back();
    if (!TakeTrip(part.get(), &left)) return Stopped();
    for (const auto& [trip, status] : part->errors_)
      errors_.try_emplace(rows_of_trips[done + trip], status);
    for (size_t v = 0; v < items.size(); ++v) {
      if (loop_.variables[v].kind != VariableKind::kList) continue;
      Value& value = part->values_[loop_.variables[v].last];
      items[v].resize(done + part->size());
      bytes += value.bytes;
      for (int64_t place = 0; place < part->Count(value.rows); ++place) {
        absl::StatusOr<Tensor> item = value.column.TakeRow(place);
        if (!item.ok()) return Outcome::kByRow;
        items[v][done + RowAt(value.rows, place)] = *std::move(item);
      }
    }
    done += part->size();
    peak = std::max(peak, part->peak_row_bytes_);
    if (!left.empty() && rows_of_trips[done] > 0 && !HasDrawnInOrder() &&
        (bytes > limits_.step_bytes || absl::Now() > deadline)) {
      count_ = rows_of_trips[done];
      break;
    }
  }
  frame_.peak_row_bytes_ =
      std::max(frame_.peak_row_bytes_, peak + bytes / count_);
  return SetLastValues(std::move(items)) ? Outcome::kDone : Outcome::kByRow;
}

// Returns false if a list would not have taken its items as they are.
bool Frame::LoopRunner::SetLastValues(std::vector<std::vector<Tensor>> items) {
  std::vector<int64_t> good;
  for (int64_t row = 0; row < count_; ++row) {
    if (errors_.count(row) == 0) good.push_back(row);
  }
  if (good.empty()) return true;
  const Rows rows = std::make_shared<const std::vector<int64_t>>(good);
  for (size_t v = 0; v < items.size(); ++v) {
    const Loop::Variable& variable = loop_.variables[v];
    if (variable.last < 0) continue;
    const Column& first = firsts_.at(variable.first);
    absl::StatusOr<Column> last;
    if (variable.kind == VariableKind::kConstant) {
      last = static_cast<int64_t>(good.size()) == first.rows()
                 ? first
                 : first.Gather(good);
    } else if (variable.kind == VariableKind::kCounter) {
      std::vector<int64_t> values;
      for (const int64_t row : good)
        values.push_back(FirstValue(variable.first, row) + trips_[row]);
      last = IntegersAsColumn(values);
    } else {
      std::vector<Tensor> lists;
      for (int64_t row = 0, at = 0; row < count_; at += trips_[row++]) {
        if (errors_.count(row) > 0) continue;
        std::optional<Tensor> list =
            WithItems(first.RowView(row),
                      FirstValue(loop_.variables[variable.counter].first, row),
                      absl::MakeSpan(items[v]).subspan(at, trips_[row]));
        if (!list) return false;
        lists.push_back(*std::move(list));
      }
      last = Column::Loose(std::move(lists));
    }
    if (!last.ok()) return false;
    results_[variable.last].push_back({rows, *std::move(last)});
  }
  return true;
}

}  // namespace vectorized
}  // namespace tensorflow
