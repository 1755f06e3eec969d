// SPDX-License-Identifier: Apache-2.0
// Where each op that only moves values takes them from.

#include "tensorflow/core/kernels/vectorized/engine/program/rules/layout.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_split.h"
#include "tensorflow/core/framework/attr_value.pb.h"
#include "tensorflow/core/framework/tensor_shape.pb.h"
#include "tensorflow/core/kernels/vectorized/common/packing.h"

namespace tensorflow {
namespace vectorized {

class MovedRow {
 public:
  using Dims = RowReader::Dims;

  MovedRow(const Mover& mover, const std::deque<RowReader>& inputs, int64_t row,
           Layout* layout)
      : mover_(mover), inputs_(inputs), row_(row), layout_(*layout) {}

  int num_inputs() const { return inputs_.size(); }
  Dims dims(int input) const { return inputs_[input].dims(row_); }
  int rank(int input) const { return inputs_[input].rank(); }
  int64_t size(int input) const { return inputs_[input].size(row_); }
  const Sizes& list(int attribute) const {
    return mover_.attributes_[attribute];
  }
  int64_t attribute(int index) const { return list(index)[0]; }

  // The integers of an input, if it has this rank and none could overflow.
  bool Read(int input, int rank, Sizes* values) const {
    constexpr int64_t kMost = int64_t{1} << 31;
    const RowReader& rows = inputs_[input];
    if (!rows.HasIntegers(rank) || size(input) > 4096) return false;
    values->resize(size(input));
    for (size_t i = 0; i < values->size(); ++i) {
      const int64_t value = (*values)[i] = rows.Int(row_, i);
      if (value > kMost || value < -kMost) return false;
    }
    return true;
  }

  // The same for a scalar that names one of `count` axes, from either end.
  bool ReadAxis(int input, int count, int* axis) const {
    Sizes value;
    return Read(input, 0, &value) && AsAxis(value[0], count, axis);
  }

  static bool AsAxis(int64_t value, int count, int* axis) {
    *axis = value < 0 ? value + count : value;
    return value >= -count && value < count;
  }

  // The distances between neighbours along each axis.
  static Sizes StepsOf(Dims dims) {
    Sizes steps(dims.size());
    int64_t step = 1;
    for (int d = dims.size() - 1; d >= 0; step *= dims[d--]) steps[d] = step;
    return steps;
  }

  static int64_t Product(Dims dims) {
    return absl::c_accumulate(dims, int64_t{1}, std::multiplies<>());
  }

  // Starts the next result. Returns false if no tensor has that shape.
  bool Result(Dims dims) {
    layout_.shapes.emplace_back(dims.begin(), dims.end());
    return dims.size() <= kMaxMovedRank + 1 && Packing::Takes(dims);
  }

  // Copies a box of values to that result.
  void Copy(int input, int64_t from, int64_t to, Dims counts, Dims from_steps,
            Dims to_steps) {
    if (absl::c_linear_search(counts, 0)) return;
    Piece& piece = layout_.pieces.emplace_back(
        Piece{input, static_cast<int>(layout_.shapes.size()) - 1, from, to});
    for (int d = counts.size() - 1; d >= 0; --d) {
      if (counts[d] == 1) continue;
      if (piece.loops.empty() && from_steps[d] == piece.length &&
          to_steps[d] == piece.length) {
        piece.length *= counts[d];
        continue;
      }
      Piece::Loop* inner = piece.loops.empty() ? nullptr : &piece.loops.back();
      if (inner != nullptr &&
          from_steps[d] == inner->count * inner->from_step &&
          to_steps[d] == inner->count * inner->to_step) {
        inner->count *= counts[d];
      } else {
        piece.loops.push_back({counts[d], from_steps[d], to_steps[d]});
      }
    }
  }

  // Gives a result that is one box, in the order of `counts`.
  bool Whole(Dims shape, int input, int64_t from, Dims counts, Dims steps) {
    if (!Result(shape)) return false;
    Copy(input, from, 0, counts, steps, StepsOf(counts));
    return true;
  }

  // Gives the values of the first input, with another shape.
  bool Reshaped(Dims shape) {
    return Result(shape) && Product(shape) == size(0) &&
           (Copy(0, 0, 0, {size(0)}, {1}, {1}), true);
  }

