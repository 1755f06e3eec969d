# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "HIGHWAY", "vec_cc_library", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "deferred",
    srcs = [
        "array.cc",
        "call.cc",
        "formulas.cc",
        "in_place.cc",
        "pictures.cc",
        "resizes.cc",
    ],
    hdrs = [
        "array.h",
        "batch_of_pictures.h",
        "call.h",
        "rules.h",
    ],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core/kernels/image:sampling_kernels",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        ":loops",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
        "//tensorflow/core/kernels/vectorized/engine/measure:meter",
        "//tensorflow/core/kernels/vectorized/engine/program:headers",
        "//tensorflow/core/kernels/vectorized/engine/program/rules:headers",
    ],
)

vec_cc_library(
    name = "loops",
    srcs = [
        "filter_loops.cc",
        "pixel_loops.cc",
        "pixels.h",
        "resize_loops.cc",
        "tile_ops.cc",
        "tiles.cc",
        "warp_loops.cc",
    ],
    hdrs = [
        "image_loops.h",
        "tile_ops.h",
        "tiles.h",
    ],
    # No flag changes a result. The first keeps products and sums apart, and the
    # others let a vector compute square roots and both sides of a choice.
    copts = [
        "-O3",
        "-ffp-contract=off",
        "-fno-math-errno",
        "-fno-trapping-math",
    ],
    deps = [
        HIGHWAY,
        "//tensorflow/core/kernels/vectorized/common:isa",
        "//tensorflow/core/kernels/vectorized/engine/program/rules:loops",
    ],
)
