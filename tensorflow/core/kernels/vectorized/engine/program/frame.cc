// SPDX-License-Identifier: Apache-2.0
// The values of a frame. frame_runner.cc computes them.

#include "tensorflow/core/kernels/vectorized/engine/program/frame.h"

#include <cstdint>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/array.h"
#include "tensorflow/core/kernels/vectorized/engine/program/failures.h"
#include "tensorflow/core/kernels/vectorized/engine/program/row_interpreter.h"

namespace tensorflow {
namespace vectorized {

const Frame::Rows& Frame::NoRows() {
  static const absl::NoDestructor<std::vector<int64_t>> empty;
  // It owns nothing, so that threads do not fight over a count.
  static const absl::NoDestructor<Rows> rows(std::shared_ptr<void>(),
                                             empty.get());
  return *rows;
}

RowCounts& RowCounts::Global() {
  static absl::NoDestructor<RowCounts> counts;
  return *counts;
}

Frame::Frame(const ProgramInstance* instance, Block arguments,
             absl::Span<const Tensor> captured, bool may_race)
    : instance_(instance),
      may_race_(may_race),
      arguments_(std::move(arguments)),
      values_(instance->program().num_slots, Value{NoRows(), {}}) {
  int slot = 0;
  for (const Column& column : arguments_.columns()) {
    values_[slot++] = {nullptr, column};
  }
  for (const Tensor& value : captured) {
    values_[slot++] = {nullptr, Column::Shared(value, size())};
  }
  bytes_ = arguments_.Bytes();
  peak_row_bytes_ = bytes_ / size();
}

bool Frame::at_ordered_step() const {
  return !at_end() && instance_->program().IsOrderedAt(position_, may_race_);
}

bool Frame::has_acted() const {
  return absl::c_any_of(instance_->program().regions,
                        [&](const Region& region) {
                          return region.acts && region.begin < position_;
                        });
}

Frame::Rows Frame::MakeRows(std::vector<int64_t> rows) const {
  if (rows.empty()) return NoRows();
  if (static_cast<int64_t>(rows.size()) == size()) return nullptr;
  return std::make_shared<const std::vector<int64_t>>(std::move(rows));
}

Frame::Rows Frame::Intersect(const Rows& a, const Rows& b) const {
  if (a == b || b == nullptr) return a;
  if (a == nullptr) return b;
  std::vector<int64_t> both;
  absl::c_set_intersection(*a, *b, std::back_inserter(both));
  if (both.size() == a->size()) return a;
  return both.size() == b->size() ? b : MakeRows(std::move(both));
}

absl::StatusOr<Column> Frame::Select(const Value& value,
                                     const Rows& rows) const {
  if (Count(rows) == Count(value.rows)) return value.column;
  if (value.rows == nullptr) return value.column.Gather(*rows);
  std::vector<int64_t> places;
  places.reserve(rows->size());
  int64_t place = 0;
  for (const int64_t row : *rows) {
    while ((*value.rows)[place] < row) ++place;
    places.push_back(place);
  }
  return value.column.Gather(places);
}

void Frame::Set(int slot, Rows rows, Column column, int64_t bytes) {
  Value& value = values_[slot];
  // A shared value takes the same for any number of rows.
  if (bytes < 0) bytes = column.shared() ? 0 : column.Bytes();
  bytes_ += bytes - value.bytes;
  value = {std::move(rows), std::move(column), bytes};
}

void Frame::Release(int slot) { Set(slot, NoRows(), {}, 0); }

void Frame::Fail(int64_t row, absl::Status status) {
  if (!files_.empty()) NoteFilesRead(files_[row], &status);
  errors_.try_emplace(row, std::move(status));
}

void Frame::NoteFiles(int64_t row, Origins files) {
  if (files.empty()) return;
  files_.resize(size());
  files.Add(files_[row]);
  files_[row] = std::move(files);
}

Origins Frame::OriginsOfResults() const {
  std::vector<Origins::Part> files;
  for (const Origins& each : files_) files.emplace_back(each, 1);
  Origins origins = Origins::Concatenate(files);
  origins.Add(arguments_.origins());
  return origins;
}

std::unique_ptr<Frame> Frame::CutAt(int64_t row, int position) {
  std::unique_ptr<Frame> rest(new Frame);
  const int64_t total = size();
  Block head = arguments_.TakeFront(row);
  rest->arguments_ = std::exchange(arguments_, std::move(head));
  rest->instance_ = instance_;
  rest->may_race_ = may_race_;
  rest->position_ = position;
  rest->values_.resize(values_.size());
  rest->bytes_ = rest->arguments_.Bytes();
  bytes_ = arguments_.Bytes();
  for (size_t slot = 0; slot < values_.size(); ++slot) {
    Value& value = values_[slot];
    Value& later = rest->values_[slot];
    int64_t kept = row, count = total;
    if (value.rows != nullptr) {
      const Rows rows = value.rows;
      const auto middle = absl::c_lower_bound(*rows, row);
      kept = middle - rows->begin();
      count = rows->size();
      std::vector<int64_t> shifted(middle, rows->end());
      for (int64_t& each : shifted) each -= row;
      later.rows = rest->MakeRows(std::move(shifted));
      value.rows = MakeRows({rows->begin(), middle});
    }
    if (!value.arrays.empty()) {
      later.arrays = deferred::TakeRest(&value.arrays, kept, count);
    } else if (value.column.rows() > 0) {
      later.column = std::move(value.column);
      value.column = later.column.TakeFront(kept);
    } else {
      continue;
    }
    later.bytes = value.bytes * (count - kept) / count;
    value.bytes -= later.bytes;
    bytes_ += value.bytes;
    rest->bytes_ += later.bytes;
  }
  const auto later = errors_.lower_bound(row);
  for (auto error = later; error != errors_.end(); ++error) {
    rest->errors_[error->first - row] = error->second;
  }
  errors_.erase(later, errors_.end());
  if (!files_.empty()) {
    rest->files_.assign(files_.begin() + row, files_.end());
    files_.resize(row);
  }
  return rest;
}

Blocks Frame::Finish(bool keep_arguments) && {
  const Program& program = instance_->program();
  RowCounts::Global().rows += size();
  Rows good;
  for (const int slot : program.results)
    good = Intersect(good, values_[slot].rows);
  if (good != nullptr || !errors_.empty()) {
    std::vector<int64_t> rows;
    for (int64_t row = 0; row < size(); ++row) {
      if (errors_.count(row) > 0) continue;
      if (good == nullptr || absl::c_binary_search(*good, row)) {
        rows.push_back(row);
      } else {
        Fail(row, DeadResultError(program));
      }
    }
    good = MakeRows(std::move(rows));
  }

  const Origins origins = OriginsOfResults();
  Blocks rows = {Block({}, good ? origins.Gather(*good) : origins)}, results;
  const auto add = [&](const Value& value) {
    if (Count(good) == 0 || !rows[0].ok()) return;
    absl::StatusOr<Column> column = Select(value, good);
    if (column.ok()) return rows[0].columns().push_back(*std::move(column));
    rows.assign(Count(good), Block::Error(column.status()));
  };
  if (keep_arguments) {
    for (Column& column : arguments_.columns()) add({nullptr, column});
  }
  for (const int slot : program.results) add(values_[slot]);

  int64_t next = 0;
  const auto pass_until = [&](int64_t row) {
    while (next < row) {
      next += results.emplace_back(TakeFront(&rows, row - next)).rows();
    }
  };
  for (const auto& [row, status] : errors_) {
    pass_until(row);
    results.push_back(Block::Error(status));
    ++next;
  }
  pass_until(size());
  return results;
}

}  // namespace vectorized
}  // namespace tensorflow
