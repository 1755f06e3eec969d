// SPDX-License-Identifier: Apache-2.0
// The dataset that `tf.data.experimental.vectorize` appends to a pipeline.
//
// To everything but its iterators it is the pipeline as written, so stock's
// optimizations, auto-sharding and the tf.data service work on that. The first
// iterator plans whatever they have made of it.

#include "tensorflow/core/kernels/vectorized/engine/ops/vectorized_dataset_op.h"

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/types/span.h"
#include "tensorflow/core/data/name_utils.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/graph/graph.h"
#include "tensorflow/core/kernels/vectorized/common/address_space.h"
#include "tensorflow/core/kernels/vectorized/engine/measure/threads.h"
#include "tensorflow/core/kernels/vectorized/engine/ops/measurement.h"
#include "tensorflow/core/kernels/vectorized/engine/ops/writer_throttle.h"
#include "tensorflow/core/kernels/vectorized/engine/program/kernel_call.h"
#include "tensorflow/core/kernels/vectorized/engine/segment/assemble.h"
#include "tensorflow/core/kernels/vectorized/engine/segment/stand_in_dataset.h"

namespace tensorflow {
namespace vectorized {
namespace {

using data::DatasetBase;
using data::IteratorBase;
using data::IteratorContext;

constexpr char kOp[] = "OptimizeDatasetV1000";
constexpr char kLabel[] = "vectorize";

constexpr char kFormatKey[] = "format";
constexpr char kLevelKey[] = "level";
constexpr int64_t kFormat = 3;

// It carries `SaltOf` through stock's rewrites.
constexpr char kSaltAttr[] = "_salt";

struct Salt {
  int64_t value;
  bool rewritten;
};

// For tests, in which it must not pass unseen that a pipeline runs as written.
bool MustPlan() {
  return absl::NullSafeStringView(std::getenv("TF_DATA_VECTORIZE_MUST_PLAN")) ==
         "1";
}

class VectorizedDataset : public StandInDataset {
 public:
  VectorizedDataset(const std::string& op, const DatasetBase* input,
                    std::shared_ptr<const KernelHost> host, std::string site,
                    Salt salt)
      : StandInDataset(op, input),
        host_(std::move(host)),
        site_(std::move(site)),
        salt_(salt) {}

 protected:
  std::unique_ptr<IteratorBase> MakeIteratorInternal(
      const std::string& prefix) const override;

  absl::Status AsGraphDefInternal(data::SerializationContext* ctx,
                                  DatasetGraphDefBuilder* b,
                                  Node** output) const override {
    Node* input;
    ABSL_RETURN_IF_ERROR(b->AddInputDataset(ctx, original(), &input));
    ABSL_RETURN_IF_ERROR(ctx->is_graph_rewrite() && options().slack()
                             ? AddForSlack(input, b, output)
                             : Add(input, b, output));
    if (ctx->is_graph_rewrite()) (*output)->AddAttr(kSaltAttr, salt_.value);
    return absl::OkStatus();
  }

 private:
  class Iterator;

  absl::Status Add(Node* input, DatasetGraphDefBuilder* b,
                   Node** output) const {
    const AttrValue no_functions =
        b->BuildAttrValue(absl::Span<const NameAttrList>());
    return b->AddDataset(
        this, {input},
        {{"row_functions", no_functions},
         {"block_functions", no_functions},
         {"block_rows", b->BuildAttrValue(absl::Span<const int64_t>())}},
        output);
  }

  // Stock's slack pass looks for the last `prefetch` past ops of a few exact
  // names. A label gives one of those our kernel, in a graph that is never
  // stored.
  absl::Status AddForSlack(Node* input, DatasetGraphDefBuilder* b,
                           Node** output) const {
    Node* optimizations;
    ABSL_RETURN_IF_ERROR(
        b->AddVector(std::vector<std::string>(), &optimizations));
    const core::RefCountPtr<DatasetBase> alias(new VectorizedDataset(
        "OptimizeDataset", original(), host_, site_, salt_));
    return b->AddDataset(alias.get(), {input, optimizations},
                         {{"_kernel", b->BuildAttrValue(kLabel)}}, output);
  }

