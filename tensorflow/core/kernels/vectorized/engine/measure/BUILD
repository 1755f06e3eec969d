# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "EIGEN", "vec_cc_library", "vec_kernel_library")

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
        "@com_google_absl//absl/base:core_headers",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
    ],
)

vec_kernel_library(
    name = "op_threads",
    hdrs = ["op_threads.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:lib",
        "@com_google_absl//absl/base",
    ],
    deps = [
        ":eigen_device",
        ":meter",
    ],
)

vec_cc_library(
    name = "eigen_device",
    srcs = ["eigen_device.cc"],
    hdrs = ["eigen_device.h"],
    copts = ["-DEIGEN_USE_THREADS"],
    deps = [EIGEN],
)
