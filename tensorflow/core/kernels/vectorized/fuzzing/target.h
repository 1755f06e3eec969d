// SPDX-License-Identifier: Apache-2.0
// What each fuzz target defines. Both libFuzzer and a seeded test drive it.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_FUZZING_TARGET_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_FUZZING_TARGET_H_

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <string_view>

namespace tensorflow {
namespace vectorized {

using Random = std::mt19937_64;

// A valid input that the fast path takes.
std::string MakeSeed(Random& random);

// Gives `input` to our parser and to its oracle, and aborts if they disagree.
// Returns whether ours read it on its fast path.
bool Check(std::string_view input);

inline void Expect(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "The parser and its oracle disagree on %s.\n", what);
  std::abort();
}

// Mostly small, and now and then up to `most`.
inline int64_t RandomSize(Random& random, int64_t most) {
  return random() % (random() % 4 == 0 ? most + 1 : 4);
}

inline std::string RandomBytes(Random& random, int64_t size) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = random();
  return bytes;
}

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_FUZZING_TARGET_H_
