// SPDX-License-Identifier: Apache-2.0
// Takes a frame through its steps.

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/measure/meter.h"
#include "tensorflow/core/kernels/vectorized/engine/program/compile.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/call.h"
#include "tensorflow/core/kernels/vectorized/engine/program/frame.h"
#include "tensorflow/core/kernels/vectorized/engine/program/loop_runner.h"
#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"
#include "tensorflow/core/kernels/vectorized/engine/program/row_interpreter.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"
#include "tensorflow/core/util/work_sharder.h"

namespace tensorflow {
namespace vectorized {
namespace {

// A rule computes the first row twice. That pays from this many rows, or from
// more if they are large.
constexpr int64_t kMinRowsForRule = 3;
constexpr int64_t kBytesPerExtraRow = 4 << 10;

// About what it takes to call a kernel on a small row.
constexpr int64_t kNanosecondsOfACall = 600;

// A longer chain is computed, so that it needs no deep stack.
constexpr int kMostDeferredSteps = 100;

// How long rows wait for the later ones of their block in one op.
constexpr absl::Duration kPatience = absl::Milliseconds(20);

// Whether to look at the clock after the row at `place`: at first after each.
bool IsTimeToCheck(int64_t place) { return place < 4 || place % 16 == 0; }

}  // namespace

class Frame::Runner {
 public:
  Runner(Frame* frame, KernelCaller* caller, const Limits& limits)
      : frame_(*frame),
        instance_(*frame->instance_),
        program_(instance_.program()),
        caller_(caller),
        limits_(limits) {}

  ~Runner() {
    RowCounts::Global().by_column += by_column_;
    RowCounts::Global().by_row += by_row_;
    if (const Span::Activity& now = Span::Current();
        now.kind == Span::Kind::kProgram) {
      now.meter->by_column += by_column_;
      now.meter->by_row += by_row_;
    }
  }

  std::unique_ptr<Frame> Run() {
    if (limits_.loop != nullptr) return RunTrip();
    bool passed_ordered = false;
    while (!frame_.done() && rest_ == nullptr && !caller_->cancelled() &&
           !caller_->pausing()) {
      if (!NextStepIsCheap()) {
        // So that the next block can pass that step meanwhile.
        if (passed_ordered) break;
        Fill();
        if (frame_.done()) break;
      }
      const bool ordered = frame_.at_ordered_step();
      if (ordered && frame_.position_ >= limits_.barrier) break;
      const Step& step = program_.steps[frame_.position_];
      const Region* region = program_.RegionAt(frame_.position_);
      if (region != nullptr && (limits_.may_act || !region->acts)) {
        const Span span = Span::Step(-1, ordered);
        for (const Step::Operand& input : region->inputs) Realize(input.slot);
        if (region->acts || !RunLoop(program_.loops[step.loop], ordered))
          RunRegion(*region);
      } else if (step.kind == Step::Kind::kKernel) {
        const Span span = Span::Step(frame_.position_, ordered);
        RunStep(step);
      } else {
        RunStep(step);
      }
      passed_ordered |= ordered;
    }
    for (size_t c = 0; frame_.done() && c < program_.results.size(); ++c)
      Realize(program_.results[c], c);
    return std::move(rest_);
  }

 private:
  Value& value(int slot) { return frame_.values_[slot]; }

  std::unique_ptr<Frame> RunTrip() {
    LoopRunner& runner = *limits_.loop;
    while (frame_.position_ < runner.loop().end - 1 && rest_ == nullptr &&
           !runner.gave_up() && !caller_->cancelled() && !caller_->pausing()) {
      const Step& step = program_.steps[frame_.position_];
      if (step.loop >= 0 && frame_.position_ != runner.loop().begin) {
        if (!RunLoop(program_.loops[step.loop], runner.ordered()))
          runner.GiveUp();
      } else if (step.kind == Step::Kind::kKernel) {
        const Span span = Span::Step(frame_.position_, /*serial=*/false);
        RunStep(step);
        Fill();
      } else {
        RunStep(step);
      }
    }
    return std::move(rest_);
  }

  // Returns false if the rows must go through it one by one.
  bool RunLoop(const Loop& loop, bool ordered) {
    using Outcome = LoopRunner::Outcome;
    for (const Step::Operand& input : loop.inputs) Realize(input.slot);
    LoopRunner runner(&frame_, loop, caller_, limits_);
    const Outcome outcome = runner.Run(ordered);
    if (outcome != Outcome::kDone) return outcome == Outcome::kInterrupted;
    if (runner.rows_done() < frame_.size())
      rest_ = frame_.CutAt(runner.rows_done(), loop.begin);
    runner.GiveResults();
    MoveOn(loop.inputs, loop.end);
    return true;
  }

