# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

# The tables name rules and operators whose headers they do not otherwise need.
vec_kernel_library(
    name = "engine",
    deps = [
        "//tensorflow/core/kernels/vectorized/engine/operators",
        "//tensorflow/core/kernels/vectorized/engine/ops",
        "//tensorflow/core/kernels/vectorized/engine/plan",
        "//tensorflow/core/kernels/vectorized/engine/program",
        "//tensorflow/core/kernels/vectorized/engine/program/rules",
        "//tensorflow/core/kernels/vectorized/engine/program/rules:loops",
        "//tensorflow/core/kernels/vectorized/engine/runtime",
        "//tensorflow/core/kernels/vectorized/engine/runtime:work_queue",
    ],
)

test_suite(
    name = "tests",
    tests = [
        "//tensorflow/core/kernels/vectorized/engine/operators:operators_test",
        "//tensorflow/core/kernels/vectorized/engine/runtime:cpu_quota_test",
        "//tensorflow/core/kernels/vectorized/engine/runtime:work_queue_test",
    ],
)
