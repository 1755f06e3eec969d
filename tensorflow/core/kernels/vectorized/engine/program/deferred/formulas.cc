// SPDX-License-Identifier: Apache-2.0
// Rules that describe their results as formulas.

#include <algorithm>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/call.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/rules.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/tile_ops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/layout.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {
namespace {

std::optional<Number> NumberOf(DataType dtype) {
  switch (dtype) {
    case DT_BOOL:
      return Number::kBool;
    case DT_UINT8:
      return Number::kUint8;
    case DT_INT16:
      return Number::kInt16;
    case DT_UINT16:
      return Number::kUint16;
    case DT_INT32:
      return Number::kInt32;
    case DT_INT64:
      return Number::kInt64;
    case DT_FLOAT:
      return Number::kFloat;
    case DT_DOUBLE:
      return Number::kDouble;
    case DT_BFLOAT16:
      return Number::kBfloat16;
    default:
      return std::nullopt;
  }
}

TileOp OpOf(const Call& call) {
  const std::optional<Number> from = NumberOf(
                                  call.step().node->input_types.back()),
                              to = NumberOf(call.result_type());
  if (!from || !to) return nullptr;
  if (call.op() != "Cast") return FindTileOp(RuleIsa(), call.op(), *from);
  return call.attr("Truncate").b() ? nullptr : FindCast(RuleIsa(), *from, *to);
}

// The dimensions of all rows of the result, if the inputs can be broadcast.
std::optional<Axes> Broadcast(const Call& call) {
  size_t rank = 0;
  for (int i = 0; i < call.num_inputs(); ++i)
    rank = std::max(rank, call.dims(i).size());
  Axes all(1 + rank, 1);
  all[0] = call.rows();
  for (int i = 0; i < call.num_inputs(); ++i) {
    int64_t* size = all.data() + all.size() - call.dims(i).size();
    for (const int64_t own : call.dims(i)) {
      if (*size != 1 && own != 1 && own != *size) return std::nullopt;
      *size = std::max(*size, own);
      ++size;
    }
  }
  return Packing::Takes(all) ? std::optional(all) : std::nullopt;
}

View Broadcasting(const Array& array, size_t rank) {
  View view{0, DenseStrides(array.dims())};
  for (size_t d = 0; d < view.strides.size(); ++d) {
    if (array.dims()[d] == 1) view.strides[d] = 0;
  }
  view.strides.insert(view.strides.begin() + 1, rank - view.strides.size(), 0);
  return view;
}

// The side that a `where` takes as a whole, or else 0.
int ChosenSide(const Call& call, Dims dims) {
  if (call.input(0)->bytes() > 1) return 0;
  const Tensor condition = call.Argument(0);
  const int flag =
      condition.NumElements() == 1 ? condition.tensor_data()[0] : -1;
  const int side = flag == 1 ? 1 : flag == 0 ? 2 : 0;
  return side > 0 && call.input(side)->dims() == dims ? side : 0;
}

// That of one row. A piece that is the whole result fills it in order.
std::optional<View> ViewOf(const Piece& piece, Dims shape) {
  Axes counts = {piece.length};
  View source{piece.from, {1}};
  for (const Piece::Loop& loop : piece.loops) {
    counts.insert(counts.begin(), loop.count);
    source.strides.insert(source.strides.begin(), loop.from_step);
  }
  if (Product(counts) != Product(shape)) return std::nullopt;
  return View{0, DenseStrides(shape)}.Through(shape, counts, source);
}

}  // namespace

bool Elementwise(Call& call) {
  const TileOp op = OpOf(call);
  const std::optional<Axes> dims = op ? Broadcast(call) : std::nullopt;
  if (!dims) return false;
  if (call.op() == "Select" &&
      (call.dims(1) != call.dims(2) ||
       (!call.dims(0).empty() && call.dims(0) != call.dims(1)))) {
    return false;
  }
  if (const int side = call.num_inputs() == 3 ? ChosenSide(call, *dims) : 0) {
    call.Return(call.input(side));
    return true;
  }
  Formula formula;
  Term result{op, {-1, -1, -1}, DataTypeSize(call.result_type())};
  for (int i = 0; i < call.num_inputs(); ++i) {
    const int first = formula.size();
    const size_t room = kMostTerms - std::min<size_t>(first + 3, kMostTerms);
    for (Term& term :
         Array::Read(call.input(i), *dims,
                     Broadcasting(*call.input(i), dims->size()), room)) {
      for (int& input : term.inputs) input += term.op && input >= 0 ? first : 0;
      formula.push_back(std::move(term));
    }
    result.inputs[i] = formula.size() - 1;
  }
  formula.push_back(result);
  call.Return(Dims(*dims).subspan(1), std::move(formula));
  return true;
}

