# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_cc_library", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "rules",
    srcs = [
        "batched.cc",
        "elementwise.cc",
        "movement.cc",
        "parsing.cc",
        "random.cc",
        "rule.cc",
    ],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:lib",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        ":headers",
        ":loops",
        "//tensorflow/core/kernels/vectorized/common:settings",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
        "//tensorflow/core/kernels/vectorized/engine/program:headers",
    ],
)

vec_cc_library(
    name = "loops",
    srcs = ["loops.cc"],
    hdrs = ["loops.h"],
    copts = ["-O3"],
)

vec_kernel_library(
    name = "headers",
    hdrs = [
        "rule.h",
        "rules.h",
    ],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        "//tensorflow/core/kernels/vectorized/common:column",
        "//tensorflow/core/kernels/vectorized/engine/program:headers",
    ],
)
