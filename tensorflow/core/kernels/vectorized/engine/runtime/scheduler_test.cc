// SPDX-License-Identifier: Apache-2.0
// Checks the scheduler's threads and limits, and the sizes of blocks.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <thread>  // NOLINT(build/c++11)
#include <utility>

#include "absl/log/check.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/block_sizer.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/scheduler.h"

namespace tensorflow {
namespace vectorized {
namespace {

using Pool = Scheduler::Pool;

// Each piece of its work waits until `together` have run at once.
class Client : public Scheduler::Client {
 public:
  Client(Pool pool, int pieces, int together)
      : scheduler({/*threads=*/4, /*autotuned_threads=*/2, /*bytes=*/100},
                  [this](std::function<void()> work) {
                    ++threads;
                    return std::shared_ptr<std::thread>(
                        new std::thread(std::move(work)),
                        [](std::thread* thread) {
                          thread->join();
                          delete thread;
                        });
                  }),
        pool_(pool),
        together_(together),
        waiting_(pieces),
        unfinished_(pieces) {}
  virtual ~Client() = default;

  bool HasWork() const override {
    return waiting_ > 0 && scheduler.HasThread(pool_);
  }

  void Work() override {
    --waiting_;
    scheduler.UseThread(pool_, 1);
    most = std::max(most, ++running_);
    scheduler.Grow();
    const auto all_came = [this] { return most >= together_; };
    scheduler.mu().Await(absl::Condition(&all_came));
    --running_;
    --unfinished_;
    scheduler.UseThread(pool_, -1);
  }

  void Expect(int pieces) {
    waiting_ = unfinished_ = pieces;
    most = 0;
  }

  void Finish() {
    const auto done = [this] { return unfinished_ == 0; };
    scheduler.mu().Await(absl::Condition(&done));
    scheduler.Remove(this);
  }

  int threads = 0;
  int most = 0;
  Scheduler scheduler;

 private:
  const Pool pool_;
  const int together_;
  int waiting_;
  int unfinished_;
  int running_ = 0;
};

void TestLimit(Pool pool, int limit) {
  Client client(pool, /*pieces=*/64, /*together=*/limit);
  absl::MutexLock lock(client.scheduler.mu());
  client.scheduler.Add(&client);
  client.scheduler.CountWork(999'999);
  client.scheduler.Grow();
  CHECK_EQ(client.threads, 0);
  client.scheduler.CountWork(1);
  client.scheduler.Grow();
  client.Finish();
  CHECK_EQ(client.most, limit);
  CHECK_EQ(client.threads, limit);
}

// Work comes in bursts, so threads fall idle and are woken again and again.
void TestBursts() {
  constexpr int kWorkers = 64;
  Client client(Pool::kUnbounded, /*pieces=*/0, /*together=*/kWorkers);
  absl::MutexLock lock(client.scheduler.mu());
  client.scheduler.WarmUp();
  for (int burst = 0; burst < 100; ++burst) {
    client.scheduler.Add(&client);
    client.Expect(kWorkers);
    client.scheduler.Grow();
    client.Finish();
    CHECK_EQ(client.most, kWorkers);
  }
  CHECK_EQ(client.threads, kWorkers);
}

void TestThreadThatCannotStart() {
  struct Busy final : Scheduler::Client {
    bool HasWork() const override { return true; }
    void Work() override { CHECK(false); }
  } client;
  int tries = 0;
  Scheduler scheduler({1, 1, 1}, [&](std::function<void()>) {
    ++tries;
    return nullptr;
  });
  absl::MutexLock lock(scheduler.mu());
  scheduler.Add(&client);
  scheduler.WarmUp();
  scheduler.Grow();
  scheduler.Grow();
  CHECK_EQ(tries, 2);
}

void TestBudget() {
  Scheduler scheduler({1, 1, /*bytes=*/100}, nullptr);
  scheduler.Hold(70);
  CHECK(scheduler.HasRoomFor(30));
  CHECK(!scheduler.HasRoomFor(31));
  scheduler.Hold(-70);
  CHECK(scheduler.HasRoomFor(100));
}

void TestBlockSizes() {
  BlockSizer sizer;
  for (const int64_t expected : {1, 1, 2, 4, 8}) {
    CHECK_EQ(sizer.NextRows(), expected);
    sizer.Measure(expected, /*row_bytes=*/8, /*nanoseconds=*/100);
  }
  sizer.Measure(100'000, 8, 100);
  CHECK_EQ(sizer.NextRows(), BlockSizer::kMaxRows);
  CHECK_EQ(sizer.NextRows(/*bytes=*/80), 10);
  sizer.Measure(10, BlockSizer::kBytes * 3, 100);
  CHECK_EQ(sizer.NextRows(), 1);

  BlockSizer slow;
  slow.Measure(1000, 8, 1000 * BlockSizer::kNanoseconds);
  CHECK_EQ(slow.NextRows(), 1);
}

void TestAll() {
  TestLimit(Pool::kAutotuned, 2);
  TestLimit(Pool::kExplicit, 4);
  TestLimit(Pool::kUnbounded, 64);
  TestBursts();
  TestThreadThatCannotStart();
  TestBudget();
  TestBlockSizes();
}

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow

int main() { tensorflow::vectorized::TestAll(); }