bool Viewed(Call& call) {
  // A smaller result of known values is as well copied at once.
  constexpr int64_t kLargeView = 1024;
  const int data = call.op() == "Split";
  const ArrayPtr& source = call.input(data);
  const std::shared_ptr<const Mover> mover = Mover::Of(call.step());
  if (mover == nullptr || (source->known() && source->row_size() < kLargeView))
    return false;
  std::vector<Tensor> arguments;
  std::deque<RowReader> inputs;
  for (int i = 0; i < call.num_inputs(); ++i) {
    i == data ? inputs.emplace_back(source->dtype(), source->row_dims())
              : inputs.emplace_back(Column::Shared(
                    arguments.emplace_back(call.Argument(i)), 1));
  }
  Layout layout;
  if (!mover->Describe(inputs, 0, &layout) ||
      layout.pieces.size() != layout.shapes.size())
    return false;
  if (layout.pieces.size() > 1) source->Share();
  for (size_t r = 0; r < layout.pieces.size(); ++r) {
    const Piece& piece = layout.pieces[r];
    const Dims shape = layout.shapes[r];
    std::optional<View> view = ViewOf(piece, shape);
    if (!view || piece.result != static_cast<int>(r) ||
        IsWideTranspose(piece, DataTypeSize(source->dtype())) ||
        (source->known() &&
         (piece.loops.empty() || Product(shape) < kLargeView))) {
      return false;
    }
    Axes dims = {call.rows()};
    dims.insert(dims.end(), shape.begin(), shape.end());
    view->strides.insert(view->strides.begin(), source->row_size());
    call.Return(shape, Array::Read(source, dims, *view, kMostTerms));
  }
  return true;
}

bool Shapes(Call& call) {
  for (int i = 0; i < call.num_inputs(); ++i) {
    const Dims dims = call.dims(i);
    const bool is_list = call.op() != "Size" && call.op() != "Rank";
    const Axes values =
        is_list ? Axes(dims.begin(), dims.end())
                : Axes{call.op() == "Size" ? Product(dims)
                                           : static_cast<int64_t>(dims.size())};
    if (Product(dims) > std::numeric_limits<int32_t>::max()) return false;
    Tensor result(RowAllocator(), call.result_type(i),
                  is_list ? TensorShape({static_cast<int64_t>(dims.size())})
                          : TensorShape());
    WithInteger(result.dtype(), [&](auto zero) {
      return absl::c_copy(values, static_cast<decltype(zero)*>(
                                      result.data())) != nullptr;
    });
    // Rows of one shape share it.
    const ArrayPtr& last = call.last_result(i);
    call.Return(last && last->Values(nullptr)->tensor_data() ==
                            result.tensor_data()
                    ? last
                    : std::make_shared<Array>(Column::Shared(result, 1)));
  }
  return true;
}

bool Filled(Call& call) {
  const DataType dtype = call.result_type();
  const bool ones = call.op() == "OnesLike";
  Tensor value(RowAllocator(), dtype, {});
  const auto set = [&](auto one) {
    *static_cast<decltype(one)*>(value.data()) = ones ? one : 0;
    return true;
  };
  if (!(dtype == DT_FLOAT ? set(1.0f)
        : dtype == DT_UINT8
            ? set(uint8_t{1})
            : WithInteger(dtype, [&](auto zero) { return set(zero + 1); }))) {
    return false;
  }
  const View everywhere{0, Axes(1 + call.dims(0).size(), 0)};
  call.Return(call.dims(0),
              Formula{{nullptr,
                       {},
                       DataTypeSize(dtype),
                       std::make_shared<Array>(Column::Shared(value, 1)),
                       everywhere}});
  return true;
}

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow
