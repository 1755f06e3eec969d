# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_cc_library", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_cc_library(
    name = "example_encoder",
    srcs = ["example_encoder.cc"],
    hdrs = ["example_encoder.h"],
)

vec_kernel_library(
    name = "feature_codec",
    hdrs = ["feature_codec.h"],
    tf_deps = [
        "//tensorflow/core:lib",
        "//tensorflow/core:protos_all_cc",
    ],
    deps = [":example_encoder"],
)

vec_kernel_library(
    name = "serialize_example_op",
    srcs = ["serialize_example_op.cc"],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
    deps = [
        ":feature_codec",
        "//tensorflow/core/kernels/vectorized/common:address_space",
        "//tensorflow/core/kernels/vectorized/common:parallel_rows",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
        "//tensorflow/core/kernels/vectorized/common:wire",
    ],
)
