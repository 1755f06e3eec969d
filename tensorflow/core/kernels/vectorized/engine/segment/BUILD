# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "segment",
    srcs = [
        "assemble.cc",
        "format1.cc",
        "format2.cc",
        "metered_dataset.cc",
        "segment.cc",
        "stock_reader.cc",
        "stock_resources.cc",
        "stored_shards.cc",
    ],
    hdrs = [
        "assemble.h",
        "format1.h",
        "format2.h",
        "metered_dataset.h",
        "segment.h",
        "stand_in_dataset.h",
    ],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core/data:dataset_utils",
        "//tensorflow/core/data:snapshot_utils",
        "//tensorflow/core/data:utils",
        "//tensorflow/core:protos_all_cc",
        "//tensorflow/core/kernels/data:cache_ops",
        "//tensorflow/core/kernels/data:shuffle_dataset_op",
        "//tensorflow/core/kernels/data:window_dataset",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/base:no_destructor",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/strings:cord",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        "//tensorflow/core/kernels/vectorized/common:block_iterator",
        "//tensorflow/core/kernels/vectorized/common:checkpoint",
        "//tensorflow/core/kernels/vectorized/common:dataset_graph",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
        "//tensorflow/core/kernels/vectorized/engine/measure:threads",
        "//tensorflow/core/kernels/vectorized/engine/operators:headers",
        "//tensorflow/core/kernels/vectorized/engine/plan/passes",
        "//tensorflow/core/kernels/vectorized/engine/program:headers",
        "//tensorflow/core/kernels/vectorized/engine/runtime:headers",
    ],
)
