// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/common/parallel_rows.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/synchronization/blocking_counter.h"
#include "tensorflow/core/platform/threadpool.h"
#include "tensorflow/core/util/work_sharder.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr int64_t kMinNanosecondsPerThread = 50'000;
constexpr int64_t kMinNanosecondsPerRange = 25'000;
constexpr int64_t kRangesPerThread = 4;

struct Ranges {
  explicit Ranges(int count) : statuses(count), unfinished(count) {}

  std::vector<absl::Status> statuses;
  std::atomic<int64_t> next = 0;
  absl::BlockingCounter unfinished;
};

}  // namespace

absl::Status ForRowRanges(
    const DeviceBase::CpuWorkerThreads* workers, int64_t rows,
    int64_t nanoseconds, absl::FunctionRef<absl::Status(int64_t, int64_t)> fn) {
  if (workers == nullptr) return fn(0, rows);
  const int64_t threads =
      std::min<int64_t>({rows, nanoseconds / kMinNanosecondsPerThread,
                         workers->num_threads, GetPerThreadMaxParallelism()});
  if (threads <= 1) return fn(0, rows);

  // The caller takes ranges too, so it never waits for a thread to wake. One
  // that wakes late finds none left, and touches nothing but `ranges`.
  const int64_t count = std::min({rows, threads * kRangesPerThread,
                                  nanoseconds / kMinNanosecondsPerRange});
  const auto work = [=, ranges = std::make_shared<Ranges>(count)]() {
    for (int64_t i; (i = ranges->next++) < count;) {
      ranges->statuses[i] = fn(rows * i / count, rows * (i + 1) / count);
      ranges->unfinished.DecrementCount();
    }
    return ranges;
  };
  for (int i = 1; i < threads; ++i) workers->workers->Schedule(work);
  const std::shared_ptr<Ranges> ranges = work();
  ranges->unfinished.Wait();
  for (const absl::Status& status : ranges->statuses)
    ABSL_RETURN_IF_ERROR(status);
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
