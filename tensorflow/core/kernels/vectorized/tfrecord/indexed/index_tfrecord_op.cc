// SPDX-License-Identifier: Apache-2.0
// The kernel that writes the index of a TFRecord file.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/kernels/vectorized/common/settings.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/indexed/indexed_file.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/record_stream.h"
#include "tensorflow/core/platform/env.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Returns the number of records. Nothing is written for a file that is damaged.
absl::StatusOr<int64_t> WriteIndex(const IndexedFile& names) {
  Env* const env = Env::Default();
  if (StartsWithARecord(names.index_path)) {
    return names.Error(absl::InvalidArgumentError(
        "the index would be written over a file of records."));
  }
  uint64_t size;
  std::unique_ptr<RandomAccessFile> file;
  ABSL_RETURN_IF_ERROR(names.Error(env->GetFileSize(names.path, &size)));
  ABSL_RETURN_IF_ERROR(
      names.Error(env->NewRandomAccessFile(names.path, &file)));
  RecordStream stream(
      ByteSource::Create(std::move(file), io::RecordReaderOptions()),
      {GetSettings()->isa, /*buffer_bytes=*/256 << 10, /*offset=*/0});
  std::string text;
  int64_t records = 0;
  for (; static_cast<uint64_t>(stream.offset()) < size; ++records) {
    const int64_t offset = stream.offset();
    absl::Status status = stream.Skip();
    if (absl::IsOutOfRange(status))
      status =
          absl::DataLossError(absl::StrCat("truncated record at ", offset));
    if (absl::IsDataLoss(status) && !StartsWithARecord(names.path))
      return names.NotPlainRecords();
    ABSL_RETURN_IF_ERROR(names.Error(status));
    absl::StrAppend(&text, offset, " ", stream.offset() - offset, "\n");
  }
  ABSL_RETURN_IF_ERROR(
      names.Error(WriteStringToFile(env, names.index_path, text)));
  return records;
}

class IndexTFRecordOp : public OpKernel {
 public:
  explicit IndexTFRecordOp(OpKernelConstruction* ctx) : OpKernel(ctx) {
    OP_REQUIRES_OK(ctx, GetSettings().status());
  }

  void Compute(OpKernelContext* ctx) override {
    const Tensor &path = ctx->input(0), &index_path = ctx->input(1);
    OP_REQUIRES(ctx, path.dims() == 0 && index_path.dims() == 0,
                absl::InvalidArgumentError(absl::StrCat(
                    "Expected one `path` and one `index_path`, got the shapes ",
                    path.shape().DebugString(), " and ",
                    index_path.shape().DebugString(), ".")));
    const IndexedFile names{path.scalar<tstring>()(),
                            index_path.scalar<tstring>()()};
    OP_REQUIRES_VALUE(const int64_t records, ctx, WriteIndex(names));
    ctx->set_output(0, Tensor(records));
  }
};

REGISTER_KERNEL_BUILDER(Name("IndexTFRecordV1000").Device(DEVICE_CPU),
                        IndexTFRecordOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
