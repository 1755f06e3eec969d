// SPDX-License-Identifier: Apache-2.0
// Writes and reads checkpoints of format 2.

#include "tensorflow/core/kernels/vectorized/engine/segment/format2.h"

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/variant_op_registry.h"

namespace tensorflow {
namespace vectorized {
namespace {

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
  if (keys.dtype() != DT_STRING || keys.dims() != 1)
    return MisfitError("a list of keys");
  Saved::Entries entries(keys.NumElements());
  for (size_t i = 0; i < entries.size(); ++i) {
    entries[i].first =
        absl::StrSplit(absl::string_view(keys.vec<tstring>()(i)), kSeparator);
  }
  return entries;
}

// The name that an entry has among those of stock's iterators.
std::string NameInCheckpoint(const std::string& prefix,
                             absl::Span<const std::string> path) {
  return absl::StrCat(prefix,
                      "::", absl::StrJoin(path.first(path.size() - 1), "/"));
}

// A symbolic checkpoint is brought up to date after each element, and saved
// seldom. So it holds the whole state as one value, which is taken apart only
// then.
struct SymbolicState {
  std::string TypeName() const {
    return "tensorflow::vectorized::SymbolicState";
  }

  void Encode(VariantTensorData* data) const {
    const Saved::Entries entries = saved->Flatten();
    *data->add_tensors() = KeysOf(entries);
    for (const auto& entry : entries) *data->add_tensors() = entry.second;
  }

  bool Decode(const VariantTensorData& data) {
    if (data.tensors_size() == 0) return false;
    absl::StatusOr<Saved::Entries> entries = EntriesOf(data.tensors(0));
    if (!entries.ok() ||
        static_cast<int>(entries->size()) + 1 != data.tensors_size())
      return false;
    for (size_t i = 0; i < entries->size(); ++i)
      (*entries)[i].second = data.tensors(i + 1);
    saved = std::make_shared<const Saved>(Saved::Unflatten(*entries));
    return true;
  }

  SavedPtr saved;
};

REGISTER_UNARY_VARIANT_DECODE_FUNCTION(SymbolicState,
                                       SymbolicState().TypeName());

}  // namespace

absl::Status WriteSaved(SavedPtr saved, const std::string& prefix,
                        bool symbolic, data::IteratorStateWriter* writer) {
  if (symbolic) {
    Tensor state(DT_VARIANT, {});
    state.scalar<Variant>()() = SymbolicState{std::move(saved)};
    return writer->WriteTensor(prefix, kState, state);
  }
  const Saved::Entries entries = saved->Flatten();
  for (const auto& [path, value] : entries) {
    ABSL_RETURN_IF_ERROR(writer->WriteTensor(NameInCheckpoint(prefix, path),
                                             path.back(), value));
  }
  return writer->WriteTensor(prefix, kKeys, KeysOf(entries));
}

absl::StatusOr<SavedPtr> ReadSaved(data::IteratorContext* ctx,
                                   const std::string& prefix,
                                   data::IteratorStateReader* reader) {
  Tensor tensor;
  if (reader->Contains(prefix, kState)) {
    ABSL_RETURN_IF_ERROR(reader->ReadTensor(prefix, kState, &tensor));
    const SymbolicState* state =
        tensor.dtype() == DT_VARIANT && tensor.dims() == 0
            ? tensor.scalar<Variant>()().get<SymbolicState>()
            : nullptr;
    if (state == nullptr) return MisfitError("a symbolic state");
    return state->saved;
  }
  ABSL_RETURN_IF_ERROR(reader->ReadTensor(prefix, kKeys, &tensor));
  ABSL_ASSIGN_OR_RETURN(Saved::Entries entries, EntriesOf(tensor));
  for (auto& [path, value] : entries) {
    ABSL_RETURN_IF_ERROR(reader->ReadTensor(
        ctx->flr(), NameInCheckpoint(prefix, path), path.back(), &value));
  }
  return std::make_shared<const Saved>(Saved::Unflatten(entries));
}

}  // namespace vectorized
}  // namespace tensorflow
