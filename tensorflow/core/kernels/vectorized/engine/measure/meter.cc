// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/measure/meter.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <utility>

namespace tensorflow {
namespace vectorized {
namespace {

// Reading a thread's processor time takes a system call. Less than this is too
// short for a sleep, and so is taken to be all work.
constexpr int64_t kShortNanoseconds = 10'000;
// Ops are many, and those that wait take longer.
constexpr int64_t kShortOpNanoseconds = 100'000;
// To ask how long a thread had no core takes three system calls. A busy core
// is taken for milliseconds.
constexpr int64_t kLongSleepNanoseconds = 1'000'000;

// Whether this thread has handed work to others since its last switch.
thread_local bool has_helpers = false;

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

// For how long since the last call this thread was ready but had no core, as it
// is after each sleep on a busy machine. It is 0 if Linux does not tell.
int64_t TimeWithoutCore() {
  static thread_local int64_t known = 0;
  const int file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  char text[80] = {};
  const bool has_text = read(file, text, sizeof(text) - 1) > 0;
  close(file);
  char* second = text;
  std::strtoll(text, &second, 10);
  const int64_t total = has_text ? std::strtoll(second, nullptr, 10) : known;
  return total - std::exchange(known, total);
}

// Whether a stage is held up for as long as the activity lasts.
bool HoldsUp(const Span::Activity& activity) {
  return activity.meter != nullptr && activity.kind != Span::Kind::kThread &&
         activity.kind != Span::Kind::kHelper &&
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
    wait = meter.works_ahead || activity.kind == Span::Kind::kHelper ? 0 : -cpu;
  }
  if (wait != 0) meter.times.wait += wait;
  if (activity.step < 0) return;
  Meter::Times& times = activity.function->steps[activity.step].times;
  times.cpu += cpu;
  if (wait != 0) times.wait += wait;
}

// Whether the activity is that of one of the threads of a stage that works
// ahead, for which the stage's caller may be waiting.
bool IsAhead(const Span::Activity& activity) {
  return activity.meter != nullptr && activity.meter->works_ahead &&
         activity.kind != Span::Kind::kRead;
}

// Whether it is at one end of a buffer between threads, such as a `prefetch`.
bool OnlyHandsOver(const Span::Activity& activity) {
  return activity.meter != nullptr && !activity.meter->has_function &&
         activity.kind != Span::Kind::kClosure;
}

}  // namespace

int64_t Meter::Now() { return ReadClock(CLOCK_MONOTONIC); }

Meter::Function* Meter::Find(const void* key, size_t size,
                             absl::FunctionRef<void(Function*)> describe) {
  const absl::MutexLock lock(mu_);
  for (Function& function : functions_) {
    if (function.key == key && function.steps.size() == size) return &function;
  }
  describe(&functions_.emplace_back(key, size));
  return &functions_.back();
}

void Meter::ForEachStep(absl::FunctionRef<void(const Step&)> visit) const {
  const absl::MutexLock lock(mu_);
  for (const Function& function : functions_) {
    for (const Step& step : function.steps) visit(step);
  }
}

int64_t Meter::Wait() const {
  return std::max<int64_t>({times.wait, Lag() - times.cpu, 0});
}

int64_t Meter::Busy() const {
  return std::max<int64_t>(busy + (threads > 0 ? Now() : 0), Lag());
}

thread_local Span::Activity Span::current_;

void Span::CountByRow(int64_t rows, int64_t bytes) {
  if (!InProgram() || current_.step < 0) return;
  Meter::Step& step = current_.function->steps[current_.step];
  step.by_row += rows;
  step.bytes += bytes;
}

std::function<void()> Span::Shared(std::function<void()> work) {
  if (current_.step < 0) return work;
  has_helpers = true;
  return [meter = current_.meter->shared_from_this(),
          activity = AsHelper(current_), work = std::move(work)] {
    const Span span(true, activity);
    work();
  };
}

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
    // Its time without a core that has been counted since Linux was asked.
    int64_t no_core;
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
  const bool shared = std::exchange(has_helpers, false);
  int64_t no_core = slept ? 0 : wait;
  last.no_core += no_core;
  if (slept && wait > kLongSleepNanoseconds) {
    no_core = std::clamp<int64_t>(
        TimeWithoutCore() - std::exchange(last.no_core, 0), 0, wait);
    last.switched = Meter::Now();  // To measure is no stage's work.
  }
  if (no_core > 0 && (IsAhead(current_) || IsAhead(next)))
    (IsAhead(current_) ? current_ : next).meter->lag -= no_core;
  // To leave a core and come back takes more time than to hand over an element.
  const bool was_away = wait > kShortNanoseconds && OnlyHandsOver(current_);
  if (current_.meter != nullptr)
    Charge(
        current_, was_away ? 0 : elapsed - wait, shared ? 0 : wait - no_core,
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
