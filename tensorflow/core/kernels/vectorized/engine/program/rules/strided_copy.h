// SPDX-License-Identifier: Apache-2.0
// The one copy behind all ops that move numbers about.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_STRIDED_COPY_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_STRIDED_COPY_H_

#include <cstdint>

#include "tensorflow/core/kernels/vectorized/common/isa.h"

namespace tensorflow {
namespace vectorized {

// Steps are in bytes. That of the source may be zero or negative.
struct CopyLoop {
  int64_t count;
  int64_t from_step;
  int64_t to_step;
};

// Copies `bytes` bytes at each place that the loop comes to.
void CopyStrided(Isa isa, const char* from, int64_t bytes, CopyLoop loop,
                 char* to);

// The same for several loops. The first is the innermost,
// and they may be left in another order.
void CopyBox(Isa isa, const char* from, int64_t bytes, CopyLoop* loops,
             int depth, char* to);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_STRIDED_COPY_H_
