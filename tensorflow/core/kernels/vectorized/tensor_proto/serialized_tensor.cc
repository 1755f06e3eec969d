// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/tensor_proto/serialized_tensor.h"

#include <algorithm>
#include <memory>
#include <string>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/framework/tensor_shape.pb.h"
#include "tensorflow/core/framework/types.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/platform/byte_order.h"
#include "tensorflow/core/platform/protobuf.h"

namespace tensorflow {
namespace vectorized {
namespace {

static_assert(port::kLittleEndian, "Serialized tensors are little-endian.");

constexpr size_t kBytesToShow = 32;
constexpr int64_t kElementsToTrust = 1 << 24;

bool HasSize(absl::string_view content, int64_t count, DataType dtype) {
  int64_t bytes;
  return !__builtin_mul_overflow(count, DataTypeSize(dtype), &bytes) &&
         bytes == static_cast<int64_t>(content.size());
}

absl::Status Mismatch(absl::string_view expected, absl::string_view got) {
  return absl::InvalidArgumentError(
      absl::StrCat("expected ", expected, ", got ", got));
}

absl::StatusOr<Tensor> Decode(const TensorProto& proto) {
  Tensor tensor;
  if (tensor.FromProto(proto)) return tensor;
  return Mismatch(
      absl::StrCat("the values of a ", DataTypeString(proto.dtype()),
                   " tensor of shape ",
                   TensorShape::DebugString(proto.tensor_shape())),
      "values that do not decode, or too few for so large a shape");
}

}  // namespace

bool SerializedTensor::OpenInPlace(absl::string_view message, DataType dtype) {
  proto_.reset();
  if (!fast_path_ || !ReadTensorFields(message, &fields_) ||
      fields_.dtype != dtype) {
    return false;
  }
  const absl::string_view content = fields_.content;
  if (dtype == DT_STRING) {
    return content.empty() && fields_.num_strings == fields_.num_elements;
  }
  return DataTypeCanUseMemcpy(dtype) && DataTypeSize(dtype) > 0 &&
         HasSize(content, fields_.num_elements, dtype) &&
         (dtype != DT_BOOL ||
          std::all_of(content.begin(), content.end(),
                      [](unsigned char byte) { return byte <= 1; }));
}

absl::Status SerializedTensor::Open(absl::string_view message, DataType dtype) {
  if (OpenInPlace(message, dtype)) return absl::OkStatus();

  proto_ = std::make_unique<TensorProto>();
  if (message.size() > kMaxMessageBytes ||
      !proto_->ParseFromArray(message.data(), message.size())) {
    return Mismatch(
        "a serialized TensorProto",
        absl::StrCat(message.size(), " bytes that do not parse, starting \"",
                     absl::CHexEscape(message.substr(0, kBytesToShow)), "\""));
  }
  if (proto_->dtype() != dtype) {
    return Mismatch(absl::StrCat("dtype ", DataTypeString(dtype)),
                    DataType_IsValid(proto_->dtype())
                        ? DataTypeString(proto_->dtype())
                        : absl::StrCat("dtype number ", proto_->dtype()));
  }
  if (const absl::Status valid =
          TensorShape::IsValidShape(proto_->tensor_shape());
      !valid.ok()) {
    return Mismatch("a valid shape", valid.message());
  }
  const TensorShape shape(proto_->tensor_shape());
  proto_dims_ = shape.dim_sizes();
  const absl::string_view content = proto_->tensor_content();
  if (DataTypeSize(dtype) > 0 && shape.num_elements() > 0 && !content.empty() &&
      !HasSize(content, shape.num_elements(), dtype)) {
    return Mismatch(absl::StrCat("the values of a ", DataTypeString(dtype),
                                 " tensor of shape ", shape.DebugString()),
                    absl::StrCat(content.size(), " bytes"));
  }
  return absl::OkStatus();
}

absl::Status SerializedTensor::CheckSize() const {
  if (in_place() || !proto_->tensor_content().empty() ||
      TensorShape(proto_dims_).num_elements() <= kElementsToTrust) {
    return absl::OkStatus();
  }
  return Decode(*proto_).status();
}

absl::Status SerializedTensor::CopyTo(Tensor* to, int64_t index) const {
  if (!in_place()) {
    ABSL_ASSIGN_OR_RETURN(const Tensor tensor, Decode(*proto_));
    CopyScalars(tensor, 0, tensor.NumElements(), to, index);
  } else if (to->dtype() == DT_STRING) {
    tstring* out = static_cast<tstring*>(to->data()) + index;
    WireReader reader(fields_.strings);
    for (std::string_view value; reader.ReadField(kStringValTag, &value);) {
      (out++)->assign(value.data(), value.size());
    }
  } else if (!fields_.content.empty()) {
    fields_.content.copy(
        static_cast<char*>(to->data()) + index * DataTypeSize(to->dtype()),
        fields_.content.size());
  }
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
