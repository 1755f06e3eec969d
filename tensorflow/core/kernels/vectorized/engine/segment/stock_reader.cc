// SPDX-License-Identifier: Apache-2.0
// Any stock iterator as an operator.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/data/dataset_utils.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/common/block_iterator.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/read_history.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/error_at_end.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock_context.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/workers.h"

namespace tensorflow {
namespace vectorized {
namespace {

using data::IteratorContext;

// Gathers what a stock iterator writes: a child for each of its prefixes.
class SavedWriter : public data::IteratorStateWriter {
 public:
  absl::Status WriteScalar(absl::string_view key, int64_t value) override {
    return WriteTensor(key, Tensor(value));
  }
  absl::Status WriteScalar(absl::string_view name, absl::string_view key,
                           int64_t value) override {
    return WriteTensor(name, key, Tensor(value));
  }
  absl::Status WriteScalar(absl::string_view key,
                           const tstring& value) override {
    return WriteTensor(key, Tensor(value));
  }
  absl::Status WriteScalar(absl::string_view name, absl::string_view key,
                           const tstring& value) override {
    return WriteTensor(name, key, Tensor(value));
  }
  absl::Status WriteTensor(absl::string_view key,
                           const Tensor& value) override {
    std::string name;
    ABSL_RETURN_IF_ERROR(data::ExtractIteratorPrefix(key, &name));
    return WriteTensor(name, key, value);
  }
  absl::Status WriteTensor(absl::string_view name, absl::string_view key,
                           const Tensor& value) override {
    children_[std::string(name)].Put(std::string(key), value);
    ++count_;
    return absl::OkStatus();
  }

  void Finish(Saved* saved) && {
    saved->AddCost(count_ / kKeysPerRow);
    for (auto& [name, child] : children_) saved->Put(name, std::move(child));
  }

 private:
  // An iterator with few keys is saved after each read.
  static constexpr int64_t kKeysPerRow = 16;

  std::map<std::string, Saved> children_;
  int64_t count_ = 0;
};

class SavedReader : public data::IteratorStateReader {
 public:
  explicit SavedReader(const Saved& saved) : saved_(saved) {}

  bool Contains(absl::string_view key) const override {
    return Contains(NameOf(key), key);
  }
  bool Contains(absl::string_view name, absl::string_view key) const override {
    return saved_.Child(std::string(name)).Has(std::string(key));
  }
  absl::Status ReadScalar(absl::string_view key,
                          int64_t* value) const override {
    return ReadScalar(NameOf(key), key, value);
  }
  absl::Status ReadScalar(absl::string_view name, absl::string_view key,
                          int64_t* value) const override {
    ABSL_ASSIGN_OR_RETURN(
        *value, saved_.Child(std::string(name)).GetInt(std::string(key)));
    return absl::OkStatus();
  }
  absl::Status ReadScalar(absl::string_view key,
                          tstring* value) const override {
    return ReadScalar(NameOf(key), key, value);
  }
  absl::Status ReadScalar(absl::string_view name, absl::string_view key,
                          tstring* value) const override {
    Tensor tensor;
    ABSL_RETURN_IF_ERROR(ReadTensor(name, key, &tensor));
    if (tensor.dtype() != DT_STRING || tensor.dims() != 0)
      return MisfitError("a string");
    *value = tensor.scalar<tstring>()();
    return absl::OkStatus();
  }
  absl::Status ReadTensor(absl::string_view key, Tensor* value) const override {
    return ReadTensor(NameOf(key), key, value);
  }
  absl::Status ReadTensor(FunctionLibraryRuntime*, absl::string_view key,
                          Tensor* value) const override {
    return ReadTensor(key, value);
  }
  absl::Status ReadTensor(absl::string_view name, absl::string_view key,
                          Tensor* value) const override {
    ABSL_ASSIGN_OR_RETURN(
        *value, saved_.Child(std::string(name)).GetTensor(std::string(key)));
    return absl::OkStatus();
  }
  absl::Status ReadTensor(FunctionLibraryRuntime*, absl::string_view name,
                          absl::string_view key, Tensor* value) const override {
    return ReadTensor(name, key, value);
  }

 private:
  static std::string NameOf(absl::string_view key) {
    std::string name;
    return data::ExtractIteratorPrefix(key, &name).ok() ? name : "";
  }

