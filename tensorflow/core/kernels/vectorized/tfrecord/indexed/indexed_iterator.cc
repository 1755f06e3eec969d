// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/tfrecord/indexed/indexed_iterator.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/data/global_shuffle_utils.h"
#include "tensorflow/core/data/name_utils.h"
#include "tensorflow/core/data/split_utils.h"
#include "tensorflow/core/kernels/vectorized/common/block_iterator.h"
#include "tensorflow/core/kernels/vectorized/common/checkpoint.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/indexed/indexed_reader.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/record_tensor.h"

namespace tensorflow {
namespace vectorized {
namespace {

// The first record of each split, and then the number of all. A split is a
// stretch of one file, so that workers can share a large one.
std::vector<int64_t> SplitStarts(const IndexedFiles& files) {
  constexpr int64_t kSplitBytes = 16 << 20;
  std::vector<int64_t> starts;
  int64_t first = 0;
  for (const auto& file : files.files()) {
    const auto begin = file->offsets.begin(), end = file->offsets.end() - 1;
    for (auto next = begin; next < end;
         next = std::lower_bound(next, end, *next + kSplitBytes)) {
      starts.push_back(first + (next - begin));
    }
    first += file->records();
  }
  starts.push_back(first);
  return starts;
}

// Each record is given, or has an error in its place.
class IndexedIterator : public BlockIterator {
 public:
  IndexedIterator(const BaseParams& params, const IndexedFiles& files)
      : BlockIterator(params),
        files_(files),
        globally_shuffled_(params.dataset),
        reader_(files, /*reads_ahead=*/true),
        end_(files.records()) {}

  absl::Status Initialize(data::IteratorContext* ctx) override {
    if (ctx->split_providers().empty()) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(splits_,
                          data::GetSingleSplitProvider(ctx, dataset()));
    split_starts_ = SplitStarts(files_);
    absl::MutexLock lock(mu_);
    end_ = 0;
    return absl::OkStatus();
  }

  FilePlace place() override {
    absl::MutexLock lock(mu_);
    return {/*file=*/0, position_};
  }

  absl::Status SaveAt(const FilePlace& place,
                      data::IteratorStateWriter* writer) override {
    ABSL_RETURN_IF_ERROR(
        writer->WriteScalar(prefix(), kRecords, files_.records()));
    return writer->WriteScalar(prefix(), kPosition, place.offset);
  }

 protected:
  absl::Status GetNextInternal(data::IteratorContext* ctx,
                               std::vector<Tensor>* out_tensors,
                               bool* end_of_sequence) override {
    if (ctx->index_mapper() != nullptr)
      return globally_shuffled_.GetNext(ctx, out_tensors, end_of_sequence);
    absl::MutexLock lock(mu_);
    ABSL_RETURN_IF_ERROR(FindRecord(end_of_sequence));
    if (*end_of_sequence) return absl::OkStatus();
    Tensor record = NewRecordTensor();
    ABSL_RETURN_IF_ERROR(
        reader_.Read(position_++, static_cast<tstring*>(record.data())));
    out_tensors->push_back(std::move(record));
    return absl::OkStatus();
  }

  // The engine does not call this where there are splits.
  void ReadInternal(data::IteratorContext* ctx, const Limits& limits,
                    StringArena* arena, Blocks* out) override {
    absl::MutexLock lock(mu_);
    if (position_ == end_) return out->push_back(Block::End());
    const Origins origins({files_.shared_from_this(), position_});
    std::vector<tstring> records;
    absl::Status status;
    for (int64_t rows = 0, bytes = 0;
         rows < limits.rows && bytes < limits.bytes && position_ < end_;
         ++rows) {
      const bool due = rows < limits.due;
      if (!due && !reader_.HasOpen(position_)) break;
      tstring record;
      if (absl::Status read = reader_.Read(position_, &record, arena);
          !read.ok()) {
        if (due) status = std::move(read);
        position_ += due;
        break;
      }
      ++position_;
      bytes += sizeof(record) + record.size();
      records.push_back(std::move(record));
    }
    if (const int64_t rows = records.size(); rows > 0) {
      Tensor column(ctx->allocator({}), DT_STRING, {rows});
      std::move(records.begin(), records.end(),
                static_cast<tstring*>(column.data()));
      out->push_back(Block({Column::Stacked(std::move(column))}, origins));
    }
    if (!status.ok()) out->push_back(Block::Error(status));
  }

