// SPDX-License-Identifier: Apache-2.0
// Rules for the ops that parse bytes.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/settings.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"
#include "tensorflow/core/kernels/vectorized/example/sequence_decoder.h"
#include "tensorflow/core/kernels/vectorized/text/csv.h"

namespace tensorflow {
namespace vectorized {

namespace rules {
namespace {

// Splits a sparse batch into the indices, values and shapes of its rows.
bool DivideSparse(int64_t rows, const Tensor& indices, const Tensor& values,
                  Column* row_indices, Column* row_values, Column* row_shapes) {
  const int64_t total = indices.dim_size(0);
  Tensor sizes(RowAllocator(), DT_INT64, {rows, 1}),
      places(RowAllocator(), DT_INT64, {total});
  if (!sizes.IsInitialized() || !places.IsInitialized()) return false;
  auto* size = static_cast<int64_t*>(sizes.data());
  std::fill_n(size, rows, 0);
  const auto* pairs = static_cast<const int64_t*>(indices.data());
  for (int64_t i = 0; i < total; ++i)
    static_cast<int64_t*>(places.data())[i] = size[pairs[2 * i]]++;
  auto lists = std::make_shared<Packing>(1, rows),
       matrices = std::make_shared<Packing>(2, rows);
  for (int64_t row = 0; row < rows; ++row) {
    lists->Add({size[row]});
    matrices->Add({size[row], 1});
  }
  *row_indices = Column::Packed(places, std::move(matrices));
  *row_values = Column::Packed(values, std::move(lists));
  *row_shapes = Column::Stacked(std::move(sizes));
  return true;
}

bool MayParse(const RuleCall& call) {
  return GetSettings().ok() && GetSettings()->fast_kernels &&
         call.shape(0).dims() == 0 && call.shape(1).num_elements() == 0;
}

}  // namespace

bool DecodeCsv(RuleCall& call) {
  const Tensor* records = call.Get(0);
  if (records == nullptr) return false;
  const auto& selected = call.attr("select_cols").list().i();
  CsvFormat format{call.attr("field_delim").s()[0],
                   call.attr("use_quote_delim").b(),
                   call.attr("na_value").s(),
                   {selected.begin(), selected.end()},
                   {},
                   {}};
  for (int i = 1; i < call.num_inputs(); ++i)
    format.defaults.push_back(call.column(i).values());
  std::vector<Tensor> outputs;
  CsvParser parser(format);
  if (!parser.Allocate(records->NumElements(), &outputs).ok()) return false;
  int64_t row = 0;
  for (const tstring& record : StringsOf(*records)) {
    if (!parser.Decode(record, row++)) return false;
  }
  return call.ReturnFlat(outputs);
}

bool DecodeRaw(RuleCall& call) {
  const RowReader records(call.column(0));
  const int64_t width = DataTypeSize(call.result_type());
  if (!records.ok() || records.rank() != 0 || call.result_type() == DT_BOOL ||
      (width > 1 && call.attr("little_endian").b() != port::kLittleEndian)) {
    return false;
  }
  auto packing = std::make_shared<Packing>(1, call.rows());
  for (int64_t row = 0; row < call.rows(); ++row) {
    const int64_t size = records.data<tstring>(row)->size();
    if (size % width != 0) return false;
    packing->Add({size / width});
  }
  const std::optional<char*> out = call.Allocate(call.result_type(), packing);
  for (int64_t row = 0; out && row < call.rows(); ++row) {
    const absl::string_view bytes = *records.data<tstring>(row);
    bytes.copy(*out + packing->start(row) * width, bytes.size());
  }
  return out.has_value();
}

bool ParseExample(RuleCall& call) {
  std::vector<Tensor> inputs, outputs;
  if (!MayParse(call) || !call.GetAll(&inputs) ||
      !call.Call(absl::MakeSpan(inputs), &outputs, /*twin=*/true)) {
    return false;
  }
  const auto& attrs = call.step().def().attr();
  const int sparse = attrs.at("num_sparse").i();
  const int ragged = attrs.at("ragged_value_types").list().type_size();
  const int first_ragged = outputs.size() - 2 * ragged;
  std::vector<Column> results(outputs.size());
  for (int i = 0; i < sparse; ++i) {
    if (!DivideSparse(call.rows(), outputs[i], outputs[sparse + i], &results[i],
                      &results[sparse + i], &results[2 * sparse + i])) {
      return false;
    }
  }
  for (int i = 3 * sparse; i < first_ragged; ++i) {
    results[i] = Column::Stacked(std::move(outputs[i]));
  }
  for (int i = first_ragged; i < first_ragged + ragged; ++i) {
    const std::vector<int64_t> splits = Integers(outputs[i + ragged]);
    auto lists = std::make_shared<Packing>(1, call.rows());
    for (int64_t row = 0; row < call.rows(); ++row)
      lists->Add({splits[row + 1] - splits[row]});
    results[i] = Column::Packed(outputs[i], std::move(lists));
    // One record has no row splits.
    results[i + ragged] = Column::Shared(call.first()[i + ragged], call.rows());
  }
  for (Column& result : results) call.Return(std::move(result));
  return true;
}

bool ParseSequenceExample(RuleCall& call) {
  const Tensor* records = MayParse(call) ? call.Get(0) : nullptr;
  if (records == nullptr) return false;
  // In the order of the op's results.
  constexpr struct {
    int keys;
    const char *types, *shapes;
    bool steps;
  } kGroups[] = {
      {2, "context_sparse_types", nullptr, false},
      {3, "Tcontext_dense", "context_dense_shapes", false},
      {5, "feature_list_sparse_types", nullptr, true},
      {6, "feature_list_dense_types", "feature_list_dense_shapes", true}};
  constexpr int kMayBeMissing = 8, kDefaults = 9;
  std::vector<SequenceFeature> features;
  for (const auto& [keys, types, shapes, steps] : kGroups) {
    const absl::Span<const tstring> names =
        StringsOf(call.column(keys).values());
    for (size_t i = 0; i < names.size(); ++i) {
      SequenceFeature& feature = features.emplace_back(
          SequenceFeature{names[i], call.attr(types).list().type(i), steps});
      if (shapes == nullptr) continue;
      if (!PartialTensorShape(call.attr(shapes).list().shape(i))
               .AsTensorShape(&feature.shape.emplace()))
        return false;
      if (steps) {
        feature.may_be_missing = static_cast<const bool*>(
            call.column(kMayBeMissing).values().data())[i];
      } else {
        feature.default_value = call.column(kDefaults + i).values();
      }
    }
  }
  std::vector<std::vector<Column>> parts;
  if (!DecodeSequenceExamples(RuleIsa(), features, StringsOf(*records), &parts))
    return false;
  auto group = parts.begin();
  for (const auto& [keys, types, shapes, steps] : kGroups) {
    const int64_t count = call.shape(keys).num_elements();
    for (size_t part = 0; count > 0 && part < group->size(); ++part) {
      for (int64_t i = 0; i < count; ++i)
        call.Return(std::move(group[i][part]));
    }
    group += count;
  }
  return true;
}

void OnBatchesOfTensors(NodeDef* node) { node->set_op("ParseTensorV1000"); }

// Stock's parsers for one record and for many differ on odd encodings.
void OnUsualExamples(NodeDef* node) {
  (*node->mutable_attr())["_usual_encoding_only"].set_b(true);
}

bool HasRaggedFeatures(const NodeProperties& node) {
  const auto& attrs = node.node_def.attr();
  return attrs.at("context_ragged_value_types").list().type_size() > 0 ||
         attrs.at("feature_list_ragged_value_types").list().type_size() > 0;
}

bool HasDenseSequence(const NodeProperties& node) {
  return absl::c_any_of(node.node_def.attr().at("dense_shapes").list().shape(),
                        [](const auto& shape) {
                          return !PartialTensorShape(shape).IsFullyDefined();
                        });
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
