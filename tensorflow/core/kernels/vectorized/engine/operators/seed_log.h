// SPDX-License-Identifier: Apache-2.0
// The seeds of epochs that a symbolic checkpoint will read again.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_SEED_LOG_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_SEED_LOG_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/saved.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock.h"

namespace tensorflow {
namespace vectorized {

// A generator does not give the same seeds twice: other iterators take from it,
// and without a seed it is another in each process. So whoever keeps an earlier
// state of its input also keeps a log of what has been taken in there since.
//
// Any thread may call it.
class SeedLog {
 public:
  // `outer` is the log of the nearest consumer that has one, or null.
  explicit SeedLog(std::shared_ptr<SeedLog> outer)
      : outer_(std::move(outer)), mu_(outer_ ? outer_->mu_ : own_mu_) {}

  // The seeds of the epoch `id`: from a checkpoint, or else from `generator`.
  std::pair<int64_t, int64_t> Next(int64_t id, EpochSeeds* generator);

  // How many seeds it has logged. Ask before the state is taken.
  int64_t position() const;
  void ForgetBefore(int64_t position);
  // Forgets those of a checkpoint that have not been taken again.
  void ForgetRestored();

  void Save(Saved* saved) const;
  absl::Status Restore(const Saved& saved);

 private:
  struct Entry {
    int64_t id;
    int64_t seed;
    int64_t seed2;
    int64_t position;  // Where the generator stood afterwards.
  };

  const Entry* FindRestored(int64_t id) const;

  const std::shared_ptr<SeedLog> outer_;
  absl::Mutex own_mu_;
  absl::Mutex& mu_;  // That of the outermost log.
  std::deque<Entry> taken_;
  int64_t forgotten_ = 0;
  // From a checkpoint, and not yet taken again.
  std::map<int64_t, Entry> restored_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_SEED_LOG_H_
