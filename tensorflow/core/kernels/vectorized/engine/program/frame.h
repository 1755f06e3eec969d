// SPDX-License-Identifier: Apache-2.0
// Runs a program on a block, one op at a time.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_FRAME_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_FRAME_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/batch_buffers.h"
#include "tensorflow/core/kernels/vectorized/common/block.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program.h"

namespace tensorflow {
namespace vectorized {

class KernelCaller;
namespace deferred {
class Array;
}  // namespace deferred

// How many rows have been through functions in this process, and how many times
// an op has given a row's result by its column rule or by a call for that row.
struct RowCounts {
  static RowCounts& Global();

  std::atomic<int64_t> rows{0};
  std::atomic<int64_t> by_column{0};
  std::atomic<int64_t> by_row{0};
};

// Some rows on their way through a program.
class Frame {
 public:
  class LoopRunner;

  struct Limits {
    // What one op's results may take, and all values of the frame.
    int64_t step_bytes;
    int64_t total_bytes;
    // Earlier rows have passed the steps before this one.
    int barrier;
    // Where the results of the frame's rows may be written.
    const BatchBuffers* buffers;
    // If not, a row fails where it would have an outside effect.
    bool may_act = true;
    // If set, the frame takes one trip through this runner's loop.
    LoopRunner* loop = nullptr;
  };

  Frame(const ProgramInstance* instance, Block arguments,
        absl::Span<const Tensor> captured, bool may_race);

  // Goes on until the end, until it has passed an ordered step or must wait
  // at one, or until it is cut. Rows that would take too much memory or
  // keep the earlier ones waiting are cut off, and returned as a frame of their
  // own.
  std::unique_ptr<Frame> Run(KernelCaller* caller, const Limits& limits);

  // The step that comes next.
  int position() const { return position_; }
  bool done() const { return at_end() && fills_.empty(); }
  // Whether rows must pass the next step in order.
  bool at_ordered_step() const;
  // Whether to start again from the arguments would repeat an outside effect.
  bool has_acted() const;

  bool has_errors() const { return !errors_.empty(); }
  // They are `picked()` after `LetGoOfArguments`.
  const Block& arguments() const { return arguments_; }
  // Lets ops write over the arguments, since `picked` can give them again. Only
  // for one row, before it runs, and if the results need no arguments.
  void LetGoOfArguments(Block picked) {
    picked.origins() = arguments_.origins();
    arguments_ = std::move(picked);
  }
  int64_t bytes() const { return bytes_; }
  // The most that a row has taken at once.
  int64_t peak_row_bytes() const { return peak_row_bytes_; }

  // About how much of its time in loops more rows could have shared, since the
  // last call.
  int64_t TakeSharableNanoseconds() {
    return std::exchange(sharable_nanoseconds_, 0);
  }

  // The results of a frame that is done, with an error in the place of each row
  // that failed. Their first columns are the arguments, if those are to be
  // kept.
  Blocks Finish(bool keep_arguments) &&;

 private:
  // Rows of the frame in rising order. Null stands for all.
  using Rows = std::shared_ptr<const std::vector<int64_t>>;

  // A slot that only says that its step ran has no column. Nor has one whose
  // values are deferred.
  struct Value {
    Rows rows;
    Column column;
    int64_t bytes = 0;
    std::vector<std::shared_ptr<deferred::Array>> arrays = {};
  };

  class Runner;

  Frame() = default;

  bool at_end() const {
    return position_ == static_cast<int>(instance_->program().steps.size());
  }
  int64_t size() const { return arguments_.rows(); }
  static const Rows& NoRows();
  static int64_t RowAt(const Rows& rows, int64_t place) {
    return rows ? (*rows)[place] : place;
  }
  int64_t Count(const Rows& rows) const { return rows ? rows->size() : size(); }
  Rows MakeRows(std::vector<int64_t> rows) const;
  Rows Intersect(const Rows& a, const Rows& b) const;
  absl::StatusOr<Column> Select(const Value& value, const Rows& rows) const;

  // `bytes` are those of the column, if they are known.
  void Set(int slot, Rows rows, Column column = {}, int64_t bytes = -1);
  void Release(int slot);
  void Fail(int64_t row, absl::Status status);
  void NoteFiles(int64_t row, Origins files);
  Origins OriginsOfResults() const;

  // Removes and returns the rows from `row` on, which are at step `position`.
  std::unique_ptr<Frame> CutAt(int64_t row, int position);

  const ProgramInstance* instance_ = nullptr;
  bool may_race_ = false;  // See `Program::IsOrderedAt`.
  Block arguments_{{}};
  std::vector<Value> values_;
  std::map<int64_t, absl::Status> errors_;
  // The last files that were read for each row. It is empty if none was.
  std::vector<Origins> files_;
  // For random ops that have reserved their range of the stream: the step, and
  // what writes its numbers.
  std::vector<std::pair<int, std::function<void()>>> fills_;
  int position_ = 0;
  int64_t bytes_ = 0;
  int64_t peak_row_bytes_ = 0;
  int64_t sharable_nanoseconds_ = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_FRAME_H_
