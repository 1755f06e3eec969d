// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/common/address_space.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <fstream>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Once the C library cannot map another heap, it takes a page for each small
// allocation.
constexpr size_t kReserveBytes = 64 << 20;

rlim_t AddressSpaceCap() {
  rlimit limit;
  return getrlimit(RLIMIT_AS, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

}  // namespace

bool AddressSpaceIsCapped() { return AddressSpaceCap() != RLIM_INFINITY; }

absl::Status CheckRoomFor(size_t bytes) {
  const rlim_t cap = AddressSpaceCap();
  if (cap == RLIM_INFINITY) return absl::OkStatus();
  // A trial mapping would take the room from other threads.
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const size_t used = pages * getpagesize(), wanted = bytes + kReserveBytes;
  if (used + wanted <= cap) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "The input pipeline needs room for ", wanted >> 20,
      " MiB, but the process has used ", used >> 20, " MiB of the ", cap >> 20,
      " MiB to which its address space is limited (`ulimit -v`)."));
}

void PreferHugePages(char* buffer, size_t bytes) {
  if (bytes < kLargeBufferBytes) return;
  const size_t before = reinterpret_cast<uintptr_t>(buffer) % getpagesize();
  madvise(buffer - before, before + bytes, MADV_HUGEPAGE);
}

}  // namespace vectorized
}  // namespace tensorflow
