# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_cc_library", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "byte_source",
    srcs = ["byte_source.cc"],
    hdrs = ["byte_source.h"],
    tf_deps = [
        "//tensorflow/core:lib",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
    ],
    deps = ["//tensorflow/core/kernels/vectorized/inflate:inflating_stream"],
)

vec_kernel_library(
    name = "framing",
    hdrs = ["framing.h"],
    tf_deps = ["//tensorflow/core:lib"],
    deps = [
        ":hardware_crc32c",
        "//tensorflow/core/kernels/vectorized/common:isa",
    ],
)

vec_cc_library(
    name = "hardware_crc32c",
    srcs = ["hardware_crc32c.cc"],
    hdrs = ["hardware_crc32c.h"],
    deps = ["//tensorflow/core/kernels/vectorized/common:isa"],
)

vec_kernel_library(
    name = "record_stream",
    srcs = ["record_stream.cc"],
    hdrs = ["record_stream.h"],
    tf_deps = [
        "//tensorflow/core:lib",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/strings",
    ],
    deps = [
        ":byte_source",
        ":framing",
        ":hardware_crc32c",
        "//tensorflow/core/kernels/vectorized/common:address_space",
        "//tensorflow/core/kernels/vectorized/common:isa",
        "//tensorflow/core/kernels/vectorized/common:string_arena",
    ],
)

vec_kernel_library(
    name = "record_tensor",
    hdrs = ["record_tensor.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:protos_all_cc",
    ],
)

vec_kernel_library(
    name = "tf_record_dataset_op",
    srcs = ["tf_record_dataset_op.cc"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core/data:name_utils",
        "//tensorflow/core/data:utils",
        "//tensorflow/core/kernels/data:tf_record_dataset_op",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
    ],
    deps = [
        ":record_stream",
        ":record_tensor",
        "//tensorflow/core/kernels/vectorized/common:address_space",
        "//tensorflow/core/kernels/vectorized/common:block_iterator",
        "//tensorflow/core/kernels/vectorized/common:checkpoint",
        "//tensorflow/core/kernels/vectorized/common:message_text",
        "//tensorflow/core/kernels/vectorized/common:settings",
    ],
)
