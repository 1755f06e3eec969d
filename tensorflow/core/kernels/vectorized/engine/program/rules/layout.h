// SPDX-License-Identifier: Apache-2.0
// Says in a few loops where each value of a result comes from, for the ops that
// only move values about.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_LAYOUT_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_LAYOUT_H_

#include <cstdint>
#include <cstdlib>
#include <deque>
#include <memory>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/framework/node_def.pb.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/row_reader.h"

namespace tensorflow {
namespace vectorized {

// No row with more dimensions is described. Some of stock's kernels take none.
inline constexpr int kMaxMovedRank = 5;

using Sizes = absl::InlinedVector<int64_t, 2 * kMaxMovedRank>;

// Some values of a result: `length` of them side by side, at each place that
// the loops come to. All numbers count values, from the start of a row.
struct Piece {
  static constexpr int kZeros = -1;

  struct Loop {
    int64_t count;
    int64_t from_step;
    int64_t to_step;
  };

  int input;
  int result;
  int64_t from;
  int64_t to;
  int64_t length = 1;
  absl::InlinedVector<Loop, 4> loops = {};  // The innermost is first.
};

// Whether each next value is far from the last, in a piece that outgrows the
// cache. Stock's kernel then does better, since it goes block by block.
inline bool IsWideTranspose(const Piece& piece, int64_t width) {
  return piece.length * width < 16 && piece.loops.size() > 1 &&
         piece.loops[0].count >= 256 &&
         std::abs(piece.loops[0].from_step) * width >= 1024;
}

// The results of an op for one row.
struct Layout {
  absl::InlinedVector<Sizes, 1> shapes;
  std::vector<Piece> pieces;
};

// An op's attributes and inputs, as its `Describer` reads them.
class MovedRow;

// Fills in the row's layout. Returns false if stock's kernel might fail.
using Describer = bool (*)(MovedRow& row);

class Mover {
 public:
  // That of a step, or null if its type is not one to move.
  static std::shared_ptr<const Mover> Of(const Step& step);
  // `node` is one of the ops that layout.cc knows.
  explicit Mover(const NodeDef& node);

  // Sets the shapes of `layout`, and appends to its pieces.
  bool Describe(const std::deque<RowReader>& inputs, int64_t row,
                Layout* layout) const;

 private:
  friend class MovedRow;

  Describer describer_;
  // The attributes that the describer takes, in the order of its table.
  std::vector<Sizes> attributes_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_LAYOUT_H_
