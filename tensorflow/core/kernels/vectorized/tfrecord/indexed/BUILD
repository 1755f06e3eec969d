# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_cc_library", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_cc_library(
    name = "index_parser",
    srcs = ["index_parser.cc"],
    hdrs = ["index_parser.h"],
)

vec_kernel_library(
    name = "indexed_reader",
    srcs = [
        "indexed_file.cc",
        "indexed_reader.cc",
    ],
    hdrs = [
        "indexed_file.h",
        "indexed_reader.h",
    ],
    tf_deps = [
        "//tensorflow/core:lib",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
    deps = [
        ":index_parser",
        "//tensorflow/core/kernels/vectorized/common:address_space",
        "//tensorflow/core/kernels/vectorized/common:block",
        "//tensorflow/core/kernels/vectorized/common:message_text",
        "//tensorflow/core/kernels/vectorized/common:settings",
        "//tensorflow/core/kernels/vectorized/common:string_arena",
        "//tensorflow/core/kernels/vectorized/tfrecord:byte_source",
        "//tensorflow/core/kernels/vectorized/tfrecord:framing",
        "//tensorflow/core/kernels/vectorized/tfrecord:hardware_crc32c",
    ],
)

vec_kernel_library(
    name = "index_tfrecord_op",
    srcs = ["index_tfrecord_op.cc"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:lib",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
    deps = [
        ":indexed_reader",
        "//tensorflow/core/kernels/vectorized/common:settings",
        "//tensorflow/core/kernels/vectorized/tfrecord:record_stream",
    ],
)

vec_kernel_library(
    name = "indexed_dataset",
    srcs = [
        "indexed_dataset.cc",
        "indexed_iterator.cc",
    ],
    hdrs = [
        "indexed_dataset.h",
        "indexed_iterator.h",
    ],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:graph",
        "//tensorflow/core:lib",
        "//tensorflow/core/data:dataset_utils",
        "//tensorflow/core/data:global_shuffle_utils",
        "//tensorflow/core/data:name_utils",
        "//tensorflow/core/data:split_utils",
        "@com_google_absl//absl/base:no_destructor",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
    ],
    deps = [
        ":indexed_reader",
        "//tensorflow/core/kernels/vectorized/common:address_space",
        "//tensorflow/core/kernels/vectorized/common:block_iterator",
        "//tensorflow/core/kernels/vectorized/common:checkpoint",
        "//tensorflow/core/kernels/vectorized/common:settings",
        "//tensorflow/core/kernels/vectorized/tfrecord:record_tensor",
    ],
)
