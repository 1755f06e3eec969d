# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_cc_library", "vec_cc_test", "vec_kernel_library")

TARGETS = {
    "example": "//tensorflow/core/kernels/vectorized/example:example_decoder",
    "index": "//tensorflow/core/kernels/vectorized/tfrecord/indexed:index_parser",
    "inflate": "//tensorflow/core/kernels/vectorized/inflate:inflating_stream",
    "png": "//tensorflow/core/kernels/vectorized/png:png_decoder",
    "sequence_example": "//tensorflow/core/kernels/vectorized/example:sequence_decoder",
    "text": "//tensorflow/core/kernels/vectorized/text:csv",
    "tensor_proto": "//tensorflow/core/kernels/vectorized/tensor_proto:serialized_tensor",
    "tfrecord": "//tensorflow/core/kernels/vectorized/tfrecord:record_stream",
}

vec_cc_library(
    name = "target",
    hdrs = ["target.h"],
)

vec_kernel_library(
    name = "deflate",
    hdrs = ["deflate.h"],
    deps = [
        ":target",
        "@tensorflow_wheel//:codecs",
    ],
)

vec_kernel_library(
    name = "same_tensor",
    hdrs = ["same_tensor.h"],
    tf_deps = ["//tensorflow/core:framework"],
)

[
    vec_kernel_library(
        name = name + "_target",
        srcs = [name + "_target.cc"],
        tf_deps = [
            "//tensorflow/core:framework",
            "//tensorflow/core:lib",
            "//tensorflow/core:lib_internal",
            "//tensorflow/core:protos_all_cc",
        ],
        deps = [
            parser,
            ":deflate",
            ":same_tensor",
            ":target",
        ],
    )
    for name, parser in TARGETS.items()
]

[
    vec_cc_test(
        name = name + "_test",
        srcs = ["seeded_test.cc"],
        deps = [
            name + "_target",
            ":target",
        ],
    )
    for name in TARGETS
]

# These need Clang, and ci/fuzz.sh builds them.
[
    vec_cc_test(
        name = name + "_fuzzer",
        srcs = ["libfuzzer_entry.cc"],
        linkopts = ["-fsanitize=fuzzer"],
        tags = ["manual"],
        deps = [
            name + "_target",
            ":target",
        ],
    )
    for name in TARGETS
]
