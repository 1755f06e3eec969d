// SPDX-License-Identifier: Apache-2.0
// Reads many records of indexed files at once, wherever they lie.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_RECORD_FETCHER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_RECORD_FETCHER_H_

#include <cstdint>
#include <deque>
#include <vector>

#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/indexed/indexed_reader.h"

namespace tensorflow {
namespace vectorized {

// It times its reads. While they wait for storage it has many threads, whatever
// the cores. Otherwise it has as many cores as the work pays for.
class RecordFetcher {
 public:
  static constexpr int64_t kWaitingThreads = 32;

  struct Request {
    int64_t number;
    tstring record = {};
    bool done = false;
  };

  // Both must outlive it.
  RecordFetcher(const Scope& scope, const IndexedFiles& files)
      : scope_(scope), files_(files) {}

  // Reads those that are not done. One that fails stays so, as may any if the
  // iterator is cancelled.
  void Fetch(std::vector<Request>* requests);

  // The rest is of the last call that read anything.

  // Whether many reads waited, and whether most waited for a millisecond.
  bool waits() const { return waits_; }
  bool is_slow() const { return is_slow_; }
  // The time for each record, had `kWaitingThreads` shared the reads.
  int64_t record_nanoseconds() const { return record_nanoseconds_; }

 private:
  const Scope& scope_;
  const IndexedFiles& files_;
  std::deque<IndexedReader> readers_;  // One for each thread.
  bool waits_ = false;
  bool is_slow_ = false;
  int64_t read_nanoseconds_ = 0;  // The mean of one read.
  int64_t record_nanoseconds_ = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_RECORD_FETCHER_H_
