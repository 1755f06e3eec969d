// SPDX-License-Identifier: Apache-2.0
// The counters of the random ops of some functions, as checkpoints have them.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_COUNTERS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_COUNTERS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/saved.h"

namespace tensorflow {
namespace vectorized {

class Counters {
 public:
  // One for each counter.
  using Positions = std::vector<uint64_t>;

  void Add(const std::shared_ptr<const ProgramInstance>& instance) {
    for (const int step : instance->program().counted_steps)
      steps_.emplace_back(instance, step);
  }

  bool empty() const { return steps_.empty(); }

  uint64_t Now(size_t counter) const {
    return steps_[counter].first->stream(steps_[counter].second).position;
  }
  Positions Now() const {
    Positions positions(steps_.size());
    for (size_t i = 0; i < steps_.size(); ++i) positions[i] = Now(i);
    return positions;
  }

  void Set(const Positions& positions) const {
    for (size_t i = 0; i < steps_.size(); ++i)
      steps_[i].first->SetPosition(steps_[i].second, positions[i]);
  }

  void Save(const Positions& positions, Saved* saved,
            const std::string& key = kKey) const {
    if (empty()) return;
    Tensor table(DT_INT64, Shape());
    for (size_t i = 0; i < steps_.size(); ++i) {
      const Stream now = steps_[i].first->stream(steps_[i].second);
      static_cast<Stream*>(table.data())[i] = {now.seed, now.seed2,
                                               positions[i]};
    }
    saved->Put(key, std::move(table));
  }

  // If the checkpoint has none, they stay as they are.
  absl::Status Restore(const Saved& saved,
                       const std::string& key = kKey) const {
    if (!saved.Has(key)) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const Tensor table, saved.GetTensor(key));
    if (table.dtype() != DT_INT64 || table.shape() != Shape())
      return MisfitError(
          absl::StrCat("the counters of ", steps_.size(), " random ops"));
    for (size_t i = 0; i < steps_.size(); ++i)
      steps_[i].first->SetStream(steps_[i].second,
                                 static_cast<const Stream*>(table.data())[i]);
    return absl::OkStatus();
  }

 private:
  using Stream = ProgramInstance::Stream;
  static constexpr char kKey[] = "counters";

  TensorShape Shape() const {
    return {static_cast<int64_t>(steps_.size()),
            sizeof(Stream) / sizeof(int64_t)};
  }

  std::vector<std::pair<std::shared_ptr<const ProgramInstance>, int>> steps_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_COUNTERS_H_
