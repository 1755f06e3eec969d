// SPDX-License-Identifier: Apache-2.0
// Faster kernels for the stock ops that parse tf.Examples.

#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/framework/metrics.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/kernels/vectorized/common/settings.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/example/example_decoder.h"
#include "tensorflow/core/util/example_proto_fast_parsing.h"
#include "tensorflow/core/util/example_proto_helper.h"

namespace tensorflow {
namespace vectorized {
namespace {

using Config = example::FastParseExampleConfig;
using Keys = std::vector<absl::string_view>;

// Stock's messages are kept, since programs and tests match on them.
template <typename... Args>
absl::Status Invalid(const Args&... args) {
  return absl::InvalidArgumentError(absl::StrCat(args...));
}

absl::Status CheckCount(absl::string_view equation, size_t got,
                        size_t expected) {
  if (got == expected) return absl::OkStatus();
  return Invalid("Expected ", equation, " but got: ", got, " vs. ", expected);
}

absl::Status CheckDefault(int d, const Config::Dense& dense) {
  const Tensor& value = dense.default_value;
  if (dense.variable_length && value.NumElements() != 1) {
    return Invalid("dense_shape[", d,
                   "] is a variable length shape: ", dense.shape.DebugString(),
                   ", therefore def_value[", d,
                   "] must contain a single element (the padding element).  ",
                   "But its shape is: ", value.shape().DebugString());
  }
  if (!dense.variable_length && value.NumElements() > 0 &&
      !dense.shape.IsCompatibleWith(value.shape())) {
    return Invalid("def_value[", d,
                   "].shape() == ", value.shape().DebugString(),
                   " is not compatible with dense_shapes_[", d,
                   "] == ", dense.shape.DebugString());
  }
  return absl::OkStatus();
}

// Adds the features that the attributes of all three ops describe.
template <typename Attrs>
absl::Status AddFeatures(OpKernelContext* ctx, const Attrs& attrs,
                         const Keys& dense, const Keys& sparse,
                         Config* config) {
  ABSL_RETURN_IF_ERROR(CheckCount("len(dense_keys) == len(dense_types)",
                                  dense.size(), attrs.dense_types.size()));
  ABSL_RETURN_IF_ERROR(CheckCount("len(sparse_keys) == num_sparse",
                                  sparse.size(), attrs.sparse_types.size()));
  OpInputList defaults;
  ABSL_RETURN_IF_ERROR(ctx->input_list("dense_defaults", &defaults));
  config->dense.reserve(dense.size());
  for (size_t d = 0; d < dense.size(); ++d) {
    ABSL_RETURN_IF_ERROR(CheckDefault(
        d, config->dense.emplace_back(dense[d], attrs.dense_types[d],
                                      attrs.dense_shapes[d], defaults[d],
                                      attrs.variable_length[d],
                                      attrs.elements_per_stride[d])));
  }
  for (size_t d = 0; d < sparse.size(); ++d) {
    config->sparse.emplace_back(sparse[d], attrs.sparse_types[d]);
  }
  return absl::OkStatus();
}

// Stock's parser allocates fixed-length features unchecked, and divides by the
// size of a sequence's step.
absl::Status CheckSizes(const Config& config, const DecodeOptions& options,
                        int64_t rows) {
  for (const Config::Dense& dense : config.dense) {
    TensorShape shape;
    if (!dense.variable_length && dense.shape.AsTensorShape(&shape)) {
      const absl::Status status =
          AllocateRows(options.allocator, dense.dtype, rows, shape).status();
      if (status.ok()) continue;
      return absl::Status(
          status.code(),
          absl::StrCat("Key: ", absl::string_view(dense.feature_name), ".  ",
                       status.message()));
    }
    if (dense.elements_per_stride == 0) {
      return Invalid(
          "Key: ", absl::string_view(dense.feature_name),
          ".  Expected each step of a sequence to have values, got the shape ",
          dense.shape.DebugString());
    }
  }
  return absl::OkStatus();
}

absl::Status Parse(OpKernelContext* ctx, const Config& config,
                   const Tensor& serialized, absl::Span<const tstring> names,
                   bool usual_only = false) {
  const DecodeOptions options{GetSettings()->isa, ctx->get_allocator({}),
                              ctx->device()->tensorflow_cpu_worker_threads(),
                              /*single=*/serialized.dims() == 0};
  const absl::Span<const tstring> records = StringsOf(serialized);
  example::Result result;
  if (!DecodeExamples(config, records, options, &result)) {
    if (usual_only) return Invalid("A record has an unusual encoding.");
    ABSL_RETURN_IF_ERROR(CheckSizes(config, options, records.size()));
    ABSL_RETURN_IF_ERROR(
        options.single
            ? example::FastParseSingleExample(config, records[0], &result)
            : example::FastParseExample(config, records, names,
                                        options.workers->workers, &result));
  }
  // All three ops list their outputs in this order.
  int output = 0;
  for (std::vector<Tensor>* list :
       {&result.sparse_indices, &result.sparse_values, &result.sparse_shapes,
        &result.dense_values, &result.ragged_values, &result.ragged_splits}) {
    for (Tensor& tensor : *list) ctx->set_output(output++, std::move(tensor));
  }
  return absl::OkStatus();
}

class FastParseExampleOp : public OpKernel {
 public:
  explicit FastParseExampleOp(OpKernelConstruction* ctx)
      : OpKernel(ctx), v2_(type_string() == "ParseExampleV2") {
    OP_REQUIRES_OK(ctx, GetSettings().status());
    OP_REQUIRES_OK(ctx, attrs_.Init(ctx, v2_ ? 2 : 1));
    metrics::RecordParseDenseFeature(attrs_.dense_types.size());
    metrics::RecordParseSparseFeature(attrs_.sparse_types.size());
    metrics::RecordParseRaggedFeature(attrs_.ragged_value_types.size());
  }