  // Whether it takes little time, and reads no numbers that wait to be filled.
  bool NextStepIsCheap() {
    if (frame_.at_end() || program_.RegionAt(frame_.position_)) return false;
    const Step& step = program_.steps[frame_.position_];
    if (step.kind == Step::Kind::kKernel && !step.invariant &&
        !frame_.at_ordered_step()) {
      return false;
    }
    return frame_.fills_.empty() ||
           absl::c_all_of(step.inputs, [&](const Step::Operand& input) {
             return value(input.slot).column.shared();
           });
  }

  void Fill() {
    for (const auto& [step, fill] : frame_.fills_) {
      const Span span = Span::Step(step, /*serial=*/false);
      fill();
    }
    frame_.fills_.clear();
  }

  int64_t Allowance() const {
    return std::min(limits_.step_bytes, limits_.total_bytes - frame_.bytes_);
  }

  void FailAll(const Rows& rows, const absl::Status& status) {
    for (int64_t place = 0; place < frame_.Count(rows); ++place) {
      frame_.Fail(RowAt(rows, place), status);
    }
  }

  void Give(const Step& step, int result, const Rows& rows,
            Column column = {}) {
    if (step.used[result] && frame_.Count(rows) > 0) {
      frame_.Set(step.output + result, rows, std::move(column));
    }
  }

  // The same for all rows of an input, whose bytes need not be counted again.
  void PassOn(const Step& step, int result, const Step::Operand& input) {
    Value& given = value(input.slot);
    if (!step.used[result]) return;
    for (const deferred::ArrayPtr& array : given.arrays) {
      if (!input.last_use) array->Share();
    }
    frame_.Set(step.output + result, given.rows,
               input.last_use ? std::move(given.column) : given.column,
               given.bytes);
    value(step.output + result).arrays = given.arrays;
  }

  // Computes a value if it is deferred. As the function's result `component`,
  // it goes straight into its batch.
  void Realize(int slot, int component = -1) {
    Value& given = value(slot);
    if (given.arrays.empty()) return;
    const int64_t count = frame_.Count(given.rows);
    absl::StatusOr<Column> column = deferred::AsColumn(
        given.arrays, count, caller_,
        [&](int64_t values) -> std::optional<Tensor> {
          if (component < 0 || given.rows || !limits_.buffers)
            return std::nullopt;
          return limits_.buffers->Place(component, given.arrays[0]->dtype(),
                                        count, values);
        });
    if (column.ok()) return frame_.Set(slot, given.rows, *std::move(column));
    FailAll(given.rows, column.status());
    frame_.Release(slot);
  }

  // Returns whether any input was deferred.
  bool RealizeInputs(const Step& step) {
    bool any = false;
    for (const Step::Operand& input : step.inputs) {
      any |= !value(input.slot).arrays.empty();
      Realize(input.slot);
    }
    return any;
  }

  // Whether a step can take deferred values that are alive for just `rows`.
  // None goes round a loop.
  bool TakesDeferred(const Step& step) const {
    if (step.kind == Step::Kind::kForward)
      return limits_.loop == nullptr || step.def().op() == "Identity";
    if (step.kind != Step::Kind::kSwitch) return MayDefer(step);
    const Value& predicates = frame_.values_[step.inputs[1].slot];
    return predicates.arrays.empty() &&
           (predicates.column.shared() || predicates.column.rows() == 1);
  }

  bool MayDefer(const Step& step) const {
    return step.info != nullptr && step.info->defer != nullptr &&
           !step.invariant;
  }

