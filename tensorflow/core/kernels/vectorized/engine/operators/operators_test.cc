// SPDX-License-Identifier: Apache-2.0
// Checks trees of operators against plain loops, under demands of any size and
// with checkpoints at any place.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/framework/cancellation.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/stage_policy.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/test_host.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/configure.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/test_threads.h"
#include "tensorflow/core/lib/random/random_distributions.h"

namespace tensorflow {
namespace vectorized {
namespace {

// The values of each row, which has one for each component.
using Rows = std::vector<std::vector<int64_t>>;

struct Case {
  PlanPtr node;
  Rows rows;
};

TestHost& Host() {
  static TestHost* const host = new TestHost;
  return *host;
}

struct Functions {
  static const Functions& Get() {
    static const Functions* const functions = new Functions;
    return *functions;
  }

  static FunctionDefHelper::Node Number(const char* name, int64_t value) {
    return FunctionDefHelper::Const<int64_t>(name, value);
  }
  static FunctionDefHelper::Node Op(const char* name, const char* op,
                                    std::vector<std::string> inputs) {
    FunctionDefHelper::Node node;
    node.ret = {name};
    node.op = op;
    node.arg = std::move(inputs);
    node.attr = {{"T", DT_INT64}};
    return node;
  }
  static FunctionDefHelper::Node Random() {
    FunctionDefHelper::Node node =
        Op("number", "RandomUniformInt",
           {"scalar:output:0", "low:output:0", "high:output:0"});
    node.attr = {
        {"T", DT_INT32}, {"Tout", DT_INT64}, {"seed", 1}, {"seed2", 2}};
    return node;
  }

  // x + 7.
  Function add = Host().Define(
      "add", {Number("seven", 7), Op("sum", "AddV2", {"x", "seven:output:0"})},
      {"sum:z:0"});
  // The arguments of a range of x % 5 rows from x.
  Function range =
      Host().Define("range",
                    {Number("one", 1), Number("five", 5),
                     Op("size", "FloorMod", {"x", "five:output:0"}),
                     Op("stop", "AddV2", {"x", "size:z:0"})},
                    {"x", "stop:z:0", "one:output:0"});
  // x plus a seeded random number.
  Function draw = Host().Define(
      "draw",
      {FunctionDefHelper::Const<int32_t>("scalar", std::vector<int32_t>()),
       Number("low", 0), Number("high", 1 << 30), Random(),
       Op("sum", "AddV2", {"x", "number:output:0"})},
      {"sum:z:0"});
};

Rows Shuffled(const Rows& rows, size_t capacity, int64_t seed) {
  random::PhiloxRandom philox(seed, 1);
  random::SingleSampleAdapter<random::PhiloxRandom> next(&philox);
  std::deque<std::vector<int64_t>> buffer;
  Rows result;
  for (size_t read = 0; result.size() < rows.size(); buffer.pop_front()) {
    while (read < rows.size() && buffer.size() < capacity)
      buffer.push_back(rows[read++]);
    std::swap(buffer.front(), buffer[next() % buffer.size()]);
    result.push_back(buffer.front());
  }
  return result;
}

// One row at a time, of the ranges that `Functions::range` gives.
Rows Interleaved(const Rows& rows, size_t cycle) {
  std::vector<std::optional<std::pair<int64_t, int64_t>>> places(cycle);
  Rows result;
  for (size_t read = 0, open = 0, turn = 0; read < rows.size() || open > 0;
       ++turn) {
    auto& place = places[turn % cycle];
    if (!place && read < rows.size()) {
      const int64_t x = rows[read++][0];
      place.emplace(x, x + x % 5);
      ++open;
    }
    if (place && place->first < place->second) {
      result.push_back({place->first++ + 7});
    } else if (place) {
      place.reset();
      --open;
    }
  }
  return result;
}

void Prepare(int64_t bytes, Runtime* runtime,
             WorkQueue::StartThread start = StartTestThread) {
  runtime->queue = std::make_shared<WorkQueue>(WorkQueue::Limits{64, 64, bytes},
                                               std::move(start));
  runtime->kernels = std::make_shared<KernelStates>();
  runtime->stock = Host().stock();
}

class Trees {
 public:
  explicit Trees(int seed) : random_(seed) {}

