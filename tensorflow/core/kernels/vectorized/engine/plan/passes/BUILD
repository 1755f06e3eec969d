# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "passes",
    srcs = [
        "construction.cc",
        "defer_dataset_elements.cc",
        "inline_captured_datasets.cc",
        "passes.cc",
    ],
    hdrs = [
        "construction.h",
        "passes.h",
    ],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:protos_all_cc",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/strings",
    ],
    deps = [
        "//tensorflow/core/kernels/vectorized/engine/plan:headers",
        "//tensorflow/core/kernels/vectorized/engine/program:headers",
    ],
)
