// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/measure/meter.h"

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <utility>

namespace tensorflow {
namespace vectorized {
namespace {

// Reading a thread's processor time takes a system call. Less than this is too
// short for a sleep, and so is taken to be all work.
constexpr int64_t kShortNanoseconds = 10'000;
// Ops are many, and those that wait take longer.
constexpr int64_t kShortOpNanoseconds = 100'000;

int64_t ReadClock(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * int64_t{1'000'000'000} + time.tv_nsec;
}

// Whether this thread has slept since the last call. If not, any time off its
// core was taken by other threads.
bool HasSlept() {
  static thread_local int64_t sleeps = 0;
  rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return std::exchange(sleeps, usage.ru_nvcsw) != usage.ru_nvcsw;
}

// Whether a stage is held up for as long as the activity lasts.
bool HoldsUp(const Span::Activity& activity) {
  return activity.meter != nullptr && activity.kind != Span::Kind::kThread &&
         (activity.kind == Span::Kind::kClosure) == activity.meter->works_ahead;
}

// What this thread has still to add to its meter. Other cores write there too,
// so it does that once for all steps of a block.
struct Unpaid {
  int64_t cpu;
  int64_t serial;
};

void Charge(const Span::Activity& activity, int64_t cpu, int64_t wait,
            bool leaves) {
  static thread_local Unpaid unpaid;
  Meter& meter = *activity.meter;
  unpaid.cpu += cpu;
  if (!activity.parallel) unpaid.serial += cpu;
  if (leaves) {
    meter.times.cpu += std::exchange(unpaid.cpu, 0);
    if (unpaid.serial > 0) meter.serial += std::exchange(unpaid.serial, 0);
  }
  if (!HoldsUp(activity)) {
    if (activity.kind == Span::Kind::kRead) meter.lag += wait;
    // Otherwise the stage's caller has counted this work as a wait.
    wait = meter.works_ahead ? 0 : -cpu;
  }
  if (wait != 0) meter.times.wait += wait;
  if (activity.step < 0) return;
  meter.steps[activity.step].cpu += cpu;
  if (wait != 0) meter.steps[activity.step].wait += wait;
}

}  // namespace

int64_t Meter::Now() { return ReadClock(CLOCK_MONOTONIC); }

int64_t Meter::Wait() const {
  return std::max<int64_t>({times.wait, lag - times.cpu, 0});
}

int64_t Meter::Busy() const {
  return std::max<int64_t>(busy + (threads > 0 ? Now() : 0), lag);
}

thread_local Span::Activity Span::current_;

void Span::Begin(const Activity& activity) {
  active_ = true;
  outer_ = current_;
  begun_ = Switch(activity);
}

void Span::End() {
  const Meter* const own = current_.meter;
  const int64_t now = Switch(outer_);
  if (outer_.meter != nullptr && outer_.meter != own &&
      outer_.meter->works_ahead) {
    outer_.meter->lag -= now - begun_;
  }
}

int64_t Span::Switch(const Activity& next) {
  static thread_local struct {
    int64_t switched;
    // How far the thread's processor time was behind the clock, when last read.
    int64_t behind;
  } last;
  const int64_t now = Meter::Now(), elapsed = now - last.switched;
  last.switched = now;
  int64_t wait = 0;
  const bool in_program = current_.kind == Kind::kProgram;
  if (elapsed > (in_program ? kShortOpNanoseconds : kShortNanoseconds)) {
    const int64_t behind = now - ReadClock(CLOCK_THREAD_CPUTIME_ID);
    wait = std::clamp<int64_t>(behind - last.behind, 0, elapsed);
    last.behind = behind;
  }
  const bool slept = wait > kShortNanoseconds && HasSlept();
  if (current_.meter != nullptr)
    Charge(
        current_, elapsed - wait, slept ? wait : 0,
        /*leaves=*/next.kind != Kind::kProgram || next.meter != current_.meter);
  Meter* const left = HoldsUp(current_) ? current_.meter : nullptr;
  Meter* const entered = HoldsUp(next) ? next.meter : nullptr;
  if (left != entered) {
    if (left != nullptr && --left->threads == 0) left->busy += now;
    if (entered != nullptr && entered->threads++ == 0) entered->busy -= now;
  }
  current_ = next;
  return now;
}

}  // namespace vectorized
}  // namespace tensorflow
