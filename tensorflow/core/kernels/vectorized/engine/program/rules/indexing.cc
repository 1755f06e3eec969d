// SPDX-License-Identifier: Apache-2.0
// Rules that index the first dimension of each row in its own way.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {
namespace rules {
namespace {

constexpr int kMaxSlicedRank = 8;

bool AllShared(const RuleCall& call, int first) {
  for (int i = first; i < call.num_inputs(); ++i) {
    if (!call.shared(i)) return false;
  }
  return true;
}

// The number of values for each index of the first dimension.
int64_t InnerSize(const RowReader& rows, int64_t row) {
  const int64_t length = rows.dims(row)[0];
  return rows.rank() == 1 ? 1 : length == 0 ? 0 : rows.size(row) / length;
}

// Whether it is `x[i]` or `x[i:j]`.
bool SlicesFirstDimension(const RuleCall& call, const RowReader& rows,
                          const RowReader& begin, const RowReader& end) {
  const RowReader stride(call.column(3));
  const int64_t masks = call.attr("begin_mask").i() | call.attr("end_mask").i();
  const int64_t shrink = call.attr("shrink_axis_mask").i();
  const auto is_one = [](const RowReader& each) {
    return each.HasIntegers(1) && each.uniform() && each.size(0) == 1;
  };
  return rows.ok() && rows.width() > 0 && rows.rank() > 0 &&
         rows.rank() <= kMaxSlicedRank && is_one(begin) && is_one(end) &&
         is_one(stride) && call.shared(3) && stride.Int(0) == 1 &&
         call.attr("ellipsis_mask").i() == 0 &&
         call.attr("new_axis_mask").i() == 0 && masks >= 0 && shrink >= 0 &&
         masks + shrink <= 1;
}

template <int kBytes>
void Pick(const char* from, const RowReader& indices, int64_t row, char* to) {
  WithInteger(indices.dtype(), [&](auto zero) {
    const auto* index = indices.data<decltype(zero)>(row);
    for (int64_t i = 0, count = indices.size(row); i < count; ++i)
      std::memcpy(to + i * kBytes, from + int64_t{index[i]} * kBytes, kBytes);
    return true;
  });
}

}  // namespace

bool StridedSlice(RuleCall& call) {
  const RowReader rows(call.column(0)), begins(call.column(1)),
      ends(call.column(2));
  if ((rows.ok() && rows.uniform() && AllShared(call, 1)) ||
      !SlicesFirstDimension(call, rows, begins, ends)) {
    return Move(call);
  }
  const bool shrink = call.attr("shrink_axis_mask").i();
  const bool from_start = call.attr("begin_mask").i(),
             to_end = call.attr("end_mask").i();
  auto packing = std::make_shared<Packing>(rows.rank() - shrink, call.rows());
  std::vector<int64_t> starts(call.rows());
  bool whole = !shrink;
  for (int64_t row = 0; row < call.rows(); ++row) {
    const int64_t length = rows.dims(row)[0];
    const auto place = [&](int64_t index) {
      return index < 0 ? index + length : index;
    };
    int64_t begin = from_start ? 0 : place(begins.Int(row));
    if (shrink) {
      if (begin < 0 || begin >= length) return false;
      packing->Add(rows.dims(row).subspan(1));
    } else {
      begin = std::clamp<int64_t>(begin, 0, length);
      const int64_t end =
          to_end ? length : std::clamp(place(ends.Int(row)), begin, length);
      packing->Add({end - begin}, rows.dims(row).subspan(1));
      whole &= end - begin == length;
    }
    starts[row] = begin * InnerSize(rows, row) * rows.width();
  }
  if (whole) {
    call.Return(call.column(0));
    return true;
  }
  const std::optional<char*> out = call.Allocate(rows.dtype(), packing);
  for (int64_t row = 0; out && row < call.rows(); ++row) {
    if (!call.Copy(rows.dtype(), rows.data(row) + starts[row],
                   packing->size(row),
                   *out + packing->start(row) * rows.width())) {
      return false;
    }
  }
  return out.has_value();
}

bool Gather(RuleCall& call) {
  const RowReader rows(call.column(0)), indices(call.column(1)),
      axis(call.column(2));
  if (!rows.ok() || rows.width() == 0 || rows.rank() == 0 || !indices.ok() ||
      !indices.HasIntegers(indices.rank()) || !axis.HasIntegers(0) ||
      !call.shared(2) || axis.Int(0) != 0 || call.attr("batch_dims").i() != 0) {
    return AllShared(call, 1) && Move(call);
  }
  auto packing =
      std::make_shared<Packing>(indices.rank() + rows.rank() - 1, call.rows());
  for (int64_t row = 0; row < call.rows(); ++row) {
    const uint64_t length = rows.dims(row)[0];
    const auto fit = [&](auto zero) {
      using T = decltype(zero);
      return AreBetween<T>(indices.data<T>(row), indices.size(row), -1, length);
    };
    if (length > std::numeric_limits<int32_t>::max() ||
        !WithInteger(indices.dtype(), fit)) {
      return false;
    }
    packing->Add(indices.dims(row), rows.dims(row).subspan(1));
  }
  const std::optional<char*> out = call.Allocate(rows.dtype(), packing);
  for (int64_t row = 0; out && row < call.rows(); ++row) {
    char* to = *out + packing->start(row) * rows.width();
    const int64_t inner = InnerSize(rows, row), bytes = inner * rows.width();
    if (const auto pick = bytes == 1    ? Pick<1>
                          : bytes == 4  ? Pick<4>
                          : bytes == 8  ? Pick<8>
                          : bytes == 12 ? Pick<12>
                          : bytes == 16 ? Pick<16>
                                        : nullptr) {
      pick(rows.data(row), indices, row, to);
      continue;
    }
    for (int64_t i = 0; i < indices.size(row); ++i) {
      if (!call.Copy(rows.dtype(), rows.data(row) + indices.Int(row, i) * bytes,
                     inner, to + i * bytes))
        return false;
    }
  }
  return out.has_value();
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
