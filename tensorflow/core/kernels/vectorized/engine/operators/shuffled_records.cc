// SPDX-License-Identifier: Apache-2.0
// `shuffle` over indexed TFRecord files.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/framework/cancellation.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/record_fetcher.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/shuffle_order.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/indexed/indexed_dataset.h"

namespace tensorflow {
namespace vectorized {
namespace {

// It picks the numbers of some records, reads those, and gives them out. Where
// that is faster, it reads the files in order and keeps the records until they
// are picked. Neither results nor checkpoints show which, so timing may decide.
class ShuffledRecords final : public Operator {
 public:
  using Operator::Operator;

  absl::Status Open() override {
    ABSL_ASSIGN_OR_RETURN(
        files_, IndexedFilesOf((*scope().bindings)[node().inputs[0]->dataset]));
    ABSL_RETURN_IF_ERROR(order_.Open(scope(), files_->records()));
    fetcher_.emplace(scope(), *files_);
    reader_.emplace(*files_, /*reads_ahead=*/true);
    for (const auto& file : files_->files()) {
      const int64_t mean =
          file->bytes() / std::max<int64_t>(file->records(), 1);
      buffer_bytes_ = std::max(
          buffer_bytes_, CappedProduct(order_.capacity(), mean + kEntryBytes));
    }
    // A shuffle of everything would have to read everything first.
    if (order_.capacity() < files_->records() && buffer_bytes_ <= kSmallBytes)
      room_ = 2 * kSmallBytes;
    return absl::OkStatus();
  }

  void Read(const Demand& demand, Blocks* out) override {
    if (waiting() == 0) {
      if (!order_.HasNext(demand, out)) return;
      PickAndRead(demand);
      if (scope().cancellation->IsCancelled()) return;
    }
    // No error is kept, since its cause may be mended before its row is due.
    if (Request& first = picked_[given_]; !first.done) {
      if (!MayFail(demand)) return;
      const absl::Status status = IndexedReader(*files_, /*reads_ahead=*/false)
                                      .Read(first.number, &first.record);
      if (!status.ok()) {
        ++given_;
        return out->push_back(Block::Error(status));
      }
    }
    Give(demand, out);
  }

  absl::Status Save(Saved* saved) override { return SaveBefore(0, saved); }

  int64_t Rereadable(int64_t rows) override {
    return std::min(rows, order_.position() - waiting());
  }
  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    order_.SaveBefore(rows + waiting(), saved);
    saved->Put("records", files_->records());
    return absl::OkStatus();
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_ASSIGN_OR_RETURN(const int64_t records, saved.GetCount("records"));
    ABSL_RETURN_IF_ERROR(files_->CheckSavedCount(records));
    return order_.Restore(saved);
  }

 private:
  using Request = RecordFetcher::Request;

  // A buffer of this size is always filled in order.
  static constexpr int64_t kSmallBytes = 16 << 20;
  // What it takes to keep a record, besides its bytes.
  static constexpr int64_t kEntryBytes = 64;
  // How much is picked at once: at first, in general, and while reads wait.
  static constexpr int64_t kFirstRows = 8;
  static constexpr int64_t kPickedBytes = 2 << 20;
  static constexpr int64_t kWaitingRows = 4 * RecordFetcher::kWaitingThreads;
  static constexpr int64_t kWaitingBytes = 32 << 20;
  // How much is read in order to time that.
  static constexpr int64_t kTrialBytes = 1 << 20;

  int64_t waiting() const { return picked_.size() - given_; }
  bool in_order() const { return room_ > 0; }

  void PickAndRead(const Demand& demand) {
    if (!in_order() && IsFasterInOrder()) room_ = MostBytes();
    if (order_.position() == 0) next_in_order_ = -1;
    if (in_order() && next_in_order_ < 0) {
      for (const int64_t number : order_.Held()) Keep(number);
      next_in_order_ = order_.taken_in();
    }
    Pick(demand);
    while (in_order() && next_in_order_ < order_.taken_in())
      Keep(next_in_order_++);
    for (Request& request : picked_) {
      const auto kept = kept_.find(request.number);
      if (kept == kept_.end()) continue;
      kept_bytes_ -= kEntryBytes + kept->second.size();
      request.record = std::move(kept->second);
      request.done = true;
      kept_.erase(kept);
    }
    fetcher_->Fetch(&picked_);
  }

