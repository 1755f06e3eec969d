// SPDX-License-Identifier: Apache-2.0
// What has been measured of one pipeline, over all its iterators.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPS_MEASUREMENT_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPS_MEASUREMENT_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/framework/resource_mgr.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/verdicts.h"

namespace tensorflow {
namespace vectorized {

class Measurement {
 public:
  // The process keeps each until it is taken.
  static std::shared_ptr<Measurement> Named(const std::string& key,
                                            bool as_written);
  // Those whose keys start with `prefix`.
  static std::vector<std::shared_ptr<Measurement>> Take(
      const std::string& prefix);

  Measurement(std::string key, bool as_written)
      : key(std::move(key)), as_written(as_written) {}

  // A pipeline has a plan for each `vectorize` in it.
  void AddPlan(std::vector<ReportLine> lines);
  std::vector<std::vector<ReportLine>> plans() const;

  const std::string key;
  // Whether the pipeline's last `vectorize` is there only to measure it.
  const bool as_written;

  // What its consumer has had, and in nanoseconds how long it waited for that,
  // and how long it took from the first call of an iterator to the last.
  std::atomic<int64_t> elements{0};
  std::atomic<int64_t> waited{0};
  std::atomic<int64_t> elapsed{0};
  // When the first call began, and how many calls found the end.
  std::atomic<int64_t> started{0};
  std::atomic<int64_t> epochs{0};

 private:
  mutable absl::Mutex mu_;
  std::vector<std::vector<ReportLine>> plans_;
};

// Among the resources of an iterator, this tells all that it reads that they
// are measured.
class MeasuredIteration : public ResourceBase {
 public:
  static absl::Status Start(data::IteratorContext* ctx,
                            std::shared_ptr<Measurement> measurement);
  // Null if the iterator is not measured.
  static core::RefCountPtr<MeasuredIteration> Find(data::IteratorContext* ctx);

  std::string DebugString() const override { return "A measurement"; }

  const std::shared_ptr<Measurement>& measurement() const {
    return measurement_;
  }

  // Whether the `vectorize` that asks is to leave its input as written. The
  // outermost asks first.
  bool ClaimAsWritten() {
    return measurement_->as_written && !claimed_.exchange(true);
  }

 private:
  std::shared_ptr<Measurement> measurement_;
  std::atomic<bool> claimed_ = false;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPS_MEASUREMENT_H_