  const Saved& saved_;
};

// Those of a file of records with one size.
struct FixedLengthOrigins final : OriginTable {
  Origin At(int64_t row) const override {
    return {source.get(), row, first + row * step};
  }

  SourcePtr source;
  int64_t first;
  int64_t step;
};

Origins OriginsOfSource(const Scope& scope, const data::DatasetBase& dataset) {
  if (scope.node->def.op().empty() && !scope.node->traits.reads)
    return scope.outer.Divided(dataset.Cardinality(data::CardinalityOptions()));
  if (!absl::StartsWith(scope.node->def.op(), "FixedLengthRecordDataset") ||
      !scope.Has("filenames") ||
      scope.argument("filenames").NumElements() != 1) {
    return scope.outer.Divided(kNoLimit);
  }
  auto table = std::make_shared<FixedLengthOrigins>();
  table->source = Source::Make(Source::Kind::kRecords,
                               StringsOf(scope.argument("filenames"))[0]);
  table->first = scope.Int("header_bytes");
  table->step = scope.Int("record_bytes");
  return Origins({std::move(table)});
}

class StockReader final : public Operator {
 public:
  explicit StockReader(const Scope& scope) : Operator(scope) {
    if (!scope.runtime->symbolic) return;
    registry_ = std::make_shared<data::MemoryCheckpoint::IdRegistry>();
    symbolic_.emplace(data::MemoryCheckpoint::CreateRootCheckpoint(registry_));
  }

  absl::Status Open() override {
    data::DatasetBase* dataset;
    ABSL_RETURN_IF_ERROR(data::GetDatasetFromVariantTensor(
        (*scope().bindings)[node().dataset], &dataset));
    ABSL_RETURN_IF_ERROR(dataset->MakeIterator(Context(),
                                               scope().runtime->stock->parent(),
                                               scope().prefix, &iterator_));
    blocks_ = dynamic_cast<BlockIterator*>(iterator_.get());
    if (scope().names_rows && node().inputs.empty())
      origins_ = OriginsOfSource(scope(), *dataset);
    NoteCheckpoint();
    return absl::OkStatus();
  }

  void Read(const Demand& demand, Blocks* out) override {
    if (blocks_ != nullptr && !node().traits.needed_only) {
      const FilePlace start = blocks_->place();
      const size_t size = out->size();
      blocks_->Read(Context(), {demand.rows, demand.bytes, demand.due}, &arena_,
                    out);
      if (out->size() > size && (*out)[size].ok()) {
        history_.Add(start, (*out)[size].rows());
        if (!scope().names_rows) (*out)[size].origins() = {};
      }
    } else {
      // It may open files and give errors at any row.
      const Traits& traits = node().traits;
      const int64_t rows =
          std::min(demand.rows, traits.needed_only ? demand.need
                                : traits.reads     ? demand.due
                                                   : kNoLimit);
      if (rows == 0) return;
      ReadElements(Context(), rows, demand.bytes, out);
    }
    NoteCheckpoint();
  }

  absl::Status Save(Saved* saved) override {
    SavedWriter writer;
    if (symbolic_) {
      ABSL_RETURN_IF_ERROR(symbolic_->GetStatus());
      ABSL_RETURN_IF_ERROR(symbolic_->Save(&writer));
    } else {
      ABSL_RETURN_IF_ERROR(
          iterator_->Save(scope().runtime->stock->serialization, &writer));
    }
    std::move(writer).Finish(saved);
    if (blocks_ != nullptr || !origins_.empty())
      saved->Put(kNumber, blocks_ ? blocks_->place().number : given_rows_);
    return absl::OkStatus();
  }

  int64_t Rereadable(int64_t rows) override {
    return history_.Rereadable(rows);
  }
  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    SavedWriter writer;
    const FilePlace place = history_.Before(rows, saved);
    ABSL_RETURN_IF_ERROR(blocks_->SaveAt(place, &writer));
    saved->Put(kNumber, place.number);
    std::move(writer).Finish(saved);
    return absl::OkStatus();
  }

  absl::Status Restore(const Saved& saved) override {
    SavedReader own(saved);
    ABSL_RETURN_IF_ERROR(
        iterator_->Restore(Context(), saved.reader() ? saved.reader() : &own));
    NoteCheckpoint();
    given_rows_ = saved.GetInt(kNumber).value_or(-1);
    if (given_rows_ < 0) origins_ = {};
    if (blocks_ != nullptr && given_rows_ >= 0) blocks_->SetNumber(given_rows_);
    return ReadHistory::PassOver(saved, this);
  }

