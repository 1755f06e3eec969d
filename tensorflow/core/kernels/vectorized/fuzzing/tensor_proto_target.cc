// SPDX-License-Identifier: Apache-2.0
// The TensorProto reader against the protobuf library and Tensor::FromProto.

#include <string>
#include <string_view>

#include "tensorflow/core/framework/tensor.h"
#include "tensorflow/core/framework/tensor.pb.h"
#include "tensorflow/core/kernels/vectorized/fuzzing/same_tensor.h"
#include "tensorflow/core/kernels/vectorized/fuzzing/target.h"
#include "tensorflow/core/kernels/vectorized/tensor_proto/serialized_tensor.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr DataType kTypes[] = {DT_FLOAT, DT_INT64,      DT_UINT8,  DT_BOOL,
                               DT_HALF,  DT_COMPLEX128, DT_QINT32, DT_STRING};
constexpr int64_t kMaxElements = 1 << 16;

}  // namespace

// An input is a byte that chooses the dtype to ask for, and then the message.

std::string MakeSeed(Random& random) {
  const char type = random() % std::size(kTypes);
  TensorShape shape;
  for (int d = random() % 4; d > 0; --d) shape.AddDim(RandomSize(random, 6));
  Tensor tensor(kTypes[static_cast<int>(type)], shape);
  TensorProto proto;
  if (tensor.dtype() == DT_STRING) {
    for (int64_t i = 0; i < tensor.NumElements(); ++i) {
      tensor.flat<tstring>()(i) = RandomBytes(random, RandomSize(random, 140));
    }
    tensor.AsProtoField(&proto);
  } else {
    for (size_t i = 0; i < tensor.tensor_data().size(); ++i) {
      static_cast<char*>(tensor.data())[i] =
          random() % (tensor.dtype() == DT_BOOL ? 2 : 256);
    }
    tensor.AsProtoTensorContent(&proto);
  }
  return type + proto.SerializeAsString();
}

bool Check(std::string_view input) {
  if (input.empty()) return false;
  const DataType dtype =
      kTypes[static_cast<uint8_t>(input[0]) % std::size(kTypes)];
  const std::string_view message = input.substr(1);

  SerializedTensor ours(/*fast_path=*/true);
  const bool in_place = ours.OpenInPlace(message, dtype);
  bool read = ours.Open(message, dtype).ok();
  Tensor got;
  if (read) {
    TensorShape shape;
    Expect(TensorShape::BuildTensorShape(ours.dims(), &shape).ok(),
           "the shape");
    if (shape.num_elements() > kMaxElements) return false;
    got = Tensor(dtype, shape);
    read = ours.CopyTo(&got, 0).ok();
  }

  TensorProto proto;
  Tensor expected;
  const bool valid = proto.ParseFromArray(message.data(), message.size()) &&
                     proto.dtype() == dtype && expected.FromProto(proto);
  Expect(read == valid, "whether the message is valid");
  Expect(!valid || SameTensor(got, expected), "the tensor");
  return in_place;
}

}  // namespace vectorized
}  // namespace tensorflow