  int64_t Below(int64_t limit) { return random_() % limit; }
  const std::shared_ptr<Bindings>& bindings() const { return bindings_; }

  // A tree that gives scalars.
  Case Draw(int depth) {
    if (depth == 0) {
      const int64_t start = Below(9), size = Below(300);
      Case range{Node(kRangeOperator, {},
                      {{"start", start}, {"stop", start + size}, {"step", 1}}),
                 {}};
      for (int64_t i = 0; i < size; ++i) range.rows.push_back({start + i});
      return range;
    }
    const auto [input, rows] = Draw(depth - 1);
    const int64_t size = rows.size(), n = 1 + Below(70);
    const auto middle = rows.begin() + std::min(n, size);
    Rows result;
    switch (Below(11)) {
      case 0:
        return {Node(kTakeOperator, {input}, {{"count", n}}),
                {rows.begin(), middle}};
      case 1:
        return {Node(kSkipOperator, {input}, {{"count", n}}),
                {middle, rows.end()}};
      case 2:
        for (int64_t i = n % 3; i < size; i += 3) result.push_back(rows[i]);
        return {Node(kShardOperator, {input},
                     {{"num_shards", 3}, {"index", n % 3}}),
                result};
      case 3:
        for (int64_t i = 0; i < size * (n % 4); ++i)
          result.push_back(rows[i % size]);
        return {Node(kRepeatOperator, {input}, {{"count", n % 4}}), result};
      case 4: {
        const Case second = Draw(depth - 1);
        result = rows;
        absl::c_copy(second.rows, std::back_inserter(result));
        return {Node(kConcatenateOperator, {input, second.node}, {}), result};
      }
      case 5:
        return {Node(kUnbatchOperator,
                     {Node(kBatchOperator, {input},
                           {{"batch_size", n}, {"drop_remainder", 1}})},
                     {}),
                {rows.begin(), rows.end() - size % n}};
      case 6:
      case 7:
        for (const auto& row : rows) result.push_back({row[0] + 7});
        return {Map(input, Functions::Get().add, n % 3 * 32), result};
      case 8: {
        const auto node = Node(kShuffleOperator, {input}, {{"buffer_size", n}});
        node->arguments["seed_generator"] = {Bind(Host().FixedSeeds(n, 1))};
        return {node, Shuffled(rows, n, n)};
      }
      case 9:
        return {Interleave(input, n), Interleaved(rows, n)};
      default:
        return {Node(kPrefetchOperator, {input}, {{"buffer_size", n}}), rows};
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
      inputs.push_back(
          Node(kPrefetchOperator,
               {Node(kRangeOperator, {},
                     {{"start", c}, {"stop", c + kRows}, {"step", 1}})},
               {{"buffer_size", 1 + Below(9)}}));
      for (int64_t i = 0; i < kRows; ++i) rows[i].push_back(c + i);
    }
    return {Node(kZipOperator, std::move(inputs), {}), rows};
  }

  // `calls` is 0 for a sequential one.
  PlanPtr Map(PlanPtr input, const Function& function, int64_t calls) {
    const auto node = Node(kRunOperator, {std::move(input)}, {});
    Stage& stage = node->stages.emplace_back();
    stage.function = function;
    stage.input_types = {DT_INT64};
    if (calls > 0) stage.parallel_calls = Bind(Tensor(calls));
    (*node->def.mutable_attr())["output_shapes"].mutable_list()->add_shape();
    return node;
  }

  // A parallel one, with a map inside.
  PlanPtr Interleave(PlanPtr input, int64_t cycle) {
    const auto range = Node(kRangeOperator, {}, {});
    range->arguments = {{"start", {0}}, {"stop", {1}}, {"step", {2}}};
    const auto ahead =
        Node(kPrefetchOperator, {Map(range, Functions::Get().add, 0)}, {});
    // Only datasets that may wait are opened ahead.
    ahead->traits.may_wait = cycle % 2;
    const auto node = Node(kParallelInterleaveOperator, {std::move(input)},
                           {{"cycle_length", cycle},
                            {"block_length", 1},
                            {"buffer_output_elements", -1},
                            {"prefetch_input_elements", -1},
                            {"num_parallel_calls", -1}});
    node->inner = InnerPlan{Functions::Get().range, ahead};
    return node;
  }

