# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_cc_library", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_cc_library(
    name = "inflater",
    srcs = ["inflater.cc"],
    hdrs = ["inflater.h"],
    deps = ["@zlib_ng//:inflate"],
)

vec_kernel_library(
    name = "inflating_stream",
    srcs = ["inflating_stream.cc"],
    hdrs = ["inflating_stream.h"],
    tf_deps = [
        "//tensorflow/core:lib",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
    ],
    deps = [":inflater"],
)