  absl::StatusOr<const Assembly*> Planned(IteratorContext* ctx, int level,
                                          Measurement* measurement,
                                          absl::string_view prefix) const {
    const PlanOptions options{level, ctx->symbolic_checkpoint(),
                              !ctx->split_providers().empty(), site_,
                              measurement != nullptr};
    absl::MutexLock lock(mu_);
    const auto [entry, is_new] =
        plans_.try_emplace({level, options.symbolic_checkpoints, options.splits,
                            measurement ? measurement->key : ""});
    if (is_new && (level != kAsWritten || options.measured)) {
      // Stock keeps a rewritten pipeline only for iterators. Others, such as
      // `reduce`, get new seeds each time.
      const bool anew =
          salt_.rewritten && !absl::StartsWith(prefix, "Iterator");
      absl::StatusOr<Assembly> assembly = Assemble(
          host_->runtime(), original(), options, anew ? 0 : salt_.value);
      if (!assembly.ok() && MustPlan()) {
        plans_.erase(entry);
        return assembly.status();
      }
      LOG_IF(WARNING, !assembly.ok())
          << "An input pipeline could not be vectorized, and runs as "
          << "it was written: " << assembly.status();
      if (assembly.ok()) entry->second = *std::move(assembly);
      if (measurement != nullptr) measurement->AddPlan(entry->second.lines);
    }
    return &entry->second;
  }

