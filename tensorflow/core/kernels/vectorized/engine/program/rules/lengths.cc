// SPDX-License-Identifier: Apache-2.0
// Rules for rows whose shapes differ.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {
namespace rules {
namespace {

// The shape of the parts that the rows are cut into: that of a vector that all
// share, such as a mean for each channel, or else a scalar.
TensorShape PartShape(const RuleCall& call) {
  const Rule rule = call.step().info->uniform;
  for (int i = 0; i < call.num_inputs(); ++i) {
    if ((rule == Arithmetic || rule == Comparing) && call.shared(i) &&
        call.shape(i).dims() == 1) {
      return call.shape(i);
    }
  }
  return {};
}

// All parts of an input as rows. It has the shapes of `packing`, or is scalar.
std::optional<Column> PartsAsRows(RuleCall& call, int input,
                                  const Packing& packing,
                                  const TensorShape& part) {
  const TensorShape all = WithRows(packing.total() / part.num_elements(), part);
  if (call.shared(input)) {
    if (call.shape(input).dims() > 0 && call.shape(input) != part)
      return std::nullopt;
    return Column::Shared(call.column(input).values(), all.dim_size(0));
  }
  if (!call.step().info->varying.Has(input, call.num_inputs()))
    return std::nullopt;
  const std::optional<Tensor> flat = call.Flat(input);
  if (!flat) return std::nullopt;
  const RowReader rows(call.column(input));
  if (rows.rank() > 0) {
    for (int64_t row = 0; row < call.rows(); ++row) {
      if (rows.dims(row) != packing.dims(row)) return std::nullopt;
    }
    return Column::Stacked(Reshaped(*flat, all));
  }
  absl::StatusOr<Tensor> spread =
      AllocateRows(RowAllocator(), rows.dtype(), packing.total(), {});
  if (!spread.ok() || rows.dtype() == DT_STRING) return std::nullopt;
  for (int64_t row = 0; row < call.rows(); ++row) {
    CopyStrided(
        RuleIsa(), rows.data(row), rows.width(),
        {packing.size(row), 0, rows.width()},
        static_cast<char*>(spread->data()) + packing.start(row) * rows.width());
  }
  return Column::Stacked(Reshaped(*spread, all));
}

template <typename T, typename Combine>
bool Fold(RuleCall& call, const RowReader& rows, T start, Combine combine) {
  const std::optional<char*> out =
      call.Allocate(rows.dtype(), call.first()[0].shape());
  for (int64_t row = 0; out && row < call.rows(); ++row) {
    const T* values = rows.data<T>(row);
    reinterpret_cast<T*>(*out)[row] =
        std::accumulate(values, values + rows.size(row), start, combine);
  }
  return out.has_value();
}

template <typename T>
bool FoldExtremes(RuleCall& call, const RowReader& rows) {
  using Limits = std::numeric_limits<T>;
  const T most = Limits::has_infinity ? Limits::infinity() : Limits::max();
  if (call.op() == "Min")
    return Fold<T>(call, rows, most, [](T a, T b) { return std::min(a, b); });
  return Fold<T>(call, rows, Limits::has_infinity ? -most : Limits::lowest(),
                 [](T a, T b) { return std::max(a, b); });
}

// `decode_raw` and `bitcast` can make a bool of any byte.
bool AreTrueOrFalse(const RowReader& rows, int64_t count) {
  uint8_t bits = 0;
  for (int64_t row = 0; row < count; ++row) {
    bits |= AllBits(rows.data<uint8_t>(row), rows.size(row));
  }
  return bits <= 1;
}

}  // namespace

bool OnValues(RuleCall& call) {
  int leader = 0;
  while (leader < call.num_inputs() &&
         (call.shared(leader) || call.column(leader).Uniform()))
    ++leader;
  if (leader == call.num_inputs() || !RowReader(call.column(leader)).ok())
    return false;
  const std::shared_ptr<const Packing> packing =
      RowReader(call.column(leader)).Shapes();
  if (packing->total() == 0) return false;
  const TensorShape part = PartShape(call);
  for (int64_t row = 0; part.dims() > 0 && row < call.rows(); ++row) {
    if (packing->rank() == 0 || packing->dims(row).back() != part.dim_size(0))
      return false;
  }
  const int64_t parts = packing->total() / part.num_elements();
  std::vector<Column> columns;
  std::vector<Tensor> value, first;
  for (int i = 0; i < call.num_inputs(); ++i) {
    std::optional<Column> column = PartsAsRows(call, i, *packing, part);
    if (!column) return false;
    absl::StatusOr<Tensor> row = column->Row(0);
    if (!row.ok()) return false;
    value.push_back(*std::move(row));
    columns.push_back(*std::move(column));
  }
  const std::vector<Tensor> held = value;
  if (!call.Call(absl::MakeSpan(value), &first) ||
      !call.Fits(1.0 * HeldBytes(first) * parts))
    return false;
  std::vector<Column*> inputs;
  for (Column& column : columns) inputs.push_back(&column);
  RuleCall::Site site = call.site();
  site.buffers = nullptr;
  RuleCall on_values(site, parts, inputs, first, call.max_bytes());
  if (!on_values.Run(call.step().info->uniform)) return false;
  const absl::StatusOr<Tensor> flat = std::move(on_values.results()[0]).Stack();
  if (!flat.ok()) return false;
  call.Return(
      Column::Packed(*flat, first[0].dims() == part.dims()
                                ? packing
                                : RowReader(call.column(leader))
                                      .Shapes(first[0].shape().dim_sizes())));
  return true;
}

bool Shapes(RuleCall& call) {
  for (int i = 0; i < call.num_inputs(); ++i) {
    const RowReader rows(call.column(i));
    if (!rows.ok()) return false;
    if (call.op() == "Rank") return OfShape(call);
    const bool size = call.op() == "Size";
    const bool done = WithInteger(call.result_type(i), [&](auto zero) {
      using T = decltype(zero);
      const std::optional<char*> out =
          call.Allocate(call.result_type(i), call.first()[i].shape());
      if (!out) return false;
      T* next = reinterpret_cast<T*>(*out);
      for (int64_t row = 0; row < call.rows(); ++row) {
        const int64_t count = rows.size(row);
        for (const int64_t value :
             size ? RowReader::Dims(&count, 1) : rows.dims(row)) {
          if ((*next++ = value) != value) return false;
        }
      }
      return true;
    });
    if (!done) return false;
  }
  return true;
}

bool ReduceWholeRows(RuleCall& call) {
  const RowReader rows(call.column(0));
  if (!rows.ok() || !call.shared(1) ||
      call.shape(1).num_elements() != rows.rank())
    return false;
  if (rows.dtype() == DT_BOOL) {
    if (!AreTrueOrFalse(rows, call.rows())) return false;
    return call.op() == "All" ? Fold(call, rows, true, std::logical_and<>())
                              : Fold(call, rows, false, std::logical_or<>());
  }
  if (rows.dtype() == DT_FLOAT && call.op() != "Sum") {
    for (int64_t row = 0; row < call.rows(); ++row) {
      if (!AreOrdinary(RuleIsa(), rows.data<float>(row), rows.size(row)))
        return false;
    }
    return FoldExtremes<float>(call, rows);
  }
  return WithInteger(rows.dtype(), [&](auto zero) {
    // These wrap around.
    using Bits = std::make_unsigned_t<decltype(zero)>;
    if (call.op() == "Sum") return Fold(call, rows, Bits{0}, std::plus<>());
    if (call.op() == "Prod")
      return Fold(call, rows, Bits{1}, std::multiplies<>());
    return FoldExtremes<decltype(zero)>(call, rows);
  });
}

bool Range(RuleCall& call) {
  const RowReader start(call.column(0)), limit(call.column(1)),
      delta(call.column(2));
  if (!start.HasIntegers(0) || !limit.HasIntegers(0) || !delta.HasIntegers(0))
    return false;
  // Within this, no difference overflows.
  const int64_t bound = int64_t{1} << (8 * start.width() - 3);
  auto packing = std::make_shared<Packing>(1, call.rows());
  for (int64_t row = 0; row < call.rows(); ++row) {
    for (const RowReader* each : {&start, &limit, &delta}) {
      if (each->Int(row) > bound || each->Int(row) < -bound) return false;
    }
    const int64_t span = limit.Int(row) - start.Int(row), step = delta.Int(row);
    if (step == 0 || (step > 0 ? span < 0 : span > 0)) return false;
    packing->Add({(std::abs(span) + std::abs(step) - 1) / std::abs(step)});
  }
  const std::optional<char*> out = call.Allocate(start.dtype(), packing);
  return out && WithInteger(start.dtype(), [&](auto zero) {
           auto* next = reinterpret_cast<decltype(zero)*>(*out);
           for (int64_t row = 0; row < call.rows(); ++row) {
             const int64_t first = start.Int(row), step = delta.Int(row);
             for (int64_t i = 0, count = packing->size(row); i < count; ++i)
               *next++ = first + i * step;
           }
           return true;
         });
}

bool Where(RuleCall& call) {
  constexpr int kMaxRank = 8;
  const RowReader rows(call.column(0));
  if (!rows.ok() || rows.dtype() != DT_BOOL || rows.rank() == 0 ||
      rows.rank() > kMaxRank || !AreTrueOrFalse(rows, call.rows()))
    return false;
  const int rank = rows.rank();
  auto packing = std::make_shared<Packing>(2, call.rows());
  for (int64_t row = 0; row < call.rows(); ++row) {
    packing->Add({CountOnes(rows.data<uint8_t>(row), rows.size(row)), rank});
  }
  const std::optional<char*> out = call.Allocate(DT_INT64, packing);
  if (!out) return false;
  auto* index = reinterpret_cast<int64_t*>(*out);
  for (int64_t row = 0; row < call.rows(); ++row) {
    const bool* mask = rows.data<bool>(row);
    // This loop has no branch that depends on the values.
    for (int64_t i = 0, *end = index + packing->size(row);
         rank == 1 && index < end; ++i) {
      *index = i;
      index += mask[i];
    }
    for (int64_t i = 0, count = rows.size(row); rank > 1 && i < count; ++i) {
      if (!mask[i]) continue;
      index[0] = i;
      for (int d = rank - 1; d > 0; --d) {
        index[d] = index[0] % rows.dims(row)[d];
        index[0] /= rows.dims(row)[d];
      }
      index += rank;
    }
  }
  return true;
}

bool Bincount(RuleCall& call) {
  const RowReader ids(call.column(0)), bins(call.column(1));
  if (!ids.HasIntegers(1) || !bins.HasIntegers(0) || !call.shared(2) ||
      call.shape(2).num_elements() > 0)
    return false;
  const bool binary =
      call.op() == "DenseBincount" && call.attr("binary_output").b();
  auto packing = std::make_shared<Packing>(1, call.rows());
  for (int64_t row = 0; row < call.rows(); ++row) packing->Add({bins.Int(row)});
  const auto count = [&](auto zero) {
    const std::optional<char*> out = call.Allocate(call.result_type(), packing);
    if (!out) return false;
    auto* all = reinterpret_cast<decltype(zero)*>(*out);
    std::fill_n(all, packing->total(), zero);
    for (int64_t row = 0; row < call.rows(); ++row) {
      auto* counts = all + packing->start(row);
      // A float counts exactly this far.
      if (ids.size(row) > 1 << 24) return false;
      for (int64_t i = 0, size = ids.size(row); i < size; ++i) {
        const int64_t id = ids.Int(row, i);
        if (id < 0) return false;
        if (id < packing->size(row)) counts[id] = binary ? 1 : counts[id] + 1;
      }
    }
    return true;
  };
  return call.result_type() == DT_FLOAT
             ? count(0.0f)
             : WithInteger(call.result_type(), count);
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
