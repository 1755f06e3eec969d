// SPDX-License-Identifier: Apache-2.0
// The Example decoder against FastParseExample, for each instruction set.

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "tensorflow/core/example/example.pb.h"
#include "tensorflow/core/kernels/vectorized/example/example_decoder.h"
#include "tensorflow/core/kernels/vectorized/fuzzing/same_tensor.h"
#include "tensorflow/core/kernels/vectorized/fuzzing/target.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr DataType kTypes[] = {DT_INT64, DT_FLOAT, DT_STRING};
constexpr std::string_view kSeparator = "<|=>";

enum Layout { kScalar, kFixed, kPadded, kSparse, kRagged, kUnwanted, kLayouts };

// Short and long, so that every way of comparing keys is taken.
std::string Key(int layout, int type) {
  return std::string(1 + 11 * type + layout % 2, 'a' + layout);
}

Tensor Ones(DataType dtype, const TensorShape& shape) {
  Tensor tensor(dtype, shape);
  if (dtype == DT_INT64) tensor.flat<int64_t>().setConstant(1);
  if (dtype == DT_FLOAT) tensor.flat<float>().setConstant(1);
  if (dtype == DT_STRING) tensor.flat<tstring>().setConstant("1");
  return tensor;
}

example::FastParseExampleConfig MakeConfig() {
  example::FastParseExampleConfig config;
  for (int type = 0; type < 3; ++type) {
    const DataType dtype = kTypes[type];
    config.dense.emplace_back(Key(kScalar, type), dtype, TensorShape(),
                              Ones(dtype, {}), false, 1);
    config.dense.emplace_back(Key(kFixed, type), dtype, TensorShape({3}),
                              Ones(dtype, {3}), false, 3);
    config.dense.emplace_back(Key(kPadded, type), dtype,
                              PartialTensorShape({-1, 2}), Ones(dtype, {}),
                              true, 2);
    config.sparse.emplace_back(Key(kSparse, type), dtype);
    config.ragged.emplace_back(Key(kRagged, type), dtype,
                               type == 0 ? DT_INT32 : DT_INT64);
  }
  return config;
}

void Fill(Random& random, DataType dtype, int64_t count, Feature* feature) {
  const int most_bits = random() % 2 ? 8 : random() % 2 ? 14 : 64;
  if (dtype != DT_INT64) count %= 10;
  for (int64_t i = 0; i < count; ++i) {
    if (dtype == DT_INT64) {
      feature->mutable_int64_list()->add_value(random() >>
                                               (63 - random() % most_bits));
    } else if (dtype == DT_FLOAT) {
      feature->mutable_float_list()->add_value(random() % 1000 / 8.0);
    } else {
      feature->mutable_bytes_list()->add_value(
          std::string(RandomSize(random, 130), 'A' + i));
    }
  }
}

bool SameTensors(const std::vector<Tensor>& a, const std::vector<Tensor>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), SameTensor);
}

bool CheckRecords(absl::Span<const tstring> records, bool single) {
  static const auto& config = *new auto(MakeConfig());
  example::Result expected;
  bool decoded = false;
  for (const Isa isa : {Isa::kPortable, Isa::kAvx2}) {
    if (isa > SupportedIsa()) break;
    example::Result got;
    const bool ok = DecodeExamples(
        config, records, {isa, cpu_allocator(), nullptr, single}, &got);
    if (isa == Isa::kPortable && (decoded = ok)) {
      Expect(
          (single ? FastParseSingleExample(config, records[0], &expected)
                  : FastParseExample(config, records, {}, nullptr, &expected))
              .ok(),
          "whether the records are valid");
    }
    Expect(ok == decoded, "what each instruction set takes");
    Expect(SameTensors(got.dense_values, expected.dense_values) &&
               SameTensors(got.sparse_indices, expected.sparse_indices) &&
               SameTensors(got.sparse_values, expected.sparse_values) &&
               SameTensors(got.sparse_shapes, expected.sparse_shapes) &&
               SameTensors(got.ragged_values, expected.ragged_values) &&
               SameTensors(got.ragged_splits, expected.ragged_splits),
           "the features");
  }
  return decoded;
}

}  // namespace

// An input is a batch of records with separators between them.

std::string MakeSeed(Random& random) {
  std::string input;
  const uint64_t present = random() & random();
  for (int n = random() % 3; n >= 0; --n) {
    // One message for each feature, since a map's order is not fixed.
    Features features;
    std::string entries;
    for (int i = 0; i < 3 * kLayouts; ++i) {
      if ((present >> i & 1) == (random() % 16 != 0)) {
        const int layout = i / 3;
        features.Clear();
        Fill(random, kTypes[i % 3],
             layout == kScalar  ? 1
             : layout == kFixed ? 3
                                : 2 * RandomSize(random, 100),
             &(*features.mutable_feature())[Key(layout, i % 3)]);
        entries += features.SerializeAsString();
      }
    }
    BytesList record;  // Its only field has the number of Example's.
    record.add_value(entries);
    input += record.SerializeAsString();
    if (n > 0) input += kSeparator;
  }
  return input;
}

bool Check(std::string_view input) {
  // Each record has an allocation of its exact size, for the sanitizer to
  // guard.
  std::vector<std::vector<char>> buffers;
  std::vector<tstring> records;
  for (size_t begin = 0, end; begin <= input.size();
       begin = end + kSeparator.size()) {
    end = std::min(input.find(kSeparator, begin), input.size());
    const auto& buffer =
        buffers.emplace_back(input.begin() + begin, input.begin() + end);
    records.emplace_back().assign_as_view(buffer.data(), buffer.size());
  }
  CheckRecords(absl::MakeSpan(records).first(1), /*single=*/true);
  return CheckRecords(records, /*single=*/false);
}

}  // namespace vectorized
}  // namespace tensorflow
