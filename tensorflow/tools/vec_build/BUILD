# SPDX-License-Identifier: Apache-2.0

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
        "//tensorflow/core/kernels/vectorized:kernels",
        "//tensorflow/core/ops/vectorized:ops",
    ],
)

cc_binary(
    name = "op_wrappers.so",
    srcs = ["op_wrappers.cc"],
    linkshared = True,
    deps = ["@tensorflow_wheel//:tensorflow"],
)
