// SPDX-License-Identifier: Apache-2.0
// Stock's iterators, resources and checkpoints, as operators use them.

#include "tensorflow/core/kernels/vectorized/engine/runtime/stock.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/framework/variant_op_registry.h"
#include "tensorflow/core/kernels/data/cache_ops.h"
#include "tensorflow/core/kernels/data/random_seed_ops.h"
#include "tensorflow/core/kernels/data/window_dataset.h"
#include "tensorflow/core/kernels/vectorized/common/block_iterator.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock_context.h"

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
  absl::Status WriteScalar(absl::string_view name, absl::string_view key, int64_t value) override {
    return WriteTensor(name, key, Tensor(value));
  }
  absl::Status WriteScalar(absl::string_view key, const tstring& value) override {
    return WriteTensor(key, Tensor(value));
  }
  absl::Status WriteScalar(absl::string_view name, absl::string_view key, const tstring& value) override {
    return WriteTensor(name, key, Tensor(value));
  }
  absl::Status WriteTensor(absl::string_view key, const Tensor& value) override {
    std::string name;
    ABSL_RETURN_IF_ERROR(data::ExtractIteratorPrefix(key, &name));
    return WriteTensor(name, key, value);
  }
  absl::Status WriteTensor(absl::string_view name, absl::string_view key, const Tensor& value) override {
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

  bool Contains(absl::string_view key) const override { return Contains(NameOf(key), key); }
  bool Contains(absl::string_view name, absl::string_view key) const override {
    return saved_.Child(std::string(name)).Has(std::string(key));
  }
  absl::Status ReadScalar(absl::string_view key, int64_t* value) const override {
    return ReadScalar(NameOf(key), key, value);
  }
  absl::Status ReadScalar(absl::string_view name, absl::string_view key, int64_t* value) const override {
    ABSL_ASSIGN_OR_RETURN(*value, saved_.Child(std::string(name)).GetInt(std::string(key)));
    return absl::OkStatus();
  }
  absl::Status ReadScalar(absl::string_view key, tstring* value) const override {
    return ReadScalar(NameOf(key), key, value);
  }
  absl::Status ReadScalar(absl::string_view name, absl::string_view key, tstring* value) const override {
    Tensor tensor;
    ABSL_RETURN_IF_ERROR(ReadTensor(name, key, &tensor));
    if (tensor.dtype() != DT_STRING || tensor.dims() != 0) return MisfitError("a string");
    *value = tensor.scalar<tstring>()();
    return absl::OkStatus();
  }
  absl::Status ReadTensor(absl::string_view key, Tensor* value) const override {
    return ReadTensor(NameOf(key), key, value);
  }
  absl::Status ReadTensor(FunctionLibraryRuntime*, absl::string_view key, Tensor* value) const override {
    return ReadTensor(key, value);
  }
  absl::Status ReadTensor(absl::string_view name, absl::string_view key, Tensor* value) const override {
    ABSL_ASSIGN_OR_RETURN(*value, saved_.Child(std::string(name)).GetTensor(std::string(key)));
    return absl::OkStatus();
  }
  absl::Status ReadTensor(FunctionLibraryRuntime*, absl::string_view name, absl::string_view key,
                    Tensor* value) const override {
    return ReadTensor(name, key, value);
  }

 private:
  static std::string NameOf(absl::string_view key) {
    std::string name;
    return data::ExtractIteratorPrefix(key, &name).ok() ? name : "";
  }

  const Saved& saved_;
};

class StockReader final : public Operator {
 public:
  explicit StockReader(const Scope& scope) : Operator(scope) {
    if (!scope.runtime->symbolic) return;
    registry_ = std::make_shared<data::MemoryCheckpoint::IdRegistry>();
    symbolic_.emplace(data::MemoryCheckpoint::CreateRootCheckpoint(registry_));
  }

  absl::Status Open() override {
    data::DatasetBase* dataset;
    ABSL_RETURN_IF_ERROR(data::GetDatasetFromVariantTensor((*scope().bindings)[node().dataset], &dataset));
    ABSL_RETURN_IF_ERROR(dataset->MakeIterator(Context(), scope().runtime->stock->parent(), scope().prefix,
                                    &iterator_));
    blocks_ = dynamic_cast<BlockIterator*>(iterator_.get());
    NoteCheckpoint();
    return absl::OkStatus();
  }

  void Read(const Demand& demand, Blocks* out) override {
    const int64_t rows = node().traits.blocks ? std::min(demand.need, demand.rows) : demand.rows;
    if (rows == 0) return;
    if (blocks_ != nullptr) {
      blocks_->Read(Context(), rows, demand.bytes, out);
    } else {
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
      ABSL_RETURN_IF_ERROR(iterator_->Save(scope().runtime->stock->serialization, &writer));
    }
    std::move(writer).Finish(saved);
    return absl::OkStatus();
  }

