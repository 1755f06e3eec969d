// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/common/checkpoint.h"

#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace tensorflow {
namespace vectorized {

absl::Status WriteTensors(data::IteratorStateWriter* writer,
                          absl::string_view prefix, absl::string_view key,
                          absl::Span<const Tensor> tensors) {
  ABSL_RETURN_IF_ERROR(
      writer->WriteScalar(prefix, absl::StrCat(key, ".size"), tensors.size()));
  for (size_t i = 0; i < tensors.size(); ++i) {
    ABSL_RETURN_IF_ERROR(writer->WriteTensor(
        prefix, absl::StrCat(key, "[", i, "]"), tensors[i]));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Tensor>> ReadTensors(
    data::IteratorContext* ctx, data::IteratorStateReader* reader,
    absl::string_view prefix, absl::string_view key) {
  int64_t size;
  ABSL_RETURN_IF_ERROR(
      reader->ReadScalar(prefix, absl::StrCat(key, ".size"), &size));
  std::vector<Tensor> tensors;
  for (int64_t i = 0; i < size; ++i) {
    ABSL_RETURN_IF_ERROR(reader->ReadTensor(ctx->flr(), prefix,
                                            absl::StrCat(key, "[", i, "]"),
                                            &tensors.emplace_back()));
  }
  return tensors;
}

absl::Status CheckRestored(absl::string_view prefix, absl::string_view key,
                           int64_t value, int64_t limit) {
  if (value >= 0 && value < limit) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "The checkpoint does not fit the iterator ", prefix, ": expected `", key,
      "` to be at least 0 and less than ", limit, ", got ", value, "."));
}

void DeferredCheckpoint::Call(
    data::IteratorContext* ctx,
    absl::FunctionRef<void(data::IteratorContext*)> read) {
  if (!ctx->symbolic_checkpoint()) return read(ctx);
  data::IteratorContext inner(*ctx);
  read(&inner);
  if (!held_) held_.emplace(ctx->id_registry());
  held_->Merge(inner.checkpoint());
}

void DeferredCheckpoint::Commit(data::IteratorContext* ctx) {
  if (held_) ctx->MergeCheckpoint(&*held_);
  held_.reset();
}

}  // namespace vectorized
}  // namespace tensorflow
