// SPDX-License-Identifier: Apache-2.0
// Float arithmetic by our own loops, which Eigen's are no match for where an
// operand is short. IEEE 754 fixes each result, except which of two NaNs it is.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {
namespace rules {
namespace {

// So many values go through a whole chain while they are in the first cache.
constexpr int64_t kTileValues = 1024;
constexpr int64_t kMaxChannels = 128;
// A table pays if each entry is read so often.
constexpr int64_t kUsesOfEntry = 4;

// Zero for a cast.
char OperatorOf(const Step& step) {
  const std::string& name = step.def().op();
  return name == "Cast"   ? 0
         : name == "Sub"  ? '-'
         : name == "Mul"  ? '*'
         : name[0] == 'A' ? '+'
                          : '/';
}

// Whether a result has the shape of `rows`, and to broadcast `dims` to it is to
// repeat all its values.
bool Repeats(RowReader::Dims dims, const RowReader& rows, int64_t count) {
  if (static_cast<int>(dims.size()) > rows.rank()) return false;
  while (!dims.empty() && dims[0] == 1) dims.remove_prefix(1);
  for (int64_t row = 0; !dims.empty() && row < (rows.uniform() ? 1 : count);
       ++row) {
    if (rows.dims(row).last(dims.size()) != dims) return false;
  }
  return true;
}

// Operations with a scalar, or with one value for each channel.
class Chain {
 public:
  bool Add(const Step& step, int shared_input, const Tensor& operand,
           const RowReader& rows, int64_t count) {
    const int64_t size = operand.NumElements();
    const auto* values = static_cast<const float*>(operand.data());
    if (size == 0 || size > kMaxChannels ||
        (size > 1 && period_ > 1 && size != period_) ||
        !Repeats(operand.shape().dim_sizes(), rows, count) ||
        HasNan(values, size)) {
      return false;
    }
    period_ = std::max(period_, size);
    links_.push_back({OperatorOf(step), shared_input, {values, values + size}});
    return true;
  }

  // `count` values from the start of a row on.
  void Run(const char* from, bool bytes, int64_t count, float* to) {
    if (bytes && table_.empty() && Divides() &&
        count >= kUsesOfEntry * 256 * period_) {
      std::vector<char> all(256 * period_);
      for (size_t i = 0; i < all.size(); ++i) all[i] = i / period_;
      table_.resize(all.size());
      Compute(all.data(), bytes, all.size(), table_.data());
    }
    if (table_.empty()) return Compute(from, bytes, count, to);
    LookUpBytes(reinterpret_cast<const uint8_t*>(from), count, table_.data(),
                period_, to);
  }

 private:
  struct Link {
    char op;
    int shared_input;
    std::vector<float> values;
  };

  // Then a table of the results for all bytes is faster.
  bool Divides() const {
    return (period_ == 1 || period_ == 3) && links_.size() > 1 &&
           absl::c_any_of(links_,
                          [](const Link& link) { return link.op == '/'; });
  }

  void Compute(const char* from, bool bytes, int64_t count, float* to) {
    const int64_t tile = kTileValues / (8 * period_) * 8 * period_;
    const Isa isa = RuleIsa();
    for (Link& link : links_) {
      while (link.values.size() > 1 &&
             static_cast<int64_t>(link.values.size()) < std::min(tile, count)) {
        const size_t size = link.values.size();
        link.values.resize(2 * size);
        std::copy_n(link.values.begin(), size, link.values.begin() + size);
      }
    }
    for (int64_t at = 0; at < count; at += tile) {
      const int64_t size = std::min(tile, count - at);
      if (bytes)
        BytesToFloats(isa, reinterpret_cast<const uint8_t*>(from) + at, size,
                      to + at);
      const float* values =
          bytes ? to + at : reinterpret_cast<const float*>(from) + at;
      for (const Link& link : links_) {
        FloatRows operands[2];
        operands[link.shared_input] = {link.values.data(), 0,
                                       link.values.size() == 1};
        operands[1 - link.shared_input] = {std::exchange(values, to + at), 0,
                                           false};
        CombineRows(isa, link.op, operands[0], operands[1], 1, size, to + at);
      }
    }
  }

