// SPDX-License-Identifier: Apache-2.0
// The instruction sets that hot loops are compiled for.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_ISA_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_ISA_H_

#if defined(__x86_64__)
#define TF_VECTORIZED_AVX2 \
  __attribute__((target("avx2,bmi,bmi2,popcnt,sse4.2,pclmul")))
#endif

namespace tensorflow {
namespace vectorized {

// Each includes the ones before it.
enum class Isa { kPortable, kAvx2 };

// The best that this processor and its operating system support.
inline Isa SupportedIsa() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
      __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("pclmul")) {
    return Isa::kAvx2;
  }
#endif
  return Isa::kPortable;
}

#if defined(__x86_64__)
template <typename Loop>
TF_VECTORIZED_AVX2 __attribute__((flatten)) auto RunWithAvx2(Loop loop) {
  return loop();
}
#endif

// Calls `loop`, which is compiled for each instruction set with all it calls.
template <typename Loop>
auto RunWith(Isa isa, Loop loop) {
#if defined(__x86_64__)
  if (isa == Isa::kAvx2) return RunWithAvx2(loop);
#endif
  return loop();
}

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_ISA_H_
