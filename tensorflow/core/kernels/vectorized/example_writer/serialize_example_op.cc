// SPDX-License-Identifier: Apache-2.0
// The kernel that serializes the rows of some tensors as tf.train.Examples.

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/kernels/vectorized/common/address_space.h"
#include "tensorflow/core/kernels/vectorized/common/parallel_rows.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/common/wire.h"
#include "tensorflow/core/kernels/vectorized/example_writer/feature_codec.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr int64_t kNanosecondsToWriteFeature = 15;

// The values of one feature, divided among the Examples.
class FeatureRows {
 public:
  static absl::StatusOr<FeatureRows> Dense(const Tensor& values,
                                           int batch_dims) {
    if (values.dims() < batch_dims) {
      return absl::InvalidArgumentError(absl::StrCat(
          "expected a rank of at least ", batch_dims,
          ", for the batch, got the shape ", values.shape().DebugString()));
    }
    FeatureRows rows(values);
    for (int i = 0; i < batch_dims; ++i) {
      ABSL_RETURN_IF_ERROR(rows.batch_.AddDimWithStatus(values.dim_size(i)));
    }
    rows.step_ =
        values.NumElements() / std::max<int64_t>(rows.batch_.num_elements(), 1);
    return rows;
  }

  static absl::StatusOr<FeatureRows> Ragged(const Tensor& values,
                                            const Tensor& splits) {
    const auto* first = static_cast<const int64_t*>(splits.data());
    const int64_t count = splits.NumElements();
    if (values.dims() == 0 || splits.dims() != 1 || count == 0 ||
        first[0] != 0 || first[count - 1] != values.dim_size(0) ||
        !std::is_sorted(first, first + count)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "expected row splits that rise from 0 to the number of values, got ",
          splits.SummarizeValue(10), " for values of the shape ",
          values.shape().DebugString()));
    }
    FeatureRows rows(values);
    rows.batch_ = TensorShape({count - 1});
    rows.step_ = RowScalars(values);
    rows.splits_ = splits;
    return rows;
  }

  // A list has no gaps, so the indices must say no more than its order does.
  static absl::StatusOr<FeatureRows> Sparse(const Tensor& values,
                                            const Tensor& indices,
                                            const Tensor& shape,
                                            int batch_dims) {
    const int64_t rank = batch_dims + 1, count = values.NumElements();
    if (values.dims() != 1 || shape.shape() != TensorShape({rank}) ||
        indices.shape() != TensorShape({count, rank})) {
      return absl::InvalidArgumentError(absl::StrCat(
          "expected a sparse tensor of rank ", rank, ", got the dense shape [",
          shape.SummarizeValue(10), "], with indices of the shape ",
          indices.shape().DebugString(), " and values of the shape ",
          values.shape().DebugString()));
    }
    FeatureRows rows(values);
    if (batch_dims > 0) {
      ABSL_RETURN_IF_ERROR(rows.batch_.AddDimWithStatus(
          *static_cast<const int64_t*>(shape.data())));
    }
    const int64_t size = rows.batch_.num_elements();
    ABSL_ASSIGN_OR_RETURN(
        rows.splits_,
        AllocateRows(cpu_allocator(), DT_INT64,
                     std::min(size, int64_t{1} << 56) + 1, TensorShape()));
    auto* const splits = static_cast<int64_t*>(rows.splits_.data());
    const auto* index = static_cast<const int64_t*>(indices.data());
    int64_t next = splits[0] = 0;
    for (int64_t row = 0; row < size; splits[++row] = next) {
      while (next < count && (batch_dims == 0 || index[0] == row) &&
             index[batch_dims] == next - splits[row]) {
        ++next;
        index += rank;
      }
    }
    if (next == count) return rows;
    return absl::InvalidArgumentError(absl::StrCat(
        "expected the values of each Example at the places 0, 1, 2 and so on, "
        "in order and within the shape, got the index [",
        absl::StrJoin(index, index + rank, ", "),
        "]. To keep gaps, write the indices as a feature of their own"));
  }

  const TensorShape& batch() const { return batch_; }

  void Give(int64_t row, int feature, ExampleEncoder* encoder) const {
    const auto* splits = static_cast<const int64_t*>(splits_.data());
    const int64_t begin = splits ? splits[row] : row;
    const int64_t end = splits ? splits[row + 1] : row + 1;
    encoder->Set(feature, values_ + begin * step_ * width_,
                 (end - begin) * step_);
  }

 private:
  explicit FeatureRows(const Tensor& values)
      : values_(static_cast<const char*>(values.data())),
        width_(ScalarWidth(values.dtype())) {}

  const char* values_;
  int64_t width_;
  TensorShape batch_;
  // An Example has one step of so many values, or those between two splits.
  int64_t step_ = 1;
  Tensor splits_;
};

