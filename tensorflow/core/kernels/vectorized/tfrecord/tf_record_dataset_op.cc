// SPDX-License-Identifier: Apache-2.0
// A faster kernel for the stock TFRecordDataset ops. Its graphs and its
// checkpoints are stock's.

#include "tensorflow/core/kernels/data/tf_record_dataset_op.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/data/name_utils.h"
#include "tensorflow/core/data/utils.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/framework/metrics.h"
#include "tensorflow/core/kernels/vectorized/common/address_space.h"
#include "tensorflow/core/kernels/vectorized/common/block_iterator.h"
#include "tensorflow/core/kernels/vectorized/common/checkpoint.h"
#include "tensorflow/core/kernels/vectorized/common/message_text.h"
#include "tensorflow/core/kernels/vectorized/common/settings.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/record_stream.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/record_tensor.h"

namespace tensorflow {
namespace vectorized {
namespace {

using data::DatasetBase;
using data::IteratorBase;
using data::IteratorContext;
using data::TFRecordDatasetOp;

constexpr char kFileIndex[] = "current_file_index";
constexpr char kFileOffset[] = "offset";

// What stock makes of a `buffer_size` of -1.
constexpr int64_t kDefaultBufferBytes = 256 << 10;
constexpr int64_t kS3BufferBytes = 127 << 20;

struct ReaderArguments {
  int op_version;
  std::vector<std::string> filenames;
  std::string compression_type;
  io::RecordReaderOptions options;
  std::vector<int64_t> byte_offsets;
};

class FastTFRecordDataset : public DatasetBase {
 public:
  FastTFRecordDataset(OpKernelContext* ctx, ReaderArguments args)
      : DatasetBase(data::DatasetContext(ctx)), args_(std::move(args)) {}

  const DataTypeVector& output_dtypes() const override { return types_; }
  const std::vector<PartialTensorShape>& output_shapes() const override {
    return shapes_;
  }
  std::string DebugString() const override {
    data::name_utils::DatasetDebugStringParams params;
    params.op_version = args_.op_version;
    return data::name_utils::DatasetDebugString(TFRecordDatasetOp::kDatasetType,
                                                params);
  }
  absl::Status InputDatasets(std::vector<const DatasetBase*>*) const override {
    return absl::OkStatus();
  }
  absl::Status CheckExternalState() const override { return absl::OkStatus(); }

 protected:
  std::unique_ptr<IteratorBase> MakeIteratorInternal(
      const std::string& prefix) const override;

  absl::Status AsGraphDefInternal(data::SerializationContext*,
                                  DatasetGraphDefBuilder* b,
                                  Node** output) const override {
    std::vector<Node*> inputs(3);
    ABSL_RETURN_IF_ERROR(b->AddVector(args_.filenames, &inputs[0]));
    ABSL_RETURN_IF_ERROR(
        b->AddScalar(tstring(args_.compression_type), &inputs[1]));
    ABSL_RETURN_IF_ERROR(b->AddScalar(args_.options.buffer_size, &inputs[2]));
    if (args_.op_version > 1) {
      ABSL_RETURN_IF_ERROR(
          b->AddVector(args_.byte_offsets, &inputs.emplace_back()));
    }
    return b->AddDataset(this, inputs, output);
  }

 private:
  class Iterator;

  const ReaderArguments args_;
  const DataTypeVector types_ = {DT_STRING};
  const std::vector<PartialTensorShape> shapes_ = {TensorShape()};
};

class FastTFRecordDataset::Iterator : public BlockIterator {
 public:
  Iterator(const BaseParams& params, const ReaderArguments& args)
      : BlockIterator(params), args_(args) {}

  // Timing a short record for the autotuner costs more than reading it. A
  // `flat_map` has nothing to tune, so there the time may count as its own.
  absl::Status Initialize(IteratorContext* ctx) override {
    if (node_ != nullptr && node_->output() != nullptr &&
        node_->output()->name() == "FlatMap") {
      ctx->model()->RemoveNode(std::exchange(node_, nullptr));
    }
    return absl::OkStatus();
  }

