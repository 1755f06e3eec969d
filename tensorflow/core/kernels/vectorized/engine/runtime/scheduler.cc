// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/runtime/scheduler.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/synchronization/mutex.h"

namespace tensorflow {
namespace vectorized {

Scheduler::~Scheduler() {
  {
    absl::MutexLock lock(mu_);
    stopping_ = true;
    wake_.SignalAll();
  }
  threads_.clear();
}

void Scheduler::Remove(Client* client) {
  clients_.erase(std::remove(clients_.begin(), clients_.end(), client),
                 clients_.end());
}

Scheduler::Client* Scheduler::FindWork() const {
  if (cold_nanoseconds_ > 0) return nullptr;
  for (Client* client : clients_) {
    if (client->HasWork()) return client;
  }
  return nullptr;
}

// One thread is called at a time. As it starts on its work, it calls the next.
void Scheduler::Grow() {
  if (calling_ || FindWork() == nullptr) return;
  if (idle_ > 0) {
    calling_ = signalled_ = true;
    wake_.Signal();
  } else if (std::shared_ptr<void> thread = start_([this] { Serve(); })) {
    calling_ = true;
    threads_.push_back(std::move(thread));
  }
}

void Scheduler::Serve() {
  absl::MutexLock lock(mu_);
  while (!stopping_) {
    calling_ = false;
    while (Client* client = FindWork()) client->Work();
    ++idle_;
    while (!stopping_ && !std::exchange(signalled_, false)) wake_.Wait(&mu_);
    --idle_;
  }
}

bool Scheduler::HasThread(Pool pool) const {
  return pool == Pool::kUnbounded ||
         (running_ < limits_.threads &&
          (pool == Pool::kExplicit || autotuned_ < limits_.autotuned_threads));
}

void Scheduler::UseThread(Pool pool, int count) {
  if (pool != Pool::kUnbounded) running_ += count;
  if (pool == Pool::kAutotuned) autotuned_ += count;
}

}  // namespace vectorized
}  // namespace tensorflow