  absl::Status Restore(const Saved& saved) override {
    SavedReader own(saved);
    ABSL_RETURN_IF_ERROR(iterator_->Restore(Context(), saved.reader() ? saved.reader() : &own));
    NoteCheckpoint();
    return absl::OkStatus();
  }

 private:
  IteratorContext* Context() {
    auto given = scope().runtime->stock->params();
    if (context_ && given == given_) return &*context_;
    IteratorContext::Params params = *(given_ = std::move(given));
    params.cancellation_manager = scope().cancellation;
    if (registry_ != nullptr) params.id_registry = registry_;
    if (scope().nested) params.split_providers.clear();
    // Timing each element for the autotuner costs more than reading it.
    if (node().inputs.empty() && !node().traits.blocks) params.model = nullptr;
    return &context_.emplace(std::move(params));
  }

  void NoteCheckpoint() {
    if (!symbolic_) return;
    symbolic_->Merge(context_->checkpoint());
    context_.reset();
  }

  void ReadElements(IteratorContext* ctx, int64_t rows, int64_t bytes, Blocks* out) {
    std::vector<std::vector<Tensor>> columns(iterator_->output_dtypes().size());
    std::vector<Tensor> element;
    absl::Status status;
    for (bool end = false; rows > 0 && bytes > 0 && !scope().cancellation->IsCancelled(); --rows) {
      status = iterator_->GetNext(ctx, &element, &end);
      if (status.ok() && end) status = Block::End().status();
      if (!status.ok()) break;
      bytes -= HeldBytes(element) + element.size() * kBytesPerTensor;
      for (size_t i = 0; i < columns.size(); ++i) columns[i].push_back(std::move(element[i]));
    }
    if (!columns[0].empty()) {
      Block& block = out->emplace_back(std::vector<Column>());
      for (auto& column : columns) block.columns().push_back(Column::Loose(std::move(column)));
    }
    if (!status.ok()) out->push_back(Block::Error(status));
  }

  std::shared_ptr<const IteratorContext::Params> given_;
  std::optional<IteratorContext> context_;
  std::shared_ptr<data::MemoryCheckpoint::IdRegistry> registry_;
  std::optional<data::MemoryCheckpoint> symbolic_;
  std::unique_ptr<data::IteratorBase> iterator_;
  BlockIterator* blocks_ = nullptr;
};

// What a dataset's resource manages.
template <typename Manager>
auto Lookup(const StockContext* context, const Tensor& tensor)
    -> absl::StatusOr<decltype(std::declval<Manager>().get())> {
  const ResourceHandle& handle = tensor.scalar<ResourceHandle>()();
  Manager* manager = nullptr;
  ABSL_RETURN_IF_ERROR(context->params()->flr->device()->resource_manager()->Lookup(handle.container(),
                                                                         handle.name(), &manager));
  const core::ScopedUnref unref(manager);
  return manager->get();
}

class StockSeeds final : public EpochSeeds {
 public:
  explicit StockSeeds(std::shared_ptr<data::SeedGenerator> generator)
      : generator_(std::move(generator)) {}

  void Draw(int64_t* seed, int64_t* seed2) override { generator_->GenerateSeeds(seed, seed2); }
  int64_t draws() const override { return generator_->num_random_samples(); }
  void Restore(int64_t draws) override {
    generator_->set_num_random_samples(draws);
    generator_->Reset();
  }

 private:
  const std::shared_ptr<data::SeedGenerator> generator_;
};

class StockCache final : public ElementCache {
 public:
  explicit StockCache(std::shared_ptr<data::MemoryCache> cache) : cache_(std::move(cache)) {}

  bool complete() const override { return cache_->IsCompleted(); }
  int64_t size() const override { return cache_->size(); }
  const std::vector<Tensor>& at(int64_t index) const override { return cache_->at(index); }
  void Complete(Elements elements) override { cache_->Complete(std::move(elements)); }
  void Reset() override { cache_->Reset(); }

 private:
  const std::shared_ptr<data::MemoryCache> cache_;
};

constexpr char kKeys[] = "keys";
constexpr char kState[] = "state";
constexpr char kSeparator[] = "\n";

Tensor KeysOf(const Saved::Entries& entries) {
  Tensor keys(DT_STRING, {static_cast<int64_t>(entries.size())});
  for (size_t i = 0; i < entries.size(); ++i) {
    keys.vec<tstring>()(i) = absl::StrJoin(entries[i].first, kSeparator);
  }
  return keys;
}

absl::StatusOr<Saved::Entries> EntriesOf(const Tensor& keys) {
  if (keys.dtype() != DT_STRING || keys.dims() != 1) return MisfitError("a list of keys");
  Saved::Entries entries(keys.NumElements());
  for (size_t i = 0; i < entries.size(); ++i) {
    entries[i].first = absl::StrSplit(absl::string_view(keys.vec<tstring>()(i)), kSeparator);
  }
  return entries;
}