  FilePlace place() override {
    absl::MutexLock lock(mu_);
    if (stream_) return {file_index_, stream_->offset(), number_};
    const int64_t offset = file_index_ < num_files() ? FirstOffset() : 0;
    return {file_index_, offset, offset == 0 ? 0 : -1};
  }

  void SetNumber(int64_t number) override {
    absl::MutexLock lock(mu_);
    number_ = number;
  }

  absl::Status SaveAt(const FilePlace& place,
                      data::IteratorStateWriter* writer) override {
    ABSL_RETURN_IF_ERROR(writer->WriteScalar(prefix(), kFileIndex, place.file));
    return writer->WriteScalar(prefix(), kFileOffset, place.offset);
  }

 protected:
  absl::Status GetNextInternal(IteratorContext* ctx,
                               std::vector<Tensor>* out_tensors,
                               bool* end_of_sequence) override {
    Tensor record = NewRecordTensor();
    tstring* data = static_cast<tstring*>(record.data());
    absl::MutexLock lock(mu_);
    const absl::Status status = ReadRecord(ctx, data);
    *end_of_sequence = absl::IsOutOfRange(status);
    if (!status.ok()) return *end_of_sequence ? absl::OkStatus() : status;
    bytes_read_->IncrementBy(data->size());
    out_tensors->push_back(std::move(record));
    return status;
  }

  void ReadInternal(IteratorContext* ctx, const Limits& limits,
                    StringArena* arena, Blocks* out) override {
    absl::MutexLock lock(mu_);
    std::vector<tstring> records;
    records.reserve(std::min<int64_t>(limits.rows, kRowsToReserve));
    std::vector<ListedOrigins::Entry> origins;
    origins.reserve(records.capacity());
    SourceIndex sources;
    int64_t rows = 0, bytes = 0;
    absl::Status status;
    while (rows < limits.rows && bytes < limits.bytes) {
      tstring* const record = &records.emplace_back();
      if (rows < limits.due || file_index_ == num_files()) {
        if (!(status = ReadRecord(ctx, record, arena)).ok()) break;
      } else if (!stream_ || !stop_.ok() ||
                 !(stop_ = ReadFromStream(record, arena)).ok()) {
        // The end of the last file need not wait.
        if (absl::IsOutOfRange(stop_) && file_index_ + 1 == num_files())
          status = ReadRecord(ctx, record, arena);
        break;
      }
      bytes += records[rows++].size();
      origins.push_back(sources.EntryOf(last_));
    }
    bytes_read_->IncrementBy(bytes);
    if (rows > 0) {
      Tensor column(ctx->allocator({}), DT_STRING, {rows});
      std::move(records.begin(), records.begin() + rows,
                static_cast<tstring*>(column.data()));
      out->push_back(Block({Column::Stacked(std::move(column))},
                           Origins(sources.List(std::move(origins)))));
    }
    // The end will still be there for the next read.
    if (!status.ok() && (rows == 0 || !absl::IsOutOfRange(status))) {
      out->push_back(Block::Error(status));
    }
  }

  absl::Status SkipInternal(IteratorContext* ctx, int num_to_skip,
                            bool* end_of_sequence, int* num_skipped) override {
    absl::MutexLock lock(mu_);
    *end_of_sequence = false;
    for (*num_skipped = 0; *num_skipped < num_to_skip; ++*num_skipped) {
      const absl::Status status = ReadRecord(ctx, /*record=*/nullptr);
      *end_of_sequence = absl::IsOutOfRange(status);
      if (*end_of_sequence) break;
      ABSL_RETURN_IF_ERROR(status);
    }
    return absl::OkStatus();
  }

  std::shared_ptr<data::model::Node> CreateNode(
      IteratorContext*, data::model::Node::Args args) const override {
    return data::model::MakeSourceNode(std::move(args));
  }

