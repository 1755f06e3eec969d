// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/segment/format1.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/common/checkpoint.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/task.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr int64_t kLastStatusCode = 16;

// A run's state: a tensor of numbers, and then the tensors of its blocks. Once
// it has failed, it gives zeros.
class Tape {
 public:
  explicit Tape(std::vector<Tensor> tensors) : tensors_(std::move(tensors)) {
    ok_ = !tensors_.empty() && tensors_[0].dtype() == DT_INT64;
  }

  bool ok() const { return ok_; }
  void Require(bool condition) { ok_ &= condition; }

  int64_t Number() {
    Require(ok_ && number_ < tensors_[0].NumElements());
    return ok_ ? static_cast<const int64_t*>(tensors_[0].data())[number_++] : 0;
  }

  // These said how the work was scheduled.
  void Pass(int count) {
    while (count-- > 0) Number();
  }

  Blocks Sequence(const DataTypeVector& types) {
    Blocks blocks;
    for (int64_t left = Number(); left > 0 && ok_; --left)
      blocks.push_back(Read(types));
    return blocks;
  }

 private:
  Tensor Next() {
    Require(tensor_ < tensors_.size());
    return ok_ ? tensors_[tensor_++] : Tensor();
  }

  // A block is one number: its rows if it is stacked, 0 for one element, or the
  // negated code of an error. Its components follow, or the error's message.
  Block Read(const DataTypeVector& types) {
    const int64_t rows = Number();
    if (rows < 0) {
      const Tensor message = Next();
      Require(rows >= -kLastStatusCode && message.dtype() == DT_STRING &&
              message.dims() == 0);
      if (!ok_) return Block::End();
      return Block::Error(absl::Status(static_cast<absl::StatusCode>(-rows),
                                       message.scalar<tstring>()()));
    }
    std::vector<Column> columns;
    for (const DataType type : types) {
      const Tensor tensor = Next();
      Require(tensor.dtype() == type &&
              (rows == 0 || (tensor.dims() > 0 && tensor.dim_size(0) == rows)));
      if (!ok_) return Block::End();
      columns.push_back(rows == 0 ? Column::Loose({tensor})
                                  : Column::Stacked(tensor));
    }
    return Block(std::move(columns));
  }

  const std::vector<Tensor> tensors_;
  int64_t number_ = 0;
  size_t tensor_ = 1;
  bool ok_;
};

absl::Status ReadRun(Tape tape, const PlanNode& node, Saved* state) {
  const int stages = node.stages.size();
  tape.Require(tape.Number() == stages);
  const bool symbolic = tape.Number();
  tape.Pass(6);
  std::vector<Task::Pending> pending(1, {stages, {}});
  for (int64_t tasks = tape.Number(); tasks > 0 && tape.ok(); --tasks) {
    tape.Pass(3);
    if (symbolic) continue;
    tape.Pass(4);
    // A task lists its latest rows first, and its results last.
    const size_t first = pending.size();
    for (int64_t parts = tape.Number(); parts > 0 && tape.ok(); --parts) {
      const int64_t stage = tape.Number();
      tape.Pass(2);
      tape.Require(stage >= 0 && stage < stages);
      if (!tape.ok()) break;
      pending.push_back({static_cast<int>(stage),
                         tape.Sequence(node.stages[stage].input_types)});
    }
    pending.push_back({stages, tape.Sequence(node.types)});
    std::reverse(pending.begin() + first, pending.end());
  }
  if (symbolic) {
    state->Put(Input::kSkip, tape.Number());
  } else {
    tape.Pass(1);
    pending[0].blocks = tape.Sequence(node.types);
  }
  PutPendingRows(pending, state);
  return tape.ok() ? absl::OkStatus()
                   : MisfitError(absl::StrCat("a run of ", stages, " stages"));
}

}  // namespace

absl::StatusOr<Saved> ReadFormat1(data::IteratorContext* ctx,
                                  data::IteratorStateReader* reader,
                                  const PlanNode& node,
                                  const std::string& prefix) {
  Saved state;
  if (node.is_stock()) {
    state.set_reader(reader);
    return Input::Describe(node, std::move(state));
  }
  const bool shuffles = node.kind == &kShuffledSlicesOperator;
  const bool is_source = shuffles || node.inputs.empty();
  const std::string path = absl::StrCat(prefix, "::",
                                        !is_source ? node.kind->name
                                        : shuffles ? "BlockShuffle"
                                                   : "BlockSource");
  const auto carry = [&](const std::string& from,
                         const std::string& to) -> absl::Status {
    int64_t value;
    ABSL_RETURN_IF_ERROR(reader->ReadScalar(path, from, &value));
    state.Put(to, value);
    return absl::OkStatus();
  };
  if (shuffles) {
    for (const char* key : {"draws", "seed", "seed2", "epoch"}) {
      ABSL_RETURN_IF_ERROR(carry(key, key));
    }
  }
  if (is_source) {
    ABSL_RETURN_IF_ERROR(carry("position", "position"));
  } else {
    ABSL_ASSIGN_OR_RETURN(Saved input,
                          ReadFormat1(ctx, reader, *node.inputs[0], path));
    state.Put("input", std::move(input));
  }
  if (node.kind == &kRunOperator) {
    ABSL_ASSIGN_OR_RETURN(std::vector<Tensor> tensors,
                          ReadTensors(ctx, reader, path, "state"));
    ABSL_RETURN_IF_ERROR(ReadRun(Tape(std::move(tensors)), node, &state));
  } else if (node.kind == &kFlatMapOperator) {
    ABSL_RETURN_IF_ERROR(carry("files_opened", "opened"));
    ABSL_ASSIGN_OR_RETURN(std::vector<Tensor> file,
                          ReadTensors(ctx, reader, path, "file"));
    if (!file.empty()) {
      Saved inner;
      ABSL_ASSIGN_OR_RETURN(const int64_t index, state.GetInt("opened"));
      inner.Put("index", index);
      inner.Put("element", Blocks{Block::Element(std::move(file))});
      ABSL_ASSIGN_OR_RETURN(Saved rows,
                            ReadFormat1(ctx, reader, *node.inner->root, path));
      inner.Put("rows", std::move(rows));
      state.Put("inner", std::move(inner));
    }
  }
  return Input::Describe(node, std::move(state));
}

}  // namespace vectorized
}  // namespace tensorflow
