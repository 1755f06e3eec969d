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
