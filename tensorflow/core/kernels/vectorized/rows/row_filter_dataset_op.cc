// SPDX-License-Identifier: Apache-2.0
// The dataset that keeps the rows of each batch that a predicate chooses.

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/common_runtime/input_colocation_exemption_registry.h"
#include "tensorflow/core/data/name_utils.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/rows/batch_columns.h"
#include "tensorflow/core/kernels/vectorized/rows/dataset_function.h"
#include "tensorflow/core/kernels/vectorized/rows/unary_dataset.h"

namespace tensorflow {
namespace vectorized {
namespace {

using data::DatasetBase;
using data::IteratorBase;
using data::IteratorContext;

constexpr char kRowFilterType[] = "RowFilter";
constexpr char kFilterOp[] = "Filter";
constexpr char kPredicate[] = "predicate";
constexpr char kInputEnded[] = "input_ended";

// Leaves the rows of `element` that `mask` chooses, or nothing if it has none.
absl::Status KeepRows(Allocator* allocator, const Tensor& mask,
                      std::vector<Tensor>* element) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Column> components,
                        DecodeBatch(kFilterOp, *element));
  const int64_t rows = components[0].rows();
  if (mask.NumElements() != rows) {
    return absl::InvalidArgumentError(absl::StrCat(
        kFilterOp, ": expected `predicate` to return a mask of length ", rows,
        ", one entry for each row, got length ", mask.NumElements(), "."));
  }
  const bool* keep = static_cast<const bool*>(mask.data());
  std::vector<RowRange> ranges;
  for (int64_t row = 0; row < rows; ++row) {
    if (!keep[row]) continue;
    const int64_t begin = row;
    while (row < rows && keep[row]) ++row;
    ranges.push_back({nullptr, begin, row});
  }
  if (ranges.empty()) element->clear();
  for (size_t i = 0; i < element->size(); ++i) {
    for (RowRange& range : ranges) range.source = &components[i];
    absl::StatusOr<Tensor> kept = JoinRows(allocator, ranges);
    ABSL_RETURN_IF_ERROR(InComponent(kFilterOp, i, kept.status()));
    (*element)[i] = *std::move(kept);
  }
  return absl::OkStatus();
}

class RowFilterDatasetOp : public data::UnaryDatasetOpKernel {
 public:
  explicit RowFilterDatasetOp(OpKernelConstruction* ctx)
      : UnaryDatasetOpKernel(ctx) {
    OP_REQUIRES_OK(ctx, spec_.Read(ctx));
    NameAttrList predicate;
    OP_REQUIRES_OK(ctx, ctx->GetAttr(kPredicate, &predicate));
    OP_REQUIRES_VALUE(metadata_, ctx,
                      DatasetFunction::MakeMetadata(ctx, predicate));
  }

 private:
  class Dataset;

  void MakeDataset(OpKernelContext* ctx, DatasetBase* input,
                   DatasetBase** output) override;

  OutputSpec spec_;
  DatasetFunction::Metadata metadata_;
};

class RowFilterDatasetOp::Dataset : public UnaryDataset {
 public:
  Dataset(OpKernelContext* ctx, const DatasetBase* input, OutputSpec spec,
          DatasetFunction predicate)
      : UnaryDataset(ctx, input, std::move(spec)),
        predicate_(std::move(predicate)) {}

  absl::Status CheckExternalState() const override {
    ABSL_RETURN_IF_ERROR(predicate_.captured().CheckExternalState());
    return input()->CheckExternalState();
  }

 protected:
  std::unique_ptr<IteratorBase> MakeIteratorInternal(
      const std::string& prefix) const override {
    return std::make_unique<Iterator>(Iterator::Params{
        this, data::name_utils::IteratorPrefix(kRowFilterType, prefix)});
  }

  absl::Status AsGraphDefInternal(data::SerializationContext* ctx,
                                  DatasetGraphDefBuilder* b,
                                  Node** output) const override {
    Node* input_node;
    ABSL_RETURN_IF_ERROR(b->AddInputDataset(ctx, input(), &input_node));
    std::vector<Node*> arguments;
    DataTypeVector types;
    ABSL_RETURN_IF_ERROR(
        predicate_.captured().AddToGraph(ctx, b, &arguments, &types));
    return b->AddDataset(
        this, {{0, input_node}}, {{1, arguments}},
        {{kPredicate, b->BuildAttrValue(predicate_.captured().func())},
         {"Targuments", b->BuildAttrValue(types)}},
        output);
  }