  std::vector<Link> links_;
  int64_t period_ = 1;
  std::vector<float> table_;  // By byte, and then by channel.
};

// Gives a result with the shapes of an input, over that input if it may. Calls
// `fill(row, rows, out)` for runs of rows whose values are consecutive.
template <typename Fill>
bool FillLike(RuleCall& call, int input, const RowReader& rows, bool at_once,
              Fill fill) {
  const bool in_place =
      rows.dtype() == DT_FLOAT && call.Owns(input) &&
      !(rows.uniform() &&
        call.PlaceInBatch(DT_FLOAT, call.rows() * rows.size(0)));
  std::optional<char*> result = nullptr;
  in_place ? call.Return(call.column(input))
           : void(result = call.AllocateLike(DT_FLOAT, rows));
  if (!result) return false;
  auto* out = reinterpret_cast<float*>(*result);
  const int64_t step = at_once ? call.rows() : 1;
  for (int64_t row = 0; row < call.rows(); row += step) {
    fill(row, step, in_place ? const_cast<float*>(rows.data<float>(row)) : out);
    if (!in_place) out += rows.size(row);
  }
  return true;
}

bool RunChain(RuleCall& call, int input, const RowReader& rows, Chain chain) {
  int done = 0;
  for (const Tensor& operand : call.site().operands) {
    const Step::Follower& follower = call.step().followers[done];
    if (!chain.Add(*follower.step, follower.shared_input, operand, rows,
                   call.rows()))
      break;
    ++done;
  }
  call.AlsoComputed(done);
  return FillLike(
      call, input, rows, !call.column(input).loose(),
      [&](int64_t row, int64_t count, float* out) {
        const int64_t last = row + count - 1;
        chain.Run(
            rows.data(row), rows.dtype() == DT_UINT8,
            (rows.data(last) - rows.data(row)) / rows.width() + rows.size(last),
            out);
      });
}

// `other` has the shapes of `rows`, or one value for each row.
bool RunPair(RuleCall& call, int input, const RowReader& rows,
             const RowReader& other) {
  const bool regular = rows.regular() && other.regular();
  const bool scalar = other.uniform() && other.size(0) == 1;
  if (call.shared(input) || other.rank() > rows.rank()) return false;
  for (int64_t row = 0; !scalar && row < (regular ? 1 : call.rows()); ++row) {
    if (other.dims(row) != rows.dims(row)) return false;
  }
  const bool dense = other.regular() && other.stride() > 0;
  for (int64_t row = 0; row < (other.regular() ? 1 : call.rows()); ++row) {
    if (HasNan(other.data<float>(row),
               other.size(row) * (dense ? call.rows() : 1)))
      return false;
  }
  return FillLike(
      call, input, rows, regular, [&](int64_t row, int64_t count, float* out) {
        int64_t size = rows.size(row);
        const bool flat = regular && other.stride() == rows.stride();
        FloatRows operands[2];
        operands[input] = {rows.data<float>(row), size, false};
        operands[1 - input] = {other.data<float>(row),
                               dense ? other.size(0) : 0, scalar && !flat};
        if (flat) size *= std::exchange(count, 1);
        CombineRows(RuleIsa(), OperatorOf(call.step()), operands[0],
                    operands[1], count, size, out);
      });
}

}  // namespace

bool Floats(RuleCall& call) {
  if (call.result_type() != DT_FLOAT) return false;
  if (call.num_inputs() == 1) {
    if (call.column(0).dtype() != DT_UINT8) return false;
    const RowReader bytes(call.column(0));
    return bytes.ok() && RunChain(call, 0, bytes, Chain());
  }
  const RowReader inputs[] = {RowReader(call.column(0)),
                              RowReader(call.column(1))};
  if (!inputs[0].ok() || !inputs[1].ok()) return false;
  for (const int input : {0, 1}) {
    const int other = 1 - input;
    if (Chain chain; call.shared(other) &&
                     chain.Add(call.step(), other, call.column(other).values(),
                               inputs[input], call.rows())) {
      return RunChain(call, input, inputs[input], std::move(chain));
    }
  }
  for (const int input : {0, 1}) {
    if (RunPair(call, input, inputs[input], inputs[1 - input])) return true;
    if (call.rows_that_fit() < call.rows()) break;
  }
  return false;
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