class SerializeExampleOp : public OpKernel {
 public:
  explicit SerializeExampleOp(OpKernelConstruction* ctx) : OpKernel(ctx) {
    DataTypeVector types;
    OP_REQUIRES_OK(ctx, ctx->GetAttr("Tvalues", &types));
    OP_REQUIRES_OK(ctx, ctx->GetAttr("keys", &keys_));
    OP_REQUIRES_OK(ctx, ctx->GetAttr("num_ragged", &ragged_));
    OP_REQUIRES_OK(ctx, ctx->GetAttr("num_sparse", &sparse_));
    OP_REQUIRES_OK(ctx, ctx->GetAttr("batch_dims", &batch_dims_));
    const absl::flat_hash_set<absl::string_view> distinct(keys_.begin(),
                                                          keys_.end());
    OP_REQUIRES(ctx,
                keys_.size() == types.size() && distinct.size() == types.size(),
                absl::InvalidArgumentError(absl::StrCat(
                    "SerializeExample: expected ", types.size(),
                    " different keys, one for each tensor of values.")));
    dense_ = static_cast<int>(types.size()) - ragged_ - sparse_;
    OP_REQUIRES(ctx,
                dense_ >= 0 && (ragged_ == 0 || batch_dims_ == 1) &&
                    (sparse_ == 0 || batch_dims_ <= 1),
                absl::InvalidArgumentError(
                    "SerializeExample: a ragged or sparse feature needs "
                    "values, and a `batch_dims` of 1, or of 0 if sparse."));
    for (size_t i = 0; i < types.size(); ++i)
      features_.push_back({keys_[i], FeatureCodec(types[i])});
  }

  void Compute(OpKernelContext* ctx) override {
    OP_REQUIRES_VALUE(const std::vector<FeatureRows> features, ctx,
                      DivideAll(ctx));
    OP_REQUIRES_VALUE(
        Tensor result, ctx,
        AllocateTensor(ctx->get_allocator(ctx->output_alloc_attr(0)), DT_STRING,
                       features[0].batch()));
    const int64_t rows = result.NumElements();
    int64_t nanoseconds = rows * features.size() * kNanosecondsToWriteFeature;
    for (size_t i = 0; i < features.size(); ++i)
      nanoseconds += ctx->input(i).NumElements();
    auto* const out = static_cast<tstring*>(result.data());
    OP_REQUIRES_OK(
        ctx, ForRowRanges(ctx->device()->tensorflow_cpu_worker_threads(), rows,
                          nanoseconds, [&](int64_t begin, int64_t end) {
                            return Encode(features, begin, end, out);
                          }));
    ctx->set_output(0, std::move(result));
  }

 private:
  absl::StatusOr<FeatureRows> Divide(OpKernelContext* ctx, int feature) const {
    const Tensor& values = ctx->input(feature);
    if (feature < dense_) return FeatureRows::Dense(values, batch_dims_);
    // The row splits and the indices come in the order of their values.
    const int partition = keys_.size() + feature - dense_;
    return feature < dense_ + ragged_
               ? FeatureRows::Ragged(values, ctx->input(partition))
               : FeatureRows::Sparse(values, ctx->input(partition),
                                     ctx->input(partition + sparse_),
                                     batch_dims_);
  }

  absl::StatusOr<std::vector<FeatureRows>> DivideAll(
      OpKernelContext* ctx) const {
    std::vector<FeatureRows> features;
    for (const std::string& key : keys_) {
      absl::StatusOr<FeatureRows> rows = Divide(ctx, features.size());
      if (rows.ok() && !features.empty() &&
          rows->batch() != features[0].batch()) {
        rows = absl::InvalidArgumentError(absl::StrCat(
            "expected a batch of ", features[0].batch().DebugString(), " as '",
            keys_[0], "' has, got one of ", rows->batch().DebugString()));
      }
      if (!rows.ok()) {
        return absl::Status(rows.status().code(),
                            absl::StrCat("SerializeExample, feature '", key,
                                         "': ", rows.status().message(), "."));
      }
      features.push_back(*std::move(rows));
    }
    return features;
  }

  absl::Status Encode(const std::vector<FeatureRows>& features, int64_t begin,
                      int64_t end, tstring* out) const {
    ExampleEncoder encoder(features_);
    for (int64_t row = begin; row < end; ++row) {
      for (size_t i = 0; i < features.size(); ++i)
        features[i].Give(row, i, &encoder);
      const size_t size = encoder.Measure();
      if (size > kMaxMessageBytes) {
        return absl::InvalidArgumentError(absl::StrCat(
            "SerializeExample, row ", row,
            ": expected an Example of under 2 GiB, got ", size, " bytes."));
      }
      if (size >= kLargeBufferBytes) {
        ABSL_RETURN_IF_ERROR(CheckRoomFor(size));
      }
      out[row].resize_uninitialized(size);
      encoder.Write(out[row].mdata());
    }
    return absl::OkStatus();
  }

  std::vector<std::string> keys_;
  std::vector<ExampleEncoder::Feature> features_;
  // How many features there are of each kind, which come in this order.
  int dense_, ragged_, sparse_;
  int batch_dims_;
};

REGISTER_KERNEL_BUILDER(Name("SerializeExampleV1000").Device(DEVICE_CPU),
                        SerializeExampleOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
