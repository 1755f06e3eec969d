// SPDX-License-Identifier: Apache-2.0
// Counts the rows and the time of one stage.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_METER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_METER_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"

namespace tensorflow {
namespace vectorized {

// Times are in nanoseconds, summed over all threads, and without those of the
// stage's inputs.
struct Meter : std::enable_shared_from_this<Meter> {
  struct Times {
    std::atomic<int64_t> cpu{0};
    // For a file, a lock or whatever else is neither a stage nor a core.
    std::atomic<int64_t> wait{0};
  };

  // A step of a program. Its `op` is empty unless it calls a kernel.
  struct Step {
    std::string op;
    std::string advice;
    std::string function;
    std::string node;
    Times times;
    // The rows that its kernel took one by one, and the size of their results.
    std::atomic<int64_t> by_row{0};
    std::atomic<int64_t> bytes{0};
  };

  // A function that the stage has called: its own, or one of a dataset that
  // one of its ops reads.
  struct Function {
    Function(const void* key, size_t size) : key(key), steps(size) {}

    const void* const key;
    std::vector<Step> steps;
  };

  static int64_t Now();

  explicit Meter(bool works_ahead = false, bool has_function = true)
      : works_ahead(works_ahead), has_function(has_function) {}

  // Adds it if it is new, and then has `describe` name its steps.
  Function* Find(const void* key, size_t size,
                 absl::FunctionRef<void(Function*)> describe);
  void ForEachStep(absl::FunctionRef<void(const Step&)> visit) const;

  int64_t Wait() const;
  // For how long at least one thread has been in the stage.
  int64_t Busy() const;

  // Whether it is a stock iterator whose caller waits only for other threads.
  const bool works_ahead;
  // False if it works ahead and does no more than hand on or stack elements.
  const bool has_function;
  Times times;
  // The part of `times.cpu` that no more threads could share.
  std::atomic<int64_t> serial{0};
  std::atomic<int64_t> rows{0};
  std::atomic<int64_t> bytes{0};  // Of those rows, if a program gives them.
  std::atomic<int64_t> by_column{0};
  std::atomic<int64_t> by_row{0};
  std::atomic<int64_t> dropped{0};  // The errors that it has ignored.
  std::atomic<int64_t> busy{0};
  std::atomic<int> threads{0};
  // If it works ahead: for how much longer its caller waited than it read its
  // input, or than its threads waited for a core. That is the doing of its
  // function, on whatever threads.
  std::atomic<int64_t> lag{0};

 private:
  int64_t Lag() const { return has_function ? lag.load() : 0; }

  mutable absl::Mutex mu_;
  std::list<Function> functions_ ABSL_GUARDED_BY(mu_);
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
    kHelper,   // One that shares the work of an op, or waits for such threads.
  };

  // What a thread is doing.
  struct Activity {
    Meter* meter = nullptr;
    Kind kind = Kind::kRead;
    Meter::Function* function = nullptr;
    int step = -1;
    bool parallel = false;
  };

  static const Activity& Current() { return current_; }

  Span(Meter* meter, Kind kind, bool parallel = Current().parallel) {
    if (meter != nullptr) {
      Begin({meter, kind, nullptr, -1, parallel});
    } else if (current_.kind == Kind::kProgram) {
      // An op reads a pipeline of its own.
      Begin({current_.meter, Kind::kRead, current_.function, current_.step,
             parallel});
    }
  }
  ~Span() {
    if (active_) End();
  }
  Span(const Span&) = delete;

  // The current stage runs `program`, whose steps `ops_of` names.
  template <typename Program, typename F>
  static Span Inside(const Program& program, F ops_of) {
    const Activity& now = Current();
    if (now.meter == nullptr || now.meter->works_ahead ||
        now.kind == Kind::kClosure || now.kind == Kind::kThread ||
        (InProgram() && now.function->key == &program)) {
      return Span(false, {});
    }
    const auto describe = [&](Meter::Function* function) {
      auto step = function->steps.begin();
      for (auto& op : ops_of(program)) {
        step->op = std::move(op.op);
        step->advice = std::move(op.advice);
        step->function = std::move(op.function);
        step->node = std::move(op.node);
        ++step;
      }
    };
    return Span(true,
                {now.meter, Kind::kProgram,
                 now.meter->Find(&program, program.steps.size(), describe), -1,
                 now.parallel});
  }

  // A step of the program that is running, or with -1 none in particular. If
  // `serial`, blocks pass it one at a time.
  static Span Step(int step, bool serial) {
    const Activity& now = Current();
    return Span(InProgram(), {now.meter, now.kind, now.function, step,
                              now.parallel && !serial});
  }

  // The current step's kernel has taken `rows` one by one, and given `bytes`.
  static void CountByRow(int64_t rows, int64_t bytes);

  // The thread waits for another stage.
  static Span Idle() {
    return Span(Current().meter != nullptr,
                Current().step >= 0 ? AsHelper(Current()) : Activity());
  }

  // Returns `work` for another thread to do. If this one is in an op, that
  // thread's processor time is the op's too, and to wait for it costs nothing.
  static std::function<void()> Shared(std::function<void()> work);

 private:
  Span(bool active, const Activity& activity) {
    if (active) Begin(activity);
  }

  static bool InProgram() {
    return current_.kind == Kind::kProgram && current_.function != nullptr;
  }
  static Activity AsHelper(const Activity& activity) {
    return {activity.meter, Kind::kHelper, activity.function, activity.step,
            /*parallel=*/true};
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
