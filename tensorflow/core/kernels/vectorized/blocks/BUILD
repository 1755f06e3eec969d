# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_cc_library", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "block_batch_op",
    srcs = ["block_batch_op.cc"],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
    ],
    deps = [":stand_in_dataset"],
)

vec_kernel_library(
    name = "block_flat_map_op",
    srcs = ["block_flat_map_op.cc"],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
    ],
    deps = [
        ":shared_function",
        ":stand_in_dataset",
        "//tensorflow/core/kernels/vectorized/common:checkpoint",
    ],
)

vec_kernel_library(
    name = "block_run_op",
    srcs = ["block_run_op.cc"],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/status:status_macros",
    ],
    deps = [
        ":run_iterator",
        ":stage",
        ":stand_in_dataset",
    ],
)

vec_kernel_library(
    name = "block_source_ops",
    srcs = ["block_source_ops.cc"],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/numeric:int128",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/synchronization",
    ],
    deps = [
        ":seed_generators",
        ":shuffle_order",
        ":stand_in_dataset",
        "//tensorflow/core/kernels/vectorized/common:checkpoint",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
    ],
)

vec_cc_library(
    name = "planner",
    srcs = ["planner.cc"],
    hdrs = ["planner.h"],
)

vec_kernel_library(
    name = "read_ahead",
    srcs = ["read_ahead.cc"],
    hdrs = ["read_ahead.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/container:node_hash_map",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/strings",
    ],
    deps = ["//tensorflow/core/kernels/vectorized/common:dataset_graph"],
)

vec_kernel_library(
    name = "rewrite",
    srcs = ["rewrite.cc"],
    hdrs = ["rewrite.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:protos_all_cc",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
    deps = [
        ":read_ahead",
        ":stage_attrs",
        "//tensorflow/core/kernels/vectorized/common:dataset_graph",
    ],
)

vec_kernel_library(
    name = "run_iterator",
    srcs = ["run_iterator.cc"],
    hdrs = ["run_iterator.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:lib",
        "//tensorflow/core/data:dataset_utils",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/synchronization",
    ],
    deps = [
        ":planner",
        ":seed_generators",
        ":stage",
        ":stand_in_dataset",
        ":task",
        "//tensorflow/core/kernels/vectorized/common:block_iterator",
        "//tensorflow/core/kernels/vectorized/common:checkpoint",
    ],
)

vec_kernel_library(
    name = "seed_generators",
    hdrs = ["seed_generators.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core/kernels/data:random_seed_ops",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
    ],
    deps = ["//tensorflow/core/kernels/vectorized/common:dataset_function"],
)

vec_kernel_library(
    name = "shared_function",
    srcs = ["shared_function.cc"],
    hdrs = ["shared_function.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/base:call_once",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
    ],
    deps = ["//tensorflow/core/kernels/vectorized/common:dataset_function"],
)

vec_kernel_library(
    name = "shuffle_order",
    hdrs = ["shuffle_order.h"],
    tf_deps = ["//tensorflow/core:lib"],
)

vec_kernel_library(
    name = "stage",
    srcs = ["stage.cc"],
    hdrs = ["stage.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:protos_all_cc",
        "@com_google_absl//absl/log:log",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        ":shared_function",
        ":stage_attrs",
        "//tensorflow/core/kernels/vectorized/common:block",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
    ],
)

vec_cc_library(
    name = "stage_attrs",
    hdrs = ["stage_attrs.h"],
)

vec_kernel_library(
    name = "stand_in_dataset",
    hdrs = ["stand_in_dataset.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core/data:name_utils",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
    ],
    deps = [
        "//tensorflow/core/kernels/vectorized/common:block_iterator",
        "//tensorflow/core/kernels/vectorized/common:unary_dataset",
    ],
)

vec_kernel_library(
    name = "tape",
    srcs = ["tape.cc"],
    hdrs = ["tape.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
    ],
    deps = ["//tensorflow/core/kernels/vectorized/common:block"],
)

vec_kernel_library(
    name = "task",
    srcs = ["task.cc"],
    hdrs = ["task.h"],
    tf_deps = ["@com_google_absl//absl/types:span"],
    deps = [
        ":planner",
        ":stage",
        ":tape",
        "//tensorflow/core/kernels/vectorized/common:block",
    ],
)

vec_kernel_library(
    name = "vectorized_dataset_op",
    srcs = ["vectorized_dataset_op.cc"],
    tf_deps = [
        "//tensorflow/core:core_cpu_internal",
        "//tensorflow/core:framework",
        "//tensorflow/core/data:dataset_utils",
        "@com_google_absl//absl/base:call_once",
        "@com_google_absl//absl/log:log",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
    ],
    deps = [
        ":rewrite",
        ":stand_in_dataset",
        "//tensorflow/core/kernels/vectorized/common:dataset_graph",
    ],
)
