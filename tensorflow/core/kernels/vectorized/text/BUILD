# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "csv",
    srcs = ["csv.cc"],
    hdrs = [
        "csv.h",
        "numbers.h",
    ],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        ":text_stream",
        "//tensorflow/core/kernels/vectorized/common:string_arena",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
    ],
)

vec_kernel_library(
    name = "text_stream",
    srcs = ["text_stream.cc"],
    hdrs = ["text_stream.h"],
    tf_deps = [
        "//tensorflow/core:lib",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/strings",
    ],
    deps = [
        "//tensorflow/core/kernels/vectorized/common:address_space",
        "//tensorflow/core/kernels/vectorized/common:string_arena",
    ],
)