 private:
  class Iterator : public data::DatasetIterator<Dataset> {
   public:
    using DatasetIterator::DatasetIterator;

    bool SymbolicCheckpointCompatible() const override { return true; }

    absl::Status Initialize(IteratorContext* ctx) override {
      ABSL_RETURN_IF_ERROR(
          dataset()->input()->MakeIterator(ctx, this, prefix(), &input_));
      ABSL_ASSIGN_OR_RETURN(predicate_,
                            dataset()->predicate_.Instantiate(
                                data::InstantiateCapturedFunctionParams(ctx)));
      return absl::OkStatus();
    }

   protected:
    absl::Status GetNextInternal(IteratorContext* ctx,
                                 std::vector<Tensor>* out_tensors,
                                 bool* end_of_sequence) override {
      std::vector<Tensor> element;
      while (element.empty()) {
        *end_of_sequence = input_ended_;
        if (!*end_of_sequence) {
          ABSL_RETURN_IF_ERROR(input_->GetNext(ctx, &element, end_of_sequence));
        }
        if (*end_of_sequence) {
          input_ended_ = true;
          return absl::OkStatus();
        }
        ABSL_ASSIGN_OR_RETURN(const Tensor mask, Mask(ctx, element));
        ABSL_RETURN_IF_ERROR(KeepRows(ctx->allocator({}), mask, &element));
        if (element.empty() && ctx->cancellation_manager() != nullptr &&
            ctx->cancellation_manager()->IsCancelled()) {
          return absl::CancelledError("Iterator was cancelled");
        }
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
      ABSL_RETURN_IF_ERROR(ctx->HandleCheckExternalStateStatus(
          dataset()->predicate_.captured().CheckExternalState()));
      const bool ended = input_ended_;
      ABSL_RETURN_IF_ERROR(writer->WriteScalar(prefix(), kInputEnded, ended));
      return ended ? absl::OkStatus() : SaveInput(ctx, writer, input_);
    }

    absl::Status RestoreInternal(IteratorContext* ctx,
                                 data::IteratorStateReader* reader) override {
      int64_t ended;
      ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kInputEnded, &ended));
      input_ended_ = ended;
      return ended ? absl::OkStatus() : RestoreInput(ctx, reader, input_);
    }

   private:
    absl::StatusOr<Tensor> Mask(IteratorContext* ctx,
                                const std::vector<Tensor>& element) {
      std::vector<Tensor> results;
      const absl::Status status = predicate_.function->RunWithBorrowedArgs(
          ctx, element, &results, model_node());
      if (!status.ok()) return AddErrorContext(status);
      if (results.size() != 1 || results[0].dtype() != DT_BOOL ||
          results[0].dims() != 1) {
        return absl::InvalidArgumentError(absl::StrCat(
            kFilterOp, ": expected `predicate` to return one bool vector, got ",
            results.size() == 1 ? results[0].DebugString()
                                : absl::StrCat(results.size(), " tensors")));
      }
      return results[0];
    }

    std::unique_ptr<IteratorBase> input_;
    std::atomic<bool> input_ended_ = false;
    DatasetFunction::Instance predicate_;
  };

  const DatasetFunction predicate_;
};

void RowFilterDatasetOp::MakeDataset(OpKernelContext* ctx, DatasetBase* input,
                                     DatasetBase** output) {
  OP_REQUIRES_VALUE(const std::vector<Tensor> captured, ctx,
                    InputTensors(ctx, "other_arguments"));
  OP_REQUIRES_VALUE(DatasetFunction predicate, ctx,
                    DatasetFunction::Capture(ctx, metadata_, captured));
  *output = new Dataset(ctx, input, spec_, std::move(predicate));
}

REGISTER_KERNEL_BUILDER(Name("FilterDatasetV1000").Device(DEVICE_CPU),
                        RowFilterDatasetOp);
REGISTER_INPUT_COLOCATION_EXEMPTION("FilterDatasetV1000");

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
