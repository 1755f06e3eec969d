# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "adjust_batch_dataset_op",
    srcs = ["adjust_batch_dataset_op.cc"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core/data:name_utils",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/numeric:int128",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
    ],
    deps = [
        ":batch_columns",
        ":dataset_function",
        ":row_count",
        ":unary_dataset",
        "//tensorflow/core/kernels/vectorized/common:checkpoint",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
    ],
)

vec_kernel_library(
    name = "batch_columns",
    srcs = ["batch_columns.cc"],
    hdrs = ["batch_columns.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core/kernels:ragged_tensor_variant",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        "//tensorflow/core/kernels/vectorized/common:column",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
    ],
)

vec_kernel_library(
    name = "dataset_function",
    srcs = ["dataset_function.cc"],
    hdrs = ["dataset_function.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core/data:captured_function",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
    ],
)

vec_kernel_library(
    name = "row_count",
    srcs = ["row_count.cc"],
    hdrs = ["row_count.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/status:status_macros",
    ],
    deps = ["//tensorflow/core/kernels/vectorized/common:dataset_graph"],
)

vec_kernel_library(
    name = "row_filter_dataset_op",
    srcs = ["row_filter_dataset_op.cc"],
    tf_deps = [
        "//tensorflow/core:core_cpu_internal",
        "//tensorflow/core:framework",
        "//tensorflow/core/data:name_utils",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/strings",
    ],
    deps = [
        ":batch_columns",
        ":dataset_function",
        ":unary_dataset",
    ],
)

vec_kernel_library(
    name = "unary_dataset",
    hdrs = ["unary_dataset.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
    ],
)
