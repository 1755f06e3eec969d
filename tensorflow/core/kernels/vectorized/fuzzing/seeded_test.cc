// SPDX-License-Identifier: Apache-2.0
// Runs a target on generated inputs and on random damage to them. Given a
// directory, also writes the inputs there as seeds for libFuzzer.

#include <fstream>
#include <string>

#include "tensorflow/core/kernels/vectorized/fuzzing/target.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr int kSeeds = 400;
constexpr int kVariants = 100;

void Damage(Random& random, std::string* input) {
  const size_t at = random() % (input->size() + 1);
  const size_t size = 1 + RandomSize(random, 32);
  switch (random() % 5) {
    case 0:
      return input->resize(at);
    case 1:
      input->erase(at, size);
      return;
    case 2:
      input->insert(at, input->substr(random() % (input->size() + 1), size));
      return;
    case 3:
      input->replace(at, size, size, random() % 2 ? '\xff' : '\x80');
      return;
    default:
      if (at < input->size()) (*input)[at] ^= 1 << random() % 8;
  }
}

int Run(const char* directory) {
  Random random(1);
  for (int i = 0; i < kSeeds; ++i) {
    const std::string seed = MakeSeed(random);
    Expect(Check(seed), "whether a seed is valid");
    if (directory != nullptr) {
      std::ofstream(std::string(directory) + "/" + std::to_string(i)) << seed;
      continue;
    }
    for (int variant = 0; variant < kVariants; ++variant) {
      std::string input = seed;
      for (int n = random() % 3; n >= 0; --n) Damage(random, &input);
      Check(input);
    }
  }
  return 0;
}

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow

int main(int argc, char** argv) {
  return tensorflow::vectorized::Run(argc > 1 ? argv[1] : nullptr);
}