  absl::Status SaveInternal(data::SerializationContext* ctx,
                            data::IteratorStateWriter* writer) override {
    absl::MutexLock lock(mu_);
    ABSL_RETURN_IF_ERROR(
        writer->WriteScalar(prefix(), kFileIndex, file_index_));
    if (stream_)
      return writer->WriteScalar(prefix(), kFileOffset, stream_->offset());
    // A symbolic checkpoint would keep the offset in the file before.
    if (ctx->symbolic_checkpoint() && file_index_ > 0 &&
        file_index_ < num_files()) {
      return writer->WriteScalar(prefix(), kFileOffset, FirstOffset());
    }
    return absl::OkStatus();
  }

  absl::Status RestoreInternal(IteratorContext* ctx,
                               data::IteratorStateReader* reader) override {
    absl::MutexLock lock(mu_);
    stream_.reset();
    stop_ = absl::OkStatus();
    int64_t index, offset;
    ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kFileIndex, &index));
    ABSL_RETURN_IF_ERROR(
        CheckRestored(prefix(), kFileIndex, index, num_files() + 1));
    file_index_ = index;
    if (index == num_files() || !reader->Contains(prefix(), kFileOffset)) {
      return absl::OkStatus();
    }
    ABSL_RETURN_IF_ERROR(reader->ReadScalar(prefix(), kFileOffset, &offset));
    return Open(ctx, offset);
  }

 private:
  static constexpr int64_t kRowsToReserve = 4096;

  int64_t num_files() const { return args_.filenames.size(); }

  int64_t FirstOffset() const ABSL_SHARED_LOCKS_REQUIRED(mu_) {
    return args_.byte_offsets.empty() ? 0 : args_.byte_offsets[file_index_];
  }

  // Skips the record if `record` is null.
  absl::Status ReadFromStream(tstring* record, StringArena* arena)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    last_ = {source_.get(), number_, stream_->offset()};
    ABSL_RETURN_IF_ERROR(record ? stream_->Read(record, arena)
                                : stream_->Skip());
    number_ += number_ >= 0;
    return absl::OkStatus();
  }

  // The same, from file to file. Returns OutOfRange after the last
  // file. An error in a file ends that file, but one that cannot be opened is
  // tried again.
  absl::Status ReadRecord(IteratorContext* ctx, tstring* record,
                          StringArena* arena = nullptr)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    while (file_index_ < num_files()) {
      if (!stream_) {
        ABSL_RETURN_IF_ERROR(Open(ctx, FirstOffset()));
      }
      const absl::Status status = !stop_.ok()
                                      ? std::exchange(stop_, absl::OkStatus())
                                      : ReadFromStream(record, arena);
      if (status.ok()) return status;
      const int64_t offset = stream_->offset();
      const std::string& filename = args_.filenames[file_index_++];
      stream_.reset();
      if (!absl::IsOutOfRange(status)) {
        return absl::Status(
            status.code(),
            absl::StrCat(status.message(),
                         ", while reading the record at offset ", offset,
                         " of the file ", AsText(filename)));
      }
    }
    return absl::OutOfRangeError("");
  }

  absl::Status Open(IteratorContext* ctx, int64_t offset)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    const std::string filename =
        data::TranslateFileName(args_.filenames[file_index_]);
    std::unique_ptr<RandomAccessFile> file;
    ABSL_RETURN_IF_ERROR(ctx->env()->NewRandomAccessFile(filename, &file));
    // A compressed source does the buffering that was asked for itself.
    const size_t buffer_bytes =
        args_.options.compression_type == io::RecordReaderOptions::NONE ||
                args_.options.buffer_size == 0
            ? args_.options.buffer_size
            : kDefaultBufferBytes;
    if (args_.options.buffer_size >= int64_t{kLargeBufferBytes}) {
      ABSL_RETURN_IF_ERROR(CheckRoomFor(args_.options.buffer_size));
    }
    stream_.emplace(
        ByteSource::Create(std::move(file), args_.options),
        RecordStream::Options{GetSettings()->isa, buffer_bytes, offset});
    source_ =
        Source::Make(Source::Kind::kRecords, args_.filenames[file_index_]);
    number_ = offset == 0 ? 0 : -1;
    return absl::OkStatus();
  }

  const ReaderArguments& args_;
  monitoring::CounterCell* const bytes_read_ =
      metrics::GetTFDataBytesReadCounter(TFRecordDatasetOp::kDatasetType);

  absl::Mutex mu_;
  int64_t file_index_ ABSL_GUARDED_BY(mu_) = 0;
  std::optional<RecordStream> stream_ ABSL_GUARDED_BY(mu_);
  SourcePtr source_ ABSL_GUARDED_BY(mu_);
  int64_t number_ ABSL_GUARDED_BY(mu_) = -1;  // Of its next record.
  Origin last_ ABSL_GUARDED_BY(mu_);
  // What it gave in the place of a record that is not due yet.
  absl::Status stop_ ABSL_GUARDED_BY(mu_);
};