// The name that an entry has among those of stock's iterators.
std::string NameOf(const std::string& prefix, absl::Span<const std::string> path) {
  return absl::StrCat(prefix, "::", absl::StrJoin(path.first(path.size() - 1), "/"));
}

// A symbolic checkpoint is brought up to date after each element, and saved
// seldom. So it holds the whole state as one value, which is taken apart only then.
struct SymbolicState {
  std::string TypeName() const { return "tensorflow::vectorized::SymbolicState"; }

  void Encode(VariantTensorData* data) const {
    const Saved::Entries entries = saved->Flatten();
    *data->add_tensors() = KeysOf(entries);
    for (const auto& entry : entries) *data->add_tensors() = entry.second;
  }

  bool Decode(const VariantTensorData& data) {
    if (data.tensors_size() == 0) return false;
    absl::StatusOr<Saved::Entries> entries = EntriesOf(data.tensors(0));
    if (!entries.ok() || static_cast<int>(entries->size()) + 1 != data.tensors_size()) return false;
    for (size_t i = 0; i < entries->size(); ++i) (*entries)[i].second = data.tensors(i + 1);
    saved = std::make_shared<const Saved>(Saved::Unflatten(*entries));
    return true;
  }

  SavedPtr saved;
};

REGISTER_UNARY_VARIANT_DECODE_FUNCTION(SymbolicState, SymbolicState().TypeName());

}  // namespace

std::unique_ptr<Operator> MakeStockReader(const Scope& scope) { return Make<StockReader>(scope); }

absl::StatusOr<Tensor> MakeWindow(std::vector<std::vector<Tensor>> elements, const DataTypeVector& types,
                            const std::vector<PartialTensorShape>& shapes) {
  data::DatasetBase* window;
  ABSL_RETURN_IF_ERROR(data::NewWindow(std::move(elements), types, shapes, &window));
  Tensor tensor(DT_VARIANT, {});
  ABSL_RETURN_IF_ERROR(data::StoreDatasetInVariantTensor(window, &tensor));
  return tensor;
}

absl::StatusOr<std::unique_ptr<EpochSeeds>> EpochSeeds::Find(const StockContext* context,
                                                       const Tensor& handle) {
  ABSL_ASSIGN_OR_RETURN(auto generator, Lookup<data::SeedGeneratorManager>(context, handle));
  return std::make_unique<StockSeeds>(std::move(generator));
}

absl::StatusOr<std::unique_ptr<ElementCache>> ElementCache::Find(const StockContext* context,
                                                           const Tensor& handle) {
  ABSL_ASSIGN_OR_RETURN(auto cache, Lookup<data::MemoryCacheManager>(context, handle));
  return std::make_unique<StockCache>(std::move(cache));
}

absl::Status WriteSaved(SavedPtr saved, const std::string& prefix, bool symbolic,
                  data::IteratorStateWriter* writer) {
  if (symbolic) {
    Tensor state(DT_VARIANT, {});
    state.scalar<Variant>()() = SymbolicState{std::move(saved)};
    return writer->WriteTensor(prefix, kState, state);
  }
  const Saved::Entries entries = saved->Flatten();
  for (const auto& [path, value] : entries) {
    ABSL_RETURN_IF_ERROR(writer->WriteTensor(NameOf(prefix, path), path.back(), value));
  }
  return writer->WriteTensor(prefix, kKeys, KeysOf(entries));
}

absl::StatusOr<SavedPtr> ReadSaved(IteratorContext* ctx, const std::string& prefix,
                             data::IteratorStateReader* reader) {
  Tensor tensor;
  if (reader->Contains(prefix, kState)) {
    ABSL_RETURN_IF_ERROR(reader->ReadTensor(prefix, kState, &tensor));
    const SymbolicState* state = tensor.dtype() == DT_VARIANT && tensor.dims() == 0
                                     ? tensor.scalar<Variant>()().get<SymbolicState>()
                                     : nullptr;
    if (state == nullptr) return MisfitError("a symbolic state");
    return state->saved;
  }
  ABSL_RETURN_IF_ERROR(reader->ReadTensor(prefix, kKeys, &tensor));
  ABSL_ASSIGN_OR_RETURN(Saved::Entries entries, EntriesOf(tensor));
  for (auto& [path, value] : entries) {
    ABSL_RETURN_IF_ERROR(reader->ReadTensor(ctx->flr(), NameOf(prefix, path), path.back(), &value));
  }
  return std::make_shared<const Saved>(Saved::Unflatten(entries));
}

}  // namespace vectorized
}  // namespace tensorflow
