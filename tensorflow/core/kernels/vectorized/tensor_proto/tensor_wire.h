// SPDX-License-Identifier: Apache-2.0
// The fast path through a serialized TensorProto.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_TENSOR_PROTO_TENSOR_WIRE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_TENSOR_PROTO_TENSOR_WIRE_H_

#include <cstdint>
#include <string_view>

#include "tensorflow/core/kernels/vectorized/common/wire.h"

namespace tensorflow {
namespace vectorized {

inline constexpr uint8_t kTensorContentTag = BytesTag(4);
inline constexpr uint8_t kStringValTag = BytesTag(8);

// The fields that `tf.io.serialize_tensor` writes, pointing into the message.
struct TensorFields {
  static constexpr int kMaxRank = 12;

  int dtype;
  int rank;
  int64_t dims[kMaxRank];
  int64_t num_elements;
  std::string_view content;
  // Starts with `num_strings` whole string_val fields.
  std::string_view strings;
  int64_t num_strings;
};

// Returns false unless `message` is valid and has no other fields, in the order
// of their numbers. The fields are not checked against each other.
bool ReadTensorFields(std::string_view message, TensorFields* fields);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_TENSOR_PROTO_TENSOR_WIRE_H_