 private:
  const Mover& mover_;
  const std::deque<RowReader>& inputs_;
  const int64_t row_;
  Layout& layout_;
};

namespace layouts {
namespace {

using Dims = MovedRow::Dims;

Sizes SizesOf(Dims dims) { return Sizes(dims.begin(), dims.end()); }

bool Same(MovedRow& row) { return row.Reshaped(row.dims(0)); }

// The attribute has its rank first, which is negative if it is unknown.
bool EnsureShape(MovedRow& row) {
  const Sizes& shape = row.list(0);
  if (shape[0] >= 0 && shape[0] != row.rank(0)) return false;
  for (int d = 0; d < shape[0]; ++d) {
    if (shape[d + 1] >= 0 && shape[d + 1] != row.dims(0)[d]) return false;
  }
  return Same(row);
}

bool Reshape(MovedRow& row) {
  Sizes shape;
  if (!row.Read(1, 1, &shape)) return false;
  if (const auto inferred = absl::c_find(shape, -1); inferred != shape.end()) {
    *inferred = 1;
    if (!Packing::Takes(shape) || row.Product(shape) == 0) return false;
    *inferred = row.size(0) / row.Product(shape);
  }
  return row.Reshaped(shape);
}

bool ExpandDims(MovedRow& row) {
  int axis;
  if (!row.ReadAxis(1, row.rank(0) + 1, &axis)) return false;
  Sizes shape = SizesOf(row.dims(0));
  shape.insert(shape.begin() + axis, 1);
  return row.Reshaped(shape);
}

bool Squeeze(MovedRow& row) {
  int named = 0;
  for (const int64_t value : row.list(0)) {
    int axis;
    if (!row.AsAxis(value, row.rank(0), &axis) || row.dims(0)[axis] != 1)
      return false;
    named |= 1 << axis;
  }
  Sizes shape;
  for (int d = 0; d < row.rank(0); ++d) {
    if (named ? !(named >> d & 1) : row.dims(0)[d] != 1)
      shape.push_back(row.dims(0)[d]);
  }
  return row.Reshaped(shape);
}

bool Slice(MovedRow& row) {
  const Dims dims = row.dims(0);
  Sizes begin, size;
  if (!row.Read(1, 1, &begin) || !row.Read(2, 1, &size) ||
      begin.size() != dims.size() || size.size() != dims.size()) {
    return false;
  }
  const Sizes steps = row.StepsOf(dims);
  int64_t from = 0;
  for (size_t d = 0; d < dims.size(); ++d) {
    if (size[d] == -1) size[d] = dims[d] - begin[d];
    if (begin[d] < 0 || size[d] < 0 || begin[d] + size[d] > dims[d])
      return false;
    from += begin[d] * steps[d];
  }
  return row.Whole(size, 0, from, size, steps);
}

bool StridedSlice(MovedRow& row) {
  enum { kBegin, kEnd, kEllipsis, kNewAxis, kShrink };
  const Dims dims = row.dims(0);
  Sizes begin, end, stride, shape, counts, steps = row.StepsOf(dims);
  if (!row.Read(1, 1, &begin) || !row.Read(2, 1, &end) ||
      !row.Read(3, 1, &stride) || begin.size() > 2 * kMaxMovedRank ||
      end.size() != begin.size() || stride.size() != begin.size() ||
      (row.attribute(kEllipsis) & (row.attribute(kEllipsis) - 1)) != 0) {
    return false;
  }
  const int specs = begin.size();
  const auto has = [&](int mask, int i) {
    return row.attribute(mask) >> i & 1;
  };
  // Takes all of the next axes, until so many are left.
  const auto pass = [&](size_t left) {
    while (counts.size() + left < dims.size())
      shape.push_back(counts.emplace_back(dims[counts.size()]));
  };
  int64_t from = 0;
  for (int i = 0; i < specs; ++i) {
    if (has(kEllipsis, i)) {
      int later = 0;
      for (int j = i + 1; j < specs; ++j) later += !has(kNewAxis, j);
      pass(later);
      continue;
    }
    if (has(kNewAxis, i)) {
      shape.push_back(1);
      continue;
    }
    const size_t d = counts.size();
    if (d == dims.size() || stride[i] == 0) return false;
    const auto place = [&](int64_t at) { return at < 0 ? at + dims[d] : at; };
    int64_t first = place(begin[i]), count = 1;
    if (has(kShrink, i)) {
      if (stride[i] != 1 || first < 0 || first >= dims[d]) return false;
    } else {
      // Backward, it starts at the last value and stops before the first.
      const bool back = stride[i] < 0;
      const int64_t low = -back, high = dims[d] - back;
      first = has(kBegin, i) ? back ? high : low : std::clamp(first, low, high);
      const int64_t stop = has(kEnd, i) ? back ? low : high
                                        : std::clamp(place(end[i]), low, high);
      const int64_t span =
          std::max<int64_t>(back ? first - stop : stop - first, 0);
      const int64_t gap = std::abs(stride[i]);
      shape.push_back(count = gap == 1 ? span : (span + gap - 1) / gap);
    }
    counts.push_back(count);
    from += first * steps[d];
    if (count > 1) steps[d] *= stride[i];
  }
  pass(0);
  return row.Whole(shape, 0, from, counts, steps);
}

bool Reverse(MovedRow& row) {
  const Dims dims = row.dims(0);
  Sizes axes, steps = row.StepsOf(dims);
  if (!row.Read(1, 1, &axes)) return false;
  int64_t from = 0;
  int seen = 0;
  for (const int64_t value : axes) {
    int axis;
    if (!row.AsAxis(value, dims.size(), &axis) || seen >> axis & 1)
      return false;
    seen |= 1 << axis;
    from += (dims[axis] - 1) * steps[axis];
    steps[axis] = -steps[axis];
  }
  return row.Whole(dims, 0, from, dims, steps);
}

// Gives the first input, seen with `dims`, with those in the order of `axes`.
bool Permute(MovedRow& row, Dims shape, Dims dims, Dims axes) {
  const Sizes own = row.StepsOf(dims);
  Sizes counts, steps;
  for (const int64_t axis : axes) {
    counts.push_back(dims[axis]);
    steps.push_back(own[axis]);
  }
  return row.Whole(shape, 0, 0, counts, steps);
}

bool Transpose(MovedRow& row) {
  const Dims dims = row.dims(0);
  Sizes axes, shape;
  if (!row.Read(1, 1, &axes) || axes.size() != dims.size()) return false;
  for (size_t d = 0; d < dims.size(); ++d) {
    if (absl::c_count(axes, d) != 1) return false;
  }
  for (const int64_t axis : axes) shape.push_back(dims[axis]);
  return Permute(row, shape, dims, axes);
}

// The attributes are the block's side, and whether the channels come last.
bool DepthToSpace(MovedRow& row) {
  const int64_t side = row.attribute(0);
  const Dims dims = row.dims(0);
  if (!row.attribute(1) || dims.size() != 4 || side > 1 << 10 ||
      dims[3] % (side * side) != 0 || row.size(0) == 0) {
    return false;
  }
  const int64_t depth = dims[3] / side / side;
  return Permute(row, {dims[0], dims[1] * side, dims[2] * side, depth},
                 {dims[0], dims[1], dims[2], side, side, depth},
                 {0, 1, 3, 2, 4, 5});
}

bool SpaceToDepth(MovedRow& row) {
  const int64_t side = row.attribute(0);
  const Dims dims = row.dims(0);
  if (!row.attribute(1) || dims.size() != 4 || dims[1] % side != 0 ||
      dims[2] % side != 0 || row.size(0) == 0) {
    return false;
  }
  const int64_t height = dims[1] / side, width = dims[2] / side;
  return Permute(row, {dims[0], height, width, dims[3] * side * side},
                 {dims[0], height, side, width, side, dims[3]},
                 {0, 1, 3, 2, 4, 5});
}

bool Tile(MovedRow& row) {
  const Dims dims = row.dims(0);
  const Sizes own = row.StepsOf(dims);
  Sizes times, shape, counts, steps;
  if (!row.Read(1, 1, &times) || times.size() != dims.size()) return false;
  for (size_t d = 0; d < dims.size(); ++d) {
    if (times[d] < 0 || !Packing::Takes({times[d], dims[d]})) return false;
    shape.push_back(times[d] * dims[d]);
    counts.insert(counts.end(), {times[d], dims[d]});
    steps.insert(steps.end(), {0, own[d]});
  }
  return Packing::Takes(counts) && row.Whole(shape, 0, 0, counts, steps);
}

bool BroadcastTo(MovedRow& row) {
  const Dims dims = row.dims(0);
  Sizes shape, steps = row.StepsOf(dims);
  if (!row.Read(1, 1, &shape) || shape.size() < dims.size() ||
      shape.size() > kMaxMovedRank) {
    return false;
  }
  const int added = shape.size() - dims.size();
  for (size_t d = 0; d < dims.size(); ++d) {
    if (dims[d] == shape[added + d]) continue;
    if (dims[d] != 1) return false;
    steps[d] = 0;
  }
  steps.insert(steps.begin(), added, 0);
  return row.Whole(shape, 0, 0, shape, steps);
}

bool Fill(MovedRow& row) {
  Sizes shape;
  return row.rank(1) == 0 && row.Read(0, 1, &shape) && Packing::Takes(shape) &&
         row.Whole(shape, 1, 0, {row.Product(shape)}, {0});
}

// Joins the first `count` inputs, whose values alternate from `axis` on.
bool Join(MovedRow& row, Dims shape, int count, int axis) {
  if (!row.Result(shape)) return false;
  const int64_t outer = row.Product(shape.first(axis));
  const int64_t all = row.Product(shape.subspan(axis));
  for (int64_t i = 0, at = 0; i < count; ++i) {
    const int64_t own = row.Product(row.dims(i).subspan(axis));
    row.Copy(i, 0, at, {outer, own}, {own, 1}, {all, 1});
    at += own;
  }
  return true;
}

bool Pack(MovedRow& row) {
  int axis;
  if (!row.AsAxis(row.attribute(0), row.rank(0) + 1, &axis)) return false;
  for (int i = 1; i < row.num_inputs(); ++i) {
    if (row.dims(i) != row.dims(0)) return false;
  }
  Sizes shape = SizesOf(row.dims(0));
  shape.insert(shape.begin() + axis, row.num_inputs());
  return Join(row, shape, row.num_inputs(), axis);
}

bool Concat(MovedRow& row) {
  const int count = row.num_inputs() - 1, rank = row.rank(0);
  int axis;
  if (!row.ReadAxis(count, rank, &axis)) return false;
  Sizes shape = SizesOf(row.dims(0));
  for (int i = 1; i < count; ++i) {
    if (row.rank(i) != rank) return false;
    for (int d = 0; d < rank; ++d) {
      if (d != axis && row.dims(i)[d] != shape[d]) return false;
    }
    shape[axis] += row.dims(i)[axis];
  }
  return Join(row, shape, count, axis);
}

// Gives a result for each of `lengths` along `axis`, which may be dropped.
bool Divide(MovedRow& row, int input, int axis, Dims lengths, bool drops) {
  const Dims dims = row.dims(input);
  const int64_t outer = row.Product(dims.first(axis));
  const int64_t inner = row.Product(dims.subspan(axis + 1));
  int64_t at = 0;
  for (const int64_t length : lengths) {
    Sizes shape = SizesOf(dims);
    shape[axis] = length;
    if (drops) shape.erase(shape.begin() + axis);
    if (!row.Whole(shape, input, at * inner, {outer, length * inner},
                   {dims[axis] * inner, 1})) {
      return false;
    }
    at += length;
  }
  return at == dims[axis];
}

bool Unpack(MovedRow& row) {
  int axis;
  return row.AsAxis(row.attribute(0), row.rank(0), &axis) &&
         Divide(row, 0, axis, Sizes(row.attribute(1), 1), /*drops=*/true);
}

bool Split(MovedRow& row) {
  const int64_t count = row.attribute(0);
  int axis;
  return row.ReadAxis(0, row.rank(1), &axis) &&
         Divide(row, 1, axis, Sizes(count, row.dims(1)[axis] / count),
                /*drops=*/false);
}

bool SplitV(MovedRow& row) {
  Sizes lengths;
  int axis;
  if (!row.Read(1, 1, &lengths) || !row.ReadAxis(2, row.rank(0), &axis) ||
      static_cast<int64_t>(lengths.size()) != row.attribute(0)) {
    return false;
  }
  if (const auto inferred = absl::c_find(lengths, -1);
      inferred != lengths.end())
    *inferred =
        row.dims(0)[axis] - (absl::c_accumulate(lengths, int64_t{0}) + 1);
  return Divide(row, 0, axis, lengths, /*drops=*/false);
}

// With indices that all rows share.
bool Gather(MovedRow& row) {
  const Dims dims = row.dims(0);
  Sizes indices;
  int axis;
  if (row.attribute(0) != 0 || !row.Read(1, row.rank(1), &indices) ||
      !row.ReadAxis(2, dims.size(), &axis) ||
      dims[axis] > std::numeric_limits<int32_t>::max()) {
    return false;
  }
  Sizes shape = SizesOf(dims);
  shape.insert(shape.erase(shape.begin() + axis), row.dims(1).begin(),
               row.dims(1).end());
  if (!row.Result(shape)) return false;
  const int64_t outer = row.Product(dims.first(axis)), count = indices.size();
  const int64_t inner = row.Product(dims.subspan(axis + 1));
  for (int64_t i = 0; i < count; ++i) {
    if (indices[i] < 0 || indices[i] >= dims[axis]) return false;
    row.Copy(0, indices[i] * inner, i * inner, {outer, inner},
             {dims[axis] * inner, 1}, {count * inner, 1});
  }
  return true;
}

// Some places along an axis of the result, which follow those before them.
struct Stretch {
  int64_t count;
  int64_t first = 0;
  int64_t direction = 0;  // Through the first input, or 0 for padding.
};
using Stretches = absl::InlinedVector<Stretch, 3>;

// Gives a box for each choice of one stretch along each axis.
class Patchwork {
 public:
  Patchwork(MovedRow& row, absl::Span<const Stretches> axes, int padding)
      : row_(row), axes_(axes), padding_(padding) {}

