// SPDX-License-Identifier: Apache-2.0
// `TextLineDataset` and `CsvDataset`.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/data/utils.h"
#include "tensorflow/core/framework/metrics.h"
#include "tensorflow/core/kernels/vectorized/common/address_space.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/read_history.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/inflate/inflating_stream.h"
#include "tensorflow/core/kernels/vectorized/text/csv.h"
#include "tensorflow/core/kernels/vectorized/text/text_stream.h"
#include "tensorflow/core/lib/io/random_inputstream.h"
#include "tensorflow/core/lib/io/zlib_compression_options.h"
#include "tensorflow/core/platform/env.h"

namespace tensorflow {
namespace vectorized {
namespace {

// The first arguments of both ops are the files, the compression and the size
// of the buffer.
class TextFiles : public Operator {
 public:
  explicit TextFiles(const Scope& scope)
      : Operator(scope), files_(StringsOf(scope.argument("filenames"))) {}

  absl::Status Open() override { return absl::OkStatus(); }

  // A file that cannot be opened gives its error again and again.
  void Read(const Demand& demand, Blocks* out) override {
    if (index_ == static_cast<int64_t>(files_.size()))
      return out->push_back(Block::End());
    if (demand.due == 0 && (!stream_ || !error_.ok())) return;
    if (!error_.ok()) return GiveError(std::exchange(error_, {}), out);
    absl::Status status;
    if (!stream_ && (status = OpenFile()).ok()) status = StartFile();
    const int64_t rows =
        std::min({demand.rows, most_rows_, 1 + demand.bytes / row_bytes_});
    std::vector<Tensor> columns;
    if (status.ok()) status = Allocate(rows, &columns);
    int64_t row = 0;
    const int64_t start = stream_ ? stream_->offset() : 0,
                  lines = stream_ ? stream_->lines() : 0;
    std::vector<ListedOrigins::Entry> origins;
    origins.reserve(scope().names_rows ? rows : 0);
    while (status.ok() && row < rows &&
           (row == 0 || stream_->offset() - start < demand.bytes)) {
      last_ = {source_.get(), stream_->lines(), stream_->offset()};
      if (scope().names_rows)
        origins.push_back({0, last_.number, last_.offset});
      row += (status = ReadRow(row)).ok();
      if (!status.ok() && !absl::IsOutOfRange(status)) {
        SourceIndex index;
        status = WithOrigin(
            status, Origins(index.List({index.EntryOf(last_)})).Describe());
      }
    }
    if (row > 0) {
      Block& block = out->emplace_back(std::vector<Column>());
      for (Tensor& column : columns) {
        // A view would keep the unused rows too.
        Tensor used = row == rows ? std::move(column) : column.Slice(0, row);
        block.columns().push_back(Column::Stacked(
            row < rows ? Detached(used).value_or(used) : std::move(used)));
      }
      if (scope().names_rows) {
        SourceIndex index;
        index.EntryOf(last_);
        block.origins() = Origins(index.List(std::move(origins)));
      }
      history_.Add({index_, start, lines}, row);
      const int64_t bytes = stream_->offset() - start;
      row_bytes_ = bytes / row + columns.size() * sizeof(tstring);
      metrics::GetTFDataBytesReadCounter(node().def.op())->IncrementBy(bytes);
    }
    most_rows_ = std::clamp<int64_t>(status.ok() ? 2 * most_rows_ : 2 * row, 16,
                                     BlockSizer::kMaxRows);
    if (absl::IsOutOfRange(status)) {
      stream_.reset();
      ++index_;
    } else if (!status.ok() && row < demand.due) {
      GiveError(status, out);
    } else {
      error_ = status;
    }
  }

  absl::Status Save(Saved* saved) override {
    saved->Put("file_index", index_);
    if (!stream_) return absl::OkStatus();
    saved->Put("offset", error_.ok() ? stream_->offset() : last_.offset);
    saved->Put("lines", error_.ok() ? stream_->lines() : last_.number);
    return absl::OkStatus();
  }

  int64_t Rereadable(int64_t rows) override {
    return history_.Rereadable(rows);
  }
  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    const FilePlace place = history_.Before(rows, saved);
    saved->Put("file_index", place.file);
    saved->Put("offset", place.offset);
    saved->Put("lines", place.number);
    return absl::OkStatus();
  }

  absl::Status Restore(const Saved& saved) override {
    const bool open = saved.Has("offset");
    ABSL_ASSIGN_OR_RETURN(
        index_, saved.GetCount("file_index",
                               static_cast<int64_t>(files_.size()) - open));
    if (!open) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const int64_t offset, saved.GetCount("offset"));
    ABSL_RETURN_IF_ERROR(OpenFile());
    stream_->Seek(offset, saved.GetInt("lines").value_or(-1));
    ABSL_RETURN_IF_ERROR(stream_->status());
    return ReadHistory::PassOver(saved, this);
  }