 private:
  static constexpr char kNumber[] = "row_number";

  IteratorContext* Context() {
    auto given = scope().runtime->stock->params();
    if (context_ && given == given_) return &*context_;
    IteratorContext::Params params = *(given_ = std::move(given));
    params.cancellation_manager = scope().cancellation;
    if (registry_ != nullptr) params.id_registry = registry_;
    if (scope().nested) params.split_providers.clear();
    // Timing each element for the autotuner costs more than reading it.
    if (node().inputs.empty() && !node().traits.needed_only)
      params.model = nullptr;
    if (node().generator) {
      // Its calls come one after another, and a change of thread costs more
      // than most of them.
      params.runner = [runtime = scope().runtime,
                       others = params.runner](std::function<void()> work) {
        const auto run = [&] {
          const ScopedFunctionThread thread(*runtime);
          work();
        };
        if (!RunOnWorker(run).ok()) others(std::move(work));
      };
      params.model = nullptr;
    }
    return &context_.emplace(std::move(params));
  }

  void NoteCheckpoint() {
    if (!symbolic_) return;
    symbolic_->Merge(context_->checkpoint());
    context_.reset();
  }

  void ReadElements(IteratorContext* ctx, int64_t rows, int64_t bytes,
                    Blocks* out) {
    std::vector<std::vector<Tensor>> columns(iterator_->output_dtypes().size());
    std::vector<Tensor> element;
    absl::Status status;
    for (bool end = false;
         rows > 0 && bytes > 0 && !scope().cancellation->IsCancelled();
         --rows) {
      status = iterator_->GetNext(ctx, &element, &end);
      if (!status.ok() && end) MarkAtEnd(&status);
      if (status.ok() && end) status = Block::End().status();
      if (status.ok())
        status = data::VerifyTypesMatch(iterator_->output_dtypes(), element);
      // Python may fill the same array for the next row.
      if (status.ok() && node().traits.acts)
        status = CopyBorrowed(absl::MakeSpan(element));
      if (!status.ok()) break;
      bytes -= HeldBytes(element) + element.size() * kBytesPerTensor;
      for (size_t i = 0; i < columns.size(); ++i)
        columns[i].push_back(std::move(element[i]));
    }
    if (!columns[0].empty()) {
      Block& block =
          out->emplace_back(std::vector<Column>(), origins_.From(given_rows_));
      for (auto& column : columns)
        block.columns().push_back(Column::Loose(std::move(column)));
      given_rows_ += block.rows();
    }
    if (!status.ok()) out->push_back(Block::Error(status));
  }

  std::shared_ptr<const IteratorContext::Params> given_;
  std::optional<IteratorContext> context_;
  std::shared_ptr<data::MemoryCheckpoint::IdRegistry> registry_;
  std::optional<data::MemoryCheckpoint> symbolic_;
  std::unique_ptr<data::IteratorBase> iterator_;
  BlockIterator* blocks_ = nullptr;
  ReadHistory history_;
  // Of all rows that `ReadElements` gives, and how many it has given.
  Origins origins_;
  int64_t given_rows_ = 0;
  StringArena arena_{scope().rows_are_held};
};

bool HasServiceSource(const data::DatasetBase* dataset) {
  std::vector<const data::DatasetBase*> inputs;
  return absl::StartsWith(dataset->type_string(), "DataServiceDataset") ||
         (dataset->InputDatasets(&inputs).ok() &&
          absl::c_any_of(inputs, HasServiceSource));
}

bool HasServiceSourceUnder(const PlanNode& node, const Bindings& bindings) {
  if (data::DatasetBase* dataset; node.is_stock()) {
    return data::GetDatasetFromVariantTensor(bindings[node.dataset], &dataset)
               .ok() &&
           HasServiceSource(dataset);
  }
  return absl::c_any_of(node.inputs, [&](const PlanPtr& input) {
    return HasServiceSourceUnder(*input, bindings);
  });
}

}  // namespace

bool ReadsService(const Scope& scope) {
  return HasServiceSourceUnder(*scope.node, *scope.bindings);
}

std::unique_ptr<Operator> MakeStockReader(const Scope& scope) {
  return Make<StockReader>(scope);
}

}  // namespace vectorized
}  // namespace tensorflow
