// SPDX-License-Identifier: Apache-2.0
// Rules for the ops that parse bytes.

#include <cstdint>
#include <iterator>
#include <memory>
#include <numeric>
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

// The shapes of lists that `splits` divides, each as steps of the shape `step`.
// Null if one does not have whole steps.
std::shared_ptr<Packing> ShapesOfLists(const Tensor& splits,
                                       const TensorShape& step = {}) {
  const std::vector<int64_t> starts = Integers(splits);
  const auto inner = step.dim_sizes();
  auto lists = std::make_shared<Packing>(1 + step.dims(), starts.size());
  for (size_t row = 1; row < starts.size(); ++row) {
    const int64_t size = starts[row] - starts[row - 1];
    if (step.num_elements() == 0 || size % step.num_elements() != 0)
      return nullptr;
    lists->Add({size / step.num_elements()}, inner);
  }
  return lists;
}

// The indices, values and shapes of those lists as sparse tensors.
bool AsSparse(const Tensor& values, const Tensor& splits, Column* row_indices,
              Column* row_values, Column* row_shapes) {
  const std::shared_ptr<Packing> lists = ShapesOfLists(splits);
  Tensor sizes(RowAllocator(), DT_INT64, {lists->rows(), 1}),
      places(RowAllocator(), DT_INT64, {lists->total()});
  if (!sizes.IsInitialized() || !places.IsInitialized()) return false;
  for (int64_t row = 0; row < lists->rows(); ++row) {
    int64_t* const first =
        static_cast<int64_t*>(places.data()) + lists->start(row);
    std::iota(first, first + lists->size(row), 0);
    static_cast<int64_t*>(sizes.data())[row] = lists->size(row);
  }
  *row_indices = Column::Packed(places, ShapesOfLists(splits, {1}));
  *row_values = Column::Packed(values, lists);
  *row_shapes = Column::Stacked(std::move(sizes));
  return true;
}

// Whether a dense feature is a `FixedLenSequenceFeature`.
bool IsSequence(const TensorShapeProto& shape) {
  return shape.dim_size() > 0 && shape.dim(0).size() < 0;
}

bool MayParse(const RuleCall& call) {
  return GetSettings().ok() && GetSettings()->fast_kernels &&
         call.shape(0).dims() == 0 && call.shape(1).num_elements() == 0;
}

}  // namespace

