// SPDX-License-Identifier: Apache-2.0
// Rules for ops that go along one axis of each row, whatever its shape.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/axis_loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/row_reader.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/sorting.h"

namespace tensorflow {
namespace vectorized {
namespace rules {
namespace {

// Calls `use` with a zero of the type, if that is one of the usual numbers.
template <typename Use>
bool WithNumber(DataType dtype, Use use) {
  return dtype == DT_FLOAT    ? use(0.0f)
         : dtype == DT_DOUBLE ? use(0.0)
                              : WithInteger(dtype, use);
}

// Integers wrap around.
template <typename T>
T Plus(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<T>>(a) + b;
  } else {
    return a + b;
  }
}

template <typename T>
bool AnyNan(const T* values, int64_t count) {
  if constexpr (std::is_integral_v<T>) {
    return false;
  } else {
    return HasNan(values, count);
  }
}

// A row as three dimensions, of which the middle one is the op's axis.
struct AroundAxis {
  AroundAxis(RowReader::Dims dims, int axis) : length(dims[axis]) {
    for (int d = 0; d < static_cast<int>(dims.size()); ++d) {
      if (d != axis) (d < axis ? outer : inner) *= dims[d];
    }
  }

  int64_t outer = 1, length, inner = 1;
};

// The axis that the second input names for all rows, or else -1.
int AxisOf(const RuleCall& call, const RowReader& rows) {
  const RowReader axis(call.column(1));
  if (!rows.ok() || !axis.HasIntegers(0) ||
      !(call.shared(1) || call.rows() == 1) || axis.Int(0) < -rows.rank() ||
      axis.Int(0) >= rows.rank()) {
    return -1;
  }
  return axis.Int(0) + (axis.Int(0) < 0 ? rows.rank() : 0);
}

template <typename T>
void SumAlong(const T* from, const AroundAxis& shape, bool exclusive,
              bool reverse, T* to) {
  const int64_t step = reverse ? -shape.inner : shape.inner;
  for (int64_t o = 0; o < shape.outer; ++o) {
    for (int64_t i = 0; i < shape.inner; ++i) {
      int64_t at =
          (o * shape.length + reverse * (shape.length - 1)) * shape.inner + i;
      T sum = 0;
      for (int64_t left = shape.length; left > 0; --left, at += step) {
        const T before = std::exchange(sum, Plus(sum, from[at]));
        to[at] = exclusive ? before : sum;
      }
    }
  }
}

// Shapes like those of `rows`, with `size_of(row)` in the place of `count`
// dimensions from `axis` on. A negative size adds no dimension.
template <typename SizeOf>
std::shared_ptr<Packing> ShapesWith(const RuleCall& call, const RowReader& rows,
                                    int axis, int count, SizeOf size_of) {
  const bool adds = size_of(0) >= 0;
  auto packing =
      std::make_shared<Packing>(rows.rank() - count + adds, call.rows());
  absl::InlinedVector<int64_t, 4> first;
  for (int64_t row = 0; row < call.rows(); ++row) {
    first.assign(rows.dims(row).begin(), rows.dims(row).begin() + axis);
    if (adds) first.push_back(size_of(row));
    packing->Add(first, rows.dims(row).subspan(axis + count));
  }
  return packing;
}

}  // namespace

bool ReduceLargeRows(RuleCall& call) {
  // Smaller rows go through stock's kernel together.
  constexpr int64_t kManyValues = 2048;
  const std::string& op = call.op();
  const Column& column = call.column(0);
  if (op == "Prod" || column.RowShape(0).num_elements() < kManyValues ||
      !(call.shared(1) || call.rows() == 1) || call.shape(1).dims() > 1) {
    return false;
  }
  const RowReader rows(column);
  std::vector<int64_t> axes = Integers(call.column(1).RowView(0));
  if (!rows.ok() || axes.empty()) return false;
  for (int64_t& axis : axes) axis += axis < 0 ? rows.rank() : 0;
  absl::c_sort(axes);
  const int count = axes.size();
  for (int i = 0; i < count; ++i) {
    if (axes[i] != axes[0] + i || axes[i] < 0 || axes[i] >= rows.rank())
      return false;
  }
  const bool keeps = call.attr("keep_dims").b();
  auto packing =
      std::make_shared<Packing>(rows.rank() - !keeps * count, call.rows());
  std::vector<AxisShape> shapes;
  for (int64_t row = 0; row < call.rows(); ++row) {
    const RowReader::Dims dims = rows.dims(row);
    if (rows.size(row) == 0) return false;
    const int64_t outer = AroundAxis(dims, axes[0]).outer,
                  inner = AroundAxis(dims, axes.back()).inner;
    shapes.push_back({outer, rows.size(row) / outer / inner, inner});
    absl::InlinedVector<int64_t, 4> first(dims.begin(), dims.begin() + axes[0]);
    first.insert(first.end(), keeps * count, 1);
    packing->Add(first, dims.subspan(axes[0] + count));
  }
  const auto reduce = [&](auto zero) {
    using T = decltype(zero);
    constexpr bool kHasSums = std::is_integral_v<T> && sizeof(T) > 1;
    if (op == "Sum" && !kHasSums) return false;
    for (int64_t row = 0; row < call.rows(); ++row) {
      if (rows.dtype() == DT_BOOL
              ? AllBits(rows.data<uint8_t>(row), rows.size(row)) > 1
              : !IsOrdinary(column.RowView(row))) {
        return false;
      }
    }
    const std::optional<char*> out = call.Allocate(rows.dtype(), packing);
    for (int64_t row = 0; out && row < call.rows(); ++row) {
      T* const to = reinterpret_cast<T*>(*out) + packing->start(row);
      if (op != "Sum") {
        FindExtremes(RuleIsa(), rows.data<T>(row), shapes[row],
                     op == "Max" || op == "Any", to, nullptr);
      } else if constexpr (kHasSums) {
        SumIntegers(RuleIsa(), rows.data<T>(row), shapes[row], to);
      }
    }
    return out.has_value();
  };
  return rows.dtype() == DT_UINT8 || rows.dtype() == DT_BOOL
             ? reduce(uint8_t{})
             : WithNumber(rows.dtype(), reduce);
}

bool CumulativeSum(RuleCall& call) {
  const RowReader rows(call.column(0));
  const int axis = AxisOf(call, rows);
  if (axis < 0) return false;
  const bool exclusive = call.attr("exclusive").b();
  const bool reverse = call.attr("reverse").b();
  return WithNumber(rows.dtype(), [&](auto zero) {
    using T = decltype(zero);
    const std::optional<char*> out = call.AllocateLike(rows.dtype(), rows);
    if (!out) return false;
    T* const first = reinterpret_cast<T*>(*out);
    T* next = first;
    for (int64_t row = 0; row < call.rows(); next += rows.size(row++)) {
      SumAlong(rows.data<T>(row), AroundAxis(rows.dims(row), axis), exclusive,
               reverse, next);
    }
    // Which NaN comes out depends on the order of a sum's operands.
    return !AnyNan(first, next - first);
  });
}

bool PlaceOfExtreme(RuleCall& call) {
  constexpr int kMaxRank = 7;
  const RowReader rows(call.column(0));
  const int axis = AxisOf(call, rows);
  if (axis < 0 || rows.rank() > kMaxRank) return false;
  const bool greatest = call.op() == "ArgMax";
  const auto packing =
      ShapesWith(call, rows, axis, 1, [](int64_t) { return -1; });
  return WithNumber(rows.dtype(), [&](auto zero) {
    using T = decltype(zero);
    return WithInteger(call.result_type(), [&](auto place) {
      const std::optional<char*> out =
          call.Allocate(call.result_type(), packing);
      if (!out) return false;
      auto* next = reinterpret_cast<decltype(place)*>(*out);
      std::vector<T> extremes;
      std::vector<int32_t> places;
      for (int64_t row = 0; row < call.rows(); ++row) {
        const auto [outer, length, inner] = AroundAxis(rows.dims(row), axis);
        if (length == 0 || length > std::numeric_limits<int32_t>::max() ||
            AnyNan(rows.data<T>(row), rows.size(row))) {
          return false;
        }
        extremes.resize(outer * inner);
        places.resize(outer * inner);
        FindExtremes(RuleIsa(), rows.data<T>(row), {outer, length, inner},
                     greatest, extremes.data(), places.data());
        // Stock starts from these values, at no place.
        if (!AreBetween(extremes.data(), extremes.size(),
                        std::numeric_limits<T>::lowest(),
                        std::numeric_limits<T>::max())) {
          return false;
        }
        next = absl::c_copy(places, next);
      }
      return true;
    });
  });
}

bool TopK(RuleCall& call) {
  // Stock keeps a heap of a few, which is faster than to sort all.
  constexpr int64_t kLeastShare = 16, kShortRow = 256;
  const RowReader rows(call.column(0)), counts(call.column(1));
  if (!rows.ok() || rows.rank() == 0 || !counts.HasIntegers(0) ||
      !call.attr("sorted").b() || call.result_type(1) != DT_INT32) {
    return false;
  }
  for (int64_t row = 0; row < call.rows(); ++row) {
    const int64_t length = rows.dims(row).back(), k = counts.Int(row);
    if (k < 0 || k > length || length > std::max(kShortRow, kLeastShare * k) ||
        std::max(rows.size(row), length) >
            std::numeric_limits<int32_t>::max()) {
      return false;
    }
  }
  const auto packing = ShapesWith(call, rows, rows.rank() - 1, 1,
                                  [&](int64_t row) { return counts.Int(row); });
  return WithNumber(rows.dtype(), [&](auto zero) {
    using T = decltype(zero);
    std::optional<char*> values, places;
    if (!(values = call.Allocate(rows.dtype(), packing)) ||
        !(places = call.Allocate(DT_INT32, packing))) {
      return false;
    }
    auto* value = reinterpret_cast<T*>(*values);
    auto* place = reinterpret_cast<int32_t*>(*places);
    Sorter sorter;
    for (int64_t row = 0; row < call.rows(); ++row) {
      const int64_t length = rows.dims(row).back(), k = counts.Int(row);
      const T* line = rows.data<T>(row);
      const T* const end = line + rows.size(row);
      if (AnyNan(line, end - line)) return false;
      for (; line < end; line += length) {
        const int32_t* order = sorter.GreatestFirst(line, length);
        for (int64_t i = 0; i < k; ++i) *value++ = line[*place++ = order[i]];
      }
    }
    return true;
  });
}

bool SegmentSum(RuleCall& call) {
  const bool sorted = call.num_inputs() == 2;
  const RowReader rows(call.column(0)), ids(call.column(1)),
      counts(call.column(call.num_inputs() - 1));
  // Stock adds the floats of a sorted segment in an order of its own.
  if (!rows.ok() || rows.rank() == 0 || !ids.HasIntegers(1) ||
      (sorted ? !DataTypeIsInteger(rows.dtype()) : !counts.HasIntegers(0))) {
    return false;
  }
  std::vector<int64_t> segments(call.rows());
  for (int64_t row = 0; row < call.rows(); ++row) {
    const int64_t size = ids.size(row);
    int64_t& count = segments[row];
    count = !sorted ? counts.Int(row) : size > 0 ? ids.Int(row, size - 1) : -1;
    if (size != rows.dims(row)[0] ||
        count >= std::numeric_limits<int32_t>::max() || (count += sorted) < 0) {
      return false;
    }
  }
  const auto packing =
      ShapesWith(call, rows, 0, 1, [&](int64_t row) { return segments[row]; });
  return WithNumber(rows.dtype(), [&](auto zero) {
    using T = decltype(zero);
    const std::optional<char*> out = call.Allocate(rows.dtype(), packing);
    if (!out) return false;
    T* const all = reinterpret_cast<T*>(*out);
    std::fill_n(all, packing->total(), zero);
    for (int64_t row = 0; row < call.rows(); ++row) {
      const auto [unused, length, inner] = AroundAxis(rows.dims(row), 0);
      const T* from = rows.data<T>(row);
      T* const sums = all + packing->start(row);
      for (int64_t i = 0, last = 0; i < length; ++i, from += inner) {
        const int64_t id = ids.Int(row, i);
        if (id >= segments[row] || (sorted && id < std::exchange(last, id)))
          return false;
        for (int64_t j = 0; id >= 0 && j < inner; ++j)
          sums[id * inner + j] = Plus(sums[id * inner + j], from[j]);
      }
    }
    return !AnyNan(all, packing->total());
  });
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