  // Returns whether the step's results are deferred, or the frame is cut.
  bool Defer(const Step& step, const Rows& rows) {
    const int64_t count = frame_.Count(rows);
    absl::InlinedVector<deferred::Operand, 4> operands;
    int64_t held = 0;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const Value& given = value(step.inputs[i].slot);
      operands.push_back(given.arrays.empty()
                             ? deferred::Operand{inputs_[i], nullptr}
                             : deferred::Operand{nullptr, &given.arrays});
      if (step.inputs[i].last_use) held += given.bytes;
    }
    deferred::Deferral deferral = deferred::Defer(
        step, frame_.position_, operands, count, Allowance(), caller_);
    if (deferral.results.empty())
      return deferral.rows_that_fit < count &&
             CutAndTryAgain(rows, deferral.rows_that_fit);
    for (int i = 0; i < step.num_outputs; ++i) {
      if (!step.used[i]) continue;
      int64_t bytes = 0, depth = 0;
      bool known = true;
      for (const deferred::ArrayPtr& array : deferral.results[i]) {
        bytes += array->bytes();
        depth = std::max<int64_t>(depth, array->depth());
        known &= array->known();
      }
      frame_.Set(step.output + i, rows, {},
                 std::max(bytes, held / step.num_outputs));
      value(step.output + i).arrays = std::move(deferral.results[i]);
      if (known || depth > kMostDeferredSteps ||
          held > 8 * bytes + limits_.step_bytes)
        Realize(step.output + i);
    }
    Give(step, step.num_outputs, rows);
    by_column_ += count;
    return true;
  }

  // Ends a step or a region.
  void MoveOn(absl::Span<const Step::Operand> inputs, int next) {
    frame_.peak_row_bytes_ =
        std::max(frame_.peak_row_bytes_, frame_.bytes_ / frame_.size());
    for (const Step::Operand& input : inputs) {
      if (input.last_use) frame_.Release(input.slot);
    }
    frame_.position_ = next;
  }

  Rows RowsThatReach(const Step& step) {
    Rows rows;
    for (const int slot : step.controls)
      rows = frame_.Intersect(rows, value(slot).rows);
    for (const Step::Operand& input : step.inputs)
      rows = frame_.Intersect(rows, value(input.slot).rows);
    return rows;
  }

  // Returns whether it has computed any input, which may have failed.
  bool RealizeUnlessTaken(const Step& step, const Rows& rows) {
    bool any = false;
    for (const Step::Operand& input : step.inputs) {
      const Value& given = value(input.slot);
      if (given.arrays.empty() ||
          (frame_.Count(given.rows) == frame_.Count(rows) &&
           TakesDeferred(step))) {
        continue;
      }
      Realize(input.slot);
      any = true;
    }
    return any;
  }

  void RunStep(const Step& step) {
    Rows rows;
    absl::Status status;
    if (step.kind == Step::Kind::kMerge) {
      status = Merge(step, &rows);
    } else {
      rows = RowsThatReach(step);
      if (frame_.Count(rows) > 0 && RealizeUnlessTaken(step, rows))
        rows = RowsThatReach(step);
      if (frame_.Count(rows) > 0) status = Apply(step, rows);
    }
    if (!status.ok()) FailAll(rows, status);
    if (!std::exchange(try_again_, false)) {
      MoveOn(step.inputs, frame_.position_ + 1);
    }
    inputs_.clear();
    selected_.clear();
  }

  absl::Status Apply(const Step& step, const Rows& rows) {
    const int64_t count = frame_.Count(rows);
    selected_.reserve(step.inputs.size());
    for (const Step::Operand& input : step.inputs) {
      Value& given = value(input.slot);
      if (frame_.Count(given.rows) == count) {
        inputs_.push_back(&given.column);
      } else {
        ABSL_ASSIGN_OR_RETURN(selected_.emplace_back(),
                              frame_.Select(given, rows));
        inputs_.push_back(&selected_.back());
      }
    }
    switch (step.kind) {
      case Step::Kind::kKernel:
        if (step.effect == Effect::kOutside) {
          if (step.acting_calls < 0 ||
              instance_.calls(frame_.position_) < step.acting_calls) {
            return absl::AbortedError("This row has an effect.");
          }
          Give(step, 0, rows, *inputs_[0]);
          break;
        }
        if (limits_.loop == nullptr) return Compute(step, rows);
        if (step.effect == Effect::kPrivate) limits_.loop->CountPick();
        if (const auto slot = limits_.loop->SlotForItem(frame_.position_)) {
          frame_.Set(*slot, rows, *inputs_[2]);
          Give(step, 0, rows, *inputs_[0]);
          break;
        }
        return Compute(step, rows);
      case Step::Kind::kSwitch:
        ABSL_RETURN_IF_ERROR(Switch(step, rows));
        break;
      case Step::Kind::kConstant:
        Give(step, 0, rows, Column::Shared(step.value, count));
        break;
      default:
        for (int i = 0; i < step.num_outputs; ++i) {
          inputs_[i] == &value(step.inputs[i].slot).column
              ? PassOn(step, i, step.inputs[i])
              : Give(step, i, rows, std::move(*inputs_[i]));
        }
    }
    Give(step, step.num_outputs, rows);
    return absl::OkStatus();
  }

