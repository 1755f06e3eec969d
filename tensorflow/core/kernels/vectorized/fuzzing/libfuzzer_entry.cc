// SPDX-License-Identifier: Apache-2.0
// Hands libFuzzer's inputs to a target.

#include <cstddef>
#include <cstdint>

#include "tensorflow/core/kernels/vectorized/fuzzing/target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tensorflow::vectorized::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}
