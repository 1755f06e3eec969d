// SPDX-License-Identifier: Apache-2.0
// The dataset behind `rebatch` with a `batch_mode`, which regroups rows and
// keeps, drops or pads a short last batch.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/data/name_utils.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/common/checkpoint.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/rows/batch_columns.h"
#include "tensorflow/core/kernels/vectorized/rows/dataset_function.h"
#include "tensorflow/core/kernels/vectorized/rows/row_count.h"
#include "tensorflow/core/kernels/vectorized/rows/unary_dataset.h"

namespace tensorflow {
namespace vectorized {
namespace {

using data::DatasetBase;
using data::IteratorBase;
using data::IteratorContext;

constexpr char kDatasetType[] = "AdjustBatch";
constexpr char kOp[] = "Rebatch";
constexpr char kBatchMode[] = "batch_mode";
constexpr char kWithMask[] = "with_mask";
constexpr char kRowsPerInput[] = "rows_per_input";

constexpr char kEnded[] = "ended";
constexpr char kSizeIndex[] = "size_index";
constexpr char kOffset[] = "offset";
constexpr char kCurrent[] = "current";
constexpr char kEmpty[] = "empty";

using Batch = std::vector<Column>;

struct Arguments {
  bool drop() const { return mode == "drop"; }
  bool pad() const { return mode == "pad"; }

  std::string mode;
  bool with_mask;
  int64_t rows_per_input;
  std::vector<int64_t> sizes;
  std::vector<Tensor> padding;
};

struct Extent {
  absl::int128 batches;
  absl::int128 rows;
};

// What is yielded from `rows` rows, of which there is at least one.
Extent Measure(const Arguments& args, int64_t rows) {
  const absl::int128 cycle = absl::c_accumulate(args.sizes, absl::int128(0));
  Extent extent{rows / cycle * args.sizes.size(), rows};
  absl::int128 left = rows % cycle;
  for (const int64_t size : args.sizes) {
    if (size > left) {
      if (left > 0 && !args.drop()) ++extent.batches;
      if (left > 0 && args.pad()) extent.rows += size - left;
      if (args.drop()) extent.rows -= left;
      break;
    }
    ++extent.batches;
    left -= size;
  }
  return extent;
}

class AdjustBatchDataset : public UnaryDataset, public RowCounter {
 public:
  AdjustBatchDataset(OpKernelContext* ctx, const DatasetBase* input,
                     OutputSpec spec, Arguments args)
      : UnaryDataset(ctx, input, std::move(spec)), args_(std::move(args)) {}

  int64_t CardinalityInternal(data::CardinalityOptions options) const override {
    return Count(options, &Extent::batches);
  }
  int64_t RowCount(data::CardinalityOptions options) const override {
    return Count(options, &Extent::rows);
  }

 protected:
  std::unique_ptr<IteratorBase> MakeIteratorInternal(
      const std::string& prefix) const override;

  absl::Status AsGraphDefInternal(data::SerializationContext* ctx,
                                  DatasetGraphDefBuilder* b,
                                  Node** output) const override {
    Node *input_node, *sizes;
    ABSL_RETURN_IF_ERROR(b->AddInputDataset(ctx, input(), &input_node));
    ABSL_RETURN_IF_ERROR(b->AddVector(args_.sizes, &sizes));
    std::vector<Node*> padding;
    DataTypeVector types;
    for (const Tensor& value : args_.padding) {
      ABSL_RETURN_IF_ERROR(b->AddTensor(value, &padding.emplace_back()));
      types.push_back(value.dtype());
    }
    return b->AddDataset(
        this, {{0, input_node}, {1, sizes}}, {{2, padding}},
        {{kBatchMode, b->BuildAttrValue(args_.mode)},
         {"Tpadding_values", b->BuildAttrValue(types)},
         {kWithMask, b->BuildAttrValue(args_.with_mask)},
         {kRowsPerInput, b->BuildAttrValue(args_.rows_per_input)}},
        output);
  }

 private:
  class Iterator;