  absl::Status Switch(const Step& step, const Rows& rows) {
    const Column& predicates = *inputs_[1];
    const bool whole = inputs_[0] == &value(step.inputs[0].slot).column;
    if ((predicates.shared() || predicates.rows() == 1) && whole) {
      ABSL_ASSIGN_OR_RETURN(const int way,
                            ReadPredicate(step, predicates.RowView(0)));
      PassOn(step, way, step.inputs[0]);
      return absl::OkStatus();
    }
    // All values of a `cond` go the same ways.
    if (step.inputs[1].slot != predicate_ || rows != divided_ ||
        static_cast<int>(ways_.size()) != step.num_outputs) {
      std::vector<std::vector<int64_t>> ways(step.num_outputs);
      const bool scalars = predicates.stacked() &&
                           predicates.values().dims() == 1 &&
                           predicates.dtype() == DT_BOOL;
      for (int64_t place = 0; place < predicates.rows(); ++place) {
        const absl::StatusOr<int> way =
            scalars
                ? static_cast<const bool*>(
                      predicates.values()
                          .data())[predicates.first_row() + place]
                : ReadPredicate(step, predicates.Row(place).value_or(Tensor()));
        if (way.ok()) {
          ways[*way].push_back(RowAt(rows, place));
        } else {
          frame_.Fail(RowAt(rows, place), way.status());
        }
      }
      predicate_ = step.inputs[1].slot;
      divided_ = rows;
      ways_.clear();
      for (auto& way : ways) ways_.push_back(frame_.MakeRows(std::move(way)));
    }
    for (int way = 0; whole && way < step.num_outputs; ++way) {
      if (frame_.Count(ways_[way]) < frame_.Count(rows)) continue;
      PassOn(step, way, step.inputs[0]);
      return absl::OkStatus();
    }
    const Value given{rows, *inputs_[0]};
    for (int way = 0; way < step.num_outputs; ++way) {
      if (!step.used[way] || frame_.Count(ways_[way]) == 0) continue;
      ABSL_ASSIGN_OR_RETURN(Column column, frame_.Select(given, ways_[way]));
      Give(step, way, ways_[way], std::move(column));
    }
    return absl::OkStatus();
  }

  absl::Status Merge(const Step& step, Rows* merged) {
    const auto is_alive = [&](const Step::Operand& input) {
      return frame_.Count(value(input.slot).rows) > 0;
    };
    if (absl::c_count_if(step.inputs, is_alive) == 1 && !step.used[1] &&
        !frame_.has_errors()) {
      const Step::Operand& only = *absl::c_find_if(step.inputs, is_alive);
      Give(step, 2, value(only.slot).rows);
      PassOn(step, 0, only);
      return absl::OkStatus();
    }
    RealizeInputs(step);
    std::vector<int32_t> input_of_row(frame_.size(), -1), parts_of_rows;
    std::vector<Column> parts;
    std::vector<int32_t> inputs_of_parts;
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      Value& given = value(step.inputs[i].slot);
      std::vector<int64_t> rows;
      for (int64_t place = 0; place < frame_.Count(given.rows); ++place) {
        const int64_t row = RowAt(given.rows, place);
        if (input_of_row[row] >= 0 ||
            (step.StopsFailedRows() && frame_.errors_.count(row) > 0)) {
          continue;
        }
        input_of_row[row] = parts.size();
        rows.push_back(row);
      }
      if (rows.empty()) continue;
      ABSL_ASSIGN_OR_RETURN(
          parts.emplace_back(),
          frame_.Select(given, frame_.MakeRows(std::move(rows))));
      inputs_of_parts.push_back(i);
    }
    std::vector<int64_t> rows;
    for (int64_t row = 0; row < frame_.size(); ++row) {
      if (input_of_row[row] < 0) continue;
      rows.push_back(row);
      parts_of_rows.push_back(input_of_row[row]);
    }
    *merged = frame_.MakeRows(std::move(rows));
    if (parts.empty()) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(Column column,
                          Column::Merge(std::move(parts), parts_of_rows));
    if (step.used[1]) {
      ABSL_ASSIGN_OR_RETURN(Tensor stack, AllocateRows(RowAllocator(), DT_INT32,
                                                       column.rows(), {}));
      absl::c_transform(parts_of_rows, static_cast<int32_t*>(stack.data()),
                        [&](int32_t part) { return inputs_of_parts[part]; });
      Give(step, 1, *merged, Column::Stacked(std::move(stack)));
    }
    Give(step, 0, *merged, std::move(column));
    Give(step, 2, *merged);
    return absl::OkStatus();
  }