  absl::Status SkipInternal(data::IteratorContext* ctx, int num_to_skip,
                            bool* end_of_sequence, int* num_skipped) override {
    if (ctx->index_mapper() != nullptr) {
      return BlockIterator::SkipInternal(ctx, num_to_skip, end_of_sequence,
                                         num_skipped);
    }
    absl::MutexLock lock(mu_);
    *end_of_sequence = false;
    for (*num_skipped = 0; *num_skipped < num_to_skip && !*end_of_sequence;) {
      ABSL_RETURN_IF_ERROR(FindRecord(end_of_sequence));
      const int64_t count =
          std::min<int64_t>(num_to_skip - *num_skipped, end_ - position_);
      position_ += count;
      *num_skipped += count;
    }
    return absl::OkStatus();
  }

  std::shared_ptr<data::model::Node> CreateNode(
      data::IteratorContext*, data::model::Node::Args args) const override {
    return data::model::MakeSourceNode(std::move(args));
  }

  absl::Status SaveInternal(data::SerializationContext* ctx,
                            data::IteratorStateWriter* writer) override {
    absl::MutexLock lock(mu_);
    ABSL_RETURN_IF_ERROR(SaveAt({/*file=*/0, position_}, writer));
    ABSL_RETURN_IF_ERROR(globally_shuffled_.Save(prefix(), ctx, writer));
    if (splits_ == nullptr) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(writer->WriteScalar(prefix(), kSplitEnd, end_));
    return splits_->Save(
        [this](const std::string& key) { return full_name(key); }, writer);
  }

  absl::Status RestoreInternal(data::IteratorContext* ctx,
                               data::IteratorStateReader* reader) override {
    int64_t records, position, end = files_.records();
    ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kRecords, &records));
    ABSL_RETURN_IF_ERROR(files_.CheckSavedCount(records));
    if (ctx->restored_element_count().has_value())
      return globally_shuffled_.Restore(prefix(), ctx, reader);
    if (splits_ != nullptr) {
      ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kSplitEnd, &end));
      ABSL_RETURN_IF_ERROR(
          CheckRestored(prefix(), kSplitEnd, end, records + 1));
      ABSL_RETURN_IF_ERROR(splits_->Restore(
          [this](const std::string& key) { return full_name(key); }, reader));
    }
    ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kPosition, &position));
    ABSL_RETURN_IF_ERROR(CheckRestored(prefix(), kPosition, position, end + 1));
    absl::MutexLock lock(mu_);
    position_ = position;
    end_ = end;
    return absl::OkStatus();
  }

 private:
  static constexpr char kRecords[] = "records";
  static constexpr char kPosition[] = "position";
  static constexpr char kSplitEnd[] = "split_end";

  // Takes the next split, if there are such and the last one is used up.
  absl::Status FindRecord(bool* none) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    *none = position_ == end_;
    if (!*none || splits_ == nullptr) return absl::OkStatus();
    Tensor split;
    *none = false;
    ABSL_RETURN_IF_ERROR(splits_->GetNext(&split, none));
    if (*none) return absl::OkStatus();
    const uint64_t index = split.scalar<int64_t>()();
    if (index >= split_starts_.size() - 1) {
      return absl::FailedPreconditionError(
          "The dispatcher of the tf.data service has read other indexes of "
          "the TFRecord files than this worker.");
    }
    position_ = split_starts_[index];
    end_ = split_starts_[index + 1];
    return absl::OkStatus();
  }

  const IndexedFiles& files_;
  data::GlobalShuffleIterator globally_shuffled_;
  std::shared_ptr<data::SplitProvider> splits_;
  std::vector<int64_t> split_starts_;

  absl::Mutex mu_;
  IndexedReader reader_ ABSL_GUARDED_BY(mu_);
  // The next record, and the end of its split or else of all records.
  int64_t position_ ABSL_GUARDED_BY(mu_) = 0;
  int64_t end_ ABSL_GUARDED_BY(mu_);
};

}  // namespace

std::unique_ptr<data::IteratorBase> MakeIndexedIterator(
    const data::DatasetBase* dataset, const IndexedFiles& files,
    const std::string& prefix) {
  return std::make_unique<IndexedIterator>(
      IndexedIterator::BaseParams{
          dataset, data::name_utils::IteratorPrefix("IndexedTFRecord", prefix)},
      files);
}

std::unique_ptr<data::SplitProvider> MakeIndexedSplits(
    const IndexedFiles& files) {
  return std::make_unique<data::IndexSplitProvider>(SplitStarts(files).size() -
                                                    1);
}

}  // namespace vectorized
}  // namespace tensorflow
