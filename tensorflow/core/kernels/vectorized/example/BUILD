# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_cc_library", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "example_decoder",
    srcs = ["example_decoder.cc"],
    hdrs = ["example_decoder.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        ":example_wire",
        ":output_pool",
        "//tensorflow/core/kernels/vectorized/common:isa",
        "//tensorflow/core/kernels/vectorized/common:parallel_rows",
    ],
)

vec_kernel_library(
    name = "example_wire",
    srcs = ["example_wire.cc"],
    hdrs = ["example_wire.h"],
    tf_deps = ["@com_google_absl//absl/container:flat_hash_map"],
    deps = [
        ":varints",
        "//tensorflow/core/kernels/vectorized/common:wire",
    ],
)

vec_kernel_library(
    name = "output_pool",
    srcs = ["output_pool.cc"],
    hdrs = ["output_pool.h"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:protos_all_cc",
        "@com_google_absl//absl/base:no_destructor",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/synchronization",
    ],
    deps = ["//tensorflow/core/kernels/vectorized/common:tensor_rows"],
)

vec_kernel_library(
    name = "parse_example_op",
    srcs = ["parse_example_op.cc"],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/strings",
    ],
    deps = [
        ":example_decoder",
        "//tensorflow/core/kernels/vectorized/common:settings",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
    ],
)

vec_cc_library(
    name = "varints",
    srcs = ["varints.cc"],
    hdrs = ["varints.h"],
    deps = ["//tensorflow/core/kernels/vectorized/common:isa"],
)

vec_kernel_library(
    name = "sequence_decoder",
    srcs = ["sequence_decoder.cc"],
    hdrs = ["sequence_decoder.h"],
    tf_deps = [
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        ":example_wire",
        "//tensorflow/core/kernels/vectorized/common:column",
        "//tensorflow/core/kernels/vectorized/common:isa",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
    ],
)
