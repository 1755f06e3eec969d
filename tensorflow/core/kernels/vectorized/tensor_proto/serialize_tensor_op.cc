// SPDX-License-Identifier: Apache-2.0
// The kernel that serializes each slice of a tensor as a TensorProto.

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/framework/tensor.pb.h"
#include "tensorflow/core/kernels/vectorized/common/parallel_rows.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/tensor_proto/tensor_wire.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr int64_t kNanosecondsToWriteRow = 50;
constexpr int64_t kBytesWrittenPerNanosecond = 4;

// Writes the slices of one tensor, which differ only in their last fields.
class SliceWriter {
 public:
  SliceWriter(const Tensor& tensor, const TensorShape& shape)
      : tensor_(tensor), shape_(shape) {
    TensorProto proto;
    proto.set_dtype(tensor.dtype());
    shape.AsProto(proto.mutable_tensor_shape());
    header_ = proto.SerializeAsString();
  }

  absl::Status Write(int64_t row, tstring* out) const {
    const DataType dtype = tensor_.dtype();
    const int64_t count = shape_.num_elements();
    if (dtype == DT_STRING) {
      const auto* strings = static_cast<const tstring*>(tensor_.data());
      return WriteFields(row, kStringValTag,
                         absl::MakeSpan(strings + row * count, count), out);
    }
    if (DataTypeCanUseMemcpy(dtype)) {
      const int64_t bytes = count * DataTypeSize(dtype);
      const absl::string_view content =
          tensor_.tensor_data().substr(row * bytes, bytes);
      return WriteFields(row, kTensorContentTag,
                         absl::MakeSpan(&content, bytes > 0 ? 1 : 0), out);
    }
    Tensor slice(dtype, shape_);
    CopyScalars(tensor_, row * count, count, &slice, 0);
    TensorProto proto;
    slice.AsProtoTensorContent(&proto);
    ABSL_RETURN_IF_ERROR(CheckSize(row, proto.ByteSizeLong()));
    *out = absl::string_view(proto.SerializeAsString());
    return absl::OkStatus();
  }

 private:
  static absl::Status CheckSize(int64_t row, size_t size) {
    if (size <= kMaxMessageBytes) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(
        "SerializeTensor, row ", row,
        ": expected a TensorProto of under 2 GiB, got ", size, " bytes."));
  }

  template <typename Values>
  absl::Status WriteFields(int64_t row, uint8_t tag, const Values& values,
                           tstring* out) const {
    size_t size = header_.size();
    for (const auto& value : values) size += FieldSize(value.size());
    ABSL_RETURN_IF_ERROR(CheckSize(row, size));
    out->resize_uninitialized(size);
    char* next = out->mdata();
    next += header_.copy(next, header_.size());
    for (const auto& value : values) next = WriteField(tag, value, next);
    return absl::OkStatus();
  }

  const Tensor& tensor_;
  const TensorShape shape_;
  std::string header_;
};

class SerializeSlicesOp : public OpKernel {
 public:
  explicit SerializeSlicesOp(OpKernelConstruction* ctx) : OpKernel(ctx) {
    OP_REQUIRES_OK(ctx, ctx->GetAttr("batch_dims", &batch_dims_));
  }

  void Compute(OpKernelContext* ctx) override {
    const Tensor& tensor = ctx->input(0);
    OP_REQUIRES(
        ctx, batch_dims_ <= tensor.dims(),
        absl::InvalidArgumentError(absl::StrCat(
            "SerializeTensor: expected at least `batch_dims` = ", batch_dims_,
            " dimensions, got shape ", tensor.shape().DebugString())));
    const auto dims = tensor.shape().dim_sizes();
    TensorShape outer, inner;
    OP_REQUIRES_OK(ctx, TensorShape::BuildTensorShape(
                            absl::MakeSpan(dims).first(batch_dims_), &outer));
    OP_REQUIRES_OK(ctx, TensorShape::BuildTensorShape(
                            absl::MakeSpan(dims).subspan(batch_dims_), &inner));
    OP_REQUIRES_VALUE(
        Tensor result, ctx,
        AllocateTensor(ctx->get_allocator(ctx->output_alloc_attr(0)), DT_STRING,
                       outer));
    const int64_t rows = outer.num_elements();
    const SliceWriter writer(tensor, inner);
    tstring* out = result.flat<tstring>().data();
    OP_REQUIRES_OK(
        ctx,
        ForRowRanges(ctx->device()->tensorflow_cpu_worker_threads(), rows,
                     rows * kNanosecondsToWriteRow +
                         HeldBytes(tensor) / kBytesWrittenPerNanosecond,
                     [&](int64_t begin, int64_t end) -> absl::Status {
                       for (int64_t row = begin; row < end; ++row) {
                         ABSL_RETURN_IF_ERROR(writer.Write(row, out + row));
                       }
                       return absl::OkStatus();
                     }));
    ctx->set_output(0, result);
  }

 private:
  int batch_dims_;
};

REGISTER_KERNEL_BUILDER(Name("SerializeTensorV1000").Device(DEVICE_CPU),
                        SerializeSlicesOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
