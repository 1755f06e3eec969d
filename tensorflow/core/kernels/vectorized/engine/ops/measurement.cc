// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/ops/measurement.h"

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/match.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr char kMeasurementContainer[] = "tf_data";
constexpr char kMeasurementName[] = "measurement";

struct Measurements {
  static Measurements& Global() {
    static absl::NoDestructor<Measurements> global;
    return *global;
  }

  absl::Mutex mu;
  std::map<std::string, std::shared_ptr<Measurement>> by_key;
};

}  // namespace

std::shared_ptr<Measurement> Measurement::Named(const std::string& key,
                                                bool as_written) {
  Measurements& all = Measurements::Global();
  absl::MutexLock lock(all.mu);
  std::shared_ptr<Measurement>& found =
      all.by_key[as_written ? key + " as written" : key];
  if (found == nullptr) found = std::make_shared<Measurement>(key, as_written);
  return found;
}

std::vector<std::shared_ptr<Measurement>> Measurement::Take(
    const std::string& prefix) {
  Measurements& all = Measurements::Global();
  absl::MutexLock lock(all.mu);
  std::vector<std::shared_ptr<Measurement>> taken;
  for (auto each = all.by_key.lower_bound(prefix);
       each != all.by_key.end() && absl::StartsWith(each->first, prefix);
       each = all.by_key.erase(each)) {
    taken.push_back(std::move(each->second));
  }
  return taken;
}

void Measurement::AddPlan(std::vector<ReportLine> lines) {
  absl::MutexLock lock(mu_);
  plans_.push_back(std::move(lines));
}

std::vector<std::vector<ReportLine>> Measurement::plans() const {
  absl::MutexLock lock(mu_);
  return plans_;
}

absl::Status MeasuredIteration::Start(
    data::IteratorContext* ctx, std::shared_ptr<Measurement> measurement) {
  if (ctx->resource_mgr() == nullptr || Find(ctx)) return absl::OkStatus();
  auto* const iteration = new MeasuredIteration;
  iteration->measurement_ = std::move(measurement);
  return ctx->resource_mgr()->Create(kMeasurementContainer, kMeasurementName,
                                     iteration);
}

core::RefCountPtr<MeasuredIteration> MeasuredIteration::Find(
    data::IteratorContext* ctx) {
  MeasuredIteration* found = nullptr;
  if (ctx->resource_mgr() != nullptr) {
    ctx->resource_mgr()
        ->Lookup(kMeasurementContainer, kMeasurementName, &found)
        .IgnoreError();
  }
  return core::RefCountPtr<MeasuredIteration>(found);
}

}  // namespace vectorized
}  // namespace tensorflow
