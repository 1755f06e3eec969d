// SPDX-License-Identifier: Apache-2.0
// Rules for random ops, which give each row the numbers that stock would.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/program/kernel_call.h"
#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/philox.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"
#include "tensorflow/core/lib/random/philox_random.h"
#include "tensorflow/core/lib/random/random_distributions.h"
#include "tensorflow/core/util/work_sharder.h"

namespace tensorflow {
namespace vectorized {

namespace rules {
namespace {

// Stock scrambles a seed by one round of the generator, with a fixed key.
random::PhiloxRandom GeneratorOf(uint64_t seed, uint64_t seed2) {
  random::PhiloxRandom::Key key;
  random::PhiloxRandom::ResultType counter;
  key[0] = 0x3ec8f720;
  key[1] = 0x02461e29;
  for (const int half : {0, 1}) {
    counter[half] = seed >> 32 * half;
    counter[2 + half] = seed2 >> 32 * half;
  }
  counter = random::PhiloxRandom(counter, key)();
  for (const int half : {0, 1}) key[half] = std::exchange(counter[half], 0);
  return {counter, key};
}

// How far a stateful op moves its counter for each number, and how far apart
// the numbers of a truncated normal are.
constexpr uint64_t kCountersPerNumber = 256;

// Gives what a generator gives, computed several counters at a time.
class Lanes {
 public:
  using ResultType = random::PhiloxRandom::ResultType;
  using ResultElementType = uint32_t;
  static constexpr int kResultElementCount = 4;
  static constexpr int kElementCost = 0;

  // `calls` is how often it will be called.
  Lanes(Isa isa, const random::PhiloxRandom& generator, int64_t calls)
      : isa_(isa), generator_(generator), calls_(calls) {}

  ResultType operator()() {
    if (next_ == kPhiloxLanes) {
      if (calls_ < 3 || !PhiloxLanes(isa_, &generator_.key()[0],
                                     &generator_.counter()[0], words_)) {
        --calls_;
        return generator_();
      }
      generator_.Skip(kPhiloxLanes);
      calls_ -= kPhiloxLanes;
      next_ = 0;
    }
    ResultType result;
    std::copy_n(words_ + 4 * next_++, 4, &result[0]);
    return result;
  }

