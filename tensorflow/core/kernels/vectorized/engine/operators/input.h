// SPDX-License-Identifier: Apache-2.0
// How an operator reads another, or a stock iterator.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_INPUT_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_INPUT_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/error_at_end.h"

namespace tensorflow {
namespace vectorized {

// Holds the rows that have been read but not yet taken, so that no operator
// has leftovers of its own to checkpoint.
//
// An explicit checkpoint has those rows, or the operator as it was before them.
// A symbolic one has the operator as it was at a *mark* before them, how many
// rows to read again and skip, and the seeds that were taken for those.
class Input {
 public:
  // The key under which an operator may ask for more of its rows to be skipped.
  static constexpr char kSkip[] = "skip";

  // The state of an input whose operator has `state`.
  static Saved Describe(const PlanNode& node, Saved state);

  // The seed generators and the random counters of a dataset that is not open,
  // where its next epoch starts.
  static absl::Status SaveSeedPosition(const Scope& scope, Saved* saved);
  static absl::Status RestoreSeedPosition(const Scope& scope,
                                          const Saved& saved);

  Input();

  // Closes any earlier operator first. If it fails, the input stays closed.
  absl::Status Open(Scope scope);
  // For one that is opened later: a checkpoint until then has where its
  // generators stand.
  void WillOpen(Scope scope) { scope_ = std::move(scope); }
  // A closed input gives the end.
  void Close();
  bool is_open() const { return operator_ != nullptr; }

  // The first block, or null if there is none yet and no row is needed.
  Block* Peek(const Demand& demand) {
    return !held_.empty() || Extend(demand) ? &held_.front() : nullptr;
  }

  // Reads until it holds `rows` rows or the end, or else an error if
  // `stop_at_error`. Returns whether it does. `demand` counts the held rows
  // too.
  bool Reach(int64_t rows, bool stop_at_error, const Demand& demand);

  const Blocks& held() const { return held_; }
  int64_t taken() const { return taken_; }
  // Whether it has read all from its start on, and no error.
  bool is_unbroken() const { return !restored_ && good_since_ == 0; }
  int64_t held_rows() const { return read_ - taken_; }

  // Removes at most `rows` rows of the first block. The end stays.
  Block Take(int64_t rows);

  void OnErrorAtEnd(AtEnd at_end) { at_end_ = at_end; }

  // Removes `rows` held rows, or all before the end. Returns how many.
  int64_t Drop(int64_t rows);

  // Reads and drops `rows` needed rows, or all before the end.
  absl::Status Skip(int64_t rows);

  // Whether `Take` has given the end.
  bool has_given_end() const { return gave_end_; }

  // Undoes the last calls of `Take`. It may have no symbolic checkpoint until
  // those rows are taken again.
  void PutBack(Blocks blocks);
  bool can_save() const {
    return marks_.empty() || marks_.front().position <= taken_;
  }

  // How many of the last `rows` that were taken can be read again.
  int64_t Rereadable(int64_t rows);

  // The state before the last `rows` of those.
  absl::Status Save(const std::string& key, Saved* parent, int64_t rows = 0);
  // Opens the input if it was open. `scope` is as for `Open`.
  absl::Status Restore(const std::string& key, const Saved& parent,
                       Scope scope);

 private:
  struct Mark {
    int64_t position;
    int64_t seed_position;  // In the log of seeds.
    absl::StatusOr<SavedPtr> saved;
  };

  bool Extend(const Demand& demand);
  void CheckRoom(size_t first_new);
  void Count(size_t first_new);
  void CountTaken(int64_t rows, bool is_error);
  void AddMark(const Blocks& held);
  int64_t RereadableOfOperator(int64_t rows);
  absl::StatusOr<Saved> SaveOperator(int64_t before = 0);

  std::optional<Scope> scope_;
  std::unique_ptr<Operator> operator_;
  Meter* rows_meter_ = nullptr;
  Blocks held_;
  // Rows since it was opened, without the end.
  int64_t read_ = 0;
  int64_t taken_ = 0;
  int64_t held_errors_ = 0;
  int64_t good_since_ = 0;  // Where the rows after the last error start.
  bool gave_end_ = false;
  bool restored_ = false;
  AtEnd at_end_ = AtEnd::kPassOn;
  std::deque<Mark> marks_;
  int64_t next_mark_ = 0;
};

// An operator with one input, which it opens at once.
class UnaryOperator : public Operator {
 public:
  using Operator::Operator;

  absl::Status Open() override { return input_.Open(scope().Input(0)); }
  absl::Status Save(Saved* saved) override {
    return input_.Save("input", saved);
  }
  absl::Status Restore(const Saved& saved) override {
    return input_.Restore("input", saved, scope().Input(0));
  }

 protected:
  Input input_;
};

// The same, with any number of inputs.
class ManyInputOperator : public Operator {
 public:
  explicit ManyInputOperator(const Scope& scope)
      : Operator(scope), inputs_(scope.node->inputs.size()) {}

  absl::Status Open() override;
  absl::Status Save(Saved* saved) override;
  absl::Status Restore(const Saved& saved) override;

 protected:
  // Each input as it was before its number of `rows`.
  absl::Status SaveInputs(absl::Span<const int64_t> rows, Saved* saved);

  std::vector<Input> inputs_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_INPUT_H_
