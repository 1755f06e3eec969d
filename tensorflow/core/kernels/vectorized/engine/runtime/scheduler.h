// SPDX-License-Identifier: Apache-2.0
// The threads and the memory that all operators of an iterator share.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_SCHEDULER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_SCHEDULER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "absl/synchronization/mutex.h"

namespace tensorflow {
namespace vectorized {

class Scheduler {
 public:
  // Something that has work for other threads. Both are called under `mu()`.
  class Client {
   public:
    virtual bool HasWork() const = 0;
    // Does one piece of it, with the lock released meanwhile.
    virtual void Work() = 0;

   protected:
    ~Client() = default;
  };

  struct Limits {
    // How many threads may run functions at once: for all stages, and for those
    // that name no number themselves.
    int threads;
    int autotuned_threads;
    // What may be held ahead of the consumer.
    int64_t bytes;
  };

  // How a stage counts against the limits.
  enum class Pool { kAutotuned, kExplicit, kUnbounded };

  // Starts a thread, which destroying the result joins. It gives null if there
  // is no room for one, and the consumer then does the work.
  using StartThread =
      std::function<std::shared_ptr<void>(std::function<void()>)>;

  Scheduler(const Limits& limits, StartThread start)
      : limits_(limits), start_(std::move(start)) {}
  ~Scheduler();

  const Limits& limits() const { return limits_; }

  // Guards the scheduling state of the clients too. All below need it held.
  absl::Mutex& mu() { return mu_; }

  void Add(Client* client) { clients_.push_back(client); }
  void Remove(Client* client);

  // If there is work, wakes a thread, or starts one if all are busy. So a
  // thread that waits for a file or for another operator holds up no one else.
  // Whoever may have made work possible calls this before it lets go of the
  // lock.
  void Grow();

  // Until a millisecond's work has been done, the consumer does it all.
  void CountWork(int64_t nanoseconds) { cold_nanoseconds_ -= nanoseconds; }
  void WarmUp() { cold_nanoseconds_ = 0; }

  bool HasThread(Pool pool) const;
  // `count` is 1 to take a thread, and -1 to give it back.
  void UseThread(Pool pool, int count);

  int running() const { return running_; }

  bool HasRoomFor(int64_t bytes) const {
    return bytes_ + bytes <= limits_.bytes;
  }
  void Hold(int64_t bytes) { bytes_ += bytes; }

 private:
  Client* FindWork() const;
  void Serve();

  const Limits limits_;
  const StartThread start_;
  absl::Mutex mu_;
  std::vector<Client*> clients_;
  std::vector<std::shared_ptr<void>> threads_;
  absl::CondVar wake_;
  int idle_ = 0;
  // Whether a thread is on its way, and whether an idle one is to be that one.
  bool calling_ = false;
  bool signalled_ = false;
  bool stopping_ = false;
  int64_t cold_nanoseconds_ = 1'000'000;
  int running_ = 0;
  int autotuned_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_RUNTIME_SCHEDULER_H_
