// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/segment/segment.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/data/dataset_utils.h"
#include "tensorflow/core/framework/resource_mgr.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/configure.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/error_at_end.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock_context.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/workers.h"
#include "tensorflow/core/kernels/vectorized/engine/segment/format1.h"
#include "tensorflow/core/kernels/vectorized/engine/segment/format2.h"
#include "tensorflow/core/kernels/vectorized/engine/segment/stand_in_dataset.h"

namespace tensorflow {
namespace vectorized {
namespace {

using data::IteratorContext;

// How many elements to ask for at once.
constexpr Demand kNextElement = {1, 1, 256};

// Parts of the names of stock's iterators that read their input on a thread.
constexpr absl::string_view kAsynchronous[] = {
    "Prefetch", "Parallel", "MapAndBatch", "ParseExample", "Snapshot"};

// What all segments of an iterator share. It is kept with the iterator's other
// resources, which outlive any one segment.
class SharedState : public ResourceBase {
 public:
  std::string DebugString() const override {
    return "The state of `vectorize`";
  }

  const std::shared_ptr<KernelStates>& kernels() const { return kernels_; }

  std::shared_ptr<WorkQueue> queue(const WorkQueue::Limits& limits) {
    absl::MutexLock lock(mu_);
    std::shared_ptr<WorkQueue> queue = queue_.lock();
    if (queue == nullptr)
      queue_ = queue = std::make_shared<WorkQueue>(limits, StartWorker);
    return queue;
  }

 private:
  absl::Mutex mu_;
  std::weak_ptr<WorkQueue> queue_;
  const std::shared_ptr<KernelStates> kernels_ =
      std::make_shared<KernelStates>();
};

// That of some function of these operators that draws random numbers, or empty.
std::string FirstRandomSite(const PlanNode& node) {
  if (node.is_stock() || !node.traits.effects) return "";
  std::string site;
  const auto look_at = [&](const Function& function) {
    if (function.program && function.program->effects.draws)
      site = function.site;
  };
  for (const Stage& stage : node.stages) look_at(stage.function);
  for (const auto& [name, function] : node.functions) look_at(function);
  if (node.inner) look_at(node.inner->function);
  if (node.inner && site.empty()) site = FirstRandomSite(*node.inner->root);
  for (const PlanPtr& input : node.inputs) {
    if (site.empty()) site = FirstRandomSite(*input);
  }
  return site;
}

class Segment : public StandInDataset {
 public:
  Segment(const DatasetBase* original, PlanPtr root, Bindings bindings,
          int level)
      : StandInDataset("VectorizedSegment", original),
        root_(std::move(root)),
        bindings_(std::make_shared<const Bindings>(std::move(bindings))),
        level_(level) {}

 protected:
  std::unique_ptr<data::IteratorBase> MakeIteratorInternal(
      const std::string& prefix) const override;

 private:
  class Iterator;

  const PlanPtr root_;
  const std::shared_ptr<const Bindings> bindings_;
  const int level_;
  const std::string site_ = FirstRandomSite(*root_);
  // As the last iterator left them, so that the next starts with full blocks.
  Memo<decltype(Runtime::sizers)> sizers_;
};

class Segment::Iterator : public data::DatasetIterator<Segment> {
 public:
  Iterator(const Segment* dataset, const std::string& consumer)
      : DatasetIterator({dataset, absl::StrCat(consumer, "::Engine")}),
        consumer_(consumer),
        stock_(this) {}

  ~Iterator() override {
    if (deregister_) deregister_();
    cancellation_.StartCancel();
    input_.Close();
    if (reading_) {
      dataset()->sizers_.Set(std::make_shared<decltype(Runtime::sizers)>(
          std::move(runtime_.sizers)));
    }
  }

  bool SymbolicCheckpointCompatible() const override { return true; }