  const std::shared_ptr<const KernelHost> host_;
  const std::string site_;
  const Salt salt_;
  mutable absl::Mutex mu_;
  mutable std::map<std::tuple<int, bool, bool, std::string>, Assembly> plans_;
};

// A pipeline that runs as written keeps stock's keys in a checkpoint. Those of
// a planned one lie under this iterator's prefix, so that neither is ever taken
// for the other.
class VectorizedDataset::Iterator
    : public data::DatasetIterator<VectorizedDataset> {
 public:
  Iterator(const VectorizedDataset* dataset, const std::string& parent_prefix)
      : DatasetIterator({dataset, data::name_utils::IteratorPrefix(
                                      "Vectorized", parent_prefix)}),
        parent_prefix_(parent_prefix) {}

  bool SymbolicCheckpointCompatible() const override { return true; }

  absl::Status Initialize(IteratorContext* ctx) override {
    // One in a function is made anew for each element.
    const bool inner = absl::StrContains(prefix(), "FlatMap[") ||
                       absl::StrContains(prefix(), "Interleave");
    const auto measured = inner ? nullptr : MeasuredIteration::Find(ctx);
    if (measured) {
      measurement_ = measured->measurement();
      threads_ = std::make_shared<MeteredThreads>(ctx);
    }
    if (WriterThrottle::IsNeededFor(parent_prefix_)) throttle_.emplace();
    if (measured && measured->ClaimAsWritten()) first_level_ = kAsWritten;
    if ((inner || absl::StrContains(prefix(), "SingleElement")) &&
        IsTooShortToPlan(dataset()->original())) {
      first_level_ = kAsWritten;
    }
    // To open it may draw seeds, and only the checkpoint tells the level.
    return !inner && (ctx->is_restoring() || ScopedRestore::active())
               ? absl::OkStatus()
               : Open(ctx, first_level_);
  }

 protected:
  absl::Status GetNextInternal(IteratorContext* ctx,
                               std::vector<Tensor>* out_tensors,
                               bool* end_of_sequence) override {
    ABSL_RETURN_IF_ERROR(Prepare(ctx));
    ABSL_RETURN_IF_ERROR(
        MeteredThreads::With(threads_, ctx, [&](IteratorContext* own) {
          return input_->GetNext(own, out_tensors, end_of_sequence);
        }));
    if (throttle_) throttle_->Add(*out_tensors);
    return absl::OkStatus();
  }

  absl::Status SkipInternal(IteratorContext* ctx, int num_to_skip,
                            bool* end_of_sequence, int* num_skipped) override {
    ABSL_RETURN_IF_ERROR(Prepare(ctx));
    return MeteredThreads::With(threads_, ctx, [&](IteratorContext* own) {
      return input_->Skip(own, num_to_skip, end_of_sequence, num_skipped);
    });
  }

  std::shared_ptr<data::model::Node> CreateNode(
      IteratorContext*, data::model::Node::Args args) const override {
    return data::model::MakeKnownRatioNode(std::move(args), /*ratio=*/1);
  }

  absl::Status SaveInternal(data::SerializationContext* ctx,
                            data::IteratorStateWriter* writer) override {
    // A symbolic checkpoint is brought up to date even before the restore.
    if (input_ == nullptr) return absl::OkStatus();
    if (level_ != kAsWritten) {
      ABSL_RETURN_IF_ERROR(writer->WriteScalar(prefix(), kFormatKey, kFormat));
      ABSL_RETURN_IF_ERROR(writer->WriteScalar(prefix(), kLevelKey, level_));
    }
    return SaveInput(ctx, writer, input_);
  }

  absl::Status RestoreInternal(IteratorContext* ctx,
                               data::IteratorStateReader* reader) override {
    ABSL_ASSIGN_OR_RETURN(const int level, LevelOf(*reader));
    if (input_ == nullptr || level != level_) {
      ABSL_RETURN_IF_ERROR(Open(ctx, level));
    }
    // If that level plans nothing, the keys are those of a `vectorize` with
    // only options between it and this one.
    const absl::Status status =
        MeteredThreads::With(threads_, ctx, [&](IteratorContext* own) {
          return RestoreInput(own, reader, input_);
        });
    if (level == kAsWritten || !absl::IsNotFound(status)) return status;
    return absl::NotFoundError(
        absl::StrCat("Could not restore the checkpoint of a vectorized "
                     "pipeline. It may be of one with "
                     "other stages: ",
                     status.message()));
  }

 private:
  absl::StatusOr<int> LevelOf(const data::IteratorStateReader& reader) const {
    if (!reader.Contains(prefix(), kFormatKey)) return kAsWritten;
    int64_t format, level = 1;
    ABSL_RETURN_IF_ERROR(reader.ReadScalar(prefix(), kFormatKey, &format));
    if (format > 1 && format <= kFormat) {
      ABSL_RETURN_IF_ERROR(reader.ReadScalar(prefix(), kLevelKey, &level));
    }
    if (format >= 1 && format <= kFormat &&
        absl::c_linear_search(kLevels, level))
      return level;
    return absl::FailedPreconditionError(absl::StrCat(
        "Expected the checkpoint of a vectorized pipeline to have "
        "at most format ",
        kFormat, " and one of the levels ", absl::StrJoin(kLevels, ", "),
        ", got ", format, " and ", level, ". A later release wrote it."));
  }

  absl::Status Open(IteratorContext* ctx, int level) {
    ABSL_RETURN_IF_ERROR(CheckRoomFor(0));
    ABSL_ASSIGN_OR_RETURN(
        const Assembly* const planned,
        dataset()->Planned(ctx, level, measurement_.get(), prefix()));
    const Assembly& plan = *planned;
    if (level_ != kAsWritten && !plan.has_operators)
      ctx->PurgeCheckpoint(prefix());
    std::unique_ptr<IteratorBase> opened;
    const DatasetBase& input =
        plan.dataset ? *plan.dataset : *dataset()->original();
    ABSL_RETURN_IF_ERROR(
        MeteredThreads::With(threads_, ctx, [&](IteratorContext* own) {
          return input.MakeIterator(
              own, this, plan.has_operators ? prefix() : parent_prefix_,
              &opened);
        }));
    input_ = std::move(opened);
    level_ = plan.has_operators ? level : kAsWritten;
    is_open_.store(true, std::memory_order_release);
    return absl::OkStatus();
  }

  // Opens an iterator that was made for a restore and has had none.
  //
  // A `global_shuffle` downstream reads by position, which only stock's
  // iterators can. It says so in every call, but not when the iterator is made.
  absl::Status Prepare(IteratorContext* ctx) {
    const bool by_index = ctx->index_mapper() != nullptr;
    if (!by_index && is_open_.load(std::memory_order_acquire))
      return absl::OkStatus();
    absl::MutexLock lock(mu_);
    if (input_ != nullptr && (!by_index || level_ == kAsWritten))
      return absl::OkStatus();
    return Open(ctx, by_index ? kAsWritten : first_level_);
  }

  absl::Mutex mu_;
  const std::string parent_prefix_;
  std::shared_ptr<Measurement> measurement_;
  std::shared_ptr<MeteredThreads> threads_;
  std::optional<WriterThrottle> throttle_;
  int first_level_ = kNewestLevel;
  int level_ = kAsWritten;
  std::unique_ptr<IteratorBase> input_;
  // Whether there is an `input_`, for calls that take no lock.
  std::atomic<bool> is_open_{false};
};

std::unique_ptr<IteratorBase> VectorizedDataset::MakeIteratorInternal(
    const std::string& prefix) const {
  return std::make_unique<Iterator>(this, prefix);
}

// The op's attributes are there for the sake of stored graphs, and are not
// read.
class VectorizedDatasetOp : public data::UnaryDatasetOpKernel {
 public:
  using UnaryDatasetOpKernel::UnaryDatasetOpKernel;

