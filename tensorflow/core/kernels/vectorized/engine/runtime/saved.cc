// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/runtime/saved.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/framework/tensor_util.h"
#include "tensorflow/core/framework/variant.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/saved_origins.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr int64_t kLastCode = 16;
constexpr int64_t kSmallRowBytes = 64 << 10;

// A variant may hold a dataset, which is only ever written on its own.
bool MayHoldDataset(const Tensor& tensor) {
  return tensor.dtype() == DT_VARIANT && tensor.dims() == 0 &&
         absl::StrContains(
             static_cast<const Variant*>(tensor.data())->TypeName(), "Dataset");
}

// A tensor costs a checkpoint far more than a small row's values do. So rows of
// one rank are written as their values and their shapes.
bool SaveTogether(const Column& column, Saved* saved) {
  const int rank = column.RowShape(0).dims();
  Tensor shapes(DT_INT64, {column.rows(), rank});
  int64_t total = 0;
  for (int64_t row = 0; row < column.rows(); ++row) {
    const TensorShape shape = column.RowShape(row);
    if (shape.dims() != rank || MayHoldDataset(column.RowView(row)))
      return false;
    absl::c_copy(shape.dim_sizes(),
                 static_cast<int64_t*>(shapes.data()) + row * rank);
    total += shape.num_elements();
  }
  if (column.Bytes() >
      std::min(kSavedBlockBytes, column.rows() * kSmallRowBytes))
    return false;
  Tensor values(column.dtype(), {total});
  for (int64_t row = 0, at = 0; row < column.rows(); ++row) {
    const Tensor view = column.RowView(row);
    CopyScalars(view, 0, view.NumElements(), &values, at);
    at += view.NumElements();
  }
  saved->Put("values", std::move(values));
  saved->Put("shapes", std::move(shapes));
  return true;
}

absl::StatusOr<Column> SplitRows(const Tensor& values, const Tensor& shapes,
                                 int64_t rows) {
  if (shapes.dtype() != DT_INT64 || shapes.dims() != 2 ||
      shapes.dim_size(0) != rows)
    return MisfitError(absl::StrCat("the shapes of ", rows, " rows"));
  const size_t rank = shapes.dim_size(1);
  std::vector<Tensor> loose;
  for (int64_t row = 0, at = 0; row < rows; ++row) {
    TensorShape shape;
    ABSL_RETURN_IF_ERROR(TensorShape::BuildTensorShape(
        absl::MakeConstSpan(
            static_cast<const int64_t*>(shapes.data()) + row * rank, rank),
        &shape));
    if (shape.num_elements() > values.NumElements() - at)
      return MisfitError("the values of all rows");
    ABSL_ASSIGN_OR_RETURN(
        loose.emplace_back(),
        AllocateTensor(RowAllocator(), values.dtype(), shape));
    CopyScalars(values, at, shape.num_elements(), &loose.back(), 0);
    at += shape.num_elements();
  }
  return Column::Loose(std::move(loose));
}

Saved SaveColumn(const Column& column) {
  Saved saved;
  if (column.shared()) {
    saved.Put("shared", column.values());
  } else if (column.stacked() && column.dtype() != DT_VARIANT) {
    saved.Put("stacked",
              column.values().Slice(column.first_row(),
                                    column.first_row() + column.rows()));
  } else if (column.rows() == 1 || !SaveTogether(column, &saved)) {
    for (int64_t row = 0; row < column.rows(); ++row) {
      saved.Put(absl::StrCat("row_", row), column.RowView(row));
    }
  }
  return saved;
}

