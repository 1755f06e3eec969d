# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "measure",
    srcs = [
        "measurement.cc",
        "metered_dataset.cc",
    ],
    hdrs = [
        "measurement.h",
        "metered_dataset.h",
        "threads.h",
    ],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:lib",
        "@com_google_absl//absl/base:no_destructor",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
    ],
    deps = [
        ":meter",
        "//tensorflow/core/kernels/vectorized/engine/plan:headers",
        "//tensorflow/core/kernels/vectorized/engine/runtime:headers",
    ],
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
