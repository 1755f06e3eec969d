// SPDX-License-Identifier: Apache-2.0
// Follows a stage's work to the threads that stock's iterators hand it to.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_THREADS_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_THREADS_H_

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/engine/measure/meter.h"
#include "tensorflow/core/platform/threadpool_interface.h"

namespace tensorflow {
namespace vectorized {

class MeteredThreads final : public ThreadFactory,
                             public thread::ThreadPoolInterface {
 public:
  explicit MeteredThreads(data::IteratorContext* ctx)
      : factory_(ctx->thread_factory()), pool_(ctx->thread_pool()) {}

  using Work = std::function<void()>;

  // Calls `call` with `ctx`, changed to use `threads` unless that is null. They
  // must outlive the iterators that get them.
  template <typename F>
  static absl::Status With(const std::shared_ptr<MeteredThreads>& threads,
                           data::IteratorContext* ctx, F call) {
    if (threads == nullptr) return call(ctx);
    data::IteratorContext::Params params(ctx);
    params.restored_element_count = ctx->restored_element_count();
    params.runner = [runner = std::move(params.runner)](Work work) {
      runner(ForThisStage(std::move(work), Span::Kind::kClosure));
    };
    params.thread_factory = threads;
    if (threads->pool_ != nullptr) params.thread_pool = threads.get();
    data::IteratorContext own(std::move(params));
    const absl::Status status = call(&own);
    ctx->MergeCheckpoint(own.checkpoint());
    return status;
  }

  std::unique_ptr<Thread> StartThread(const std::string& name,
                                      Work work) override {
    work = ForThisStage(std::move(work), Span::Kind::kThread);
    // An iterator's context need not have a factory.
    if (factory_) return factory_->StartThread(name, std::move(work));
    return std::unique_ptr<Thread>(
        Env::Default()->StartThread({}, name, std::move(work)));
  }

  void Schedule(Work work) override {
    pool_->Schedule(ForThisStage(std::move(work), Span::Kind::kThread));
  }
  int NumThreads() const override { return pool_->NumThreads(); }
  int CurrentThreadId() const override { return pool_->CurrentThreadId(); }

 private:
  static Work ForThisStage(Work work, Span::Kind kind) {
    Meter* const stage = Span::Current().meter;
    if (stage == nullptr) return work;
    return [meter = stage->shared_from_this(), kind, work = std::move(work)] {
      // It may be called at once, by the stage itself.
      const Span span(
          Span::Current().meter == meter.get() && !meter->works_ahead
              ? nullptr
              : meter.get(),
          kind,
          /*parallel=*/kind == Span::Kind::kClosure && meter->works_ahead);
      work();
    };
  }

  const std::shared_ptr<ThreadFactory> factory_;
  thread::ThreadPoolInterface* const pool_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_THREADS_H_
