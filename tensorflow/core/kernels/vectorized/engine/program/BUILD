# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "EIGEN", "vec_cc_library", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "program",
    srcs = [
        "compile.cc",
        "components.cc",
        "failures.cc",
        "frame.cc",
        "frame_runner.cc",
        "kernel_call.cc",
        "liveness.cc",
        "loop_analysis.cc",
        "loop_runner.cc",
        "op_table.cc",
        "program_cache.cc",
        "program_instance.cc",
        "row_interpreter.cc",
        "step_order.cc",
    ],
    tf_deps = [
        "//tensorflow/core:core_cpu_internal",
        "//tensorflow/core:framework",
        "//tensorflow/core:graph",
        "//tensorflow/core:lib",
        "//tensorflow/core:protos_all_cc",
        "//tensorflow/core/common_runtime:optimize_function_graph_utils",
        "//tensorflow/core/grappler:grappler_item",
        "//tensorflow/core/kernels:tensor_list",
        "//tensorflow/core/grappler/optimizers:meta_optimizer",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/base:no_destructor",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/time",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        ":headers",
        ":one_thread_device",
        "//tensorflow/core/kernels/vectorized/common:message_text",
        "//tensorflow/core/kernels/vectorized/common:parallel_rows",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
        "//tensorflow/core/kernels/vectorized/engine/measure:meter",
        "//tensorflow/core/kernels/vectorized/engine/measure:op_threads",
        "//tensorflow/core/kernels/vectorized/engine/program/deferred",
        "//tensorflow/core/kernels/vectorized/engine/program/rules:headers",
    ],
)

vec_kernel_library(
    name = "headers",
    hdrs = [
        "compile.h",
        "components.h",
        "failures.h",
        "frame.h",
        "kernel_call.h",
        "liveness.h",
        "loop_analysis.h",
        "loop_runner.h",
        "op_table.h",
        "program.h",
        "program_cache.h",
        "row_interpreter.h",
        "step_order.h",
    ],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:graph",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/time",
        "@com_google_absl//absl/types:span",
    ],
    deps = ["//tensorflow/core/kernels/vectorized/common:block"],
)

vec_cc_library(
    name = "one_thread_device",
    srcs = ["one_thread_device.cc"],
    hdrs = ["one_thread_device.h"],
    copts = ["-DEIGEN_USE_THREADS"],
    deps = [EIGEN],
)