  void Pick(const Demand& demand) {
    const bool waits = fetcher_->waits() && !in_order();
    const int64_t more = std::max<int64_t>(kFirstRows, 2 * picked_.size());
    int64_t rows = std::min({waits ? kWaitingRows : more, BlockSizer::kMaxRows,
                             order_.left(), std::max<int64_t>(demand.most, 1)});
    picked_.clear();
    given_ = 0;
    for (int64_t bytes = waits ? kWaitingBytes : kPickedBytes;
         rows > 0 && bytes > 0; --rows) {
      picked_.push_back({order_.Next()});
      bytes -= files_->BytesOf(picked_.back().number);
    }
  }

  // Gives the first row that waits, and those after it that have been read.
  void Give(const Demand& demand, Blocks* out) {
    const Request* const first = &picked_[given_];
    int64_t rows = 1;
    for (int64_t bytes = first->record.size();
         rows < std::min(demand.rows, waiting()) && bytes < demand.bytes &&
         first[rows].done;) {
      bytes += first[rows++].record.size();
    }
    absl::StatusOr<Tensor> column =
        AllocateRows(RowAllocator(), DT_STRING, rows, {});
    if (!column.ok()) return out->push_back(Block::Error(column.status()));
    std::vector<int64_t> numbers(rows);
    for (int64_t row = 0; row < rows; ++row) numbers[row] = first[row].number;
    for (tstring& record :
         absl::MakeSpan(static_cast<tstring*>(column->data()), rows)) {
      record = std::move(picked_[given_++].record);
    }
    out->push_back(Block({Column::Stacked(*std::move(column))},
                         Origins({files_}).Gather(numbers)));
  }

  // A record that is not kept is read when it is picked.
  void Keep(int64_t number) {
    if (!in_order() || scope().cancellation->IsCancelled()) return;
    const Span span(node().inputs[0]->meter(), Span::Kind::kRead);
    tstring record;
    if (!reader_->Read(number, &record).ok()) return;
    kept_bytes_ += kEntryBytes + record.size();
    kept_[number] = std::move(record);
    // The estimate was wrong, as when some records are much larger than most.
    if (kept_bytes_ > room_) {
      room_ = 0;
      buffer_bytes_ = kNoLimit;
    }
  }

  int64_t MostBytes() const { return scope().runtime->ram_budget / 2; }

  bool IsFasterInOrder() {
    if (!fetcher_->is_slow() || buffer_bytes_ > MostBytes() ||
        scope().runtime->room.capped()) {
      return false;
    }
    if (in_order_nanoseconds_ == 0) in_order_nanoseconds_ = TimeInOrder();
    return in_order_nanoseconds_ < fetcher_->record_nanoseconds() / 2;
  }

  // For each of the first few records, once their file is open.
  int64_t TimeInOrder() {
    tstring record;
    if (!reader_->Read(0, &record).ok()) return kNoLimit;
    const int64_t start = Meter::Now();
    int64_t count = 1;
    for (int64_t bytes = 0; count < files_->records() && bytes < kTrialBytes &&
                            !scope().cancellation->IsCancelled();
         bytes += files_->BytesOf(count++)) {
      if (!reader_->Read(count, &record).ok()) return kNoLimit;
    }
    return 1 + (Meter::Now() - start) / std::max<int64_t>(count - 1, 1);
  }

  std::shared_ptr<const IndexedFiles> files_;
  ShuffleOrder order_;
  std::optional<RecordFetcher> fetcher_;
  std::vector<Request> picked_;
  size_t given_ = 0;  // How many of those have been given.

  // The rest is for reading in order.
  std::optional<IndexedReader> reader_;
  absl::flat_hash_map<int64_t, tstring> kept_;
  int64_t kept_bytes_ = 0;
  int64_t buffer_bytes_ = 0;    // What a full buffer is expected to take.
  int64_t room_ = 0;            // What may be kept, or 0 if nothing more is.
  int64_t next_in_order_ = -1;  // Negative until the buffer is filled.
  int64_t in_order_nanoseconds_ = 0;
};

}  // namespace

const OperatorKind kShuffledRecordsOperator = {"ShuffledRecords",
                                               Make<ShuffledRecords>};

}  // namespace vectorized
}  // namespace tensorflow