  bool Give() {
    for (const Stretches& axis : axes_) {
      int64_t& size = shape_.emplace_back(0);
      for (const Stretch& stretch : axis) size += stretch.count;
    }
    if (!row_.Result(shape_)) return false;
    counts_ = shape_;
    steps_ = own_steps_ = row_.StepsOf(row_.dims(0));
    to_steps_ = row_.StepsOf(shape_);
    Choose(0, 0, 0);
    return true;
  }

 private:
  void Choose(size_t d, int64_t from, int64_t to) {
    if (d == axes_.size())
      return row_.Copy(0, from, to, counts_, steps_, to_steps_);
    for (const auto& [count, first, direction] : axes_[d]) {
      if ((counts_[d] = count) == 0) continue;
      steps_[d] = direction * own_steps_[d];
      if (direction != 0) {
        Choose(d + 1, from + first * own_steps_[d], to);
      } else {
        row_.Copy(padding_, 0, to, counts_,
                  padding_ == Piece::kZeros ? to_steps_ : Sizes(axes_.size()),
                  to_steps_);
      }
      to += count * to_steps_[d];
    }
    counts_[d] = shape_[d];
  }

  MovedRow& row_;
  const absl::Span<const Stretches> axes_;
  const int padding_;
  Sizes shape_, counts_, steps_, own_steps_, to_steps_;
};

using Axes = absl::InlinedVector<Stretches, kMaxMovedRank>;

bool ReadPaddings(MovedRow& row, Sizes* paddings) {
  return row.Read(1, 2, paddings) && row.dims(1) == Dims({row.rank(0), 2}) &&
         absl::c_all_of(*paddings, [](int64_t each) { return each >= 0; });
}

bool Pad(MovedRow& row) {
  const bool has_value = row.num_inputs() > 2;
  Sizes sides;
  if (!ReadPaddings(row, &sides) || (has_value && row.rank(2) > 0))
    return false;
  Axes axes;
  for (int d = 0; d < row.rank(0); ++d)
    axes.push_back(
        {{sides[2 * d]}, {row.dims(0)[d], 0, 1}, {sides[2 * d + 1]}});
  return Patchwork(row, axes, has_value ? 2 : Piece::kZeros).Give();
}

// The attribute says whether the edge is left out of the mirror image.
bool MirrorPad(MovedRow& row) {
  const int64_t edge = row.attribute(0);
  Sizes sides;
  if (!ReadPaddings(row, &sides)) return false;
  Axes axes;
  for (int d = 0; d < row.rank(0); ++d) {
    const int64_t size = row.dims(0)[d];
    const int64_t before = sides[2 * d], after = sides[2 * d + 1];
    if (std::max(before, after) > size - edge) return false;
    axes.push_back({{before, before - 1 + edge, -1},
                    {size, 0, 1},
                    {after, size - 1 - edge, -1}});
  }
  return Patchwork(row, axes, Piece::kZeros).Give();
}

bool Roll(MovedRow& row) {
  Sizes shifts, named, totals(row.rank(0));
  if (row.rank(0) == 0 || row.size(0) == 0 || row.rank(1) > 1 ||
      row.dims(1) != row.dims(2) || !row.Read(1, row.rank(1), &shifts) ||
      !row.Read(2, row.rank(2), &named)) {
    return false;
  }
  for (size_t i = 0; i < shifts.size(); ++i) {
    int axis;
    // Stock adds them up in 32 bits.
    if (!row.AsAxis(named[i], row.rank(0), &axis) ||
        std::abs(shifts[i]) > 1 << 30) {
      return false;
    }
    totals[axis] += shifts[i];
  }
  Axes axes;
  for (int d = 0; d < row.rank(0); ++d) {
    const int64_t size = row.dims(0)[d];
    const int64_t shift = (totals[d] % size + size) % size;
    axes.push_back({{shift, size - shift, 1}, {size - shift, 0, 1}});
  }
  return Patchwork(row, axes, Piece::kZeros).Give();
}

constexpr struct {
  absl::string_view ops;
  Describer describer;
  // One with `=` is whether the attribute has that text.
  absl::string_view attributes = "";
} kDescribers[] = {
    {"PreventGradient Snapshot StopGradient", Same},
    {"EnsureShape", EnsureShape, "shape"},
    {"Reshape", Reshape},
    {"ExpandDims", ExpandDims},
    {"Squeeze", Squeeze, "squeeze_dims"},
    {"Slice", Slice},
    {"StridedSlice", StridedSlice,
     "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask"},
    {"ReverseV2", Reverse},
    {"Transpose _MklTranspose", Transpose},
    {"DepthToSpace", DepthToSpace, "block_size data_format=NHWC"},
    {"SpaceToDepth", SpaceToDepth, "block_size data_format=NHWC"},
    {"Tile", Tile},
    {"BroadcastTo", BroadcastTo},
    {"Fill", Fill},
    {"Pack", Pack, "axis"},
    {"ConcatV2", Concat},
    {"Unpack", Unpack, "axis num"},
    {"Split", Split, "num_split"},
    {"SplitV", SplitV, "num_split"},
    {"GatherV2", Gather, "batch_dims"},
    {"Pad PadV2", Pad},
    {"MirrorPad", MirrorPad, "mode=REFLECT"},
    {"Roll", Roll},
};

Sizes IntegersOf(const NodeDef& node, absl::string_view attribute) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(attribute, '=');
  const AttrValue& value = node.attr().at(parts.first);
  if (!parts.second.empty()) return {value.s() == parts.second};
  if (value.has_list())
    return Sizes(value.list().i().begin(), value.list().i().end());
  if (!value.has_shape()) return {value.i()};
  Sizes shape = {value.shape().unknown_rank() ? -1 : value.shape().dim_size()};
  for (const auto& dim : value.shape().dim()) shape.push_back(dim.size());
  return shape;
}

}  // namespace
}  // namespace layouts

std::shared_ptr<const Mover> Mover::Of(const Step& step) {
  if (const std::shared_ptr<const void> known = step.rule_memo.Get())
    return std::static_pointer_cast<const Mover>(known);
  if (step.num_outputs == 0) return nullptr;
  // Those that stock's kernels take, and whose zero has no bits set.
  const DataType dtype = step.node->output_types[0];
  const bool moves = dtype == DT_STRING || dtype == DT_BOOL ||
                     (dtype < DT_FLOAT8_E5M2 &&
                      (DataTypeIsInteger(dtype) || DataTypeIsFloating(dtype) ||
                       DataTypeIsComplex(dtype)));
  if (!moves || (dtype == DT_UINT16 && step.def().op() == "Tile"))
    return nullptr;
  const auto mover = std::make_shared<const Mover>(step.def());
  step.rule_memo.Set(mover);
  return mover;
}

Mover::Mover(const NodeDef& node) {
  const auto& entry = *absl::c_find_if(layouts::kDescribers, [&](auto& each) {
    return absl::c_linear_search(absl::StrSplit(each.ops, ' '), node.op());
  });
  describer_ = entry.describer;
  for (const absl::string_view name :
       absl::StrSplit(entry.attributes, ' ', absl::SkipEmpty())) {
    attributes_.push_back(layouts::IntegersOf(node, name));
  }
}

bool Mover::Describe(const std::deque<RowReader>& inputs, int64_t row,
                     Layout* layout) const {
  layout->shapes.clear();
  MovedRow moved(*this, inputs, row, layout);
  return describer_(moved);
}

}  // namespace vectorized
}  // namespace tensorflow
