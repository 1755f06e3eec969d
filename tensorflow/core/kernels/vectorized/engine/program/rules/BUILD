# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_cc_library", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "rules",
    srcs = [
        "along_axis.cc",
        "batched.cc",
        "colors.cc",
        "composites.cc",
        "crosses.cc",
        "elementwise.cc",
        "indexing.cc",
        "layout.cc",
        "lengths.cc",
        "lists.cc",
        "media.cc",
        "movement.cc",
        "parsing.cc",
        "random.cc",
        "row_reader.cc",
        "rule.cc",
        "serializing.cc",
        "text.cc",
    ],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:lib",
        "//tensorflow/core/kernels:ragged_tensor_variant",
        "//tensorflow/core/kernels:tensor_list",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        ":headers",
        ":loops",
        "//tensorflow/core/kernels/vectorized/common:settings",
        "//tensorflow/core/kernels/vectorized/common:string_arena",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
        "//tensorflow/core/kernels/vectorized/common:wire",
        "//tensorflow/core/kernels/vectorized/engine/program:headers",
        "//tensorflow/core/kernels/vectorized/example:sequence_decoder",
        "//tensorflow/core/kernels/vectorized/example_writer:feature_codec",
        "//tensorflow/core/kernels/vectorized/png:png_decoder",
        "//tensorflow/core/kernels/vectorized/text:csv",
    ],
)

vec_cc_library(
    name = "loops",
    srcs = [
        "axis_loops.cc",
        "color_loops.cc",
        "loops.cc",
        "philox.cc",
        "sorting.cc",
        "strided_copy.cc",
    ],
    hdrs = [
        "axis_loops.h",
        "color_loops.h",
        "loops.h",
        "philox.h",
        "sorting.h",
        "strided_copy.h",
    ],
    # Neither flag changes a result: one keeps products and sums apart, and the
    # other lets a vector compute both sides of a choice.
    copts = [
        "-O3",
        "-ffp-contract=off",
        "-fno-trapping-math",
    ],
    deps = ["//tensorflow/core/kernels/vectorized/common:isa"],
)

vec_kernel_library(
    name = "headers",
    hdrs = [
        "layout.h",
        "row_reader.h",
        "rule.h",
        "rules.h",
    ],
    tf_deps = [
        "//tensorflow/core:framework",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        ":loops",
        "//tensorflow/core/kernels/vectorized/common:column",
        "//tensorflow/core/kernels/vectorized/common:isa",
        "//tensorflow/core/kernels/vectorized/common:packing",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
        "//tensorflow/core/kernels/vectorized/engine/program:headers",
    ],
)
