# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "threads",
    hdrs = ["threads.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:lib",
        "@com_google_absl//absl/status",
    ],
    deps = [":meter"],
)

vec_kernel_library(
    name = "meter",
    srcs = ["meter.cc"],
    hdrs = [
        "meter.h",
        "trace.h",
    ],
    tf_deps = [
        "//tensorflow/core/profiler/lib:traceme",
        "@com_google_absl//absl/strings",
    ],
)
