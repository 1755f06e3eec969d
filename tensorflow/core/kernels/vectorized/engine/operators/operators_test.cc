// SPDX-License-Identifier: Apache-2.0
// Checks trees of operators against plain loops, under demands of any size and
// with checkpoints at any place.

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/log/check.h"
#include "tensorflow/core/framework/cancellation.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operators.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/stage_policy.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/test_threads.h"

namespace tensorflow {
namespace vectorized {
namespace {

// The values of each row, which has one for each component.
using Rows = std::vector<std::vector<int64_t>>;

struct Case {
  PlanPtr node;
  Rows rows;
};

class Trees {
 public:
  explicit Trees(int seed) : random_(seed) {}

  int64_t Below(int64_t limit) { return random_() % limit; }
  const std::shared_ptr<Bindings>& bindings() const { return bindings_; }

  // A tree that gives scalars.
  Case Draw(int depth) {
    if (depth == 0) {
      const int64_t start = Below(9), size = Below(300);
      Case range{Node(kRangeOperator, {}, {start, start + size, 1}), {}};
      for (int64_t i = 0; i < size; ++i) range.rows.push_back({start + i});
      return range;
    }
    const auto [input, rows] = Draw(depth - 1);
    const int64_t size = rows.size(), n = 1 + Below(70);
    const auto middle = rows.begin() + std::min(n, size);
    Rows result;
    switch (Below(7)) {
      case 0:
        return {Node(kTakeOperator, {input}, {n}), {rows.begin(), middle}};
      case 1:
        return {Node(kSkipOperator, {input}, {n}), {middle, rows.end()}};
      case 2:
        for (int64_t i = n % 3; i < size; i += 3) result.push_back(rows[i]);
        return {Node(kShardOperator, {input}, {3, n % 3}), result};
      case 3:
        for (int64_t i = 0; i < size * (n % 4); ++i)
          result.push_back(rows[i % size]);
        return {Node(kRepeatOperator, {input}, {n % 4}), result};
      case 4: {
        const Case second = Draw(depth - 1);
        result = rows;
        absl::c_copy(second.rows, std::back_inserter(result));
        return {Node(kConcatenateOperator, {input, second.node}, {}), result};
      }
      case 5:
        return {Node(kUnbatchOperator,
                     {Node(kBatchOperator, {input}, {n, /*drop=*/1})}, {}),
                {rows.begin(), rows.end() - size % n}};
      default:
        return {Node(kPrefetchOperator, {input}, {n}), rows};
    }
  }

  Case Zip(const Case& a, const Case& b) {
    Case zip{Node(kZipOperator, {a.node, b.node}, {}), {}};
    for (size_t i = 0; i < std::min(a.rows.size(), b.rows.size()); ++i) {
      zip.rows.push_back({a.rows[i][0], b.rows[i][0]});
    }
    return zip;
  }

  // A zip of so many ranges, each read ahead.
  Case Wide(int width) {
    constexpr int64_t kRows = 2000;
    std::vector<PlanPtr> inputs;
    Rows rows(kRows);
    for (int64_t c = 0; c < width; ++c) {
      inputs.push_back(Node(kPrefetchOperator,
                            {Node(kRangeOperator, {}, {c, c + kRows, 1})},
                            {1 + Below(9)}));
      for (int64_t i = 0; i < kRows; ++i) rows[i].push_back(c + i);
    }
    return {Node(kZipOperator, std::move(inputs), {}), rows};
  }

 private:
  PlanPtr Node(const OperatorKind& kind, std::vector<PlanPtr> inputs,
               const std::vector<int64_t>& arguments) {
    const auto node = std::make_shared<PlanNode>();
    node->kind = &kind;
    node->inputs = std::move(inputs);
    node->types.assign(&kind == &kZipOperator ? node->inputs.size() : 1,
                       DT_INT64);
    for (const int64_t argument : arguments) {
      node->arguments.push_back(bindings_->size());
      bindings_->emplace_back(argument);
    }
    return node;
  }

