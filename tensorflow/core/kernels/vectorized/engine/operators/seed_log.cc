// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/operators/seed_log.h"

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

const SeedLog::Entry* SeedLog::FindRestored(int64_t id) const {
  const auto found = restored_.find(id);
  if (found != restored_.end()) return &found->second;
  return outer_ ? outer_->FindRestored(id) : nullptr;
}

std::pair<int64_t, int64_t> SeedLog::Next(int64_t id, EpochSeeds* generator) {
  absl::MutexLock lock(mu_);
  Entry entry = {id, 0, 0, 0};
  if (const Entry* restored = FindRestored(id)) {
    entry = *restored;
    generator->SkipTo(entry.position);
  } else {
    generator->Next(&entry.seed, &entry.seed2);
    entry.position = generator->position();
  }
  for (SeedLog* log = this; log != nullptr; log = log->outer_.get()) {
    log->restored_.erase(id);
    log->taken_.push_back(entry);
  }
  return {entry.seed, entry.seed2};
}

int64_t SeedLog::position() const {
  absl::MutexLock lock(mu_);
  return forgotten_ + taken_.size();
}

void SeedLog::ForgetBefore(int64_t position) {
  absl::MutexLock lock(mu_);
  for (; forgotten_ < position; ++forgotten_) taken_.pop_front();
}

void SeedLog::ForgetRestored() {
  absl::MutexLock lock(mu_);
  restored_.clear();
}

void SeedLog::Save(Saved* saved) const {
  absl::MutexLock lock(mu_);
  const int64_t count = taken_.size() + restored_.size();
  if (count == 0) return;
  Tensor table(DT_INT64, {count, kFields});
  auto* rows = static_cast<Entry*>(table.data());
  static_assert(sizeof(Entry) == kFields * sizeof(int64_t));
  for (const Entry& entry : taken_) *rows++ = entry;
  for (const auto& [id, entry] : restored_) *rows++ = entry;
  saved->Put(kEpochSeeds, std::move(table));
}

absl::Status SeedLog::Restore(const Saved& saved) {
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