 private:
  void MakeDataset(OpKernelContext* ctx, DatasetBase* input,
                   DatasetBase** output) override {
    // The switch may come upon a pipeline that is vectorized already.
    if (type_string() == "_VectorizeDataset" && IsVectorized(*input)) {
      input = const_cast<DatasetBase*>(
          static_cast<VectorizedDataset*>(input)->original());
    }
    OP_REQUIRES_VALUE(auto vectorized, ctx, Vectorize(ctx, input, site_));
    *output = vectorized.release();
  }

  // The datasets that one node makes in a `flat_map` share their random
  // counters.
  const std::string site_ = NewSite();
};

REGISTER_KERNEL_BUILDER(Name(kOp).Device(DEVICE_CPU), VectorizedDatasetOp);
REGISTER_KERNEL_BUILDER(Name("_VectorizeDataset").Device(DEVICE_CPU),
                        VectorizedDatasetOp);
REGISTER_KERNEL_BUILDER(
    Name("OptimizeDataset").Device(DEVICE_CPU).Label(kLabel),
    VectorizedDatasetOp);

}  // namespace

thread_local bool ScopedRestore::active_ = false;

bool IsVectorized(const DatasetBase& dataset) {
  return dataset.type_string() == kOp;
}

std::string NewSite() {
  static std::atomic<int64_t> count{0};
  return absl::StrCat(count++);
}

absl::StatusOr<core::RefCountPtr<DatasetBase>> Vectorize(
    OpKernelContext* ctx, const DatasetBase* input, const std::string& site) {
  ABSL_ASSIGN_OR_RETURN(
      auto host,
      KernelHost::Create(ctx->function_library(),
                         FunctionLibraryDefinition(OpRegistry::Global())));
  Salt salt;
  salt.rewritten =
      TryGetNodeAttr(ctx->op_kernel().def(), kSaltAttr, &salt.value);
  if (!salt.rewritten) {
    ABSL_ASSIGN_OR_RETURN(salt.value, SaltOf(ctx, input));
  }
  return core::RefCountPtr<DatasetBase>(
      new VectorizedDataset(kOp, input, std::move(host), site, salt));
}

}  // namespace vectorized
}  // namespace tensorflow
