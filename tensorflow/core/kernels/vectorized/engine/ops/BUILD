# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "ops",
    srcs = [
        "copy_dataset_op.cc",
        "deserialize_iterator_op.cc",
        "measured_dataset_op.cc",
        "measurement.cc",
        "parallel_filter_dataset_op.cc",
        "planned_dataset_op.cc",
        "reduce_dataset_op.cc",
        "report_ops.cc",
        "switch_pass.cc",
        "vectorized_dataset_op.cc",
    ],
    hdrs = [
        "measurement.h",
        "vectorized_dataset_op.h",
        "writer_throttle.h",
    ],
    tf_deps = [
        "//tensorflow/core/data:finalization_utils",
        "//tensorflow/core/kernels/data:cache_ops",
        "//tensorflow/core:core_cpu_internal",
        "//tensorflow/core:framework",
        "//tensorflow/core:graph",
        "//tensorflow/core/data:captured_function",
        "//tensorflow/core/data:name_utils",
        "//tensorflow/core/data:dataset_utils",
        "//tensorflow/core/data:root_dataset",
        "//tensorflow/core/kernels/data:reduce_dataset_op",
        "@com_google_absl//absl/base",
        "//tensorflow/core/data:serialization_utils",
        "//tensorflow/core/kernels/data:iterator_ops",
        "//tensorflow/core/kernels/data:parallel_filter_dataset_op",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/base:no_destructor",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/time",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        "//tensorflow/core/kernels/vectorized/common:dataset_graph",
        "//tensorflow/core/kernels/vectorized/engine/measure:threads",
        "//tensorflow/core/kernels/vectorized/engine/plan:headers",
        "//tensorflow/core/kernels/vectorized/engine/plan/passes",
        "//tensorflow/core/kernels/vectorized/engine/program:headers",
        "//tensorflow/core/kernels/vectorized/engine/runtime:headers",
        "//tensorflow/core/kernels/vectorized/engine/segment",
    ],
)