  // Calls the kernel for one row. `consume` lets it have inputs that nothing
  // else will read.
  absl::Status CallOnRow(const Step& step, const Rows& rows, int64_t place,
                         bool consume) {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      Column& column = *inputs_[i];
      if (column.shared() && place > 0) continue;
      ABSL_ASSIGN_OR_RETURN(arguments_[i], consume && step.inputs[i].last_use
                                               ? column.TakeRow(place)
                                               : column.Row(place));
    }
    const absl::Status status =
        CallStep(instance_, frame_.position_, caller_,
                 absl::MakeSpan(arguments_), absl::MakeSpan(results_));
    if (step.reads_file)
      frame_.NoteFiles(RowAt(rows, place), caller_->TakeFiles());
    return status;
  }

  bool FitsUniformRule(const Step& step) const {
    if (step.info->uniform == nullptr) return false;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const Column& column = *inputs_[i];
      if (!column.shared() && !step.info->varying.Has(i, inputs_.size())) {
        return false;
      }
      // An assertion's other inputs are only its message.
      if ((i == 0 || step.num_outputs > 0) && !column.Uniform()) return false;
    }
    return true;
  }

  // Whether there is room for other blocks, which keep the other cores busy.
  bool HasOtherBlocks() const { return frame_.bytes_ < limits_.total_bytes; }

  absl::Status Compute(const Step& step, const Rows& rows) {
    const int64_t count = frame_.Count(rows);
    if (MayDefer(step)) {
      if (Defer(step, rows)) return absl::OkStatus();
      // Once they are computed, it may take them after all.
      if (RealizeInputs(step)) {
        try_again_ = true;
        return absl::OkStatus();
      }
    }
    arguments_.assign(inputs_.size(), Tensor());
    results_.assign(step.num_outputs, Tensor());
    const bool alike =
        step.effect != Effect::kPrivate && step.plain &&
        absl::c_all_of(inputs_, [](Column* input) { return input->shared(); });
    std::optional<ScopedPerThreadMaxParallelism> one_thread;
    if (step.info != nullptr && !step.info->seldom && !step.info->by_threads &&
        HasOtherBlocks())
      one_thread.emplace(1);
    const OpInfo* const info = alike || step.invariant ? nullptr : step.info;
    if (info != nullptr && info->direct != nullptr &&
        ApplyRule(step, info->direct, rows, {})) {
      return absl::OkStatus();
    }
    const bool by_rule = info != nullptr && count >= kMinRowsForRule &&
                         (info->ragged != nullptr || FitsUniformRule(step));
    const absl::Status first = CallOnRow(step, rows, 0, /*consume=*/!by_rule);
    if (alike) {
      ABSL_RETURN_IF_ERROR(first);
      for (int i = 0; i < step.num_outputs; ++i) {
        Give(step, i, rows, Column::Shared(std::move(results_[i]), count));
      }
      Give(step, step.num_outputs, rows);
    } else if (!by_rule || !first.ok() || !ApplyCheckedRule(step, rows)) {
      ComputeByRow(step, rows, first);
    }
    arguments_.clear();
    results_.clear();
    return absl::OkStatus();
  }

  bool ApplyCheckedRule(const Step& step, const Rows& rows) {
    const int64_t count = frame_.Count(rows);
    const bool uniform = FitsUniformRule(step);
    // A view takes no memory and no time.
    if (step.info->uniform != rules::View) {
      const int64_t row_bytes = HeldBytes(results_);
      if (count < kMinRowsForRule + row_bytes / kBytesPerExtraRow) return false;
      if (uniform && row_bytes > 0 && count > Allowance() / row_bytes) {
        return CutAndTryAgain(rows, Allowance() / row_bytes);
      }
    }
    return (uniform && ApplyRule(step, step.info->uniform, rows, results_)) ||
           (step.info->ragged != nullptr &&
            ApplyRule(step, step.info->ragged, rows, results_));
  }

  bool CutAndTryAgain(const Rows& rows, int64_t fit) {
    rest_ =
        frame_.CutAt(RowAt(rows, std::max<int64_t>(fit, 1)), frame_.position_);
    return try_again_ = true;
  }

  bool ApplyRule(const Step& step, Rule rule, const Rows& rows,
                 absl::Span<const Tensor> first) {
    const int64_t count = frame_.Count(rows);
    std::optional<ScopedPerThreadMaxParallelism> one_thread;
    if (step.info->by_threads && HasOtherBlocks()) one_thread.emplace(1);
    RuleCall call(
        {&step, program_.host.get(), caller_,
         instance_.counter(frame_.position_), rows ? nullptr : limits_.buffers},
        count, inputs_, first, Allowance());
    if (!call.Run(rule)) {
      return call.rows_that_fit() < count &&
             CutAndTryAgain(rows, call.rows_that_fit());
    }
    if (call.fill())
      frame_.fills_.emplace_back(frame_.position_, std::move(call.fill()));
    for (int i = 0; i < step.num_outputs; ++i) {
      Give(step, i, rows, std::move(call.results()[i]));
    }
    Give(step, step.num_outputs, rows);
    by_column_ += count;
    return true;
  }

  // The pictures of about `fit` rows from `first` on, if there are threads to
  // spare. As trips of a loop, no other block would share their work.
  std::deque<absl::StatusOr<Tensor>> DecodeSideBySide(const Step& step,
                                                      int64_t first,
                                                      int64_t fit) {
    constexpr int64_t kNanosecondsPerByte = 10;
    const Column& files = *inputs_[0];
    const int64_t count = std::min(files.rows() - first,
                                   std::max<int64_t>(fit, caller_->threads()));
    if (caller_->threads() == 1 || count < 2) return {};
    std::deque<absl::StatusOr<Tensor>> pictures(count);
    const auto decode = [&](int64_t begin, int64_t end) {
      const ScopedPerThreadMaxParallelism one_thread(1);
      KernelCaller caller(*program_.host, nullptr);
      const auto call = [&](int64_t row) -> absl::StatusOr<Tensor> {
        std::vector<Tensor> inputs;
        for (const Column* column : inputs_) {
          ABSL_ASSIGN_OR_RETURN(inputs.emplace_back(), column->Row(row));
        }
        Tensor picture;
        ABSL_RETURN_IF_ERROR(caller.Call(step.kernel.get(), step.plain,
                                         absl::MakeSpan(inputs),
                                         {&picture, 1}));
        return picture;
      };
      for (; begin < end; ++begin) pictures[begin] = call(first + begin);
      return true;
    };
    caller_->InParallel(
        count, count * files.RowBytes(first) * kNanosecondsPerByte, decode);
    return pictures;
  }

  // The first row has been computed, with the outcome `status`.
  void ComputeByRow(const Step& step, const Rows& rows, absl::Status status) {
    const int64_t count = frame_.Count(rows), allowance = Allowance();
    const absl::Time deadline =
        count > 1 ? absl::Now() + kPatience : absl::InfiniteFuture();
    std::vector<std::vector<Tensor>> columns(step.num_outputs);
    for (int i = 0; i < step.num_outputs; ++i) {
      if (step.used[i]) columns[i].reserve(count);
    }
    std::vector<int64_t> good;
    good.reserve(count);
    std::deque<absl::StatusOr<Tensor>> decoded;
    int64_t place = 0, bytes = 0;
    while (true) {
      if (status.ok()) {
        good.push_back(RowAt(rows, place));
        for (int i = 0; i < step.num_outputs; ++i) {
          if (!step.used[i]) continue;
          bytes += kBytesPerTensor + HeldBytes(results_[i]);
          columns[i].push_back(std::move(results_[i]));
        }
      } else {
        frame_.Fail(RowAt(rows, place), status);
      }
      if (++place == count || (decoded.empty() && (bytes > allowance ||
                                                   (IsTimeToCheck(place) &&
                                                    absl::Now() > deadline)))) {
        break;
      }
      if (decoded.empty() && limits_.loop != nullptr &&
          DecodesImages(step.def().op()))
        decoded = DecodeSideBySide(step, place,
                                   (allowance - bytes) / (1 + bytes / place));
      if (decoded.empty()) {
        status = CallOnRow(step, rows, place, /*consume=*/true);
      } else {
        status = decoded.front().status();
        results_[0] = std::move(decoded.front()).value_or(Tensor());
        decoded.pop_front();
      }
    }
    by_row_ += place;
    Span::CountByRow(place, bytes);
    if (place < count)
      rest_ = frame_.CutAt(RowAt(rows, place), frame_.position_);
    const Rows done =
        rest_ == nullptr && static_cast<int64_t>(good.size()) == count
            ? rows
            : frame_.MakeRows(std::move(good));
    for (int i = 0; i < step.num_outputs; ++i) {
      Give(step, i, done, Column::Loose(std::move(columns[i])));
    }
    Give(step, step.num_outputs, done);
  }

  void RunRegion(const Region& region) {
    RowInterpreter interpreter(instance_, caller_);
    std::vector<int64_t> next(region.inputs.size());
    std::vector<std::vector<int64_t>> rows(region.outputs.size());
    std::vector<std::vector<Tensor>> columns(region.outputs.size());
    const absl::Time deadline = absl::Now() + kPatience;
    const int64_t allowance = Allowance();
    int64_t row = 0, bytes = 0;
    for (bool stop = false; row < frame_.size() && !stop; ++row) {
      interpreter.Clear();
      absl::Status status;
      for (size_t i = 0; i < region.inputs.size(); ++i) {
        const Value& given = value(region.inputs[i].slot);
        if (next[i] == frame_.Count(given.rows) ||
            RowAt(given.rows, next[i]) != row) {
          continue;
        }
        absl::StatusOr<Tensor> tensor =
            given.column.rows() == 0 ? Tensor() : given.column.Row(next[i]);
        status.Update(tensor.status());
        if (tensor.ok())
          interpreter.slot(region.inputs[i].slot) = *std::move(tensor);
        ++next[i];
      }
      // A loop that an assertion was to guard may never end.
      const bool failed = frame_.errors_.count(row) > 0;
      if (failed) interpreter.MarkFailed();
      if (status.ok() && !(failed && region.has_loop)) {
        const absl::StatusOr<bool> finished = interpreter.Run(
            region.begin, region.end,
            region.acts || region.draws
                ? std::nullopt
                : std::optional(row > 0 ? deadline : absl::InfiniteFuture()));
        frame_.NoteFiles(row, caller_->TakeFiles());
        if (finished.ok() && !*finished) break;
        status = finished.status();
      }
      if (!status.ok()) frame_.Fail(row, status);
      for (size_t i = 0; status.ok() && i < region.outputs.size(); ++i) {
        std::optional<Tensor>& result = interpreter.slot(region.outputs[i]);
        if (!result) continue;
        bytes += kBytesPerTensor + HeldBytes(*result);
        rows[i].push_back(row);
        columns[i].push_back(*std::move(result));
      }
      ++by_row_;
      // The consumer may stop at an error, and then needs no later row.
      stop = bytes > allowance || absl::Now() > deadline ||
             (region.acts && (failed || !status.ok()));
    }
    interpreter.Clear();
    if (!region.acts)
      frame_.sharable_nanoseconds_ +=
          interpreter.calls_with_rules() * kNanosecondsOfACall;
    if (row == 0) return;
    if (row < frame_.size()) rest_ = frame_.CutAt(row, region.begin);
    for (size_t i = 0; i < region.outputs.size(); ++i) {
      frame_.Set(region.outputs[i], frame_.MakeRows(std::move(rows[i])),
                 Column::Loose(std::move(columns[i])));
    }
    MoveOn(region.inputs, region.end);
  }

  Frame& frame_;
  const ProgramInstance& instance_;
  const Program& program_;
  KernelCaller* const caller_;
  const Limits limits_;
  std::unique_ptr<Frame> rest_;
  bool try_again_ = false;
  int64_t by_column_ = 0;
  int64_t by_row_ = 0;

  // The inputs of the step, for the rows that reach it.
  std::vector<Column*> inputs_;
  std::vector<Column> selected_;
  std::vector<Tensor> arguments_;
  std::vector<Tensor> results_;

  // How the last `Switch` divided its rows.
  int predicate_ = -1;
  Rows divided_;
  std::vector<Rows> ways_;
};

std::unique_ptr<Frame> Frame::Run(KernelCaller* caller, const Limits& limits) {
  const Span span = Span::Inside(instance_->program(), OpsOfSteps);
  return Runner(this, caller, limits).Run();
}

}  // namespace vectorized
}  // namespace tensorflow
