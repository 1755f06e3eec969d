// SPDX-License-Identifier: Apache-2.0
// Where a reader stands in a list of files.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_FILE_PLACE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_FILE_PLACE_H_

#include <cstdint>

namespace tensorflow {
namespace vectorized {

struct FilePlace {
  int64_t file;
  int64_t offset;
  // How many records or lines come before it in its file, if that is known.
  int64_t number = -1;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_FILE_PLACE_H_