 private:
  const Isa isa_;
  random::PhiloxRandom generator_;
  int64_t calls_;
  int next_ = kPhiloxLanes;
  uint32_t words_[4 * kPhiloxLanes];
};

// The numbers of one row.
struct Drawing {
  Isa isa;
  random::PhiloxRandom generator;
  int64_t count;
  int64_t low, high;  // Of integers.
  void* out;
};

template <typename T, typename Next>
void FillInGroups(const Drawing& drawing, int size, Next next) {
  T* const out = static_cast<T*>(drawing.out);
  int64_t at = 0;
  for (; at + size <= drawing.count; at += size)
    std::copy_n(&next(at)[0], size, out + at);
  if (at < drawing.count)
    std::copy_n(&next(at)[0], drawing.count - at, out + at);
}

template <typename Distribution>
void FillFrom(const Drawing& drawing, Distribution distribution) {
  constexpr int kSize = Distribution::kResultElementCount;
  Lanes lanes(drawing.isa, drawing.generator,
              (drawing.count + kSize - 1) / kSize);
  FillInGroups<typename Distribution::ResultElementType>(
      drawing, kSize, [&](int64_t) { return distribution(&lanes); });
}

template <template <typename, typename> typename Distribution, typename T>
void Fill(const Drawing& drawing) {
  FillFrom(drawing, Distribution<Lanes, T>());
}

template <typename T>
void FillBetween(const Drawing& drawing) {
  FillFrom(drawing,
           random::UniformDistribution<Lanes, T>(drawing.low, drawing.high));
}

template <typename T>
void FillTruncated(const Drawing& drawing) {
  using Samples = random::SingleSampleAdapter<random::PhiloxRandom>;
  random::TruncatedNormalDistribution<Samples, T> distribution;
  FillInGroups<T>(drawing, distribution.kResultElementCount, [&](int64_t at) {
    random::PhiloxRandom generator = drawing.generator;
    generator.Skip(at * kCountersPerNumber / 4);
    Samples samples(&generator);
    return distribution(&samples);
  });
}

using Filler = void (*)(const Drawing&);

// Null if we do not draw that.
Filler FillerOf(const NodeProperties& node) {
  const auto is = [&](const char* part) {
    return absl::StrContains(node.node_def.op(), part);
  };
  const DataType dtype = node.output_types[0];
  if (is("FullInt")) {
    return DataTypeSize(dtype) == 4
               ? Fill<random::UniformFullIntDistribution, uint32_t>
               : Fill<random::UniformFullIntDistribution, uint64_t>;
  }
  if (dtype == DT_INT32) return FillBetween<int32_t>;
  if (dtype == DT_INT64) return FillBetween<int64_t>;
  const auto of_floats = [&](auto zero) -> Filler {
    using T = decltype(zero);
    return is("Truncated") ? FillTruncated<T>
           : is("Normal")  ? Fill<random::NormalDistribution, T>
                           : Fill<random::UniformDistribution, T>;
  };
  return dtype == DT_FLOAT    ? of_floats(0.0f)
         : dtype == DT_DOUBLE ? of_floats(0.0)
                              : nullptr;
}

// The generator for the next `count` numbers.
random::PhiloxRandom Reserve(Counter* counter, int64_t count) {
  random::PhiloxRandom generator(counter->seed, counter->seed2);
  generator.Skip(counter->position.fetch_add(count * kCountersPerNumber));
  return generator;
}

random::PhiloxRandom FromWords(const uint64_t* key, const uint64_t* counter) {
  random::PhiloxRandom::Key key_words;
  random::PhiloxRandom::ResultType counter_words;
  for (int i = 0; i < 2; ++i) key_words[i] = key[0] >> 32 * i;
  for (int i = 0; i < 4; ++i) counter_words[i] = counter[i / 2] >> 32 * (i % 2);
  return {counter_words, key_words};
}

// Whether all rows have the key, counter and algorithm of a stateless op.
bool HasPhiloxState(const RuleCall& call, const RowReader& keys,
                    const RowReader& counters) {
  constexpr int kPhilox = 1, kAutomatic = 3;
  const RowReader algorithm(call.column(3));
  return keys.ok() && keys.uniform() && keys.dims(0) == RowReader::Dims({1}) &&
         counters.ok() && counters.uniform() &&
         counters.dims(0) == RowReader::Dims({2}) && call.shared(3) &&
         algorithm.HasIntegers(0) &&
         (algorithm.Int(0) == kPhilox || algorithm.Int(0) == kAutomatic);
}

// Writes a row with its first dimension shuffled.
template <typename Copy>
void ShuffleRow(random::PhiloxRandom generator, int64_t length, Copy copy,
                std::vector<int64_t>* order) {
  order->resize(length);
  absl::c_iota(*order, 0);
  random::SingleSampleAdapter<random::PhiloxRandom> samples(&generator);
  for (int64_t i = 0; i < length; ++i) {
    if (const uint32_t left = length - i; left > 1)
      std::swap((*order)[i], (*order)[i + samples() % left]);
    copy((*order)[i], i);
  }
}

// How many places a shuffle permutes in a row with these dimensions.
int64_t ShuffledLength(RowReader::Dims dims, int64_t size) {
  return size > 1 ? dims[0] : std::min<int64_t>(size, 1);
}

// It draws one 32-bit number for each place but the last.
random::PhiloxRandom ReserveForShuffle(Counter* counter, int64_t length) {
  random::PhiloxRandom generator(counter->seed, counter->seed2);
  generator.Skip(counter->position.fetch_add((length + 2) / 4));
  return generator;
}

// The running sums of the chances that logits stand for. Stock's `exp` may
// round the other way, which changes about one sample in 10^15.
void SumChances(const float* logits, int64_t count, std::vector<double>* sums) {
  double most = std::numeric_limits<float>::lowest(), total = 0;
  for (const float logit : absl::MakeSpan(logits, count))
    most = std::isfinite(logit) ? std::max<double>(most, logit) : most;
  sums->clear();
  for (const float logit : absl::MakeSpan(logits, count))
    sums->push_back(total += std::isfinite(logit) ? std::exp(logit - most) : 0);
}

using Bits = random::SingleSampleAdapter<random::PhiloxRandom>;

// Writes `count` classes from the place `at` on.
void PickClasses(const std::vector<double>& sums, Bits* bits, DataType dtype,
                 void* out, int64_t at, int64_t count) {
  WithInteger(dtype, [&](auto zero) {
    std::generate_n(static_cast<decltype(zero)*>(out) + at, count, [&] {
      const uint32_t first = (*bits)();
      const double share = random::Uint64ToDouble(first, (*bits)());
      return absl::c_upper_bound(sums, share * sums.back()) - sums.begin();
    });
    return true;
  });
}

random::PhiloxRandom ReserveClasses(Counter* counter, int64_t vectors,
                                    int64_t count) {
  return Reserve(counter, vectors * ((count + 3) / 4 * 8));
}

// Each thread's vectors start at numbers of their own, so they are shared among
// threads as stock shares them.
void PickClassesAgain(const KernelCaller& caller, const Tensor& logits,
                      Counter* counter, Tensor* result) {
  const int64_t vectors = logits.dim_size(0), classes = logits.dim_size(1),
                count = result->dim_size(1);
  if (result->NumElements() == 0) return;
  const random::PhiloxRandom first = ReserveClasses(counter, vectors, count);
  const auto pick = [&](int64_t vector, int64_t end) {
    random::PhiloxRandom generator = first;
    generator.Skip(vector * (count + 3) / 4);
    Bits bits(&generator);
    for (std::vector<double> sums; vector < end; ++vector) {
      SumChances(static_cast<const float*>(logits.data()) + vector * classes,
                 classes, &sums);
      PickClasses(sums, &bits, result->dtype(), result->data(), vector * count,
                  count);
    }
  };
  const int64_t cost = 50 * (count * std::log(classes) / std::log(2) + classes);
  Shard(caller.workers().num_threads, caller.workers().workers, vectors, cost,
        pick);
}

}  // namespace

bool Shuffle(RuleCall& call) {
  Counter* const counter = call.site().counter;
  const RowReader rows(call.column(0)), keys(call.column(counter ? 0 : 1)),
      counters(call.column(counter ? 0 : 2));
  const bool fits = rows.dtype() != DT_STRING ||
                    call.Fits(2.0 * call.column(0).Bytes() *
                              (call.shared(0) ? call.rows() : 1));
  if (!rows.ok() || !fits ||
      (counter == nullptr && !HasPhiloxState(call, keys, counters))) {
    return false;
  }
  std::optional<char*> out = call.AllocateLike(rows.dtype(), rows);
  std::vector<int64_t> order;
  for (int64_t row = 0; out && row < call.rows(); ++row) {
    const int64_t length = ShuffledLength(rows.dims(row), rows.size(row));
    if (length == 0) continue;
    const int64_t inner = rows.size(row) / length, bytes = inner * rows.width();
    ShuffleRow(
        counter
            ? ReserveForShuffle(counter, length)
            : FromWords(keys.data<uint64_t>(row), counters.data<uint64_t>(row)),
        length,
        [&](int64_t from, int64_t to) {
          const char* source = rows.data(row) + from * bytes;
          if (rows.dtype() != DT_STRING)
            return void(std::memcpy(*out + to * bytes, source, bytes));
          std::copy_n(reinterpret_cast<const tstring*>(source), inner,
                      reinterpret_cast<tstring*>(*out + to * bytes));
        },
        &order);
    *out += length * bytes;
  }
  return out.has_value();
}

bool Draw(RuleCall& call) {
  Counter* const counter = call.site().counter;
  const int count = call.num_inputs();
  const bool bounded = count == (counter ? 3 : 6);
  // Those that the op does not have are not read.
  const RowReader shapes(call.column(0)), keys(call.column(counter ? 0 : 1)),
      counters(call.column(counter ? 0 : 2)),
      low(call.column(bounded ? count - 2 : 0)), high(call.column(count - 1));
  if (!shapes.HasIntegers(1) || !shapes.uniform() ||
      (bounded && (!low.HasIntegers(0) || !high.HasIntegers(0))) ||
      (counter == nullptr && !HasPhiloxState(call, keys, counters))) {
    return false;
  }
  auto packing = std::make_shared<Packing>(shapes.size(0), call.rows());
  std::vector<int64_t> dims(shapes.size(0));
  for (int64_t row = 0; row < call.rows(); ++row) {
    if (bounded && low.Int(row) >= high.Int(row)) return false;
    for (size_t d = 0; d < dims.size(); ++d) dims[d] = shapes.Int(row, d);
    packing->Add(dims);
  }
  const std::optional<char*> out = call.Allocate(call.result_type(), packing);
  if (!out) return false;
  const int64_t width = DataTypeSize(call.result_type());
  const Isa isa = RuleIsa();
  random::PhiloxRandom generator =
      counter ? Reserve(counter, packing->total()) : random::PhiloxRandom();
  std::vector<Drawing> drawings;
  drawings.reserve(call.rows());
  for (int64_t row = 0; row < call.rows(); ++row) {
    if (counter == nullptr)
      generator =
          FromWords(keys.data<uint64_t>(row), counters.data<uint64_t>(row));
    drawings.push_back({isa, generator, packing->size(row),
                        bounded ? low.Int(row) : 0, bounded ? high.Int(row) : 0,
                        *out + packing->start(row) * width});
    generator.Skip(packing->size(row) * kCountersPerNumber);
  }
  // The copy of the result keeps its buffer, even if no step reads it.
  auto fill = [filler = FillerOf(*call.step().node),
               drawings = std::move(drawings), result = call.results()[0]] {
    for (const Drawing& drawing : drawings) filler(drawing);
  };
  counter ? call.FillLater(std::move(fill)) : fill();
  return true;
}

absl::Status DrawAgain(const Step& step, const KernelCaller& caller,
                       absl::Span<const Tensor> inputs, Counter* counter,
                       Tensor* result) {
  const int64_t count = result->NumElements();
  if (step.info->direct == Categorical) {
    PickClassesAgain(caller, inputs[0], counter, result);
    return absl::OkStatus();
  }
  if (step.info->direct == Shuffle) {
    const int64_t length = ShuffledLength(result->shape().dim_sizes(), count);
    if (length <= 1) return absl::OkStatus();
    std::vector<int64_t> order;
    ShuffleRow(
        ReserveForShuffle(counter, length), length, [](int64_t, int64_t) {},
        &order);
    ABSL_ASSIGN_OR_RETURN(*result,
                          GatherRows(RowAllocator(), inputs[0], order));
    return absl::OkStatus();
  }
  const auto bound = [&](size_t input) {
    return input < inputs.size() ? Integers(inputs[input])[0] : 0;
  };
  FillerOf (*step.node)({RuleIsa(), Reserve(counter, count), count, bound(1),
                         bound(2), result->data()});
  return absl::OkStatus();
}

bool KeyAndCounter(RuleCall& call) {
  const RowReader seeds(call.column(0));
  std::optional<char*> keys, counters;
  if (!(keys = call.Allocate(DT_UINT64, TensorShape({1}))) ||
      !(counters = call.Allocate(DT_UINT64, TensorShape({2}))))
    return false;
  for (int64_t row = 0; row < call.rows(); ++row) {
    const random::PhiloxRandom generator =
        GeneratorOf(seeds.Int(row, 0), seeds.Int(row, 1));
    const auto join = [](const auto& words, int i) {
      return words[i] | uint64_t{words[i + 1]} << 32;
    };
    reinterpret_cast<uint64_t*>(*keys)[row] = join(generator.key(), 0);
    for (const int i : {0, 1})
      reinterpret_cast<uint64_t*>(*counters)[2 * row + i] =
          join(generator.counter(), 2 * i);
  }
  return true;
}

bool DrawsOddType(const NodeProperties& node) {
  return FillerOf(node) == nullptr;
}

// Of one vector of logits for each row.
bool Categorical(RuleCall& call) {
  Counter* const counter = call.site().counter;
  const RowReader logits(call.column(0)), counts(call.column(1)),
      seeds(call.column(counter ? 1 : 2));
  if (!logits.ok() || logits.rank() != 2 || !counts.HasIntegers(0) ||
      (!counter &&
       !(seeds.HasIntegers(1) && seeds.uniform() && seeds.size(0) == 2))) {
    return false;
  }
  auto packing = std::make_shared<Packing>(2, call.rows());
  for (int64_t row = 0; row < call.rows(); ++row) {
    if (logits.dims(row)[0] != 1 || logits.size(row) == 0) return false;
    packing->Add({1, counts.Int(row)});
  }
  const std::optional<char*> out = call.Allocate(call.result_type(), packing);
  std::vector<double> sums;
  for (int64_t row = 0; out && row < call.rows(); ++row) {
    if (row == 0 || !call.shared(0))
      SumChances(logits.data<float>(row), logits.size(row), &sums);
    random::PhiloxRandom generator =
        counter ? ReserveClasses(counter, 1, packing->size(row))
                : GeneratorOf(seeds.Int(row, 0), seeds.Int(row, 1));
    Bits bits(&generator);
    PickClasses(sums, &bits, call.result_type(), *out, packing->start(row),
                packing->size(row));
  }
  return out.has_value();
}

bool HasOddLogits(const NodeProperties& node) {
  return node.input_types[0] != DT_FLOAT;
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
