# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_cc_library")

package(default_visibility = ["//visibility:public"])

vec_cc_library(
    name = "png_decoder",
    srcs = [
        "filters.cc",
        "filters.h",
        "pixels.cc",
        "pixels.h",
        "png_decoder.cc",
        "png_file.cc",
        "png_file.h",
    ],
    hdrs = ["png_decoder.h"],
    # For the compiler to unroll and vectorize the loops over pixels.
    copts = ["-O3"],
    deps = [
        "//tensorflow/core/kernels/vectorized/common:isa",
        "//tensorflow/core/kernels/vectorized/inflate:inflater",
    ],
)
