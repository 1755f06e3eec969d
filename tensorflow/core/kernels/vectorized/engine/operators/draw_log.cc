// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/operators/draw_log.h"

#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/synchronization/mutex.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr char kEpochSeeds[] = "epoch_seeds";
constexpr int64_t kFields = 4;

}  // namespace

const DrawLog::Entry* DrawLog::FindRestored(int64_t id) const {
  const auto found = restored_.find(id);
  if (found != restored_.end()) return &found->second;
  return outer_ ? outer_->FindRestored(id) : nullptr;
}

std::pair<int64_t, int64_t> DrawLog::Draw(int64_t id, EpochSeeds* generator) {
  absl::MutexLock lock(mu_);
  Entry entry = {id, 0, 0, 0};
  if (const Entry* restored = FindRestored(id)) {
    entry = *restored;
    generator->SkipTo(entry.draws);
  } else {
    generator->Draw(&entry.seed, &entry.seed2);
    entry.draws = generator->draws();
  }
  for (DrawLog* log = this; log != nullptr; log = log->outer_.get()) {
    log->restored_.erase(id);
    log->drawn_.push_back(entry);
  }
  return {entry.seed, entry.seed2};
}

int64_t DrawLog::position() const {
  absl::MutexLock lock(mu_);
  return forgotten_ + drawn_.size();
}

void DrawLog::ForgetBefore(int64_t position) {
  absl::MutexLock lock(mu_);
  for (; forgotten_ < position; ++forgotten_) drawn_.pop_front();
}

void DrawLog::ForgetRestored() {
  absl::MutexLock lock(mu_);
  restored_.clear();
}

void DrawLog::Save(Saved* saved) const {
  absl::MutexLock lock(mu_);
  const int64_t count = drawn_.size() + restored_.size();
  if (count == 0) return;
  Tensor table(DT_INT64, {count, kFields});
  auto* rows = static_cast<Entry*>(table.data());
  static_assert(sizeof(Entry) == kFields * sizeof(int64_t));
  for (const Entry& entry : drawn_) *rows++ = entry;
  for (const auto& [id, entry] : restored_) *rows++ = entry;
  saved->Put(kEpochSeeds, std::move(table));
}

absl::Status DrawLog::Restore(const Saved& saved) {
  if (!saved.Has(kEpochSeeds)) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const Tensor table, saved.GetTensor(kEpochSeeds));
  if (table.dtype() != DT_INT64 || table.dims() != 2 ||
      table.dim_size(1) != kFields) {
    return MisfitError("the seeds of epochs");
  }
  const auto* rows = static_cast<const Entry*>(table.data());
  absl::MutexLock lock(mu_);
  for (int64_t i = 0; i < table.dim_size(0); ++i)
    restored_[rows[i].id] = rows[i];
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
