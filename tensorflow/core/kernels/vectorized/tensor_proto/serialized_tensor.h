// SPDX-License-Identifier: Apache-2.0
// One serialized TensorProto on its way into a larger tensor.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_TENSOR_PROTO_SERIALIZED_TENSOR_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_TENSOR_PROTO_SERIALIZED_TENSOR_H_

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/tensor.h"
#include "tensorflow/core/framework/tensor.pb.h"
#include "tensorflow/core/kernels/vectorized/tensor_proto/tensor_wire.h"

namespace tensorflow {
namespace vectorized {

// Reads the usual encoding in place, and hands every other to the protobuf
// library and Tensor::FromProto. It can be opened again and again.
class SerializedTensor {
 public:
  explicit SerializedTensor(bool fast_path) : fast_path_(fast_path) {}

  // Finds the shape. `message` must outlive the calls below. Errors say what
  // was expected and what came.
  absl::Status Open(absl::string_view message, DataType dtype);

  // Like Open, but returns false if the fast path does not take `message`.
  bool OpenInPlace(absl::string_view message, DataType dtype);

  absl::Span<const int64_t> dims() const {
    return in_place() ? absl::MakeConstSpan(fields_.dims, fields_.rank)
                      : absl::MakeConstSpan(proto_dims_);
  }

  // A few bytes can claim any shape. Fails if the shape is very large and
  // Tensor::FromProto refuses it. Call this before allocating for it.
  absl::Status CheckSize() const;

  // Writes the values from the flat position `index` on.
  absl::Status CopyTo(Tensor* to, int64_t index) const;

 private:
  bool in_place() const { return proto_ == nullptr; }

  const bool fast_path_;
  TensorFields fields_;
  std::unique_ptr<TensorProto> proto_;
  absl::InlinedVector<int64_t, 4> proto_dims_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_TENSOR_PROTO_SERIALIZED_TENSOR_H_
