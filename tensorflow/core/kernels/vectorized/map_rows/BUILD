# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "map_rows_op",
    srcs = ["map_rows_op.cc"],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
    ],
    deps = ["//tensorflow/core/kernels/vectorized/common:tensor_rows"],
)

vec_kernel_library(
    name = "map_rows_xla_op",
    srcs = ["map_rows_xla_op.cc"],
    tf_deps = [
        "//tensorflow/compiler/tf2xla:xla_compiler",
        "//tensorflow/compiler/tf2xla:xla_op_registry",
        "@com_google_absl//absl/status:status_macros",
        "@xla//xla/hlo/builder:xla_builder",
        "@xla//xla/hlo/builder/lib:constants",
        "@xla//xla/hlo/builder/lib:loops",
    ],
)
