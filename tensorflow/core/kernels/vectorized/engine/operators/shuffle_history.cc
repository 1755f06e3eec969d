// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/operators/shuffle_history.h"

#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"

namespace tensorflow {
namespace vectorized {
namespace {

template <typename Numbers>
void PutNumbers(const std::string& key, const Numbers& numbers, Saved* saved) {
  if (numbers.empty()) return;
  Tensor tensor(DT_INT64, {static_cast<int64_t>(numbers.size())});
  absl::c_copy(numbers, static_cast<int64_t*>(tensor.data()));
  saved->Put(key, std::move(tensor));
}

absl::StatusOr<std::vector<int64_t>> GetNumbers(const std::string& key,
                                                const Saved& saved) {
  if (!saved.Has(key)) return std::vector<int64_t>();
  ABSL_ASSIGN_OR_RETURN(const Tensor tensor, saved.GetTensor(key));
  if (tensor.dtype() != DT_INT64)
    return MisfitError("the history of a shuffle");
  const auto* first = static_cast<const int64_t*>(tensor.data());
  return std::vector<int64_t>(first, first + tensor.NumElements());
}

}  // namespace

void EpochHistory::CountPick() {
  const int64_t rows = rows_ - std::exchange(rows_at_last_pick_, rows_);
  if (picks_.empty() || picks_.back().first != rows)
    picks_.emplace_back(rows, 0);
  ++picks_.back().second;
}

void EpochHistory::Mark(Input* input, int64_t seed_position, int64_t oldest) {
  const auto saved = std::make_shared<Saved>();
  const absl::Status status = input->Save(kInput, saved.get());
  const int64_t forgotten = marks_.empty() ? 0 : marks_.front().errors;
  marks_.push_back({rows_, forgotten + static_cast<int64_t>(errors_.size()),
                    seed_position, SavedPtr(saved)});
  if (!status.ok()) marks_.back().saved = status;
  while (marks_.size() > 1 && marks_[1].rows <= oldest) marks_.pop_front();
  errors_.erase(errors_.begin(),
                errors_.begin() + (marks_.front().errors - forgotten));
}

absl::StatusOr<Saved> EpochHistory::Save() const {
  Saved saved;
  if (!marks_.empty()) {
    ABSL_RETURN_IF_ERROR(marks_.front().saved.status());
    saved = **marks_.front().saved;
    saved.Put("first_row", marks_.front().rows);
  }
  std::vector<int64_t> runs;
  for (const auto& [rows, count] : picks_)
    runs.insert(runs.end(), {rows, count});
  saved.Put("rows", rows_);
  PutNumbers("runs", runs, &saved);
  PutNumbers("errors", errors_, &saved);
  saved.AddCost(errors_.size() / 16);
  return saved;
}

absl::Status EpochHistory::Restore(const Saved& saved) {
  ABSL_ASSIGN_OR_RETURN(rows_, saved.GetCount("rows"));
  if (saved.Has("first_row")) {
    ABSL_ASSIGN_OR_RETURN(const int64_t first,
                          saved.GetCount("first_row", rows_));
    const auto input = std::make_shared<Saved>();
    input->Put(kInput, saved.Child(kInput));
    marks_.push_back({first, 0, -1, SavedPtr(input)});
  }
  ABSL_ASSIGN_OR_RETURN(const std::vector<int64_t> errors,
                        GetNumbers("errors", saved));
  errors_.assign(errors.begin(), errors.end());
  ABSL_ASSIGN_OR_RETURN(const std::vector<int64_t> runs,
                        GetNumbers("runs", saved));
  for (size_t i = 0, picked = 0; i + 1 < runs.size(); i += 2) {
    const int64_t rows = runs[i], count = runs[i + 1];
    if (rows < 0 || count <= 0) return MisfitError("the history of a shuffle");
    rows_at_last_pick_ =
        CappedSum(rows_at_last_pick_, CappedProduct(rows, count));
    picked += count;
    if (rows_at_last_pick_ > rows_ ||
        picked > static_cast<size_t>(rows_at_last_pick_))
      return MisfitError("the history of a shuffle");
    picks_.emplace_back(rows, count);
  }
  return absl::OkStatus();
}

std::vector<int64_t> EpochHistory::Held(EpochRandom* random) const {
  std::deque<int64_t> held;
  int64_t next = 0;
  for (const auto& [rows, count] : picks_) {
    for (int64_t pick = 0; pick < count; ++pick) {
      for (int64_t i = 0; i < rows; ++i) held.push_back(next++);
      held[random->Next(held.size())] = held.front();
      held.pop_front();
    }
  }
  while (next < rows_) held.push_back(next++);
  return {held.begin(), held.end()};
}

absl::StatusOr<Selection> EpochHistory::Select(
    const std::vector<int64_t>& rows) const {
  if (marks_.empty() || rows.front() < marks_.front().rows)
    return MisfitError("the place of a shuffle's oldest row");
  Selection selection;
  auto error = errors_.begin();
  for (const int64_t row : rows) {
    while (error != errors_.end() && *error <= row) ++error;
    selection.wanted.resize(row - marks_.front().rows +
                            (error - errors_.begin()));
    selection.wanted.push_back(true);
  }
  return selection;
}

}  // namespace vectorized
}  // namespace tensorflow