  std::mt19937 random_;
  const std::shared_ptr<Bindings> bindings_ = std::make_shared<Bindings>();
};

void TestTree(int seed) {
  Trees trees(seed);
  const Case first = trees.Draw(3), expected = trees.Zip(first, trees.Draw(2));
  Runtime runtime;
  runtime.symbolic = seed % 2;
  runtime.queue = std::make_shared<WorkQueue>(
      WorkQueue::Limits{64, 64, 1 << 20}, StartTestThread);
  if (seed % 4 < 2) runtime.queue->WarmUp();
  CancellationManager cancellation;
  const Scope scope{expected.node.get(), trees.bindings(), &runtime,
                    &cancellation, "test"};
  Input input;
  CHECK_OK(input.Open(scope));
  Rows rows;
  while (true) {
    const int64_t need = trees.Below(3);
    const Block* next = input.Peek({need, need + trees.Below(3),
                                    1 + trees.Below(99), 1 + trees.Below(999),
                                    /*wait=*/trees.Below(2) == 0});
    if (next != nullptr && next->end()) break;
    if (next != nullptr) {
      const Block block = input.Take(1 + trees.Below(20));
      CHECK_OK(block.status());
      for (int64_t row = 0; row < block.rows(); ++row) {
        rows.emplace_back();
        for (const Column& column : block.columns()) {
          rows.back().push_back(
              *static_cast<const int64_t*>(column.RowData(row)));
        }
      }
    }
    if (trees.Below(3) > 0) continue;
    Saved saved;
    CHECK_OK(input.Save("root", &saved));
    input.Close();
    CHECK_OK(input.Restore("root", Saved::Unflatten(saved.Flatten()), scope));
  }
  CHECK(rows == expected.rows) << "Seed " << seed;
}

// Each source has a pipe of its own, and the iterator is cancelled at any time.
void TestManyPipes(int seed) {
  Trees trees(seed);
  const Case wide = trees.Wide(64);
  Runtime runtime;
  runtime.queue = std::make_shared<WorkQueue>(
      WorkQueue::Limits{64, 64, 1 << 16}, StartTestThread);
  runtime.queue->WarmUp();
  CancellationManager cancellation;
  Input input;
  CHECK_OK(input.Open(
      {wide.node.get(), trees.bindings(), &runtime, &cancellation, "test"}));
  const size_t cancel_at = trees.Below(2 * wide.rows.size());
  std::shared_ptr<void> canceller;
  size_t count = 0;
  for (; input.Peek({1, 1, 1 + trees.Below(99)})->ok(); ++count) {
    if (count == cancel_at)
      canceller = StartTestThread([&] { cancellation.StartCancel(); });
    const Block row = input.Take(1);
    for (size_t c = 0; c < row.columns().size(); ++c) {
      CHECK_EQ(*static_cast<const int64_t*>(row.columns()[c].RowData(0)),
               wide.rows[count][c]);
    }
  }
  const absl::Status& status = input.held().front().status();
  CHECK(canceller ? absl::IsCancelled(status) || count == wide.rows.size()
                  : count == wide.rows.size())
      << "Seed " << seed << ": " << status;
}

void TestWhereCountersAreShared() {
  CHECK(!SharesCounters("Root::FiniteTake::Repeat[2]::BlockRun", false));
  CHECK(SharesCounters("Root::ForeverRepeat[2]::Vectorized::Take::BlockRun",
                       true));
  CHECK(SharesCounters("Root::ShuffleAndRepeat::TakeWhile", false));
  CHECK(SharesCounters("Root::Interleave[1]::BlockRun", false));
  CHECK(!SharesCounters("Root::Interleave[1]::BlockRun", true));
}

void TestAll() {
  for (int seed = 0; seed < 2000; ++seed) TestTree(seed);
  for (int seed = 0; seed < 20; ++seed) TestManyPipes(seed);
  TestWhereCountersAreShared();
}

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow

int main() { tensorflow::vectorized::TestAll(); }
