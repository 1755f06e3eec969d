// SPDX-License-Identifier: Apache-2.0
// Kernels that parse a batch of serialized tensors into one.

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/kernels/vectorized/common/parallel_rows.h"
#include "tensorflow/core/kernels/vectorized/common/settings.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/tensor_proto/serialized_tensor.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr int64_t kNanosecondsPerRow = 25;
constexpr int64_t kBytesPerNanosecond = 8;

using Dims = absl::Span<const int64_t>;

class ParseTensorBase : public OpKernel {
 public:
  explicit ParseTensorBase(OpKernelConstruction* ctx) : OpKernel(ctx) {
    OP_REQUIRES_OK(ctx, GetSettings().status());
    fast_path_ = GetSettings()->fast_kernels;
    OP_REQUIRES_OK(ctx, ctx->GetAttr("out_type", &dtype_));
    if (ctx->HasAttr("element_shape")) {
      OP_REQUIRES_OK(ctx, ctx->GetAttr("element_shape", &element_shape_));
    }
  }

 protected:
  absl::Status InRow(const Tensor& serialized, int64_t row,
                     const absl::Status& status) const {
    if (status.ok()) return status;
    std::string where = absl::StrCat("row ", row);
    if (serialized.dims() > 1) {
      std::vector<int64_t> index(serialized.dims());
      for (int d = index.size() - 1; d >= 0; --d) {
        index[d] = row % serialized.dim_size(d);
        row /= serialized.dim_size(d);
      }
      absl::StrAppend(&where, " (index [", absl::StrJoin(index, ","), "])");
    }
    return absl::InvalidArgumentError(absl::StrCat(
        "ParseTensor, ", where, " of `serialized`: ", status.message(), "."));
  }

  absl::Status Open(const Tensor& serialized, int64_t row,
                    SerializedTensor* element) const {
    return InRow(
        serialized, row,
        element->Open(static_cast<const tstring*>(serialized.data())[row],
                      dtype_));
  }

  absl::Status WrongShape(const Tensor& serialized, int64_t row,
                          absl::string_view expected, Dims got) const {
    return InRow(serialized, row,
                 absl::InvalidArgumentError(
                     absl::StrCat("expected shape ", expected, ", got [",
                                  absl::StrJoin(got, ","), "]")));
  }

  absl::Status CheckElementShape(const Tensor& serialized, int64_t row,
                                 Dims dims) const {
    if (element_shape_.unknown_rank()) return absl::OkStatus();
    bool matches = element_shape_.dims() == static_cast<int>(dims.size());
    for (size_t d = 0; matches && d < dims.size(); ++d) {
      const int64_t size = element_shape_.dim_size(d);
      matches = size < 0 || size == dims[d];
    }
    if (matches) return absl::OkStatus();
    return WrongShape(
        serialized, row,
        absl::StrCat(element_shape_.DebugString(), " (the `element_shape`)"),
        dims);
  }

  // The shape that the elements of an empty batch are taken to have.
  std::vector<int64_t> EmptyDims() const {
    std::vector<int64_t> dims;
    for (int d = 0; d < element_shape_.dims(); ++d) {
      dims.push_back(std::max<int64_t>(element_shape_.dim_size(d), 0));
    }
    return dims;
  }

  // Allocates a result with the dimensions `outer` and then `inner`.
  absl::StatusOr<Tensor> Allocate(OpKernelContext* ctx, Dims outer,
                                  Dims inner) const {
    std::vector<int64_t> dims(outer.begin(), outer.end());
    dims.insert(dims.end(), inner.begin(), inner.end());
    TensorShape shape;
    if (dims.size() > static_cast<size_t>(TensorShape::MaxDimensions()) ||
        !TensorShape::BuildTensorShape(dims, &shape).ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("ParseTensor: no tensor can have the result's shape, [",
                       absl::StrJoin(dims, ","), "]."));
    }
    return AllocateTensor(ctx->get_allocator(ctx->output_alloc_attr(0)), dtype_,
                          shape);
  }

  static int64_t Nanoseconds(const Tensor& serialized, const Tensor& result) {
    return serialized.NumElements() * kNanosecondsPerRow +
           std::max(HeldBytes(serialized), HeldBytes(result)) /
               kBytesPerNanosecond;
  }

  bool fast_path_;
  DataType dtype_;
  PartialTensorShape element_shape_;
};