  PlanPtr Node(const OperatorKind& kind, std::vector<PlanPtr> inputs,
               const std::map<std::string, int64_t>& arguments) {
    const auto node = std::make_shared<PlanNode>();
    node->kind = &kind;
    node->inputs = std::move(inputs);
    node->types.assign(&kind == &kZipOperator ? node->inputs.size() : 1,
                       DT_INT64);
    for (const auto& [name, value] : arguments)
      node->arguments[name] = {Bind(Tensor(value))};
    return node;
  }

 private:
  int Bind(Tensor value) {
    bindings_->push_back(std::move(value));
    return bindings_->size() - 1;
  }

  std::mt19937 random_;
  const std::shared_ptr<Bindings> bindings_ = std::make_shared<Bindings>();
};

std::string Describe(const PlanNode& node, const Bindings& bindings) {
  std::string text = absl::StrCat(node.kind->name, "(");
  for (const PlanPtr& input : node.inputs)
    absl::StrAppend(&text, Describe(*input, bindings), " ");
  for (const auto& [name, argument] : node.arguments)
    absl::StrAppend(&text, name, "=", bindings[argument[0]].SummarizeValue(1),
                    " ");
  return text + ")";
}

void TestTree(int seed) {
  Trees trees(seed);
  const Case first = trees.Draw(3), expected = trees.Zip(first, trees.Draw(2));
  Runtime runtime;
  runtime.symbolic = seed % 2;
  Prepare(1 << 20, &runtime);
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
    if (trees.Below(9) > 0) continue;
    Saved saved;
    CHECK_OK(input.Save("root", &saved));
    input.Close();
    CHECK_OK(input.Restore("root", Saved::Unflatten(saved.Flatten()), scope));
  }
  CHECK(rows == expected.rows)
      << "Seed " << seed << " differs from row "
      << absl::c_mismatch(rows, expected.rows).first - rows.begin() << " of "
      << rows.size() << ": " << Describe(*expected.node, *trees.bindings());
}

// Each source is read ahead, and the iterator is cancelled at any time.
void TestCancelling(int seed) {
  Trees trees(seed);
  const Case wide = trees.Wide(64);
  Runtime runtime;
  Prepare(1 << 16, &runtime);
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

std::vector<Tensor> ReadAll(const PlanNode& node, const Trees& trees,
                            Runtime* runtime) {
  runtime->queue->WarmUp();
  CancellationManager cancellation;
  Input input;
  CHECK_OK(
      input.Open({&node, trees.bindings(), runtime, &cancellation, "test"}));
  std::vector<Tensor> values;
  for (; input.Peek({1, 1, 256})->ok(); input.Drop(1))
    values.push_back(*input.held().front().columns()[0].Row(0));
  CHECK(input.held().front().end()) << input.held().front().status();
  return values;
}

void TestSeededNumbersFollowTheRows() {
  Trees trees(0);
  const PlanPtr node =
      trees.Map(trees.Node(kRangeOperator, {},
                           {{"start", 0}, {"stop", 100000}, {"step", 1}}),
                Functions::Get().draw, 64);
  Runtime alone, many;
  Prepare(1 << 20, &alone,
          [](const std::function<void()>&) { return nullptr; });
  Prepare(1 << 20, &many);
  const std::vector<Tensor> expected = ReadAll(*node, trees, &alone);
  CHECK_EQ(expected.size(), 100000);
  CHECK(absl::c_equal(ReadAll(*node, trees, &many), expected,
                      [](const Tensor& a, const Tensor& b) {
                        return Scope::IntOf(a) == Scope::IntOf(b);
                      }));
}

// It stands for the allocator of memory that is pinned for a GPU.
class PinningAllocator : public AllocatorWrapper {
 public:
  PinningAllocator() : AllocatorWrapper(cpu_allocator()) {}

  void* AllocateRaw(size_t alignment, size_t bytes,
                    const AllocationAttributes&) override {
    ++count;
    return wrapped()->AllocateRaw(alignment, bytes);
  }

  std::atomic<int> count = 0;
};

void TestPinsOnlyWhatStockPins() {
  constexpr int64_t kBatches = 20, kSize = 5000;
  for (const bool fused : {false, true}) {
    PinningAllocator pinning;
    data::IteratorContext::Params params = Host().context();
    params.allocator_getter = [&](AllocatorAttributes attributes) {
      return attributes.gpu_compatible() ? &pinning : cpu_allocator();
    };
    data::IteratorContext context(params);
    Runtime runtime;
    Configure(&context, &runtime);
    Prepare(1 << 20, &runtime);
    Trees trees(0);
    const PlanPtr rows = trees.Map(
        trees.Node(kRangeOperator, {},
                   {{"start", 0}, {"stop", kBatches * kSize}, {"step", 1}}),
        Functions::Get().add, 64);
    const auto batches = trees.Node(
        kBatchOperator, {rows}, {{"batch_size", kSize}, {"drop_remainder", 0}});
    batches->def.set_op(fused ? "MapAndBatchDataset" : "BatchDatasetV2");
    int64_t next = 7;
    for (const Tensor& batch : ReadAll(*batches, trees, &runtime)) {
      for (int64_t i = 0; i < kSize; ++i)
        CHECK_EQ(batch.flat<int64_t>()(i), next++);
    }
    CHECK_EQ(next, 7 + kBatches * kSize);
    // The stage's threads write into each batch, so none is made twice. One
    // more may have been made for the end.
    CHECK_GE(pinning.count.load(), fused ? kBatches : 0);
    CHECK_LE(pinning.count.load(), fused ? kBatches + 1 : 0);
  }
}

// The end of its input comes between two rows that a shard keeps.
void TestShardGoesBackFromItsEnd() {
  for (int64_t size = 10; size < 14; ++size) {
    Trees trees(0);
    const PlanPtr node =
        trees.Node(kShardOperator,
                   {trees.Node(kRangeOperator, {},
                               {{"start", 0}, {"stop", size}, {"step", 1}})},
                   {{"num_shards", 4}, {"index", 1}});
    Runtime runtime;
    Prepare(1 << 20, &runtime);
    CancellationManager cancellation;
    const Scope scope{node.get(), trees.bindings(), &runtime, &cancellation,
                      "test"};
    Input input;
    CHECK_OK(input.Open(scope));
    CHECK(input.Reach(size, /*stop_at_error=*/false, Demand::Needed(size)));
    input.Drop(1);
    Saved saved;
    CHECK_OK(input.Save("root", &saved));
    CHECK_OK(input.Restore("root", saved, scope));
    CHECK_EQ(Scope::IntOf(*input.Peek({1, 1, 1})->columns()[0].Row(0)), 5);
  }
}

void TestWhereCountersAreShared() {
  CHECK(!SharesCounters("Root::FiniteTake::Repeat[2]::BlockRun", false));
  CHECK(SharesCounters("Root::ForeverRepeat[2]::Vectorized::Take::BlockRun",
                       true));
  CHECK(SharesCounters("Root::ShuffleAndRepeat::TakeWhile", false));
  CHECK(SharesCounters("Root::Interleave[1]::BlockRun", false));
  CHECK(!SharesCounters("Root::Interleave[1]::BlockRun", true));
}

void TestAll(int trees) {
  for (int seed = 0; seed < trees; ++seed) TestTree(seed);
  for (int seed = 0; seed < 20; ++seed) TestCancelling(seed);
  TestSeededNumbersFollowTheRows();
  TestPinsOnlyWhatStockPins();
  TestShardGoesBackFromItsEnd();
  TestWhereCountersAreShared();
}

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow

// The argument, if any, is how many trees to draw.
int main(int argc, char** argv) {
  tensorflow::vectorized::TestAll(argc > 1 ? std::stoi(argv[1]) : 600);
}