absl::StatusOr<Column> RestoreColumn(const Saved& saved, int64_t rows,
                                     DataType type) {
  const auto get = [&](const std::string& key) -> absl::StatusOr<Tensor> {
    ABSL_ASSIGN_OR_RETURN(Tensor tensor, saved.GetTensor(key));
    if (type == DT_INVALID) type = tensor.dtype();
    // Saved rows are views, which stay so if the state was never encoded.
    if (tensor.dtype() == type)
      return tensor.IsAligned() ? tensor : tensor::DeepCopy(tensor);
    return MisfitError(absl::StrCat("rows of type ", DataTypeString(type)));
  };
  if (saved.Has("shared")) {
    ABSL_ASSIGN_OR_RETURN(Tensor value, get("shared"));
    return Column::Shared(std::move(value), rows);
  }
  if (saved.Has("stacked")) {
    ABSL_ASSIGN_OR_RETURN(Tensor stack, get("stacked"));
    if (stack.dims() == 0 || stack.dim_size(0) != rows) {
      return MisfitError(absl::StrCat(rows, " rows"));
    }
    return Column::Stacked(std::move(stack));
  }
  if (saved.Has("values")) {
    ABSL_ASSIGN_OR_RETURN(const Tensor values, get("values"));
    ABSL_ASSIGN_OR_RETURN(const Tensor shapes, saved.GetTensor("shapes"));
    return SplitRows(values, shapes, rows);
  }
  std::vector<Tensor> loose;
  for (int64_t row = 0; row < rows; ++row) {
    ABSL_ASSIGN_OR_RETURN(loose.emplace_back(), get(absl::StrCat("row_", row)));
  }
  return Column::Loose(std::move(loose));
}

Saved SaveError(const absl::Status& status) {
  Saved saved;
  saved.Put("error_code", int64_t{status.raw_code()});
  saved.Put("error_message", Tensor(tstring(status.message())));
  int index = 0;
  status.ForEachPayload([&](absl::string_view type, const absl::Cord& value) {
    saved.Put(absl::StrCat("payload_type_", index), Tensor(tstring(type)));
    saved.Put(absl::StrCat("payload_", index++),
              Tensor(tstring(std::string(value))));
  });
  return saved;
}

absl::StatusOr<Block> RestoreError(const Saved& saved) {
  const auto text = [&](const std::string& key) -> absl::StatusOr<std::string> {
    ABSL_ASSIGN_OR_RETURN(const Tensor value, saved.GetTensor(key));
    if (value.dtype() != DT_STRING || value.dims() != 0)
      return MisfitError("an error");
    return std::string(value.scalar<tstring>()());
  };
  ABSL_ASSIGN_OR_RETURN(const int64_t code,
                        saved.GetCount("error_code", kLastCode));
  if (code == 0) return MisfitError("an error");
  ABSL_ASSIGN_OR_RETURN(const std::string message, text("error_message"));
  absl::Status status(static_cast<absl::StatusCode>(code), message);
  for (int i = 0; saved.Has(absl::StrCat("payload_", i)); ++i) {
    ABSL_ASSIGN_OR_RETURN(const std::string type,
                          text(absl::StrCat("payload_type_", i)));
    ABSL_ASSIGN_OR_RETURN(const std::string value,
                          text(absl::StrCat("payload_", i)));
    status.SetPayload(type, absl::Cord(value));
  }
  return Block::Error(std::move(status));
}

absl::StatusOr<Block> RestoreBlock(const Saved& saved,
                                   const DataTypeVector& types) {
  if (saved.Has("error_code")) return RestoreError(saved);
  ABSL_ASSIGN_OR_RETURN(const int64_t rows, saved.GetCount("rows"));
  ABSL_ASSIGN_OR_RETURN(const size_t count, saved.GetCount("components"));
  if (rows == 0 || count == 0 || (!types.empty() && count != types.size())) {
    return MisfitError(absl::StrCat("rows of ", types.size(), " components"));
  }
  std::vector<Column> columns;
  for (size_t i = 0; i < count; ++i) {
    ABSL_ASSIGN_OR_RETURN(
        columns.emplace_back(),
        RestoreColumn(saved.Child(absl::StrCat("component_", i)), rows,
                      types.empty() ? DT_INVALID : types[i]));
  }
  ABSL_ASSIGN_OR_RETURN(Origins origins, RestoreOrigins(saved, rows));
  return Block(std::move(columns), origins.empty() ? saved.origins() : origins);
}

}  // namespace

absl::Status MisfitError(absl::string_view expected) {
  return absl::FailedPreconditionError(absl::StrCat(
      "The checkpoint is damaged, or is of a pipeline with other stages: "
      "expected ",
      expected, "."));
}

void Saved::Put(const std::string& key, Saved child) {
  Put(key, std::make_shared<const Saved>(std::move(child)));
}

