// SPDX-License-Identifier: Apache-2.0
// Rules for ops on ragged and sparse tensors that lie within a row.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "tensorflow/core/framework/variant.h"
#include "tensorflow/core/framework/variant_encode_decode.h"
#include "tensorflow/core/kernels/ragged_tensor_variant.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {
namespace rules {
namespace {

// Gives a result whose values are all the shared scalar of an input.
std::optional<char*> AllocateFilled(
    RuleCall& call, const std::shared_ptr<const Packing>& packing, int input) {
  const Column& fill = call.column(input);
  if (!fill.shared() || fill.values().dims() > 0 || !packing->valid() ||
      (fill.dtype() == DT_STRING &&
       !call.Fits(1.0 * fill.Bytes() * packing->total()))) {
    return std::nullopt;
  }
  const std::optional<char*> out = call.Allocate(fill.dtype(), packing);
  if (out) {
    const Column& result = call.results().back();
    Tensor all = result.loose()
                     ? Reshaped(result.loose_row(0), {packing->total()})
                     : result.FlatView();
    FillRows(&fill.values(), &all, 0);
  }
  return out;
}

// Where each run of a row's values starts, and where the last ends.
bool ReadSplits(const RowReader& partition, const RowReader* count, int64_t row,
                int64_t values, std::vector<int64_t>* splits) {
  splits->clear();
  if (count == nullptr) {
    for (int64_t i = 0; i < partition.size(row); ++i)
      splits->push_back(partition.Int(row, i));
    return !splits->empty() && splits->front() == 0 &&
           splits->back() == values && absl::c_is_sorted(*splits);
  }
  const int64_t runs = count->Int(row);
  if (partition.size(row) != values || runs < 0 || runs > values + (1 << 16))
    return false;
  for (int64_t i = 0; i < values; ++i) {
    const int64_t id = partition.Int(row, i);
    if (id < 0 || id >= runs || id + 1 < static_cast<int64_t>(splits->size()))
      return false;
    splits->resize(id + 1, i);
  }
  splits->resize(runs + 1, values);
  return true;
}

bool InputsFit(const RuleCall& call) {
  int64_t bytes = 0;
  for (int i = 0; i < call.num_inputs(); ++i) bytes += call.column(i).Bytes();
  return call.rows() > 1 && call.Fits(bytes);
}

}  // namespace

bool SparseToDense(RuleCall& call) {
  const RowReader indices(call.column(0)), shape(call.column(1)),
      values(call.column(2));
  if (!indices.HasIntegers(2) || !shape.HasIntegers(1) || !shape.uniform() ||
      !values.ok() || values.rank() != 1)
    return false;
  const int rank = shape.size(0);
  // A parsed list has all its values, in order.
  bool dense = rank == 1 && indices.dtype() == DT_INT64 && !call.shared(2) &&
               call.shared(3) && call.shape(3).dims() == 0;
  for (int64_t row = 0; dense && row < call.rows(); ++row) {
    const int64_t size = values.size(row);
    dense = shape.Int(row) == size &&
            indices.dims(row) == RowReader::Dims({size, 1}) &&
            CountsUp(indices.data<int64_t>(row), size);
  }
  if (dense) {
    call.Return(call.column(2));
    return true;
  }
  auto packing = std::make_shared<Packing>(rank, call.rows());
  std::vector<int64_t> dims(rank);
  for (int64_t row = 0; row < call.rows(); ++row) {
    if (indices.dims(row) != RowReader::Dims({values.size(row), rank}))
      return false;
    for (int d = 0; d < rank; ++d) dims[d] = shape.Int(row, d);
    packing->Add(dims);
  }
  const std::optional<char*> out = AllocateFilled(call, packing, 3);
  for (int64_t row = 0; out && row < call.rows(); ++row) {
    char* to = *out + packing->start(row) * values.width();
    for (int64_t i = 0, last = -1; i < values.size(row); ++i) {
      int64_t place = 0;
      for (int d = 0; d < rank; ++d) {
        const int64_t index = indices.Int(row, i * rank + d),
                      dim = packing->dims(row)[d];
        if (index < 0 || index >= dim) return false;
        place = place * dim + index;
      }
      if (place <= std::exchange(last, place) ||
          !call.Copy(values.dtype(), values.data(row) + i * values.width(), 1,
                     to + place * values.width())) {
        return false;
      }
    }
  }
  return out.has_value();
}

bool RaggedToDense(RuleCall& call) {
  const auto& kinds = call.attr("row_partition_types").list().s();
  const bool by_ids = kinds.size() == 2 && kinds[0] == "FIRST_DIM_SIZE" &&
                      kinds[1] == "VALUE_ROWIDS";
  if ((!by_ids && (kinds.size() != 1 || kinds[0] != "ROW_SPLITS")) ||
      !call.shared(0))
    return false;
  const RowReader values(call.column(1)), count(call.column(3)),
      partition(call.column(3 + by_ids));
  if (!values.ok() || values.rank() != 1 || !partition.HasIntegers(1) ||
      (by_ids && !count.HasIntegers(0)))
    return false;
  std::vector<int64_t> wanted = Integers(call.column(0).values()), splits;
  if (wanted.size() != 2) wanted = {-1, -1};
  const auto read = [&](int64_t row) {
    return ReadSplits(partition, by_ids ? &count : nullptr, row,
                      values.size(row), &splits);
  };
  auto packing = std::make_shared<Packing>(2, call.rows());
  for (int64_t row = 0; row < call.rows(); ++row) {
    if (!read(row)) return false;
    int64_t longest = 0;
    for (size_t i = 1; i < splits.size(); ++i)
      longest = std::max(longest, splits[i] - splits[i - 1]);
    packing->Add(
        {wanted[0] < 0 ? static_cast<int64_t>(splits.size()) - 1 : wanted[0],
         wanted[1] < 0 ? longest : wanted[1]});
  }
  const std::optional<char*> out = AllocateFilled(call, packing, 2);
  for (int64_t row = 0; out && row < call.rows(); ++row) {
    read(row);
    const int64_t length = packing->dims(row)[1];
    for (int64_t i = 0;
         i < std::min<int64_t>(packing->dims(row)[0], splits.size() - 1); ++i) {
      if (!call.Copy(
              values.dtype(), values.data(row) + splits[i] * values.width(),
              std::min(length, splits[i + 1] - splits[i]),
              *out + (packing->start(row) + i * length) * values.width())) {
        return false;
      }
    }
  }
  return out.has_value();
}

// Of one ragged dimension, by a vector of indices.
bool RaggedGather(RuleCall& call) {
  if (call.num_inputs() != 3 || call.step().num_outputs != 2) return false;
  const RowReader splits(call.column(0)), values(call.column(1)),
      indices(call.column(2));
  if (!splits.HasIntegers(1) || !indices.HasIntegers(1) || !values.ok() ||
      values.rank() == 0 || values.width() == 0) {
    return false;
  }
  auto bounds = std::make_shared<Packing>(1, call.rows()),
       shapes = std::make_shared<Packing>(values.rank(), call.rows());
  std::vector<int64_t> own;
  for (int64_t row = 0; row < call.rows(); ++row) {
    // Stock checks shared splits anew for each row, but we need not.
    if ((row == 0 || !call.shared(0) || !call.shared(1)) &&
        !ReadSplits(splits, nullptr, row, values.dims(row)[0], &own)) {
      return false;
    }
    int64_t total = 0;
    for (int64_t i = 0; i < indices.size(row); ++i) {
      const int64_t index = indices.Int(row, i);
      if (index < 0 || index + 1 >= splits.size(row)) return false;
      total += own[index + 1] - own[index];
    }
    if (std::max(total, own.back()) > std::numeric_limits<int32_t>::max())
      return false;
    bounds->Add({indices.size(row) + 1});
    shapes->Add({total}, values.dims(row).subspan(1));
  }
  std::optional<char*> new_splits, out;
  if (!(new_splits = call.Allocate(splits.dtype(), bounds)) ||
      !(out = call.Allocate(values.dtype(), shapes))) {
    return false;
  }
  return WithInteger(splits.dtype(), [&](auto zero) {
    auto* end = reinterpret_cast<decltype(zero)*>(*new_splits);
    for (int64_t row = 0; row < call.rows(); ++row, ++end) {
      const int64_t inner = values.size(row) /
                            std::max<int64_t>(values.dims(row)[0], 1),
                    bytes = inner * values.width();
      *end = 0;
      for (int64_t i = 0; i < indices.size(row); ++i, ++end) {
        const int64_t index = indices.Int(row, i),
                      first = splits.Int(row, index),
                      length = splits.Int(row, index + 1) - first;
        if (!call.Copy(values.dtype(), values.data(row) + first * bytes,
                       length * inner, *out))
          return false;
        *out += length * bytes;
        end[1] = *end + length;
      }
    }
    return true;
  });
}

bool ToVariant(RuleCall& call) {
  const bool sparse = call.op() == "SerializeSparse";
  if (call.result_type() != DT_VARIANT || !InputsFit(call)) return false;
  if (!sparse && (call.num_inputs() > 1 || call.attr("batched_input").b()))
    return false;
  for (int i = 0; sparse && i < call.num_inputs(); ++i) {
    const RowReader rows(call.column(i));
    if (!rows.ok() || rows.rank() != (i == 0 ? 2 : 1)) return false;
  }
  absl::StatusOr<Tensor> stack =
      AllocateRows(RowAllocator(), DT_VARIANT, call.rows(),
                   sparse ? TensorShape({3}) : TensorShape());
  if (!stack.ok()) return false;
  auto* next = static_cast<Variant*>(stack->data());
  for (int64_t row = 0; row < call.rows(); ++row) {
    for (int i = 0; i < call.num_inputs(); ++i) {
      // A variant's size is counted by its own values.
      absl::StatusOr<Tensor> part = call.column(i).Row(row);
      if (part.ok()) part = Detached(*std::move(part));
      if (!part.ok()) return false;
      if (sparse) {
        *next++ = *std::move(part);
      } else {
        *(next++)->emplace<RaggedTensorVariant>().mutable_values() =
            *std::move(part);
      }
    }
  }
  call.Return(Column::Stacked(*std::move(stack)));
  return true;
}

bool FromVariant(RuleCall& call) {
  if (call.step().num_outputs != 1 || call.attr("input_ragged_rank").i() > 0)
    return false;
  std::vector<Tensor> rows;
  rows.reserve(call.rows());
  for (int64_t row = 0; row < call.rows(); ++row) {
    const Tensor encoded = call.column(0).RowView(row);
    const auto* ragged = encoded.dims() == 0
                             ? static_cast<const Variant*>(encoded.data())
                                   ->get<RaggedTensorVariant>()
                             : nullptr;
    if (ragged == nullptr || ragged->ragged_rank() > 0 ||
        ragged->values().dtype() != call.result_type())
      return false;
    rows.push_back(ragged->values());
  }
  call.Return(Column::Loose(std::move(rows)));
  return true;
}

bool SparseFromVariant(RuleCall& call) {
  if (call.column(0).dtype() != DT_VARIANT) return false;
  std::vector<Tensor> columns[3];
  for (int64_t row = 0; row < call.rows(); ++row) {
    const Tensor encoded = call.column(0).RowView(row);
    if (encoded.dims() != 1 || encoded.dim_size(0) != 3) return false;
    for (int i = 0; i < 3; ++i) {
      const Tensor* part =
          static_cast<const Variant*>(encoded.data())[i].get<Tensor>();
      if (part == nullptr || part->dtype() != call.result_type(i) ||
          part->dims() != (i == 0 ? 2 : 1))
        return false;
      columns[i].push_back(*part);
    }
    const Tensor& indices = columns[0].back();
    if (indices.dim_size(0) != columns[1].back().dim_size(0) ||
        indices.dim_size(1) != columns[2].back().dim_size(0))
      return false;
  }
  for (std::vector<Tensor>& rows : columns)
    call.Return(Column::Loose(std::move(rows)));
  return true;
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
