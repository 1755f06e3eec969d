# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_cc_library", "vec_cc_test", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "address_space",
    srcs = ["address_space.cc"],
    hdrs = ["address_space.h"],
    tf_deps = [
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/strings",
    ],
)

vec_kernel_library(
    name = "block",
    srcs = [
        "batch_buffers.cc",
        "block.cc",
        "origins.cc",
    ],
    hdrs = [
        "batch_buffers.h",
        "block.h",
        "file_place.h",
        "origins.h",
    ],
    tf_deps = [
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        ":column",
        ":message_text",
        ":tensor_rows",
    ],
)

vec_kernel_library(
    name = "message_text",
    srcs = ["message_text.cc"],
    hdrs = ["message_text.h"],
    tf_deps = [
        "@com_google_absl//absl/strings",
        "@com_google_protobuf//third_party/utf8_range",
    ],
)

vec_kernel_library(
    name = "block_iterator",
    hdrs = ["block_iterator.h"],
    tf_deps = ["//tensorflow/core:framework"],
    deps = [
        ":block",
        ":string_arena",
    ],
)

vec_kernel_library(
    name = "checkpoint",
    srcs = ["checkpoint.cc"],
    hdrs = ["checkpoint.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

vec_kernel_library(
    name = "column",
    srcs = ["column.cc"],
    hdrs = ["column.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        ":packing",
        ":tensor_rows",
    ],
)

vec_cc_test(
    name = "column_test",
    srcs = ["column_test.cc"],
    tf_deps = [
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/log:check",
    ],
    deps = [
        ":block",
        ":column",
    ],
)

vec_kernel_library(
    name = "dataset_graph",
    srcs = ["dataset_graph.cc"],
    hdrs = ["dataset_graph.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:graph",
        "//tensorflow/core:protos_all_cc",
        "//tensorflow/core/data:serialization_utils",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

vec_cc_library(
    name = "isa",
    hdrs = ["isa.h"],
)

vec_kernel_library(
    name = "parallel_rows",
    srcs = ["parallel_rows.cc"],
    hdrs = ["parallel_rows.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:lib",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/synchronization",
    ],
)

vec_kernel_library(
    name = "settings",
    srcs = ["settings.cc"],
    hdrs = ["settings.h"],
    tf_deps = [
        "@com_google_absl//absl/base:no_destructor",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
    deps = [":isa"],
)

vec_kernel_library(
    name = "tensor_rows",
    srcs = [
        "row_allocator.cc",
        "tensor_rows.cc",
    ],
    hdrs = ["tensor_rows.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core/common_runtime:dma_helper",
        "//tensorflow/core/kernels:ragged_tensor_variant",
        "//tensorflow/core/kernels:tensor_list",
        "//tensorflow/core/kernels/data:optional_ops_util",
        "@com_google_absl//absl/log:check",
        "@com_google_absl//absl/numeric:bits",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        ":large_buffers",
        ":string_arena",
    ],
)

vec_cc_library(
    name = "large_buffers",
    srcs = ["large_buffers.cc"],
    hdrs = ["large_buffers.h"],
)

vec_cc_library(
    name = "wire",
    hdrs = ["wire.h"],
)

vec_kernel_library(
    name = "packing",
    hdrs = ["packing.h"],
    tf_deps = ["@com_google_absl//absl/types:span"],
)

vec_kernel_library(
    name = "string_arena",
    hdrs = ["string_arena.h"],
    tf_deps = [
        "//tensorflow/core:lib",
        "@com_google_absl//absl/strings",
    ],
    deps = [":address_space"],
)