class ParseDenseTensorOp : public ParseTensorBase {
 public:
  using ParseTensorBase::ParseTensorBase;

  void Compute(OpKernelContext* ctx) override {
    const Tensor& serialized = ctx->input(0);
    OP_REQUIRES_VALUE(const Tensor result, ctx,
                      serialized.dims() == 0 ? ParseScalar(ctx, serialized)
                                             : Parse(ctx, serialized));
    ctx->set_output(0, result);
  }

 private:
  // Keeps the messages and error types of the stock kernel.
  absl::StatusOr<Tensor> ParseScalar(OpKernelContext* ctx,
                                     const Tensor& serialized) const {
    const tstring& message = serialized.scalar<tstring>()();
    SerializedTensor element(fast_path_);
    Tensor result;
    if (element.OpenInPlace(message, dtype_)) {
      ABSL_RETURN_IF_ERROR(CheckElementShape(serialized, 0, element.dims()));
      ABSL_ASSIGN_OR_RETURN(result, Allocate(ctx, {}, element.dims()));
      ABSL_RETURN_IF_ERROR(element.CopyTo(&result, 0));
    } else {
      TensorProto proto;
      if (!ParseProtoUnlimited(&proto, message)) {
        return absl::InvalidArgumentError(absl::StrCat(
            "Could not parse `serialized` as TensorProto, base64: ",
            absl::Base64Escape(message)));
      }
      if (TensorShape::IsValid(proto.tensor_shape())) {
        ABSL_RETURN_IF_ERROR(CheckElementShape(
            serialized, 0, TensorShape(proto.tensor_shape()).dim_sizes()));
      }
      ABSL_RETURN_IF_ERROR(ctx->device()->MakeTensorFromProto(
          proto, ctx->output_alloc_attr(0), &result));
      if (result.dtype() != dtype_) {
        return absl::InvalidArgumentError(
            absl::StrCat("Type mismatch between parsed tensor (",
                         DataTypeString(result.dtype()), ") and dtype (",
                         DataTypeString(dtype_), ")"));
      }
    }

    return result;
  }

  absl::StatusOr<Tensor> Parse(OpKernelContext* ctx,
                               const Tensor& serialized) const {
    const int64_t rows = serialized.NumElements();
    const auto outer = serialized.shape().dim_sizes();
    if (rows == 0) return Allocate(ctx, outer, EmptyDims());

    SerializedTensor first(fast_path_);
    ABSL_RETURN_IF_ERROR(Open(serialized, 0, &first));
    ABSL_RETURN_IF_ERROR(CheckElementShape(serialized, 0, first.dims()));
    ABSL_RETURN_IF_ERROR(InRow(serialized, 0, first.CheckSize()));
    const auto open = [&](int64_t row,
                          SerializedTensor* element) -> absl::Status {
      ABSL_RETURN_IF_ERROR(Open(serialized, row, element));
      if (element->dims() == first.dims()) return absl::OkStatus();
      ABSL_RETURN_IF_ERROR(CheckElementShape(serialized, row, element->dims()));
      return WrongShape(serialized, row,
                        absl::StrCat("[", absl::StrJoin(first.dims(), ","),
                                     "] like the first"),
                        element->dims());
    };

    absl::StatusOr<Tensor> result = Allocate(ctx, outer, first.dims());
    if (!result.ok()) {
      // A row that disagrees with the first is the more useful error.
      SerializedTensor element(fast_path_);
      for (int64_t row = 1; row < rows; ++row)
        ABSL_RETURN_IF_ERROR(open(row, &element));
      return result;
    }
    const int64_t size = result->NumElements() / rows;
    ABSL_RETURN_IF_ERROR(ForRowRanges(
        ctx->device()->tensorflow_cpu_worker_threads(), rows,
        Nanoseconds(serialized, *result),
        [&](int64_t begin, int64_t end) -> absl::Status {
          SerializedTensor element(fast_path_);
          for (int64_t row = begin; row < end; ++row) {
            ABSL_RETURN_IF_ERROR(open(row, &element));
            ABSL_RETURN_IF_ERROR(
                InRow(serialized, row, element.CopyTo(&*result, row * size)));
          }
          return absl::OkStatus();
        }));
    return result;
  }
};