std::unique_ptr<IteratorBase> FastTFRecordDataset::MakeIteratorInternal(
    const std::string& prefix) const {
  data::name_utils::IteratorPrefixParams params;
  params.op_version = args_.op_version;
  return std::make_unique<Iterator>(
      Iterator::BaseParams{
          this, data::name_utils::IteratorPrefix(
                    TFRecordDatasetOp::kDatasetType, prefix, params)},
      args_);
}

class FastTFRecordDatasetOp : public TFRecordDatasetOp {
 public:
  explicit FastTFRecordDatasetOp(OpKernelConstruction* ctx)
      : TFRecordDatasetOp(ctx) {
    OP_REQUIRES_OK(ctx, GetSettings().status());
  }

 private:
  void MakeDataset(OpKernelContext* ctx, DatasetBase** output) override {
    // Stock's kernel checks the arguments and records its metrics.
    DatasetBase* stock = nullptr;
    TFRecordDatasetOp::MakeDataset(ctx, &stock);
    if (!ctx->status().ok()) return;
    stock->Unref();

    ReaderArguments args;
    args.op_version = type_string() == "TFRecordDataset" ? 1 : 2;
    const auto filenames = ctx->input(0).flat<tstring>();
    args.filenames.assign(filenames.data(),
                          filenames.data() + filenames.size());
    args.compression_type = ctx->input(1).scalar<tstring>()();
    args.options = io::RecordReaderOptions::CreateRecordReaderOptions(
        args.compression_type);
    args.options.buffer_size = ctx->input(2).scalar<int64_t>()();
    if (args.options.buffer_size < 0) {
      const bool s3 =
          absl::c_all_of(args.filenames, [](const std::string& name) {
            return absl::StartsWith(name, "s3://");
          });
      args.options.buffer_size = s3 ? kS3BufferBytes : kDefaultBufferBytes;
    }
    if (args.op_version > 1) {
      const auto offsets = ctx->input(3).flat<int64_t>();
      OP_REQUIRES(
          ctx, offsets.size() == 0 || offsets.size() >= filenames.size(),
          absl::InvalidArgumentError(absl::StrCat(
              "`byte_offsets` must be of same size as `filenames`: expected ",
              filenames.size(), ", got ", offsets.size())));
      args.byte_offsets.assign(offsets.data(), offsets.data() + offsets.size());
    }
    *output = new FastTFRecordDataset(ctx, std::move(args));
  }
};

REGISTER_KERNEL_BUILDER(
    Name("TFRecordDataset").Device(DEVICE_CPU).Priority(FastKernelPriority()),
    FastTFRecordDatasetOp);
REGISTER_KERNEL_BUILDER(
    Name("TFRecordDatasetV2").Device(DEVICE_CPU).Priority(FastKernelPriority()),
    FastTFRecordDatasetOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
