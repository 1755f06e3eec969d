// SPDX-License-Identifier: Apache-2.0
// The kernels and the random counters that belong to one iterator.

#include <malloc.h>

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/kernels/vectorized/engine/program/kernel_call.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program.h"
#include "tensorflow/core/lib/random/philox_random.h"
#include "tensorflow/core/platform/fingerprint.h"
#include "tensorflow/core/platform/random.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Stock's kernels of these have no state but one generator.
constexpr absl::string_view kOnlyDraw[] = {"FixedUnigramCandidateSampler",
                                           "LogUniformCandidateSampler",
                                           "Multinomial",
                                           "ParameterizedTruncatedNormal",
                                           "RandomCrop",
                                           "RandomGamma",
                                           "RandomPoisson",
                                           "RandomPoissonV2",
                                           "RandomShuffle",
                                           "RandomStandardNormal",
                                           "RandomUniform",
                                           "RandomUniformInt",
                                           "SampleDistortedBoundingBox",
                                           "SampleDistortedBoundingBoxV2",
                                           "TruncatedNormal",
                                           "UniformCandidateSampler"};

// The generator is a private member, and so is found by its value in a kernel
// with known seeds. Returns -1 if it is not there.
int FindGenerator(const KernelHost& host, NodeDef node) {
  constexpr int64_t kSeed = 0x1f83d9abfb41bd6b, kSeed2 = 0x5be0cd19137e2179;
  (*node.mutable_attr())["seed"].set_i(kSeed);
  (*node.mutable_attr())["seed2"].set_i(kSeed2);
  const absl::StatusOr<KernelPtr> kernel = host.MakeKernel(node);
  if (!kernel.ok()) return -1;
  const random::PhiloxRandom generator(kSeed, kSeed2);
  const absl::string_view bytes(reinterpret_cast<const char*>(kernel->get()),
                                malloc_usable_size(kernel->get()));
  const size_t offset =
      bytes.find({reinterpret_cast<const char*>(&generator), sizeof(generator)},
                 sizeof(OpKernel));
  return offset == bytes.npos ? -1 : offset;
}

random::PhiloxRandom* GeneratorIn(OpKernel* kernel, const Step& step) {
  return reinterpret_cast<random::PhiloxRandom*>(
      reinterpret_cast<char*>(kernel) + step.generator_offset);
}

}  // namespace

void ProgramInstance::Count(int index, Program* program) {
  Step& step = program->steps[index];
  if (step.info == nullptr && absl::c_linear_search(kOnlyDraw, step.def().op()))
    step.generator_offset = FindGenerator(*program->host, step.def());
  if (step.info != nullptr || step.generator_offset >= 0) {
    program->counted_steps.push_back(index);
  } else {
    program->counts_all_draws = false;
  }
}

absl::StatusOr<std::unique_ptr<ProgramInstance>> ProgramInstance::Create(
    std::shared_ptr<const Program> program, std::optional<Salts> salts) {
  auto instance = std::make_unique<ProgramInstance>();
  instance->program_ = program;
  for (size_t i = 0; i < program->steps.size(); ++i) {
    const Step& step = program->steps[i];
    if (step.effect == Effect::kNone || step.effect == Effect::kReads) continue;
    instance->own_.resize(program->steps.size());
    ABSL_ASSIGN_OR_RETURN(instance->own_[i],
                          program->host->MakeKernel(step.node));
  }
  for (const int i : program->counted_steps) {
    const Step& step = program->steps[i];
    if (!salts) salts = Salts{random::New64()};
    instance->counters_.resize(program->steps.size());
    if (step.info != nullptr)
      instance->counters_[i] = std::make_unique<Counter>();
    const uint64_t seed = step.def().attr().at("seed").i(),
                   seed2 = step.def().attr().at("seed2").i();
    instance->SetStream(
        i, step.seeded ? Stream{seed, seed2 ^ salts->seeded, 0}
                       : Stream{salts->unseeded,
                                FingerprintCat64(salts->unseeded, i), 0});
  }
  if (program->effects.acts)
    instance->calls_ = std::vector<std::atomic<int64_t>>(program->steps.size());
  return instance;
}

ProgramInstance::Stream ProgramInstance::stream(int step) const {
  if (const Counter* own = counter(step))
    return {own->seed, own->seed2, own->position};
  const random::PhiloxRandom& generator =
      *GeneratorIn(kernel(step), program_->steps[step]);
  const auto join = [](const auto& words, int i) {
    return words[i] | uint64_t{words[i + 1]} << 32;
  };
  return {join(generator.key(), 0), join(generator.counter(), 2),
          join(generator.counter(), 0)};
}

void ProgramInstance::SetStream(int step, const Stream& stream) const {
  if (Counter* own = counter(step)) {
    own->seed = stream.seed;
    own->seed2 = stream.seed2;
    own->position = stream.position;
    return;
  }
  random::PhiloxRandom generator(stream.seed, stream.seed2);
  generator.Skip(stream.position);
  *GeneratorIn(kernel(step), program_->steps[step]) = generator;
}

}  // namespace vectorized
}  // namespace tensorflow