  void Compute(OpKernelContext* ctx) override { OP_REQUIRES_OK(ctx, Run(ctx)); }

 private:
  // One op takes a tensor of keys, and the other a list of scalars.
  absl::StatusOr<Keys> ReadKeys(OpKernelContext* ctx,
                                absl::string_view name) const {
    OpInputList tensors;
    ABSL_RETURN_IF_ERROR(ctx->input_list(name, &tensors));
    Keys keys;
    for (const Tensor& tensor : tensors) {
      const absl::Span<const tstring> strings = StringsOf(tensor);
      if (!v2_ && strings.size() != 1) {
        return Invalid(
            "Expected each of ", name,
            " to be a scalar, got shape: ", tensor.shape().DebugString());
      }
      keys.insert(keys.end(), strings.begin(), strings.end());
    }
    return keys;
  }

  absl::Status Run(OpKernelContext* ctx) const {
    const Tensor& serialized = ctx->input(0);
    const Tensor& names = ctx->input(1);
    if (serialized.dims() > 1 || (!v2_ && serialized.dims() == 0)) {
      return Invalid("Expected serialized to be a ", v2_ ? "scalar or " : "",
                     "vector, got shape: ", serialized.shape().DebugString());
    }
    if (names.NumElements() > 0 && names.shape() != serialized.shape()) {
      return Invalid(
          "Expected names have the same shape as serialized: name.shape=",
          names.shape().DebugString(),
          ", serialized.shape=", serialized.shape().DebugString());
    }
    ABSL_ASSIGN_OR_RETURN(const Keys dense, ReadKeys(ctx, "dense_keys"));
    ABSL_ASSIGN_OR_RETURN(const Keys sparse, ReadKeys(ctx, "sparse_keys"));
    Config config;
    ABSL_RETURN_IF_ERROR(AddFeatures(ctx, attrs_, dense, sparse, &config));
    if (v2_) {
      ABSL_ASSIGN_OR_RETURN(const Keys ragged, ReadKeys(ctx, "ragged_keys"));
      ABSL_RETURN_IF_ERROR(
          CheckCount("len(ragged_keys) == len(ragged_value_types)",
                     ragged.size(), attrs_.ragged_value_types.size()));
      for (size_t d = 0; d < ragged.size(); ++d) {
        config.ragged.emplace_back(ragged[d], attrs_.ragged_value_types[d],
                                   attrs_.ragged_split_types[d]);
      }
    }
    return Parse(ctx, config, serialized, StringsOf(names), usual_only_);
  }

  const bool v2_;
  // Set by `vectorize`, which then parses each record on its own.
  const bool usual_only_ = def().attr().contains("_usual_encoding_only");
  ParseExampleAttrs attrs_;
};

class FastParseSingleExampleOp : public OpKernel {
 public:
  explicit FastParseSingleExampleOp(OpKernelConstruction* ctx) : OpKernel(ctx) {
    OP_REQUIRES_OK(ctx, GetSettings().status());
    OP_REQUIRES_OK(ctx, attrs_.Init(ctx));
    dense_.assign(attrs_.dense_keys.begin(), attrs_.dense_keys.end());
    sparse_.assign(attrs_.sparse_keys.begin(), attrs_.sparse_keys.end());
    metrics::RecordParseDenseFeature(dense_.size());
    metrics::RecordParseSparseFeature(sparse_.size());
  }

  void Compute(OpKernelContext* ctx) override {
    const Tensor& serialized = ctx->input(0);
    OP_REQUIRES(ctx, serialized.dims() == 0,
                Invalid("Expected serialized to be a scalar, got shape: ",
                        serialized.shape().DebugString()));
    Config config;
    OP_REQUIRES_OK(ctx, AddFeatures(ctx, attrs_, dense_, sparse_, &config));
    OP_REQUIRES_OK(ctx, Parse(ctx, config, serialized, {}));
  }

 private:
  ParseSingleExampleAttrs attrs_;
  Keys dense_;
  Keys sparse_;
};

REGISTER_KERNEL_BUILDER(
    Name("ParseExample").Device(DEVICE_CPU).Priority(FastKernelPriority()),
    FastParseExampleOp);
REGISTER_KERNEL_BUILDER(
    Name("ParseExampleV2").Device(DEVICE_CPU).Priority(FastKernelPriority()),
    FastParseExampleOp);
REGISTER_KERNEL_BUILDER(Name("ParseSingleExample")
                            .Device(DEVICE_CPU)
                            .Priority(FastKernelPriority()),
                        FastParseSingleExampleOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
