// SPDX-License-Identifier: Apache-2.0
// Checks the queue's order, threads and limits, and the sizes of blocks.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/block_sizer.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/test_threads.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/work_queue.h"

namespace tensorflow {
namespace vectorized {
namespace {

using Lane = WorkQueue::Lane;
using Lock = WorkQueue::Lock;
using Pool = WorkQueue::Pool;

class TestJob final : public WorkQueue::Job {
 public:
  explicit TestJob(std::function<void(Lock*)> run) : run_(std::move(run)) {}

 private:
  void Run(Lock* lock) override { run_(lock); }

  const std::function<void(Lock*)> run_;
};

// Runs bursts of 64 jobs, each of which waits until `together` have run at
// once. Threads thus fall idle and are woken again.
void TestLimit(Pool pool, int width, int together) {
  constexpr int kJobs = 64;
  Lane lane(pool, width);
  std::atomic<int> threads = 0;
  absl::CondVar changed;
  int running = 0, most = 0, left = 0;
  const auto run = [&](Lock* lock) {
    most = std::max(most, ++running);
    changed.SignalAll();
    while (most < together) lock->Wait(&changed);
    --running;
    if (--left == 0) changed.SignalAll();
  };
  std::deque<TestJob> jobs(kJobs, TestJob(run));
  WorkQueue queue({/*threads=*/4, /*autotuned_threads=*/2, /*bytes=*/100},
                  [&](std::function<void()> work) {
                    ++threads;
                    return StartTestThread(std::move(work));
                  });
  Lock lock(&queue);
  for (int burst = 0; burst < 50; ++burst) {
    most = 0;
    left = kJobs;
    for (TestJob& job : jobs) queue.Push(&job, &lane, {0, queue.NextPlace()});
    while (left > 0) lock.Wait(&changed);
    CHECK_EQ(most, together);
  }
  CHECK_EQ(threads, together);
}

void TestOrderAndRoom() {
  Lane first(Pool::kExplicit, 1), second(Pool::kAutotuned, 1);
  absl::CondVar ran;
  std::vector<int> order;
  std::deque<TestJob> jobs;
  for (int i = 0; i < 5; ++i) {
    jobs.emplace_back([&, i](Lock*) {
      order.push_back(i);
      ran.Signal();
    });
  }
  WorkQueue queue({1, 1, /*bytes=*/100}, StartTestThread);
  Lock lock(&queue);
  queue.Hold(70);
  queue.Push(&jobs[0], &first, {0, 0}, /*room=*/31);
  queue.Push(&jobs[1], &first, {2, 0}, /*room=*/30);
  queue.Push(&jobs[2], &second, {1, 9});
  queue.Push(&jobs[3], &first, {0, 1});
  queue.Push(&jobs[4], &second, {3, 0});
  queue.Remove(&jobs[3]);
  queue.Push(&jobs[4], &first, {1, 8});
  while (order.size() < 3) lock.Wait(&ran);
  CHECK(order == std::vector<int>({4, 2, 1}));
  CHECK(jobs[0].queued());
  queue.Hold(-70);
  while (order.size() < 4) lock.Wait(&ran);
  CHECK_EQ(order.back(), 0);
}

void TestConsumerWorksAlone() {
  Lane lane(Pool::kAutotuned, 1);
  int runs = 0, tries = 0;
  TestJob job([&](Lock*) { ++runs; });
  WorkQueue queue({1, 1, 1}, [&](std::function<void()>) {
    ++tries;
    return nullptr;
  });
  {
    const Lock lock(&queue);
    queue.Push(&job, &lane, {0, 0});
  }
  CHECK_EQ(tries, 0) << "A thread was called before there was work for it.";
  Lock lock(&queue);
  queue.WarmUp();
  lock.Unlocked([] {});
  CHECK_EQ(tries, 1);
  CHECK(queue.short_of_threads());
  CHECK(queue.TryToRun(&job, &lock));
  CHECK(!queue.TryToRun(&job, &lock));
  CHECK_EQ(runs, 1);
}

// The consumer already sleeps when a job comes for which no thread can start.
void TestSleeperTakesOver() {
  const char role = 0;
  Lane first_lane(Pool::kUnbounded, 1), second_lane(Pool::kUnbounded, 1, &role);
  absl::CondVar never;
  bool ran = false;
  TestJob second([&](Lock*) { ran = true; });
  std::atomic<int> starts = 0;
  WorkQueue queue({1, 1, 1}, [&](std::function<void()> work) {
    return starts++ == 0 ? StartTestThread(std::move(work)) : nullptr;
  });
  bool sleeps = false;
  TestJob first([&](Lock* lock) {
    while (!sleeps) lock->Unlocked(std::this_thread::yield);
    queue.Push(&second, &second_lane, {0, 0});
  });
  Lock lock(&queue);
  queue.FixRoles(true);
  queue.WarmUp();
  queue.Push(&first, &first_lane, {0, 0});
  lock.Unlocked([] {});
  sleeps = true;
  while (!queue.TryToRun(&second, &lock)) lock.Wait(&never);
  CHECK(ran);
  CHECK(queue.short_of_threads());
}

// Each role's jobs run on its own threads, and never on the consumer's.
void TestRoles() {
  const char roles[2] = {};
  std::deque<Lane> lanes;
  std::deque<TestJob> jobs;
  std::set<std::thread::id> threads[2];
  absl::CondVar ran;
  int left = 0;
  for (int i = 0; i < 2; ++i) {
    lanes.emplace_back(Pool::kUnbounded, 1, &roles[i]);
    jobs.emplace_back([&, i](Lock*) {
      threads[i].insert(std::this_thread::get_id());
      --left;
      ran.Signal();
    });
  }
  WorkQueue queue({1, 1, 1}, StartTestThread);
  Lock lock(&queue);
  queue.FixRoles(true);
  for (int round = 0; round < 100; ++round) {
    left = 2;
    for (int i = 0; i < 2; ++i) {
      queue.Push(&jobs[i], &lanes[i], {0, (round + i) % 2});
      CHECK(!queue.TryToRun(&jobs[i], &lock));
    }
    while (left > 0) lock.Wait(&ran);
  }
  CHECK_EQ(threads[0].size(), 1u);
  CHECK_EQ(threads[1].size(), 1u);
  CHECK(threads[0] != threads[1]);
  queue.FixRoles(false);
  queue.Push(&jobs[0], &lanes[0], {0, 0});
  CHECK(queue.TryToRun(&jobs[0], &lock));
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
  TestLimit(Pool::kAutotuned, /*width=*/64, /*together=*/2);
  TestLimit(Pool::kExplicit, /*width=*/64, /*together=*/4);
  TestLimit(Pool::kExplicit, /*width=*/3, /*together=*/3);
  TestLimit(Pool::kUnbounded, /*width=*/64, /*together=*/64);
  TestOrderAndRoom();
  TestConsumerWorksAlone();
  TestSleeperTakesOver();
  TestRoles();
  TestBlockSizes();
}

}  // namespace

}  // namespace vectorized
}  // namespace tensorflow

int main() { tensorflow::vectorized::TestAll(); }
