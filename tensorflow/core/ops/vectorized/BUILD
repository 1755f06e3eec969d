# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_kernel_library", "vec_op_library")

package(default_visibility = ["//visibility:public"])

FRAMEWORK = [
    "//tensorflow/core:framework",
    "@com_google_absl//absl/status",
    "@com_google_absl//absl/status:status_macros",
    "@com_google_absl//absl/strings",
]

vec_kernel_library(
    name = "ops",
    deps = [
        ":batched_tensor_ops",
        ":example_writer_ops",
        ":indexed_record_ops",
        ":map_rows_ops",
        ":row_dataset_ops",
        ":vectorized_dataset_ops",
    ],
)

vec_op_library(
    name = "batched_tensor_ops",
    tf_deps = FRAMEWORK,
)

vec_op_library(
    name = "example_writer_ops",
    tf_deps = FRAMEWORK,
)

vec_op_library(
    name = "indexed_record_ops",
    tf_deps = FRAMEWORK,
)

vec_op_library(
    name = "map_rows_ops",
    tf_deps = FRAMEWORK,
)

vec_op_library(
    name = "row_dataset_ops",
    tf_deps = FRAMEWORK,
)

vec_op_library(
    name = "vectorized_dataset_ops",
    tf_deps = FRAMEWORK,
)