class ParseRaggedTensorOp : public ParseTensorBase {
 public:
  using ParseTensorBase::ParseTensorBase;

  void Compute(OpKernelContext* ctx) override {
    const Tensor& serialized = ctx->input(0);
    OP_REQUIRES(ctx, serialized.dims() == 1,
                absl::InvalidArgumentError(absl::StrCat(
                    "ParseTensor: a ragged result needs `serialized` to be a "
                    "vector, got shape ",
                    serialized.shape().DebugString())));
    const int64_t rows = serialized.NumElements();
    Tensor* row_splits;
    OP_REQUIRES_OK(ctx, ctx->allocate_output(1, {rows + 1}, &row_splits));
    int64_t* splits = row_splits->flat<int64_t>().data();
    OP_REQUIRES_VALUE(const std::vector<int64_t> inner, ctx,
                      Measure(serialized, splits));
    OP_REQUIRES_VALUE(Tensor values, ctx, Allocate(ctx, {splits[rows]}, inner));
    const int64_t size =
        splits[rows] == 0 ? 0 : values.NumElements() / splits[rows];
    OP_REQUIRES_OK(
        ctx,
        ForRowRanges(ctx->device()->tensorflow_cpu_worker_threads(), rows,
                     Nanoseconds(serialized, values),
                     [&](int64_t begin, int64_t end) -> absl::Status {
                       SerializedTensor element(fast_path_);
                       for (int64_t row = begin; row < end; ++row) {
                         ABSL_RETURN_IF_ERROR(Open(serialized, row, &element));
                         ABSL_RETURN_IF_ERROR(InRow(
                             serialized, row,
                             element.CopyTo(&values, splits[row] * size)));
                       }
                       return absl::OkStatus();
                     }));
    ctx->set_output(0, values);
  }

 private:
  // Fills `splits`, and returns the dimensions that all rows share.
  absl::StatusOr<std::vector<int64_t>> Measure(const Tensor& serialized,
                                               int64_t* splits) const {
    std::vector<int64_t> inner = EmptyDims();
    if (!inner.empty()) inner.erase(inner.begin());
    splits[0] = 0;
    SerializedTensor element(fast_path_);
    for (int64_t row = 0; row < serialized.NumElements(); ++row) {
      ABSL_RETURN_IF_ERROR(Open(serialized, row, &element));
      const Dims dims = element.dims();
      ABSL_RETURN_IF_ERROR(CheckElementShape(serialized, row, dims));
      if (dims.empty()) {
        return WrongShape(serialized, row, "[?,...] of rank 1 or more", dims);
      }
      if (row == 0) inner.assign(dims.begin() + 1, dims.end());
      if (dims.subspan(1) != inner) {
        return WrongShape(
            serialized, row,
            absl::StrCat(inner.empty() ? "[?" : "[?,",
                         absl::StrJoin(inner, ","), "] like the first"),
            dims);
      }
      ABSL_RETURN_IF_ERROR(InRow(serialized, row, element.CheckSize()));
      if (__builtin_add_overflow(splits[row], dims[0], &splits[row + 1])) {
        return WrongShape(serialized, row,
                          "that keeps the total length within int64", dims);
      }
    }
    return inner;
  }
};

// This kernel adds batches to the stock op, so it stays when fast kernels are
// off, and only leaves its fast path.
REGISTER_KERNEL_BUILDER(Name("ParseTensor").Device(DEVICE_CPU).Priority(1),
                        ParseDenseTensorOp);
REGISTER_KERNEL_BUILDER(Name("ParseTensorV1000").Device(DEVICE_CPU),
                        ParseDenseTensorOp);
REGISTER_KERNEL_BUILDER(Name("ParseRaggedTensorV1000").Device(DEVICE_CPU),
                        ParseRaggedTensorOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
