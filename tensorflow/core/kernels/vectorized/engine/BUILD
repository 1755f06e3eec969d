# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

# The tables name rules and operators whose headers they do not otherwise need.
vec_kernel_library(
    name = "engine",
    deps = [
        "//tensorflow/core/kernels/vectorized/engine/operators:operators",
        "//tensorflow/core/kernels/vectorized/engine/ops:ops",
        "//tensorflow/core/kernels/vectorized/engine/plan:plan",
        "//tensorflow/core/kernels/vectorized/engine/program:program",
        "//tensorflow/core/kernels/vectorized/engine/program/rules:loops",
        "//tensorflow/core/kernels/vectorized/engine/program/rules:rules",
        "//tensorflow/core/kernels/vectorized/engine/runtime:runtime",
        "//tensorflow/core/kernels/vectorized/engine/runtime:scheduler",
    ],
)
