// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/runtime/work_queue.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/log/check.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace tensorflow {
namespace vectorized {

int64_t WorkQueue::Lock::Unlocked(absl::FunctionRef<void()> work)
    ABSL_NO_THREAD_SAFETY_ANALYSIS {
  queue_.Unlock();
  const int64_t start = absl::GetCurrentTimeNanos();
  work();
  const int64_t nanoseconds =
      std::max<int64_t>(absl::GetCurrentTimeNanos() - start, 0);
  queue_.mu_.lock();
  queue_.cold_nanoseconds_ -= std::min(nanoseconds, queue_.cold_nanoseconds_);
  return nanoseconds;
}

void WorkQueue::Lock::Wait(absl::CondVar* event) {
  queue_.WarmUp();
  if (queue_.short_of_threads_) {
    // There may be no thread to signal that the consumer could go on.
    event->WaitWithTimeout(&queue_.mu_, absl::Milliseconds(1));
  } else if (queue_.CrewToCall() != nullptr) {
    Unlocked([] {});
  } else {
    const auto place = queue_.awaited_.insert(queue_.awaited_.end(), event);
    event->Wait(&queue_.mu_);
    queue_.awaited_.erase(place);
  }
}

WorkQueue::~WorkQueue() {
  {
    const Lock lock(this);
    DCHECK(parked_.empty());
    DCHECK_EQ(bytes_, 0);
    stopping_ = true;
    for (absl::CondVar& wake : wakes_) wake.Signal();
  }
  // A thread that is being joined may just have started another.
  for (bool more = true; more;) {
    std::vector<std::shared_ptr<void>> threads;  // Joined after the unlock.
    const absl::MutexLock lock(threads_mu_);
    threads.swap(threads_);
    more = !threads.empty();
  }
}

void WorkQueue::Change(Lane* lane, absl::FunctionRef<void()> change) {
  const auto first = [&] {
    return lane->spare_width_ > 0 && !lane->ready_.empty()
               ? *lane->ready_.begin()
               : nullptr;
  };
  Job* const before = first();
  Crew& crew = *lane->crew_;
  crew.ready -= lane->ready_.size();
  change();
  crew.ready += lane->ready_.size();
  Job* const after = first();
  if (before == after) return;
  Jobs& firsts = crew.firsts[static_cast<int>(lane->pool_)];
  if (before != nullptr) firsts.erase(before);
  if (after != nullptr) firsts.insert(after);
}

void WorkQueue::Push(Job* job, Lane* lane, Ticket ticket, int64_t room) {
  if (job->lane_ == lane && job->ticket_ == ticket && job->room_ == room)
    return;
  Remove(job);
  job->lane_ = lane;
  job->ticket_ = ticket;
  job->room_ = room;
  if (lane->ready_.empty())
    lane->crew_ = &crews_[fixed_roles_ ? lane->role_ : nullptr];
  Change(lane, [&] { lane->ready_.insert(job); });
}

void WorkQueue::Remove(Job* job) {
  Lane* const lane = std::exchange(job->lane_, nullptr);
  if (std::exchange(job->parked_, false)) {
    parked_.erase(job);
  } else if (lane != nullptr) {
    Change(lane, [&] { lane->ready_.erase(job); });
  }
}

void WorkQueue::SetParked(Job* job, bool parked) {
  job->parked_ = parked;
  Jobs& ready = job->lane_->ready_;
  Change(job->lane_, [&] {
    parked ? parked_.insert(ready.extract(job))
           : ready.insert(parked_.extract(job));
  });
}

bool WorkQueue::HasThread(Pool pool) const {
  return pool == Pool::kUnbounded ||
         (running_ < limits_.threads &&
          (pool == Pool::kExplicit || autotuned_ < limits_.autotuned_threads));
}

WorkQueue::Job* WorkQueue::Next(Crew* crew) {
  for (int64_t room = 0;
       !parked_.empty() && HasRoomFor(room += (*parked_.begin())->room_);) {
    SetParked(*parked_.begin(), false);
  }
  Job* next = nullptr;
  for (const Pool pool :
       {Pool::kAutotuned, Pool::kExplicit, Pool::kUnbounded}) {
    if (!HasThread(pool)) continue;
    const Jobs& firsts = crew->firsts[static_cast<int>(pool)];
    while (!firsts.empty() && !HasRoomFor((*firsts.begin())->room_))
      SetParked(*firsts.begin(), true);
    if (!firsts.empty() && (!next || ByTicket()(*firsts.begin(), next)))
      next = *firsts.begin();
  }
  return next;
}

void WorkQueue::Run(Job* job, Lock* lock) {
  Lane* const lane = job->lane_;
  const auto occupy = [&](int threads) {
    Change(lane, [&] { lane->spare_width_ -= threads; });
    if (lane->pool_ != Pool::kUnbounded) running_ += threads;
    if (lane->pool_ == Pool::kAutotuned) autotuned_ += threads;
  };
  Remove(job);
  occupy(1);
  job->Run(lock);
  occupy(-1);
}

bool WorkQueue::TryToRun(Job* job, Lock* lock) {
  if (!job->queued() || job->lane_->spare_width_ == 0 ||
      !HasThread(job->lane_->pool_))
    return false;
  if (fixed_roles_ && job->lane_->role_ != nullptr && !short_of_threads_)
    return false;
  Run(job, lock);
  return true;
}

// Each thread that comes calls the next, so a busy queue calls several at once.
WorkQueue::Crew* WorkQueue::CrewToCall() {
  if (cold_nanoseconds_ > 0) return nullptr;
  for (auto& [role, crew] : crews_) {
    if (crew.coming <= running_ / 8 && Next(&crew) != nullptr &&
        crew.coming < crew.ready) {
      return &crew;
    }
  }
  return nullptr;
}

void WorkQueue::Unlock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  Crew* const crew = CrewToCall();
  if (crew == nullptr) return mu_.unlock();
  const bool was_short = short_of_threads_;
  ++crew->coming;
  const auto idle = crew->idle.empty() ? decltype(crew->idle)::node_type()
                                       : crew->idle.extract(crew->idle.begin());
  mu_.unlock();
  if (idle) return idle.mapped()->Signal();
  std::shared_ptr<void> thread = start_([this, crew] { Serve(crew); });
  if (thread == nullptr || was_short) {
    const absl::MutexLock lock(mu_);
    short_of_threads_ = thread == nullptr;
    if (short_of_threads_) {
      --crew->coming;
      // Those that wait for the job must now do it themselves.
      for (absl::CondVar* event : awaited_) event->SignalAll();
    }
  }
  const absl::MutexLock lock(threads_mu_);
  if (thread != nullptr) threads_.push_back(std::move(thread));
}

void WorkQueue::Serve(Crew* crew) {
  Lock lock(this);
  const int64_t age = NextPlace();
  absl::CondVar& wake = wakes_.emplace_back();
  while (!stopping_) {
    --crew->coming;
    while (Job* job = Next(crew)) Run(job, &lock);
    // Unless threads take turns, the oldest is called first. Then the same few
    // do most of the work, and the heaps of the others stay small.
    const int64_t place = fixed_roles_ ? NextPlace() : age;
    crew->idle[place] = &wake;
    if (CrewToCall() != nullptr) lock.Unlocked([] {});
    while (!stopping_ && crew->idle.count(place) > 0) wake.Wait(&mu_);
  }
}

}  // namespace vectorized
}  // namespace tensorflow
