// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/operators/record_fetcher.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "tensorflow/core/framework/cancellation.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/workers.h"

namespace tensorflow {
namespace vectorized {

void RecordFetcher::Fetch(std::vector<Request>* requests) {
  // What pays for a thread, and how much longer than a copy a read must take to
  // have waited, or to be slow.
  constexpr int64_t kThreadNanoseconds = 100'000;
  constexpr int64_t kWaitNanoseconds = 100'000;
  constexpr int64_t kSlowNanoseconds = 1'000'000;

  std::vector<Request*> open;
  for (Request& request : *requests) {
    if (!request.done) open.push_back(&request);
  }
  const int64_t count = open.size();
  if (count == 0) return;
  // A thread then goes from one file to another less often.
  if (files_.files().size() > 1)
    absl::c_sort(open, [](auto* a, auto* b) { return a->number < b->number; });
  const int64_t cores = scope_.runtime->queue->limits().autotuned_threads;
  const int64_t threads = std::clamp<int64_t>(
      waits_ ? kWaitingThreads
             : std::min(cores, count * read_nanoseconds_ / kThreadNanoseconds),
      1, count);
  while (static_cast<int64_t>(readers_.size()) < threads)
    readers_.emplace_back(files_, /*reads_ahead=*/false);

  const int64_t share = 1 + (count - 1) / (4 * threads);
  std::atomic<int64_t> next = 0, waited = 0, slow = 0, nanoseconds = 0;
  const auto work = [&](int64_t thread) {
    const Span span(scope_.node->inputs[0]->meter(), Span::Kind::kRead,
                    /*parallel=*/threads > 1);
    StringArena arena(scope_.rows_are_held);
    const int64_t start = Meter::Now();
    int64_t now = start;
    for (int64_t first; (first = next.fetch_add(share)) < count;) {
      for (Request* request : absl::MakeSpan(open).subspan(first, share)) {
        if (scope_.cancellation->IsCancelled()) return;
        request->done = readers_[thread]
                            .Read(request->number, &request->record, &arena)
                            .ok();
        // To copy a byte takes less than a nanosecond.
        const int64_t before = std::exchange(now, Meter::Now());
        const int64_t wait = now - before - request->record.size();
        if (wait > kWaitNanoseconds) ++waited;
        if (wait > kSlowNanoseconds) ++slow;
      }
    }
    nanoseconds += now - start;
  };
  const int64_t start = Meter::Now();
  std::vector<std::shared_ptr<void>> helpers;
  for (int64_t thread = 1; thread < threads; ++thread)
    helpers.push_back(StartWorker([&work, thread] { work(thread); }));
  work(0);
  const Span idle = Span::Idle();
  helpers.clear();

  waits_ = 4 * waited >= count;
  is_slow_ = count >= 4 && 4 * slow >= 3 * count;
  read_nanoseconds_ = nanoseconds / count;
  record_nanoseconds_ =
      (Meter::Now() - start) * threads / (count * kWaitingThreads);
}

}  // namespace vectorized
}  // namespace tensorflow
