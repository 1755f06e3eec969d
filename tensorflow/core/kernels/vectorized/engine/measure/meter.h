// SPDX-License-Identifier: Apache-2.0
// Counts the rows and the time of one stage.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_METER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_METER_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

namespace tensorflow {
namespace vectorized {

// Times are in nanoseconds, summed over all threads, and without those of the
// stage's inputs.
struct Meter : std::enable_shared_from_this<Meter> {
  struct Times {
    std::atomic<int64_t> cpu{0};
    // For a file, a lock, a core or whatever else is no stage.
    std::atomic<int64_t> wait{0};
  };

  static int64_t Now();

  Meter(int num_steps, bool works_ahead)
      : works_ahead(works_ahead), steps(num_steps) {}

  int64_t Wait() const;
  // For how long at least one thread has been in the stage.
  int64_t Busy() const;

  // Whether it is a stock iterator whose caller waits only for other threads.
  const bool works_ahead;
  Times times;
  std::vector<Times> steps;  // Of its program.
  // The part of `times.cpu` that no more threads could share.
  std::atomic<int64_t> serial{0};
  std::atomic<int64_t> rows{0};
  std::atomic<int64_t> by_column{0};
  std::atomic<int64_t> by_row{0};
  std::atomic<int64_t> dropped{0};  // The errors that it has ignored.
  std::atomic<int64_t> busy{0};
  std::atomic<int> threads{0};
  // If it works ahead: for how much longer its caller waited than it read its
  // input. That is its own doing, on whatever threads.
  std::atomic<int64_t> lag{0};
};

// While it lives, this thread's time goes to a meter, but for that of the spans
// inside it. With no meter it does nothing.
class Span {
 public:
  enum class Kind {
    kRead,     // An operator or an iterator is read.
    kProgram,  // A block goes through the stage's program.
    kClosure,  // Another thread runs what stock's iterator has handed it.
    kThread,   // One that the iterator has started, which may be idle.
  };

  // What a thread is doing.
  struct Activity {
    Meter* meter = nullptr;
    Kind kind = Kind::kRead;
    int step = -1;
    bool parallel = false;
  };

  static const Activity& Current() { return current_; }

  Span(Meter* meter, Kind kind, bool parallel = Current().parallel) {
    if (meter != nullptr) {
      Begin({meter, kind, -1, parallel});
    } else if (current_.kind == Kind::kProgram) {
      // An op reads a pipeline of its own, whose steps are not the meter's.
      Begin({current_.meter, Kind::kRead, current_.step, parallel});
    }
  }
  ~Span() {
    if (active_) End();
  }
  Span(const Span&) = delete;

  // A step of the program that is running. If `serial`, blocks take turns.
  static Span Step(int step, bool serial) {
    const Activity& now = Current();
    return Span(now.meter != nullptr && now.kind == Kind::kProgram,
                {now.meter, now.kind, step, now.parallel && !serial});
  }

  // The thread waits for another stage.
  static Span Idle() { return Span(Current().meter != nullptr, {}); }

 private:
  Span(bool active, const Activity& activity) {
    if (active) Begin(activity);
  }

  void Begin(const Activity& activity);
  void End();
  // Returns the time.
  static int64_t Switch(const Activity& next);

  static thread_local Activity current_;

  bool active_ = false;
  Activity outer_;
  int64_t begun_ = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_METER_H_
