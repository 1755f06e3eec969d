// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"

#include <algorithm>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/log/check.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/common_runtime/dma_helper.h"
#include "tensorflow/core/framework/resource_handle.h"
#include "tensorflow/core/framework/types.h"
#include "tensorflow/core/framework/variant.h"
#include "tensorflow/core/kernels/data/optional_ops_util.h"
#include "tensorflow/core/kernels/ragged_tensor_variant.h"
#include "tensorflow/core/kernels/tensor_list.h"
#include "tensorflow/core/kernels/vectorized/common/string_arena.h"

namespace tensorflow {
namespace vectorized {
namespace {

// No dtype is wider, so a size below the limit cannot overflow in bytes.
constexpr int64_t kMaxScalars = std::numeric_limits<int64_t>::max() / 1024;

template <typename T>
T* Data(const Tensor& tensor) {
  return static_cast<T*>(tensor.data());
}

// Calls `fn(unit, units_per_scalar)`, where `unit` is a null pointer to a type
// by which the scalars of `tensor` can be assigned.
template <typename Fn>
void WithUnit(const Tensor& tensor, Fn fn) {
  switch (tensor.dtype()) {
    case DT_STRING:
      return fn(static_cast<tstring*>(nullptr), 1);
    case DT_VARIANT:
      return fn(static_cast<Variant*>(nullptr), 1);
    case DT_RESOURCE:
      return fn(static_cast<ResourceHandle*>(nullptr), 1);
    default:
      break;
  }
  switch (const int size = DataTypeSize(tensor.dtype()); size) {
    case 4:
      return fn(static_cast<uint32_t*>(nullptr), 1);
    case 8:
      return fn(static_cast<uint64_t*>(nullptr), 1);
    default:
      return fn(static_cast<char*>(nullptr), size);
  }
}

// Scattered rows are asked of memory so many rows before they are copied.
constexpr size_t kRowsAhead = 8;

// The processor fetches the rest of a long row by itself.
void Prefetch(const void* row, size_t bytes) {
  for (size_t at = 0; at < std::min<size_t>(bytes + 63, 512); at += 64)
    __builtin_prefetch(static_cast<const char*>(row) + at);
}

// A dataset, above all, may hold a whole video. This keeps it from being read
// further ahead than on stock.
constexpr int64_t kBytesOfUnknownVariant = 16 << 20;

int64_t VariantBytes(const Variant& variant) {
  if (const auto* tensor = variant.get<Tensor>()) return HeldBytes(*tensor);
  if (const auto* ragged = variant.get<RaggedTensorVariant>()) {
    return HeldBytes(ragged->values()) + HeldBytes(ragged->nested_splits());
  }
  if (const auto* list = variant.get<TensorList>()) {
    // A loop asks at each trip, so some of the items stand for all.
    const std::vector<Tensor>& items = list->tensors();
    const size_t step = 1 + items.size() / 16;
    int64_t bytes = 0;
    for (size_t i = 0; i < items.size(); i += step)
      bytes += HeldBytes(items[i]) * std::min(step, items.size() - i);
    return bytes;
  }
  if (const auto* optional = variant.get<data::OptionalVariant>()) {
    return optional->has_value() ? HeldBytes(optional->get_values()) : 0;
  }
  return variant.is_empty() ? 0 : kBytesOfUnknownVariant;
}

// The tensor in a variant that holds a part of a ragged or sparse value.
const Tensor* ValuesIn(const Variant& variant) {
  const auto* ragged = variant.get<RaggedTensorVariant>();
  return ragged != nullptr ? &ragged->values() : variant.get<Tensor>();
}

bool HasScatteredStrings(const Tensor& tensor) {
  const int64_t count = tensor.NumElements();
  for (int64_t i = 0; tensor.dtype() == DT_VARIANT && i < count; ++i) {
    const Tensor* values = ValuesIn(Data<Variant>(tensor)[i]);
    if (values != nullptr && HasScatteredStrings(*values)) return true;
  }
  return tensor.dtype() == DT_STRING &&
         StringArena::AreScattered(Data<tstring>(tensor), count);
}

int64_t ScalarBytes(const Tensor& tensor, int64_t index, int64_t count) {
  if (tensor.dtype() == DT_STRING) {
    int64_t bytes = count * sizeof(tstring);
    const tstring* strings = Data<tstring>(tensor) + index;
    for (int64_t i = 0; i < count; ++i) {
      if (strings[i].type() != tstring::SMALL) bytes += strings[i].size();
    }
    return bytes;
  }
  if (tensor.dtype() == DT_VARIANT) {
    int64_t bytes = count * sizeof(Variant);
    const Variant* variants = Data<Variant>(tensor) + index;
    for (int64_t i = 0; i < count; ++i) bytes += VariantBytes(variants[i]);
    return bytes;
  }
  return count * DataTypeSize(tensor.dtype());
}

}  // namespace

TensorShape RowShape(const Tensor& batch) {
  TensorShape shape = batch.shape();
  shape.RemoveDim(0);
  return shape;
}

TensorShape WithRows(int64_t rows, const TensorShape& shape) {
  TensorShape result({rows});
  result.AppendShape(shape);
  return result;
}

Tensor Reshaped(const Tensor& tensor, const TensorShape& shape) {
  Tensor result;
  CHECK(result.CopyFrom(tensor, shape));
  return result;
}

int64_t BytesKeptAlive(const Tensor& tensor) {
  const TensorBuffer* buffer = DMAHelper::buffer(&tensor);
  return buffer ? const_cast<TensorBuffer*>(buffer)->root_buffer()->size() : 0;
}

absl::StatusOr<Tensor> Detached(Tensor tensor) {
  TensorBuffer* buffer = DMAHelper::buffer(&tensor);
  if (buffer == nullptr) return tensor;
  // A few strings may be all that keeps many large ones alive.
  const size_t slack = DataTypeCanUseMemcpy(tensor.dtype()) ? 2 : 1;
  const bool scattered = HasScatteredStrings(tensor);
  if (!scattered && buffer->root_buffer()->size() <= slack * buffer->size())
    return tensor;
  ABSL_ASSIGN_OR_RETURN(
      Tensor copy,
      AllocateTensor(RowAllocator(), tensor.dtype(), tensor.shape()));
  CopyScalars(tensor, 0, tensor.NumElements(), &copy, 0);
  for (int64_t i = 0; scattered && i < copy.NumElements(); ++i) {
    if (copy.dtype() == DT_STRING) {
      // To be written, a view gets bytes of its own.
      if (tstring& text = Data<tstring>(copy)[i]; StringArena::Holds(text))
        text.mdata();
    } else if (auto* values =
                   const_cast<Tensor*>(ValuesIn(Data<Variant>(copy)[i]))) {
      ABSL_ASSIGN_OR_RETURN(*values, Detached(*values));
    }
  }
  return copy;
}

absl::Status CopySharedStrings(absl::Span<Tensor> tensors) {
  for (Tensor& tensor : tensors) {
    if (tensor.dtype() != DT_STRING ||
        absl::c_none_of(StringsOf(tensor), StringArena::Holds)) {
      continue;
    }
    ABSL_ASSIGN_OR_RETURN(
        Tensor copy, AllocateTensor(RowAllocator(), DT_STRING, tensor.shape()));
    tstring* to = Data<tstring>(copy);
    for (const tstring& text : StringsOf(tensor))
      (to++)->assign(text.data(), text.size());
    tensor = std::move(copy);
  }
  return absl::OkStatus();
}

absl::Status CopyBorrowed(absl::Span<Tensor> tensors) {
  for (Tensor& tensor : tensors) {
    TensorBuffer* buffer = DMAHelper::buffer(&tensor);
    if (buffer == nullptr || buffer->root_buffer()->OwnsMemory()) continue;
    ABSL_ASSIGN_OR_RETURN(
        Tensor copy,
        AllocateTensor(RowAllocator(), tensor.dtype(), tensor.shape()));
    CopyScalars(tensor, 0, tensor.NumElements(), &copy, 0);
    tensor = std::move(copy);
  }
  return absl::OkStatus();
}

bool SameRows(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.dims() != b.dims()) return false;
  for (int d = 1; d < a.dims(); ++d) {
    if (a.dim_size(d) != b.dim_size(d)) return false;
  }
  return true;
}

int64_t HeldBytes(const Tensor& tensor) {
  return ScalarBytes(tensor, 0, tensor.NumElements());
}

int64_t HeldBytesOfRows(const Tensor& batch, int64_t row, int64_t count) {
  const int64_t size = RowScalars(batch);
  return ScalarBytes(batch, row * size, count * size);
}

int64_t HeldBytes(absl::Span<const Tensor> tensors) {
  int64_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += HeldBytes(tensor);
  return bytes;
}

absl::StatusOr<Tensor> AllocateTensor(Allocator* allocator, DataType dtype,
                                      const TensorShape& shape) {
  if (shape.num_elements() <= kMaxScalars) {
    Tensor tensor(allocator, dtype, shape);
    if (tensor.IsInitialized()) return tensor;
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("Could not allocate a tensor of type ",
                   DataTypeString(dtype), " and shape ", shape.DebugString()));
}

absl::StatusOr<Tensor> AllocateRows(Allocator* allocator, DataType dtype,
                                    int64_t rows,
                                    const TensorShape& row_shape) {
  TensorShape shape({rows});
  for (int d = 0; d < row_shape.dims(); ++d) {
    if (!shape.AddDimWithStatus(row_shape.dim_size(d)).ok()) {
      return absl::InvalidArgumentError(absl::StrCat("A tensor cannot hold ",
                                                     rows, " rows of shape ",
                                                     row_shape.DebugString()));
    }
  }
  return AllocateTensor(allocator, dtype, shape);
}

void CopyScalars(const Tensor& from, int64_t from_index, int64_t count,
                 Tensor* to, int64_t to_index) {
  if (count == 0) return;
  WithUnit(from, [&](auto* unit, int64_t width) {
    using T = std::remove_pointer_t<decltype(unit)>;
    std::copy_n(Data<T>(from) + from_index * width, count * width,
                Data<T>(*to) + to_index * width);
  });
}

void CopyRows(const Tensor& from, int64_t from_row, int64_t count, Tensor* to,
              int64_t to_row) {
  const int64_t size = RowScalars(from);
  CopyScalars(from, from_row * size, count * size, to, to_row * size);
}

void MoveScalars(Tensor* from, int64_t from_index, int64_t count, Tensor* to,
                 int64_t to_index) {
  if (count == 0) return;
  if (DataTypeCanUseMemcpy(from->dtype()) || !from->RefCountIsOne()) {
    return CopyScalars(*from, from_index, count, to, to_index);
  }
  WithUnit(*from, [&](auto* unit, int64_t width) {
    using T = std::remove_pointer_t<decltype(unit)>;
    T* first = Data<T>(*from) + from_index * width;
    std::move(first, first + count * width, Data<T>(*to) + to_index * width);
  });
}

void FillRows(const Tensor* value, Tensor* batch, int64_t row) {
  const int64_t begin = row * RowScalars(*batch);
  const int64_t count = batch->NumElements() - begin;
  if (count == 0) return;
  if (value == nullptr) {
    return WithUnit(*batch, [&](auto* unit, int64_t width) {
      using T = std::remove_pointer_t<decltype(unit)>;
      std::fill_n(Data<T>(*batch) + begin * width, count * width, T());
    });
  }
  CopyScalars(*value, 0, 1, batch, begin);
  for (int64_t done = 1; done < count; done *= 2) {
    CopyScalars(*batch, begin, std::min(done, count - done), batch,
                begin + done);
  }
}

absl::StatusOr<Tensor> SliceRows(Allocator* allocator, const Tensor& batch,
                                 int64_t begin, int64_t end) {
  Tensor slice = batch.Slice(begin, end);
  if (begin < end && slice.IsAligned()) return slice;
  ABSL_ASSIGN_OR_RETURN(
      Tensor copy, AllocateTensor(allocator, slice.dtype(), slice.shape()));
  CopyScalars(slice, 0, slice.NumElements(), &copy, 0);
  return copy;
}

absl::StatusOr<Tensor> CopyOfRow(Allocator* allocator, const Tensor& batch,
                                 int64_t row) {
  ABSL_ASSIGN_OR_RETURN(
      Tensor copy, AllocateTensor(allocator, batch.dtype(), RowShape(batch)));
  CopyScalars(batch, row * copy.NumElements(), copy.NumElements(), &copy, 0);
  return copy;
}

absl::StatusOr<Tensor> GatherRows(Allocator* allocator, const Tensor& batch,
                                  absl::Span<const int64_t> rows) {
  ABSL_ASSIGN_OR_RETURN(
      Tensor result,
      AllocateRows(allocator, batch.dtype(), rows.size(), RowShape(batch)));
  if (result.NumElements() == 0) return result;
  WithUnit(batch, [&](auto* unit, int64_t width) {
    using T = std::remove_pointer_t<decltype(unit)>;
    const T* from = Data<T>(batch);
    T* to = Data<T>(result);
    const int64_t size = RowScalars(batch) * width;
    if constexpr (std::is_same_v<T, tstring>) {
      StringArena arena;
      for (const int64_t row : rows) {
        for (int64_t i = row * size; i < (row + 1) * size; ++i, ++to) {
          if (!StringArena::CopyShort(from[i], to)) arena.Assign(from[i], to);
        }
      }
    } else if (size == 1) {
#pragma GCC unroll 4
      for (const int64_t row : rows) *to++ = from[row];
    } else {
      for (size_t i = 0; i < rows.size(); ++i) {
        const T* later =
            from + rows[std::min(i + kRowsAhead, rows.size() - 1)] * size;
        Prefetch(later, size * sizeof(T));
        to = std::copy_n(from + rows[i] * size, size, to);
      }
    }
  });
  return result;
}

}  // namespace vectorized
}  // namespace tensorflow
