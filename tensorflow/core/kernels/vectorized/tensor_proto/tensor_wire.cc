// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/tensor_proto/tensor_wire.h"

#include <cstdint>
#include <string_view>

namespace tensorflow {
namespace vectorized {
namespace {

bool ReadShape(std::string_view message, TensorFields* fields) {
  for (WireReader shape(message); !shape.done();) {
    std::string_view bytes;
    if (fields->rank == TensorFields::kMaxRank ||
        !shape.ReadField(BytesTag(2), &bytes)) {
      return false;
    }
    WireReader dim(bytes);
    uint64_t size = 0;
    // Nine bytes cannot hold a negative size.
    if (dim.ReadTag(VarintTag(1)) && !dim.ReadVarint(&size, 9)) return false;
    fields->dims[fields->rank++] = size;
    if (!dim.done() || __builtin_mul_overflow(fields->num_elements, size,
                                              &fields->num_elements)) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool ReadTensorFields(std::string_view message, TensorFields* fields) {
  WireReader reader(message);
  uint64_t dtype;
  if (message.size() > kMaxMessageBytes || !reader.ReadTag(VarintTag(1)) ||
      !reader.ReadVarint(&dtype, 1)) {
    return false;
  }
  fields->dtype = dtype;
  fields->rank = 0;
  fields->num_elements = 1;
  std::string_view bytes;
  if (reader.ReadTag(BytesTag(2)) &&
      !(reader.ReadBytes(&bytes) && ReadShape(bytes, fields))) {
    return false;
  }
  fields->content = {};
  if (reader.ReadTag(kTensorContentTag) &&
      !reader.ReadBytes(&fields->content)) {
    return false;
  }
  fields->strings = reader.rest();
  for (fields->num_strings = 0; !reader.done(); ++fields->num_strings) {
    if (!reader.ReadField(kStringValTag, &bytes)) return false;
  }
  return true;
}

}  // namespace vectorized
}  // namespace tensorflow
