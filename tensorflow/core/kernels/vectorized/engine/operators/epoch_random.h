// SPDX-License-Identifier: Apache-2.0
// The random numbers of a shuffle, or of `Dataset.random`.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_EPOCH_RANDOM_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_EPOCH_RANDOM_H_

#include <cstdint>
#include <memory>
#include <tuple>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/seed_log.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock.h"
#include "tensorflow/core/lib/random/philox_random.h"

namespace tensorflow {
namespace vectorized {

class EpochRandom {
 public:
  // Takes the first epoch's seeds, from the generator that is the last
  // argument. `scope` must outlive this.
  absl::Status Open(const Scope& scope) {
    ABSL_ASSIGN_OR_RETURN(seeds_,
                          EpochSeeds::Find(scope.runtime->stock,
                                           scope.argument("seed_generator")));
    scope_ = &scope;
    StartEpoch(0);
    return absl::OkStatus();
  }

  // For a dataset that has the same seeds in every epoch.
  void Open(int64_t seed, int64_t seed2) {
    seed_ = seed;
    seed2_ = seed2;
    Rewind();
  }

  // Later iterators see this, so it must not be done for speculative rows.
  void StartEpoch(int64_t epoch) {
    if (scope_->seed_log == nullptr) {
      seeds_->Next(&seed_, &seed2_);
    } else {
      std::tie(seed_, seed2_) =
          scope_->seed_log->Next(scope_->IdOf(epoch), seeds_.get());
    }
    Rewind();
  }

  // How many numbers this epoch has had.
  int64_t position() const { return position_; }

  uint32_t Next() {
    if (position_ % kCount == 0) numbers_ = philox_();
    return numbers_[position_++ % kCount];
  }

  // One of `size` places.
  int64_t Next(int64_t size) {
    const uint32_t number = Next();
    return size > number ? number : number % static_cast<uint32_t>(size);
  }

  // How many epochs' seeds all iterators have taken.
  void SaveSeedPosition(Saved* saved) const {
    saved->Put("draws", seeds_ ? seeds_->position() : 0);
  }

  // As it was `numbers` ago, in this epoch.
  void Save(Saved* saved, int64_t numbers = 0) const {
    SaveSeedPosition(saved);
    saved->Put("seed", seed_);
    saved->Put("seed2", seed2_);
    saved->Put("position", position_ - numbers);
  }

  // Goes to the start of the saved epoch, and returns the position in it.
  absl::StatusOr<int64_t> Restore(const Saved& saved, int64_t most) {
    ABSL_ASSIGN_OR_RETURN(const int64_t epochs, saved.GetCount("draws"));
    ABSL_ASSIGN_OR_RETURN(seed_, saved.GetInt("seed"));
    ABSL_ASSIGN_OR_RETURN(seed2_, saved.GetInt("seed2"));
    if (seeds_) seeds_->Restore(epochs);
    Rewind();
    return saved.GetCount("position", most);
  }

  // From the start of an epoch.
  void Skip(int64_t count) {
    philox_.Skip(count / kCount);
    for (position_ = count - count % kCount; position_ < count;) Next();
  }

 private:
  static constexpr int kCount = random::PhiloxRandom::kResultElementCount;

  void Rewind() {
    philox_ = random::PhiloxRandom(seed_, seed2_);
    position_ = 0;
  }

  const Scope* scope_ = nullptr;
  std::unique_ptr<EpochSeeds> seeds_;
  int64_t seed_ = 0;
  int64_t seed2_ = 0;
  int64_t position_ = 0;
  random::PhiloxRandom philox_;
  random::PhiloxRandom::ResultType numbers_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_EPOCH_RANDOM_H_
