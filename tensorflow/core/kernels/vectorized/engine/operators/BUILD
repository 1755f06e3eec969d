# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_cc_test", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "operators",
    srcs = [
        "cache.cc",
        "draw_log.cc",
        "effect_stages.cc",
        "flat_map.cc",
        "input.cc",
        "merging.cc",
        "operator.cc",
        "parallel_stages.cc",
        "read_ahead.cc",
        "regrouping.cc",
        "row_store.cc",
        "scan.cc",
        "shuffle.cc",
        "slicing.cc",
        "sources.cc",
        "stage_policy.cc",
        "stages.cc",
        "task.cc",
        "text_files.cc",
        "unbatching.cc",
        "windows.cc",
    ],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:lib",
        "//tensorflow/core:lib_internal",
        "//tensorflow/core/data:utils",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/numeric:int128",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/time",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        ":headers",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
        "//tensorflow/core/kernels/vectorized/engine/measure:meter",
        "//tensorflow/core/kernels/vectorized/engine/program:headers",
        "//tensorflow/core/kernels/vectorized/engine/runtime:headers",
        "//tensorflow/core/kernels/vectorized/text:csv",
        "//tensorflow/core/kernels/vectorized/text:text_stream",
    ],
)

vec_kernel_library(
    name = "headers",
    hdrs = [
        "draw_log.h",
        "epoch_random.h",
        "fused_batch.h",
        "input.h",
        "marks.h",
        "nesting.h",
        "operator.h",
        "read_ahead.h",
        "read_history.h",
        "row_store.h",
        "stacking.h",
        "stage_policy.h",
        "stages.h",
        "task.h",
    ],
    tf_deps = [
        "//tensorflow/core:lib",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/types:span",
    ],
    deps = [
        "//tensorflow/core/kernels/vectorized/common:block",
        "//tensorflow/core/kernels/vectorized/common:string_arena",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
        "//tensorflow/core/kernels/vectorized/engine/plan:headers",
        "//tensorflow/core/kernels/vectorized/engine/program:headers",
        "//tensorflow/core/kernels/vectorized/engine/runtime:headers",
    ],
)

vec_cc_test(
    name = "operators_test",
    srcs = [
        "operators_test.cc",
        "test_host.h",
    ],
    tf_deps = [
        "//tensorflow/core:core_cpu_internal",
        "//tensorflow/core:framework",
        "//tensorflow/core:lib",
        "//tensorflow/core/kernels/data:random_seed_ops",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/log:check",
        "@com_google_absl//absl/strings",
    ],
    deps = [
        ":headers",
        "//tensorflow/core/kernels/vectorized/engine",
        "//tensorflow/core/kernels/vectorized/engine/runtime:test_threads",
        "//tensorflow/core/ops/vectorized:ops",
    ],
)