  absl::Status Initialize(IteratorContext* ctx) override {
    absl::MutexLock lock(mu_);
    SharedState* shared = nullptr;
    const auto create = [](SharedState** state) {
      *state = new SharedState;
      return absl::OkStatus();
    };
    ABSL_RETURN_IF_ERROR(ctx->resource_mgr() == nullptr
                             ? create(&shared)
                             : ctx->resource_mgr()->LookupOrCreate<SharedState>(
                                   "tf_data", "vectorize", &shared, create));
    const core::ScopedUnref unref(shared);
    runtime_.queue = shared->queue(Configure(ctx, &runtime_));
    runtime_.kernels = shared->kernels();
    if (!dataset()->site_.empty())
      runtime_.opening = runtime_.kernels->NextOpening(dataset()->site_);
    if (const auto sizers = dataset()->sizers_.Get()) runtime_.sizers = *sizers;
    runtime_.stock = &stock_;
    if (!is_synchronous()) {
      ABSL_RETURN_IF_ERROR(RegisterCancellationCallback(
          ctx->cancellation_manager(), [this] { cancellation_.StartCancel(); },
          &deregister_));
    }
    runtime_.room.Start([this] { cancellation_.StartCancel(); });
    stock_.Update(ctx);
    if (runtime_.symbolic) {
      ABSL_RETURN_IF_ERROR(FindGenerators(*dataset()->root_));
    }
    runtime_.warm_start = ctx->warm_start() && !ctx->is_restoring();
    const absl::Status status = input_.Open(RootScope());
    runtime_.warm_start = false;
    return status;
  }

 protected:
  absl::Status GetNextInternal(IteratorContext* ctx,
                               std::vector<Tensor>* out_tensors,
                               bool* end_of_sequence) override {
    absl::MutexLock lock(mu_);
    if (!std::exchange(reading_, true)) stock_.Update(ctx);
    if (input_.held().empty()) {
      ABSL_RETURN_IF_ERROR(ReadMore(ctx));
    }
    Block* block = input_.Peek(kNextElement);
    *end_of_sequence = block->end();
    if (block->end()) {
      // Otherwise a symbolic checkpoint would read the last rows again.
      if (runtime_.symbolic) input_.Close();
      return absl::OkStatus();
    }
    if (!block->ok()) {
      absl::Status error = input_.Take(1).status();
      *end_of_sequence = UnmarkAtEnd(&error);
      return runtime_.room.Explain(error);
    }
    absl::StatusOr<std::vector<Tensor>> element = block->TakeElement(0);
    input_.Drop(1);
    ABSL_ASSIGN_OR_RETURN(*out_tensors, std::move(element));
    return absl::OkStatus();
  }

  std::shared_ptr<data::model::Node> CreateNode(
      IteratorContext*, data::model::Node::Args args) const override {
    return data::model::MakeUnknownRatioNode(std::move(args));
  }

  absl::Status SaveInternal(data::SerializationContext* ctx,
                            data::IteratorStateWriter* writer) override {
    absl::MutexLock lock(mu_);
    // Cancelling may have cost rows.
    if (cancellation_.IsCancelled())
      return runtime_.room.Explain(Block::Cancelled().status());
    const bool ended = !input_.held().empty() && input_.held().front().end();
    if (!ctx->symbolic_checkpoint() && !ended &&
        dataset()->root_->traits.unsaved_state) {
      ABSL_RETURN_IF_ERROR(
          ctx->HandleCheckExternalStateStatus(dataset()->CheckExternalState()));
    }
    auto saved = std::make_shared<Saved>();
    stock_.serialization = ctx;
    if (!dataset()->site_.empty()) {
      saved->Put("salt", static_cast<int64_t>(runtime_.opening.salt));
      saved->Put("opening", runtime_.opening.count);
    }
    for (size_t i = 0; i < generators_.size(); ++i)
      saved->Put(GeneratorKey(i), generators_[i]->position());
    ABSL_RETURN_IF_ERROR(OffPythonsThread([&] {
      const absl::Status status = input_.Save(kRoot, saved.get());
      if (status.ok() || !ended) return status;
      // At the end, stock may have let go of the iterators that would refuse.
      input_.Close();
      return input_.Save(kRoot, saved.get());
    }));
    return WriteSaved(std::move(saved), prefix(), ctx->symbolic_checkpoint(),
                      writer);
  }

