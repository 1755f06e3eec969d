// SPDX-License-Identifier: Apache-2.0
// The threads and the memory that all operators of an iterator share.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_WORK_QUEUE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_WORK_QUEUE_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"

namespace tensorflow {
namespace vectorized {

// Runs jobs that are ready, lowest ticket first. It never looks for work: an
// operator pushes a job when an event has made it ready.
//
// Its one lock also guards the scheduling state of the operators. Hold a `Lock`
// for every call but `limits`.
class WorkQueue {
 public:
  struct Limits {
    // How many threads may run functions at once: for all stages, and for those
    // that compute and name no number themselves.
    int threads;
    int autotuned_threads;
    // What speculative work may hold.
    int64_t bytes;
  };

  // Which of those limits a job counts against.
  enum class Pool { kAutotuned, kExplicit, kUnbounded };

  // A rank, and a place among jobs of that rank.
  using Ticket = std::pair<int, int64_t>;

  // Starts a thread, which destroying the result joins. It gives null if there
  // is no room for one, and the consumer then does the work.
  using StartThread =
      std::function<std::shared_ptr<void>(std::function<void()>)>;

  class Job;
  class Lane;

  // Whoever lets go of it calls a thread for the jobs that are left.
  class Lock {
   public:
    explicit Lock(WorkQueue* queue) ABSL_NO_THREAD_SAFETY_ANALYSIS
        : queue_(*queue) {
      queue_.mu_.lock();
    }
    ~Lock() { queue_.Unlock(); }
    Lock(const Lock&) = delete;

    // Lets go of the lock for `work`. Returns how many nanoseconds that took.
    int64_t Unlocked(absl::FunctionRef<void()> work);

    // May return before `event` is signalled.
    void Wait(absl::CondVar* event);

   private:
    WorkQueue& queue_;
  };

  class Job {
   public:
    bool queued() const { return lane_ != nullptr; }

   protected:
    ~Job() = default;

   private:
    friend class WorkQueue;

    virtual void Run(Lock* lock) = 0;

    Lane* lane_ = nullptr;
    Ticket ticket_;
    int64_t room_ = 0;
    bool parked_ = false;
  };

 private:
  struct ByTicket {
    bool operator()(const Job* a, const Job* b) const {
      return a->ticket_ != b->ticket_ ? a->ticket_ < b->ticket_
                                      : std::less<const Job*>()(a, b);
    }
  };
  using Jobs = std::set<Job*, ByTicket>;

  // Some threads, and the jobs that they run.
  struct Crew {
    // For each pool, the first job of each lane that has one and is not full.
    std::array<Jobs, 3> firsts;
    int64_t ready = 0;
    // Its idle threads, in the order in which they are called.
    std::map<int64_t, absl::CondVar*> idle;
    int coming = 0;  // Threads that have been called and are not here yet.
  };

 public:
  // Jobs of which only so many may run at once, as the calls of one `map`.
  class Lane {
   public:
    // For `role`, see `FixRoles`.
    Lane(Pool pool, int64_t width, const void* role = nullptr)
        : pool_(pool), spare_width_(width), role_(role) {}

   private:
    friend class WorkQueue;

    Pool pool_;
    int64_t spare_width_;
    const void* role_;
    Crew* crew_ = nullptr;
    Jobs ready_;
  };

  WorkQueue(const Limits& limits, StartThread start)
      : limits_(limits), start_(std::move(start)) {}
  ~WorkQueue();

  const Limits& limits() const { return limits_; }

  // A place that is after all earlier ones.
  int64_t NextPlace() { return next_place_++; }

  // Queues `job`, or moves it. Unless `room` is 0, it waits until the budget
  // has so many bytes free.
  void Push(Job* job, Lane* lane, Ticket ticket, int64_t room = 0);
  void Remove(Job* job);

  // Runs a queued job on this thread, if the limits on threads allow it.
  bool TryToRun(Job* job, Lock* lock);

  // Counts against the budget, or gives back if negative.
  void Hold(int64_t bytes) { bytes_ += bytes; }

  // Until a millisecond's work has been done, the consumer does it all.
  void WarmUp() { cold_nanoseconds_ = 0; }

  // While anyone wants that, the lanes that share a role have threads of their
  // own, which take turns. The C library has a heap for each thread, which
  // stays as large as it has ever been. So rows that are held for long would
  // take their size several times over if the work that makes them moved from
  // thread to thread.
  void FixRoles(bool wanted) { fixed_roles_ += wanted ? 1 : -1; }

  // How many threads are in functions.
  int running() const { return running_; }
  // How many more jobs could run for the cores that the pipeline may use.
  int SpareThreads() const {
    return std::max(limits().autotuned_threads - std::max(running_, 1), 0);
  }
  bool short_of_threads() const { return short_of_threads_; }

 private:
  bool HasThread(Pool pool) const;
  bool HasRoomFor(int64_t bytes) const {
    return bytes == 0 || bytes <= limits_.bytes - bytes_;
  }
  void Change(Lane* lane, absl::FunctionRef<void()> change);
  void SetParked(Job* job, bool parked);
  Job* Next(Crew* crew);
  void Run(Job* job, Lock* lock);
  Crew* CrewToCall();
  void Unlock();
  void Serve(Crew* crew);

  const Limits limits_;
  const StartThread start_;

  absl::Mutex mu_;
  std::map<const void*, Crew> crews_;  // By role.
  int fixed_roles_ = 0;
  Jobs parked_;  // They wait for room.
  int64_t next_place_ = 0;
  int64_t bytes_ = 0;
  int64_t cold_nanoseconds_ = 1'000'000;
  int running_ = 0;
  int autotuned_ = 0;

  std::deque<absl::CondVar> wakes_;    // One for each thread.
  std::list<absl::CondVar*> awaited_;  // By those in `Lock::Wait`.
  bool short_of_threads_ = false;
  bool stopping_ = false;

  absl::Mutex threads_mu_;
  std::vector<std::shared_ptr<void>> threads_ ABSL_GUARDED_BY(threads_mu_);
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_WORK_QUEUE_H_
