// SPDX-License-Identifier: Apache-2.0
// The fast path of `parse_example` and `parse_single_example`.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_EXAMPLE_DECODER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_EXAMPLE_DECODER_H_

#include "absl/types/span.h"
#include "tensorflow/core/framework/allocator.h"
#include "tensorflow/core/framework/device_base.h"
#include "tensorflow/core/kernels/vectorized/common/isa.h"
#include "tensorflow/core/util/example_proto_fast_parsing.h"

namespace tensorflow {
namespace vectorized {

struct DecodeOptions {
  Isa isa;
  Allocator* allocator;
  const DeviceBase::CpuWorkerThreads* workers;  // May be null.
  // Whether there is one record, and the results have no batch dimension.
  bool single;
};

// Gives the result of FastParseExample, or of FastParseSingleExample. Returns
// false on any error and on any unusual record, which are theirs to handle.
bool DecodeExamples(const example::FastParseExampleConfig& config,
                    absl::Span<const tstring> records,
                    const DecodeOptions& options, example::Result* result);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_EXAMPLE_EXAMPLE_DECODER_H_
