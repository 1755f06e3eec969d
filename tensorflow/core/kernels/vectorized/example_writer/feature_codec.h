// SPDX-License-Identifier: Apache-2.0
// Which list of an Example takes the values of each dtype.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_WRITER_FEATURE_CODEC_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_WRITER_FEATURE_CODEC_H_

#include <cstdint>

#include "tensorflow/core/framework/types.pb.h"
#include "tensorflow/core/kernels/vectorized/example_writer/example_encoder.h"
#include "tensorflow/core/platform/tstring.h"

namespace tensorflow {
namespace vectorized {

// `dtype` is one of those that `SerializeExampleV1000` takes.
inline ExampleEncoder::Codec FeatureCodec(DataType dtype) {
  using Codec = ExampleEncoder::Codec;
  switch (dtype) {
    case DT_STRING:
      return Codec::ForStrings<tstring>();
    case DT_FLOAT:
      return Codec::ForFloats();
    case DT_BOOL:
      return Codec::ForIntegers<bool>();
    case DT_INT8:
      return Codec::ForIntegers<int8_t>();
    case DT_UINT8:
      return Codec::ForIntegers<uint8_t>();
    case DT_INT16:
      return Codec::ForIntegers<int16_t>();
    case DT_UINT16:
      return Codec::ForIntegers<uint16_t>();
    case DT_INT32:
      return Codec::ForIntegers<int32_t>();
    case DT_UINT32:
      return Codec::ForIntegers<uint32_t>();
    default:
      return Codec::ForIntegers<int64_t>();
  }
}

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_WRITER_FEATURE_CODEC_H_
