// SPDX-License-Identifier: Apache-2.0
// Rules for the lists behind `TensorArray`.

#include <cstdint>
#include <utility>
#include <vector>

#include "tensorflow/core/kernels/tensor_list.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/row_reader.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {
namespace rules {

bool ListItem(RuleCall& call) {
  const Column& lists = call.column(0);
  const RowReader places(call.column(1));
  if (!places.HasIntegers(0) || !(lists.loose() || lists.shared()))
    return false;
  std::vector<Tensor> items;
  items.reserve(call.rows());
  for (int64_t row = 0; row < call.rows(); ++row) {
    const Tensor& handle =
        lists.shared() ? lists.values() : lists.loose_row(row);
    const TensorList* list =
        handle.dims() == 0
            ? static_cast<const Variant*>(handle.data())->get<TensorList>()
            : nullptr;
    const size_t place = places.Int(row);
    // An item that was never set has no type.
    if (list == nullptr || list->element_dtype != call.result_type() ||
        place >= list->tensors().size() ||
        list->tensors()[place].dtype() != call.result_type()) {
      return false;
    }
    items.push_back(list->tensors()[place]);
  }
  call.Return(Column::Loose(std::move(items)));
  return true;
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