void Saved::Put(const std::string& key, const Blocks& blocks) {
  if (blocks.empty()) return;
  Saved all;
  all.Put("blocks", static_cast<int64_t>(blocks.size()));
  for (size_t i = 0; i < blocks.size(); ++i) {
    const Block& block = blocks[i];
    Saved saved;
    if (block.ok()) {
      saved.Put("rows", block.rows());
      saved.Put("components", static_cast<int64_t>(block.columns().size()));
      saved.origins_ = block.origins();
    } else {
      saved = SaveError(block.status());
    }
    for (size_t c = 0; c < block.columns().size(); ++c) {
      saved.Put(absl::StrCat("component_", c), SaveColumn(block.columns()[c]));
    }
    all.Put(absl::StrCat("block_", i), std::move(saved));
  }
  cost_ += CountRows(blocks);
  Put(key, std::move(all));
}

absl::StatusOr<Tensor> Saved::GetTensor(const std::string& key) const {
  const auto found = values_.find(key);
  if (found != values_.end()) return found->second;
  return absl::NotFoundError(absl::StrCat("there is no key `", key, "`."));
}

absl::StatusOr<int64_t> Saved::GetInt(const std::string& key) const {
  ABSL_ASSIGN_OR_RETURN(const Tensor value, GetTensor(key));
  if (value.dtype() == DT_INT64 && value.dims() == 0) {
    return value.scalar<int64_t>()();
  }
  return MisfitError(absl::StrCat("`", key, "` to be an integer"));
}

absl::StatusOr<int64_t> Saved::GetCount(const std::string& key,
                                        int64_t most) const {
  ABSL_ASSIGN_OR_RETURN(const int64_t value, GetInt(key));
  if (value >= 0 && value <= most) return value;
  return MisfitError(
      absl::StrCat("`", key, "` to be from 0 to ", most, ", got ", value));
}

const Saved& Saved::Child(const std::string& key) const {
  static const absl::NoDestructor<Saved> empty;
  const auto found = children_.find(key);
  return found == children_.end() ? *empty : *found->second;
}

absl::StatusOr<Blocks> Saved::GetBlocks(const std::string& key,
                                        const DataTypeVector& types) const {
  const Saved& all = Child(key);
  Blocks blocks;
  if (!all.Has("blocks")) return blocks;
  ABSL_ASSIGN_OR_RETURN(const int64_t count, all.GetCount("blocks"));
  for (int64_t i = 0; i < count; ++i) {
    ABSL_ASSIGN_OR_RETURN(
        Block block, RestoreBlock(all.Child(absl::StrCat("block_", i)), types));
    blocks.push_back(std::move(block));
  }
  return blocks;
}

absl::StatusOr<std::vector<Tensor>> Saved::GetElement(
    const std::string& key, const DataTypeVector& types,
    Origins* origins) const {
  ABSL_ASSIGN_OR_RETURN(Blocks blocks, GetBlocks(key, types));
  if (blocks.size() != 1 || !blocks[0].ok())
    return MisfitError(absl::StrCat("`", key, "` to be an element"));
  if (origins != nullptr) *origins = blocks[0].origins();
  return blocks[0].TakeElement(0);
}

Saved::Entries Saved::Flatten() const {
  Saved origins;
  if (!origins_.empty()) SaveOrigins(origins_, *GetInt("rows"), &origins);
  Entries entries = origins_.empty() ? Entries() : origins.Flatten();
  for (const auto& [key, value] : values_) entries.push_back({{key}, value});
  for (const auto& [key, child] : children_) {
    for (auto& entry : child->Flatten()) {
      entry.first.insert(entry.first.begin(), key);
      entries.push_back(std::move(entry));
    }
  }
  return entries;
}

Saved Saved::Unflatten(const Entries& entries) {
  Saved root;
  for (const auto& [path, value] : entries) {
    Saved* node = &root;
    for (size_t i = 0; i + 1 < path.size(); ++i) {
      SavedPtr& child = node->children_[path[i]];
      if (child == nullptr) child = std::make_shared<Saved>();
      node = const_cast<Saved*>(child.get());
    }
    node->Put(path.back(), value);
  }
  return root;
}

}  // namespace vectorized
}  // namespace tensorflow