  absl::Status RestoreInternal(IteratorContext* ctx,
                               data::IteratorStateReader* reader) override {
    absl::MutexLock lock(mu_);
    stock_.Update(ctx);
    reading_ = false;
    absl::StatusOr<SavedPtr> saved = ReadSaved(ctx, prefix(), reader);
    if (dataset()->level_ == 1 && absl::IsNotFound(saved.status())) {
      ABSL_ASSIGN_OR_RETURN(
          Saved root, ReadFormat1(ctx, reader, *dataset()->root_, consumer_));
      auto converted = std::make_shared<Saved>();
      converted->Put(kRoot, std::move(root));
      saved = converted;
    }
    ABSL_RETURN_IF_ERROR(saved.status());
    if ((*saved)->Has("salt")) {
      ABSL_ASSIGN_OR_RETURN(runtime_.opening.salt, (*saved)->GetInt("salt"));
      ABSL_ASSIGN_OR_RETURN(runtime_.opening.count,
                            (*saved)->GetCount("opening"));
      runtime_.kernels->SetOpening(dataset()->site_, runtime_.opening);
    }
    ABSL_RETURN_IF_ERROR(runtime_.room.Explain(OffPythonsThread(
        [&] { return input_.Restore(kRoot, **saved, RootScope()); })));
    for (size_t i = 0; i < generators_.size(); ++i) {
      if (!(*saved)->Has(GeneratorKey(i))) break;
      ABSL_ASSIGN_OR_RETURN(const int64_t position,
                            (*saved)->GetCount(GeneratorKey(i)));
      generators_[i]->SkipTo(position);
    }
    return absl::OkStatus();
  }

 private:
  static constexpr char kRoot[] = "root";

  static std::string GeneratorKey(int index) {
    return absl::StrCat("draws_", index);
  }

  absl::Status FindGenerators(const PlanNode& node) {
    if (node.is_stock()) return absl::OkStatus();
    if (const int binding = node.Binding("seed_generator"); binding >= 0) {
      const Tensor& handle = (*dataset()->bindings_)[binding];
      ABSL_ASSIGN_OR_RETURN(generators_.emplace_back(),
                            EpochSeeds::Find(&stock_, handle));
    }
    for (const PlanPtr& input : node.inputs)
      ABSL_RETURN_IF_ERROR(FindGenerators(*input));
    return absl::OkStatus();
  }

  absl::Status ReadMore(IteratorContext* ctx) {
    runtime_.room.Update();
    // tf.distribute cancels a call by another manager than made the iterator.
    std::function<void()> deregister = [] {};
    const absl::Status live = RegisterCancellationCallback(
        ctx->cancellation_manager(), [this] { cancellation_.StartCancel(); },
        &deregister);
    if (!live.ok() && !is_synchronous()) return live;
    const absl::Status status = OffPythonsThread([&] {
      input_.Peek(kNextElement);
      return absl::OkStatus();
    });
    deregister();
    return status;
  }

  // Stock cancels an iterator even for a restore that it then refuses. Only
  // those that have threads take notice.
  bool is_synchronous() const {
    return !dataset()->root_->traits.asynchronous &&
           absl::c_none_of(kAsynchronous, [&](absl::string_view name) {
             return absl::StrContains(consumer_, name);
           });
  }

  // Calls `work`, on another thread if it may call Python, or if a signal could
  // make it fail. Signals go to the main thread, and break off its waits.
  absl::Status OffPythonsThread(absl::FunctionRef<absl::Status()> work) const {
    const Traits& traits = dataset()->root_->traits;
    if (!traits.calls_python &&
        !(traits.may_wait && syscall(SYS_gettid) == getpid())) {
      return work();
    }
    absl::Status status;
    ABSL_RETURN_IF_ERROR(RunOnWorker([&] { status = work(); }));
    return status;
  }

  Scope RootScope() {
    return {dataset()->root_.get(), dataset()->bindings_, &runtime_,
            &cancellation_, consumer_};
  }

  const std::string consumer_;
  absl::Mutex mu_;
  StockContext stock_;
  Runtime runtime_;
  CancellationManager cancellation_;
  std::function<void()> deregister_;
  // Those of its operators. A symbolic checkpoint has these as they were at a
  // mark, and other iterators may have drawn from them since.
  std::vector<std::unique_ptr<EpochSeeds>> generators_;
  Input input_;
  bool reading_ = false;
};

std::unique_ptr<data::IteratorBase> Segment::MakeIteratorInternal(
    const std::string& prefix) const {
  return std::make_unique<Iterator>(this, prefix);
}

}  // namespace

core::RefCountPtr<data::DatasetBase> MakeSegment(
    const data::DatasetBase* original, PlanPtr root, Bindings bindings,
    int level) {
  core::RefCountPtr<data::DatasetBase> segment(
      new Segment(original, std::move(root), std::move(bindings), level));
  segment->Initialize(original->metadata());
  return segment;
}

}  // namespace vectorized
}  // namespace tensorflow
