// SPDX-License-Identifier: Apache-2.0
// The decoder of SequenceExamples against `FastParseSequenceExample`.

#include <string>
#include <string_view>
#include <vector>

#include "tensorflow/core/example/example.pb.h"
#include "tensorflow/core/kernels/vectorized/example/sequence_decoder.h"
#include "tensorflow/core/kernels/vectorized/fuzzing/same_tensor.h"
#include "tensorflow/core/kernels/vectorized/fuzzing/target.h"
#include "tensorflow/core/lib/strings/proto_serialization.h"
#include "tensorflow/core/util/example_proto_fast_parsing.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr int kWidth = 2;

// Dense and then sparse ones of each type, in the context and then in steps.
const std::vector<SequenceFeature>& AllFeatures() {
  static const auto* const features = [] {
    auto* all = new std::vector<SequenceFeature>;
    constexpr std::string_view kNames = "abcdef";
    for (const bool steps : {false, true}) {
      for (int i = 0; i < 6; ++i) {
        const DataType dtype = i % 3 == 0   ? DT_FLOAT
                               : i % 3 == 1 ? DT_INT64
                                            : DT_STRING;
        SequenceFeature& feature = all->emplace_back(
            SequenceFeature{kNames.substr(i, 1), dtype, steps});
        if (i < 3) feature.shape = TensorShape({kWidth});
        feature.default_value = Tensor(dtype, {i == 2 && !steps ? kWidth : 0});
        feature.may_be_missing = i == 2 && steps;
      }
    }
    return all;
  }();
  return *features;
}

void FillFeature(Random& random, const SequenceFeature& like,
                 Feature* feature) {
  const int64_t count = like.shape ? kWidth : RandomSize(random, 40);
  if (like.dtype == DT_FLOAT) feature->mutable_float_list();
  if (like.dtype == DT_INT64) feature->mutable_int64_list();
  if (like.dtype == DT_STRING) feature->mutable_bytes_list();
  for (int64_t i = 0; i < count; ++i) {
    if (like.dtype == DT_FLOAT)
      feature->mutable_float_list()->add_value(random() % 1000 / 7.0f);
    if (like.dtype == DT_INT64)
      feature->mutable_int64_list()->add_value(random() >> random() % 64);
    if (like.dtype == DT_STRING)
      feature->mutable_bytes_list()->add_value(
          RandomBytes(random, RandomSize(random, 40)));
  }
}

// Stock's results for each feature, in the order of ours.
std::vector<std::vector<Tensor>> ParseWithStock(const tstring& record) {
  example::FastParseExampleConfig configs[2];
  for (const SequenceFeature& feature : AllFeatures()) {
    auto& config = configs[feature.has_steps];
    if (!feature.shape) {
      config.sparse.emplace_back(feature.name, feature.dtype);
      continue;
    }
    config.dense.emplace_back(feature.name, feature.dtype, *feature.shape,
                              feature.default_value,
                              /*variable_length=*/feature.may_be_missing, 0);
  }
  example::Result results[2];
  std::vector<Tensor> lengths;
  Expect(example::FastParseSequenceExample(
             configs[0], configs[1], {&record, 1}, {}, nullptr, &results[0],
             &results[1], &lengths, /*is_batch=*/false)
             .ok(),
         "whether the record is valid");
  std::vector<std::vector<Tensor>> all;
  for (const example::Result& result : results) {
    for (int i = 0; i < 3; ++i) {
      all.push_back({result.dense_values[i]});
      if (&result != results) all.back().push_back(lengths[i]);
    }
    for (int i = 0; i < 3; ++i)
      all.push_back({result.sparse_indices[i], result.sparse_values[i],
                     result.sparse_shapes[i]});
  }
  return all;
}

}  // namespace

std::string MakeSeed(Random& random) {
  SequenceExample example;
  for (const SequenceFeature& feature : AllFeatures()) {
    const std::string name(feature.name);
    if (name >= "c" && random() % 3 == 0) continue;
    if (!feature.has_steps) {
      FillFeature(random, feature,
                  &(*example.mutable_context()->mutable_feature())[name]);
      continue;
    }
    FeatureList& list =
        (*example.mutable_feature_lists()->mutable_feature_list())[name];
    for (int n = RandomSize(random, 8); n > 0; --n)
      FillFeature(random, feature, list.add_feature());
  }
  std::string record;
  SerializeToStringDeterministic(example, &record);
  return record;
}

bool Check(std::string_view input) {
  // An allocation of the exact size, for the sanitizer to guard.
  const std::vector<char> buffer(input.begin(), input.end());
  tstring record;
  record.assign_as_view(buffer.data(), buffer.size());
  std::vector<std::vector<Tensor>> expected;
  for (const Isa isa : {Isa::kPortable, SupportedIsa()}) {
    std::vector<std::vector<Column>> got;
    if (!DecodeSequenceExamples(isa, AllFeatures(), {record, record}, &got))
      return false;
    if (expected.empty()) expected = ParseWithStock(record);
    for (size_t i = 0; i < got.size(); ++i) {
      Expect(got[i].size() == expected[i].size(), "the number of results");
      for (size_t part = 0; part < got[i].size(); ++part) {
        Expect(SameTensor(got[i][part].RowView(1), expected[i][part]),
               "the features");
      }
    }
  }
  return true;
}

}  // namespace vectorized
}  // namespace tensorflow
