# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "passes",
    srcs = [
        "choose_operators.cc",
        "construction.cc",
        "defer_dataset_elements.cc",
        "fuse_repeated_tensor.cc",
        "fuse_shuffled_records.cc",
        "fuse_shuffled_slices.cc",
        "fuse_stages.cc",
        "fuse_windows.cc",
        "inline_captured_datasets.cc",
        "keep_level1.cc",
        "leave_file_effects.cc",
        "passes.cc",
        "plan_nested_reads.cc",
        "read_stored_in_blocks.cc",
        "split_operators.cc",
        "traits.cc",
    ],
    hdrs = [
        "construction.h",
        "passes.h",
        "traits.h",
    ],
    tf_deps = [
        "@com_google_absl//absl/container:flat_hash_set",
        "//tensorflow/core:framework",
        "//tensorflow/core:protos_all_cc",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/strings",
    ],
    deps = [
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
        "//tensorflow/core/kernels/vectorized/engine/plan:headers",
        "//tensorflow/core/kernels/vectorized/engine/program:headers",
    ],
)
