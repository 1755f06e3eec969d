# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_cc_library", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "parse_tensor_op",
    srcs = ["parse_tensor_op.cc"],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/strings",
    ],
    deps = [
        ":serialized_tensor",
        "//tensorflow/core/kernels/vectorized/common:parallel_rows",
        "//tensorflow/core/kernels/vectorized/common:settings",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
    ],
)

vec_kernel_library(
    name = "serialize_tensor_op",
    srcs = ["serialize_tensor_op.cc"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:protos_all_cc",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/strings",
    ],
    deps = [
        ":tensor_wire",
        "//tensorflow/core/kernels/vectorized/common:parallel_rows",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
    ],
)

vec_kernel_library(
    name = "serialized_tensor",
    srcs = ["serialized_tensor.cc"],
    hdrs = ["serialized_tensor.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:lib",
        "//tensorflow/core:protos_all_cc",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        ":tensor_wire",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
    ],
)

vec_cc_library(
    name = "tensor_wire",
    srcs = ["tensor_wire.cc"],
    hdrs = ["tensor_wire.h"],
    deps = ["//tensorflow/core/kernels/vectorized/common:wire"],
)