  int64_t Count(data::CardinalityOptions options,
                absl::int128 Extent::* what) const {
    const int64_t rows = CountRows(input(), args_.rows_per_input, options);
    if (rows <= 0) return rows;
    const absl::int128 count = Measure(args_, rows).*what;
    return count > std::numeric_limits<int64_t>::max()
               ? data::kUnknownCardinality
               : static_cast<int64_t>(count);
  }

  const Arguments args_;
};

class AdjustBatchDataset::Iterator
    : public data::DatasetIterator<AdjustBatchDataset> {
 public:
  using DatasetIterator::DatasetIterator;

  bool SymbolicCheckpointCompatible() const override { return true; }

  absl::Status Initialize(IteratorContext* ctx) override {
    absl::MutexLock lock(mu_);
    return dataset()->input()->MakeIterator(ctx, this, prefix(), &input_);
  }

 protected:
  absl::Status GetNextInternal(IteratorContext* ctx,
                               std::vector<Tensor>* out_tensors,
                               bool* end_of_sequence) override {
    absl::MutexLock lock(mu_);
    *end_of_sequence = ended_;
    if (ended_) return absl::OkStatus();
    const int64_t size = args().sizes[size_index_];
    size_index_ = (size_index_ + 1) % args().sizes.size();

    // As in `unbatch().batch()`, an error costs the rows gathered before it.
    std::vector<Piece> pieces;
    int64_t rows = 0;
    while (rows < size || (size == 0 && empty_.empty())) {
      ABSL_RETURN_IF_ERROR(Fetch(ctx));
      if (ended_) break;
      const int64_t left = (*current_)[0].rows() - offset_;
      const int64_t taken = std::min(left, size - rows);
      pieces.push_back({current_, offset_, offset_ + taken});
      rows += taken;
      offset_ += taken;
      if (taken == left) Release(ctx);
    }
    *end_of_sequence = ended_ && (rows == 0 || args().drop());
    if (*end_of_sequence) return absl::OkStatus();

    const int64_t padding_rows = args().pad() ? size - rows : 0;
    std::vector<Tensor> element = empty_;
    if (size > 0) {
      ABSL_ASSIGN_OR_RETURN(element, Assemble(ctx, pieces, padding_rows));
    }
    if (args().with_mask) {
      ABSL_ASSIGN_OR_RETURN(
          Tensor mask,
          AllocateRows(ctx->allocator({}), DT_BOOL, rows + padding_rows, {}));
      std::fill_n(std::fill_n(mask.flat<bool>().data(), rows, true),
                  padding_rows, false);
      element.push_back(std::move(mask));
    }
    *out_tensors = std::move(element);
    return absl::OkStatus();
  }

  std::shared_ptr<data::model::Node> CreateNode(
      IteratorContext*, data::model::Node::Args args) const override {
    return data::model::MakeUnknownRatioNode(std::move(args));
  }

  absl::Status SaveInternal(data::SerializationContext* ctx,
                            data::IteratorStateWriter* writer) override {
    absl::MutexLock lock(mu_);
    ABSL_RETURN_IF_ERROR(writer->WriteScalar(prefix(), kEnded, ended_));
    if (ended_) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(SaveInput(ctx, writer, input_));
    ABSL_RETURN_IF_ERROR(
        writer->WriteScalar(prefix(), kSizeIndex, size_index_));
    ABSL_RETURN_IF_ERROR(
        writer->WriteScalar(prefix(), kOffset, current_ ? offset_ : -1));
    ABSL_RETURN_IF_ERROR(WriteTensors(writer, prefix(), kEmpty, empty_));
    // A symbolic checkpoint has the input as it was before `current_`.
    if (current_ == nullptr || ctx->symbolic_checkpoint()) {
      return absl::OkStatus();
    }
    std::vector<Tensor> element;
    for (const Column& c : *current_) element.push_back(Encoded(c));
    return WriteTensors(writer, prefix(), kCurrent, element);
  }

  absl::Status RestoreInternal(IteratorContext* ctx,
                               data::IteratorStateReader* reader) override {
    absl::MutexLock lock(mu_);
    int64_t ended, offset;
    ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kEnded, &ended));
    ended_ = ended;
    current_.reset();
    if (ended_) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(RestoreInput(ctx, reader, input_));
    ABSL_RETURN_IF_ERROR(
        reader->ReadScalar(prefix(), kSizeIndex, &size_index_));
    ABSL_RETURN_IF_ERROR(
        CheckRestored(prefix(), kSizeIndex, size_index_, args().sizes.size()));
    ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kOffset, &offset));
    ABSL_ASSIGN_OR_RETURN(empty_, ReadTensors(ctx, reader, prefix(), kEmpty));
    if (offset < 0) return absl::OkStatus();
    if (ctx->symbolic_checkpoint()) {
      ABSL_RETURN_IF_ERROR(Fetch(ctx));
    } else {
      ABSL_ASSIGN_OR_RETURN(const auto element,
                            ReadTensors(ctx, reader, prefix(), kCurrent));
      ABSL_RETURN_IF_ERROR(Hold(ctx, element));
    }
    offset_ = offset;
    return CheckRestored(prefix(), kOffset, offset,
                         current_ ? (*current_)[0].rows() : 0);
  }

 private:
  struct Piece {
    std::shared_ptr<const Batch> batch;
    int64_t begin;
    int64_t end;
  };

  const Arguments& args() const { return dataset()->args_; }

  // Reads on until there is a current input, or sets `ended_`.
  absl::Status Fetch(IteratorContext* ctx) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    while (current_ == nullptr) {
      if (ctx->cancellation_manager() != nullptr &&
          ctx->cancellation_manager()->IsCancelled()) {
        return absl::CancelledError("Iterator was cancelled");
      }
      std::vector<Tensor> element;
      bool ended = false;
      absl::Status status;
      deferred_.Call(ctx, [&, &input = *input_](IteratorContext* inner) {
        status = input.GetNext(inner, &element, &ended);
      });
      if (status.ok() && !ended) status = Hold(ctx, element);
      if (current_ == nullptr) deferred_.Commit(ctx);
      ABSL_RETURN_IF_ERROR(status);
      if ((ended_ = ended)) break;
    }
    return absl::OkStatus();
  }

  // Makes `element` the current input if it has rows.
  absl::Status Hold(IteratorContext* ctx, const std::vector<Tensor>& element)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    const size_t expected = dataset()->input()->output_dtypes().size();
    if (element.size() != expected) {
      return absl::InvalidArgumentError(absl::StrCat(
          kOp, ": expected ", expected, " components, got ", element.size()));
    }
    ABSL_ASSIGN_OR_RETURN(Batch batch, DecodeBatch(kOp, element));
    if (batch[0].rows() == 0) return absl::OkStatus();
    auto held = std::make_shared<const Batch>(std::move(batch));
    if (empty_.empty() && absl::c_linear_search(args().sizes, 0)) {
      ABSL_ASSIGN_OR_RETURN(empty_, Assemble(ctx, {{held, 0, 0}}, 0));
    }
    current_ = std::move(held);
    offset_ = 0;
    return absl::OkStatus();
  }

  void Release(IteratorContext* ctx) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    current_.reset();
    deferred_.Commit(ctx);
  }

  absl::StatusOr<std::vector<Tensor>> Assemble(IteratorContext* ctx,
                                               absl::Span<const Piece> pieces,
                                               int64_t padding_rows) const {
    std::vector<Tensor> element;
    std::vector<RowRange> ranges;
    for (size_t i = 0; i < pieces[0].batch->size(); ++i) {
      ranges.clear();
      for (const auto& [batch, begin, end] : pieces) {
        ranges.push_back({&(*batch)[i], begin, end});
      }
      absl::StatusOr<Tensor> tensor =
          JoinRows(ctx->allocator({}), ranges, padding_rows,
                   args().pad() ? &args().padding[i] : nullptr);
      ABSL_RETURN_IF_ERROR(InComponent(kOp, i, tensor.status()));
      element.push_back(*std::move(tensor));
    }
    return element;
  }

  absl::Mutex mu_;
  std::unique_ptr<IteratorBase> input_ ABSL_GUARDED_BY(mu_);
  DeferredCheckpoint deferred_ ABSL_GUARDED_BY(mu_);
  bool ended_ ABSL_GUARDED_BY(mu_) = false;
  int64_t size_index_ ABSL_GUARDED_BY(mu_) = 0;
  // The input whose rows from `offset_` on are still to come, if any.
  std::shared_ptr<const Batch> current_ ABSL_GUARDED_BY(mu_);
  int64_t offset_ ABSL_GUARDED_BY(mu_) = 0;
  // What a size of 0 yields: the first input, without its rows.
  std::vector<Tensor> empty_ ABSL_GUARDED_BY(mu_);
};

