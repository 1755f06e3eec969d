// SPDX-License-Identifier: Apache-2.0
// Numbers that an op has described, and that are computed only when they are
// read.
//
// So a run of elementwise ops and views makes one pass over memory, a crop asks
// a resize for just its pixels, and what a `where` drops is never computed.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_ARRAY_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_ARRAY_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/column.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/image_loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/tiles.h"
#include "tensorflow/core/kernels/vectorized/engine/program/kernel_call.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {

using Axes = absl::InlinedVector<int64_t, 6>;
using Dims = absl::Span<const int64_t>;

int64_t Product(Dims dims);
// The distances between neighbours along each axis, with no gaps.
Axes DenseStrides(Dims dims);

// Which values of something are meant, and in what order. Its strides may be
// zero or negative.
struct View {
  // Whether its values, of the dimensions `own`, lie in order with no gaps.
  bool IsDense(Dims own) const;
  // The same values where what it is of has `dims`, and is itself `inner` of
  // something else. Nothing if no strides can say that.
  std::optional<View> Through(Dims own, Dims dims, const View& inner) const;

  int64_t offset = 0;
  Axes strides;
};

class Array;
using ArrayPtr = std::shared_ptr<Array>;

// An op on earlier terms, or else a view of an array.
struct Term {
  TileOp op;
  std::array<int, 3> inputs;
  int width;
  ArrayPtr array = nullptr;
  View view = {};
};
// Its last term is the result. Each other is read once.
using Formula = std::vector<Term>;
inline constexpr size_t kMostTerms = 40;

// A kernel of our own. It sees a row of its result as pictures.
struct Producer {
  // Pictures, lines, columns, and the values of a pixel.
  std::array<int64_t, 4> grid;
  // Writes a window of one picture, from a row of each of the op's inputs.
  std::function<bool(const char* const* inputs, int64_t picture,
                     const Window& window)>
      write;
};

// How stock's kernel gives the same, for values that ours decline.
struct Origin {
  const Step* step = nullptr;  // If null, these are rows of the only operand.
  int position = -1;           // Of the step.
  int64_t index = 0;           // Of its result, or of the first of those rows.
  std::vector<ArrayPtr> operands;
};

// Rows of one shape. Its first axis is the rows, or is 1 if all share one.
// Several threads may use it at once.
class Array {
 public:
  // The rows of `column` have one shape, and lie side by side.
  explicit Array(const Column& column);
  Array(DataType dtype, Axes dims, Origin origin, Formula formula,
        std::optional<Producer> producer = std::nullopt);

  static ArrayPtr Slice(const ArrayPtr& array, int64_t begin, int64_t end);
  // A formula for a view of `array`, which has the dimensions `dims`.
  static Formula Read(const ArrayPtr& array, Dims dims, const View& view,
                      size_t most_terms);

  DataType dtype() const { return dtype_; }
  Dims dims() const { return dims_; }
  int64_t rows() const { return dims_[0]; }
  Dims row_dims() const { return dims().subspan(1); }
  int64_t row_size() const { return row_size_; }
  int64_t bytes() const { return rows() * row_size_ * DataTypeSize(dtype_); }
  // Whether it was made of a shared column.
  bool shared() const { return shared_; }
  // How many arrays may have to be computed for it, each for the next.
  int depth() const { return depth_; }
  bool known() const { return known_.load(std::memory_order_acquire); }

  // Says that more than one op reads it, so that it is computed once.
  void Share() { reused_.store(true, std::memory_order_relaxed); }

  // All values, in any shape. If they are not known yet, it writes them to
  // `place` if that is given.
  absl::StatusOr<Tensor> Values(KernelCaller* caller,
                                const Tensor* place = nullptr);
  // An aligned tensor of a row, or of the one that all share.
  absl::StatusOr<Tensor> Row(KernelCaller* caller, int64_t row);

 private:
  absl::StatusOr<Tensor> Compute(KernelCaller* caller, const Tensor* place);
  absl::StatusOr<Tensor> Allocate() const;
  int64_t FormulaNanoseconds() const;
  // These two return false if stock's kernel must compute it.
  absl::StatusOr<bool> Evaluate(KernelCaller* caller, char* out) const;
  absl::StatusOr<bool> Produce(KernelCaller* caller, Dims low, Dims high,
                               char* out) const;
  // Likewise, where `leaf` is the only term that a kernel has yet to give. Each
  // part of that is used while it is in the cache. Nothing if that cannot be.
  absl::StatusOr<std::optional<bool>> EvaluateInStrips(
      KernelCaller* caller, std::vector<TileTerm> terms, int leaf,
      char* out) const;
  // Has the kernel write some lines of a picture, of some row.
  bool Write(absl::Span<const Tensor> operands, int64_t row, int64_t picture,
             Window window) const;
  absl::StatusOr<std::vector<Tensor>> Operands(KernelCaller* caller) const;
  absl::Status ComputeByStock(KernelCaller* caller, char* out) const;
  // As `Values`, but only those of a view need be right.
  absl::StatusOr<Tensor> ValuesFor(KernelCaller* caller, Dims dims,
                                   const View& view);

  // These are in in_place.cc. The first gives a leaf whose memory can take the
  // result, or null. If it gives one, all leaves are known.
  absl::StatusOr<const Array*> SpareLeaf(KernelCaller* caller) const;
  bool IsOnlyReaderOf(const Array& leaf) const;
  absl::StatusOr<Tensor> EvaluateOver(KernelCaller* caller, Tensor leaf) const;

  const DataType dtype_;
  const Axes dims_;
  const int64_t row_size_;
  const bool shared_ = false;
  int depth_ = 0;
  std::atomic<bool> reused_ = false;
  std::atomic<bool> known_ = false;
  Tensor values_;  // It does not change once it is known.

  // It is held while the values are computed, after which these are dropped.
  absl::Mutex mu_;
  Origin origin_;
  Formula formula_;
  std::optional<Producer> producer_;
};

// The rows of a value: one array of all, or one for each.
using Arrays = std::vector<ArrayPtr>;

// Removes and returns those of the `rows` rows that come after the first
// `kept`.
Arrays TakeRest(Arrays* arrays, int64_t kept, int64_t rows);

// Computes them. `place` gives the memory for so many values of all rows, if it
// has any.
absl::StatusOr<Column> AsColumn(
    const Arrays& arrays, int64_t rows, KernelCaller* caller,
    absl::FunctionRef<std::optional<Tensor>(int64_t values)> place);

// From so many values on, a row is worth an array of its own.
inline constexpr int64_t kLargeRow = 8 << 10;

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_DEFERRED_ARRAY_H_
