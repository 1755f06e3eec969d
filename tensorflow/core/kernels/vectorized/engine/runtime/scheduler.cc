// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/runtime/scheduler.h"

#include "absl/synchronization/mutex.h"

namespace tensorflow {
namespace vectorized {

Scheduler::~Scheduler() {
  {
    absl::MutexLock lock(mu_);
    stopping_ = true;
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

void Scheduler::Grow() {
  if (idle_ > 0 || FindWork() == nullptr) return;
  ++idle_;
  threads_.push_back(start_([this] { Serve(); }));
}

void Scheduler::Serve() {
  absl::MutexLock lock(mu_);
  const absl::Condition called(
      +[](Scheduler* self) {
        return self->stopping_ || self->FindWork() != nullptr;
      },
      this);
  while (true) {
    mu_.Await(called);
    if (stopping_) return;
    --idle_;
    FindWork()->Work();
    ++idle_;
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