std::unique_ptr<IteratorBase> AdjustBatchDataset::MakeIteratorInternal(
    const std::string& prefix) const {
  return std::make_unique<Iterator>(Iterator::Params{
      this, data::name_utils::IteratorPrefix(kDatasetType, prefix)});
}

class AdjustBatchDatasetOp : public data::UnaryDatasetOpKernel {
 public:
  explicit AdjustBatchDatasetOp(OpKernelConstruction* ctx)
      : UnaryDatasetOpKernel(ctx) {
    OP_REQUIRES_OK(ctx, spec_.Read(ctx));
    OP_REQUIRES_OK(ctx, ctx->GetAttr(kBatchMode, &attrs_.mode));
    OP_REQUIRES_OK(ctx, ctx->GetAttr(kWithMask, &attrs_.with_mask));
    OP_REQUIRES_OK(ctx, ctx->GetAttr(kRowsPerInput, &attrs_.rows_per_input));
  }

 private:
  void MakeDataset(OpKernelContext* ctx, DatasetBase* input,
                   DatasetBase** output) override {
    OP_REQUIRES_VALUE(Arguments args, ctx, ReadArguments(ctx, input));
    *output = new AdjustBatchDataset(ctx, input, spec_, std::move(args));
  }

  absl::StatusOr<Arguments> ReadArguments(OpKernelContext* ctx,
                                          const DatasetBase* input) const {
    Arguments args = attrs_;
    const Tensor& sizes = ctx->input(1);
    const int64_t* first = static_cast<const int64_t*>(sizes.data());
    args.sizes.assign(first, first + sizes.NumElements());
    if (sizes.dims() > 1 || args.sizes.empty() ||
        *absl::c_min_element(args.sizes) < 0 ||
        *absl::c_max_element(args.sizes) == 0) {
      return absl::InvalidArgumentError(absl::StrCat(
          kOp,
          ": expected `batch_size` to be a positive scalar, or a vector "
          "with a positive size and no negative one, got ",
          sizes.DebugString(/*num_values=*/10)));
    }
    const size_t components = input->output_dtypes().size();
    if (components == 0 || spec_.types.size() != components + args.with_mask) {
      return absl::InvalidArgumentError(
          absl::StrCat(kOp, ": expected ", components + args.with_mask,
                       " output_types, got ", spec_.types.size()));
    }
    ABSL_ASSIGN_OR_RETURN(args.padding, InputTensors(ctx, "padding_values"));
    if (args.padding.size() != (args.pad() ? components : 0)) {
      return absl::InvalidArgumentError(
          absl::StrCat(kOp, ": expected ", args.pad() ? components : 0,
                       " padding values, got ", args.padding.size()));
    }
    for (const Tensor& value : args.padding) {
      if (value.dims() != 0) {
        return absl::InvalidArgumentError(
            absl::StrCat(kOp, ": expected scalar padding values, got shape ",
                         value.shape().DebugString()));
      }
    }
    return args;
  }

  OutputSpec spec_;
  Arguments attrs_;
};

REGISTER_KERNEL_BUILDER(Name("RebatchDatasetV1000").Device(DEVICE_CPU),
                        AdjustBatchDatasetOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
