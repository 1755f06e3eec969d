// SPDX-License-Identifier: Apache-2.0
// The room that `ulimit -v` leaves. A string, a container or a thread that
// cannot be allocated ends the process, so the room is checked beforehand.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_ADDRESS_SPACE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_ADDRESS_SPACE_H_

#include <cstddef>

#include "absl/status/status.h"

namespace tensorflow {
namespace vectorized {

// A smaller buffer is not worth a system call.
inline constexpr size_t kLargeBufferBytes = 4 << 20;

// A thread's stack, and the heap that the C library maps for it.
inline constexpr size_t kThreadBytes = 192 << 20;

bool AddressSpaceIsCapped();

// Gives ResourceExhausted if `bytes` more would leave less than a reserve,
// which is for all the allocations that nothing checks.
absl::Status CheckRoomFor(size_t bytes);

// For a large buffer that is about to be filled. Its page faults would
// otherwise cost more than filling it.
void PreferHugePages(char* buffer, size_t bytes);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_ADDRESS_SPACE_H_
