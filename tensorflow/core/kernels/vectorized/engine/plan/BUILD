# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "plan",
    srcs = [
        "dataset_table.cc",
        "example_function.cc",
        "functions.cc",
        "inner_nodes.cc",
        "lower.cc",
        "pipeline_graph.cc",
        "plan_graph.cc",
        "planner.cc",
        "seeds.cc",
        "verdicts.cc",
    ],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:protos_all_cc",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        ":headers",
        "//tensorflow/core/kernels/vectorized/common:dataset_graph",
        "//tensorflow/core/kernels/vectorized/common:settings",
        "//tensorflow/core/kernels/vectorized/engine/plan/passes",
    ],
)

vec_kernel_library(
    name = "headers",
    hdrs = [
        "dataset_table.h",
        "example_function.h",
        "functions.h",
        "inner_nodes.h",
        "lower.h",
        "operator_kinds.h",
        "pipeline_graph.h",
        "plan.h",
        "plan_graph.h",
        "planner.h",
        "seeds.h",
        "verdicts.h",
    ],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        "//tensorflow/core/kernels/vectorized/common:dataset_graph",
        "//tensorflow/core/kernels/vectorized/engine/measure:meter",
        "//tensorflow/core/kernels/vectorized/engine/program:headers",
    ],
)