bool DecodeCsv(RuleCall& call) {
  const RowReader records(call.column(0));
  if (!records.ok()) return false;
  for (int i = 1; i < call.num_inputs(); ++i) {
    if (!call.shared(i) || call.shape(i).dims() > 1 ||
        call.shape(i).num_elements() > 1) {
      return false;
    }
  }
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
  const std::shared_ptr<const Packing> shapes = records.Shapes();
  if (!shapes->valid() || shapes->total() == 0 ||
      records.rank() + 1 >= TensorShape::MaxDimensions() ||
      !parser.Allocate(shapes->total(), &outputs).ok()) {
    return false;
  }
  for (int64_t row = 0, next = 0; row < call.rows(); ++row) {
    for (const tstring& record :
         absl::MakeSpan(records.data<tstring>(row), records.size(row))) {
      if (!parser.Decode(record, next++)) return false;
    }
  }
  for (const Tensor& output : outputs)
    call.Return(Column::Packed(output, shapes));
  return true;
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

// Its batch kernel parses all features of no fixed length as ragged ones: first
// those that are, then the sparse ones, and then the sequences.
bool ParseExample(RuleCall& call) {
  enum { kSparseKeys = 2, kDenseKeys, kRaggedKeys, kDefaults };
  std::vector<Tensor> given, outputs;
  if (!MayParse(call) || !call.GetAll(&given)) return false;
  const auto& shapes = call.attr("dense_shapes").list().shape();
  const int sparse = given[kSparseKeys].NumElements();
  const int ragged = given[kRaggedKeys].NumElements();
  std::vector<Tensor> inputs(given.begin(), given.begin() + kDefaults);
  std::vector<tstring> fixed, lists;
  for (const int keys : {kRaggedKeys, kSparseKeys})
    absl::c_copy(StringsOf(given[keys]), std::back_inserter(lists));
  for (int i = 0; i < shapes.size(); ++i) {
    (IsSequence(shapes[i]) ? lists : fixed)
        .push_back(StringsOf(given[kDenseKeys])[i]);
    if (!IsSequence(shapes[i])) inputs.push_back(given[kDefaults + i]);
  }
  const auto as_tensor = [](const std::vector<tstring>& keys) {
    Tensor tensor(DT_STRING, {static_cast<int64_t>(keys.size())});
    absl::c_copy(keys, static_cast<tstring*>(tensor.data()));
    return tensor;
  };
  inputs[kSparseKeys] = as_tensor({});
  inputs[kDenseKeys] = as_tensor(fixed);
  inputs[kRaggedKeys] = as_tensor(lists);
  if (!call.Call(absl::MakeSpan(inputs), &outputs, /*batch_kernel=*/true))
    return false;

  const Tensor* dense = outputs.data();
  const Tensor* values = dense + fixed.size();
  const Tensor* splits = values + lists.size();
  std::vector<Column> results(call.step().num_outputs);
  for (int i = 3 * sparse + shapes.size(), left = ragged; left > 0;
       ++i, --left) {
    results[i] = Column::Packed(*values++, ShapesOfLists(*splits++));
    // One record has no row splits.
    results[i + ragged] = Column::Shared(call.first()[i + ragged], call.rows());
  }
  for (int i = 0; i < sparse; ++i) {
    if (!AsSparse(*values++, *splits++, &results[i], &results[sparse + i],
                  &results[2 * sparse + i])) {
      return false;
    }
  }
  for (int i = 0; i < shapes.size(); ++i) {
    Column& result = results[3 * sparse + i];
    if (!IsSequence(shapes[i])) {
      result = Column::Stacked(*dense++);
      continue;
    }
    const std::shared_ptr<Packing> steps =
        ShapesOfLists(*splits++, RowShape(call.first()[3 * sparse + i]));
    if (steps == nullptr || !steps->valid()) return false;
    result = Column::Packed(*values++, steps);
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

void OnListsOfExamples(NodeDef* node) {
  auto& attrs = *node->mutable_attr();
  const auto take = [&](const char* name) {
    return std::exchange(*attrs[name].mutable_list(), {});
  };
  const auto add_list = [&](int type) {
    attrs["ragged_value_types"].mutable_list()->add_type(
        static_cast<DataType>(type));
    attrs["ragged_split_types"].mutable_list()->add_type(DT_INT64);
  };
  const AttrValue::ListValue sparse = take("sparse_types"),
                             types = take("Tdense"),
                             shapes = take("dense_shapes");
  absl::c_for_each(sparse.type(), add_list);
  attrs["num_sparse"].set_i(0);
  for (int i = 0; i < types.type_size(); ++i) {
    if (IsSequence(shapes.shape(i))) {
      add_list(types.type(i));
    } else {
      attrs["Tdense"].mutable_list()->add_type(types.type(i));
      *attrs["dense_shapes"].mutable_list()->add_shape() = shapes.shape(i);
    }
  }
  // Only their number matters.
  node->clear_input();
  for (int i = attrs["Tdense"].list().type_size() + 5; i > 0; --i)
    node->add_input("unused");
  // Stock's parsers for one record and for many differ on odd encodings.
  attrs["_usual_encoding_only"].set_b(true);
}

bool HasRaggedFeatures(const NodeProperties& node) {
  const auto& attrs = node.node_def.attr();
  return attrs.at("context_ragged_value_types").list().type_size() > 0 ||
         attrs.at("feature_list_ragged_value_types").list().type_size() > 0;
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