 protected:
  virtual absl::Status StartFile() { return absl::OkStatus(); }
  virtual absl::Status Allocate(int64_t rows, std::vector<Tensor>* columns) = 0;
  virtual absl::Status ReadRow(int64_t row) = 0;
  virtual void AfterError() {}

  std::optional<TextStream> stream_;

 private:
  void GiveError(absl::Status error, Blocks* out) {
    out->push_back(Block::Error(std::move(error)));
    AfterError();
  }

  absl::Status OpenFile() {
    std::unique_ptr<RandomAccessFile> file;
    ABSL_RETURN_IF_ERROR(Env::Default()->NewRandomAccessFile(
        data::TranslateFileName(files_[index_]), &file));
    std::unique_ptr<io::InputStreamInterface> source =
        std::make_unique<io::RandomAccessInputStream>(file.release(),
                                                      /*owns_file=*/true);
    const absl::string_view compression =
        StringsOf(scope().argument("compression_type"))[0];
    auto options = compression == "GZIP"
                       ? io::ZlibCompressionOptions::GZIP()
                       : io::ZlibCompressionOptions::DEFAULT();
    if (scope().Int("buffer_size") > 0)
      options.input_buffer_size = scope().Int("buffer_size");
    const int64_t bytes = options.input_buffer_size;
    if (bytes >= int64_t{kLargeBufferBytes}) {
      ABSL_RETURN_IF_ERROR(CheckRoomFor(CappedProduct(bytes, 3)));
    }
    if (!compression.empty()) {
      options.output_buffer_size = bytes;
      source = std::make_unique<InflatingStream>(std::move(source), options);
    }
    stream_.emplace(std::move(source), bytes);
    source_ = Source::Make(Source::Kind::kLines, files_[index_]);
    return absl::OkStatus();
  }

  const absl::Span<const tstring> files_;
  int64_t index_ = 0;
  // That of a row which is not due yet, and where the last row started.
  absl::Status error_;
  Origin last_ = {nullptr, 0, 0};
  SourcePtr source_;
  ReadHistory history_;
  // It is small while files are short or errors frequent.
  int64_t most_rows_ = 256;
  int64_t row_bytes_ = 1 << 10;  // Of the last rows, with their columns.
};

class TextLines final : public TextFiles {
 public:
  using TextFiles::TextFiles;

 private:
  absl::Status Allocate(int64_t rows, std::vector<Tensor>* columns) override {
    ABSL_ASSIGN_OR_RETURN(columns->emplace_back(),
                          AllocateRows(RowAllocator(), DT_STRING, rows, {}));
    lines_ = static_cast<tstring*>(columns->back().data());
    return absl::OkStatus();
  }

  absl::Status ReadRow(int64_t row) override {
    return stream_->ReadLine(&arena_, lines_ + row);
  }

  StringArena arena_{scope().rows_are_held};
  tstring* lines_ = nullptr;
};

class CsvRecords final : public TextFiles {
 public:
  explicit CsvRecords(const Scope& scope)
      : TextFiles(scope), format_(FormatOf(scope)), parser_(format_) {}

 private:
  static CsvFormat FormatOf(const Scope& scope) {
    const auto indices = [&](const char* argument) {
      const auto* first =
          static_cast<const int64_t*>(scope.argument(argument).data());
      return std::vector<int64_t>(
          first, first + scope.argument(argument).NumElements());
    };
    return {StringsOf(scope.argument("field_delim"))[0][0],
            scope.Int("use_quote_delim") != 0,
            StringsOf(scope.argument("na_value"))[0],
            indices("select_cols"),
            scope.Has("exclude_cols") ? indices("exclude_cols")
                                      : std::vector<int64_t>(),
            scope.arguments("record_defaults")};
  }

  absl::Status StartFile() override {
    if (scope().Int("header") == 0 || parser_.Read(&*stream_, -1).ok())
      return absl::OkStatus();
    // The header is still to be read, unless it was the text that was wrong.
    if (stream_->offset() == 0 && !absl::IsOutOfRange(stream_->status()))
      stream_.reset();
    return absl::InvalidArgumentError("Can't read header of file");
  }

  void AfterError() override {
    if (stream_) stream_->TryAgain();
  }

  absl::Status Allocate(int64_t rows, std::vector<Tensor>* columns) override {
    return parser_.Allocate(rows, columns);
  }

  absl::Status ReadRow(int64_t row) override {
    return parser_.Read(&*stream_, row);
  }

  const CsvFormat format_;
  CsvParser parser_;
};

}  // namespace

const OperatorKind kTextLinesOperator = {"TextLines", Make<TextLines>};
const OperatorKind kCsvOperator = {"Csv", Make<CsvRecords>};

}  // namespace vectorized
}  // namespace tensorflow
