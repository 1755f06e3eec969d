# SPDX-License-Identifier: Apache-2.0

load(":units.bzl", "compiled_units")

exports_files(["old_runtime.cc"])

compiled_units(
    name = "kernels",
    # buildifier: leave-alone
    units = {
        "xla": ["_xla_op.cc"],
        "rules": ["/engine/program/rules/"],
        "program": ["/engine/program/"],
        "operators": ["/engine/operators/"],
        "engine": ["/engine/"],
        "datasets": [
            "/rows/",
            "/map_rows/",
            "/tfrecord/",
        ],
    },
    visibility = ["//visibility:public"],
    deps = ["//tensorflow/core/kernels/vectorized:kernels"],
)

cc_binary(
    name = "libtensorflow_vectorized.so",
    srcs = ["old_runtime.cc"],
    linkopts = [
        "-Wl,-Bsymbolic-functions",
        "-Wl,-rpath,$$ORIGIN",
        "-Wl,-z,defs",
    ],
    linkshared = True,
    deps = [
        ":kernels",
        "//tensorflow/core/ops/vectorized:ops",
    ],
)

cc_binary(
    name = "op_wrappers.so",
    srcs = ["op_wrappers.cc"],
    linkshared = True,
    deps = ["@tensorflow_wheel//:tensorflow"],
)

# `--config=tsan` links it into each test.
cc_library(
    name = "mutex_annotations",
    srcs = ["mutex_annotations.cc"],
    linkstatic = True,
    tags = ["manual"],
    visibility = ["//visibility:public"],
    deps = ["@tensorflow_wheel//:tensorflow"],
    alwayslink = True,
)
