// SPDX-License-Identifier: Apache-2.0
// Checks every operation of `Column` and `Block`, on every encoding, against a
// vector of rows.

#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/log/check.h"
#include "tensorflow/core/kernels/vectorized/common/block.h"
#include "tensorflow/core/kernels/vectorized/common/column.h"

namespace tensorflow {
namespace vectorized {
namespace {

using Row = std::vector<std::string>;
using Rows = std::vector<Row>;

Tensor TensorOf(const Row& values, const TensorShape& shape) {
  Tensor tensor(DT_STRING, shape);
  absl::c_copy(values, tensor.flat<tstring>().data());
  return tensor;
}

Rows RowsOf(const Column& column) {
  Rows rows;
  for (int64_t i = 0; i < column.rows(); ++i) {
    const Tensor row = column.Row(i).value();
    CHECK(row.shape() == column.RowShape(i));
    const tstring* first = row.flat<tstring>().data();
    rows.emplace_back(first, first + row.NumElements());
  }
  return rows;
}

// Strings, since they are what a careless move would lose.
Column Draw(std::mt19937& random, Rows* rows) {
  const int64_t count = 1 + random() % 9, encoding = random() % 4,
                width = random() % 3;
  Row all;
  std::vector<Tensor> loose;
  const auto packing = std::make_shared<Packing>(1, count);
  for (int64_t i = 0; i < count; ++i) {
    Row row(encoding >= 2 ? random() % 3 : width);
    packing->Add({static_cast<int64_t>(row.size())});
    for (std::string& value : row)
      value = std::string(40, 'a') + std::to_string(random());
    rows->push_back(encoding == 0 && i > 0 ? rows->back() : row);
    all.insert(all.end(), row.begin(), row.end());
    loose.push_back(TensorOf(row, {static_cast<int64_t>(row.size())}));
  }
  if (encoding == 0) return Column::Shared(loose[0], count);
  if (encoding == 3)
    return Column::Packed(TensorOf(all, {packing->total()}), packing);
  return encoding == 1 ? Column::Stacked(TensorOf(all, {count, width}))
                       : Column::Loose(loose);
}

void TestSplitsAndGathers(std::mt19937& random) {
  Rows rows;
  Column column = Draw(random, &rows);
  const int64_t cut = random() % rows.size();
  CHECK(RowsOf(column.Slice(cut, rows.size())) ==
        Rows(rows.begin() + cut, rows.end()));
  CHECK(RowsOf(column.Gather({cut, 0, cut}).value()) ==
        Rows({rows[cut], rows[0], rows[cut]}));
  // A copy must keep its rows, whatever is taken from the original.
  const std::optional<Column> copy =
      random() % 2 ? std::optional(column) : std::nullopt;
  Column front = column.TakeFront(cut + 1);
  CHECK(RowsOf(front) == Rows(rows.begin(), rows.begin() + cut + 1));
  if (front.Uniform()) {
    CHECK(RowsOf(Column::Stacked(std::move(front).Stack().value())) ==
          Rows(rows.begin(), rows.begin() + cut + 1));
  }
  CHECK(RowsOf(column) == Rows(rows.begin() + cut + 1, rows.end()));
  CHECK(!copy || RowsOf(*copy) == rows);
}

void TestJoins(std::mt19937& random) {
  Rows rows[3], all, merged;
  std::vector<Column> parts;
  std::vector<int32_t> sources;
  for (int i = 0; i < 3; ++i) {
    parts.push_back(Draw(random, &rows[i]));
    all.insert(all.end(), rows[i].begin(), rows[i].end());
    sources.insert(sources.end(), rows[i].size(), i);
  }
  CHECK(RowsOf(Column::Concatenate(parts).value()) == all);
  std::shuffle(sources.begin(), sources.end(), random);
  int next[3] = {};
  for (const int source : sources)
    merged.push_back(rows[source][next[source]++]);
  CHECK(RowsOf(Column::Merge(std::move(parts), sources).value()) == merged);
}

void TestElementsKeepNoOtherRowAlive() {
  const Tensor stack(DT_FLOAT, {8, 1024});
  Block block({Column::Stacked(stack)});
  CHECK(block.columns()[0].Row(3)->SharesBufferWith(stack));
  CHECK(!block.TakeElement(3)->front().SharesBufferWith(stack));
}

void TestErrorsCountAsRows() {
  Blocks blocks = {Block({Column::Shared(Tensor(1), 5)}),
                   Block::Error(absl::DataLossError("")), Block::End()};
  CHECK_EQ(CountRows(blocks), 7);
  CHECK_EQ(TakeFront(&blocks, 2).rows(), 2);
  CHECK_EQ(TakeFront(&blocks, 9).rows(), 3);
  CHECK(absl::IsDataLoss(TakeFront(&blocks, 9).status()));
  CHECK(blocks.front().end());
}

void TestAll() {
  std::mt19937 random(1);
  for (int i = 0; i < 3000; ++i) {
    TestSplitsAndGathers(random);
    TestJoins(random);
  }
  TestElementsKeepNoOtherRowAlive();
  TestErrorsCountAsRows();
}

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow

int main() { tensorflow::vectorized::TestAll(); }
