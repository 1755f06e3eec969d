# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_cc_test", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "runtime",
    srcs = [
        "configure.cc",
        "saved.cc",
        "saved_origins.cc",
        "workers.cc",
    ],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core/data:dataset_utils",
        "//tensorflow/core/data:unbounded_thread_pool",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/base:no_destructor",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/strings:cord",
        "@com_google_absl//absl/synchronization",
    ],
    deps = [
        ":cpu_quota",
        ":headers",
        "//tensorflow/core/kernels/vectorized/common:checkpoint",
        "//tensorflow/core/kernels/vectorized/common:tensor_rows",
    ],
)

vec_kernel_library(
    name = "headers",
    hdrs = [
        "block_sizer.h",
        "configure.h",
        "error_at_end.h",
        "room_guard.h",
        "runtime.h",
        "saved.h",
        "saved_origins.h",
        "stock.h",
        "stock_context.h",
        "workers.h",
    ],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/core:lib",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:status_macros",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/strings:cord",
        "@com_google_absl//absl/synchronization",
    ],
    deps = [
        ":work_queue",
        "//tensorflow/core/kernels/vectorized/common:address_space",
        "//tensorflow/core/kernels/vectorized/common:block",
        "//tensorflow/core/kernels/vectorized/engine/plan:headers",
    ],
)

vec_kernel_library(
    name = "cpu_quota",
    srcs = ["cpu_quota.cc"],
    hdrs = ["cpu_quota.h"],
    tf_deps = [
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/strings",
    ],
)

vec_cc_test(
    name = "cpu_quota_test",
    srcs = ["cpu_quota_test.cc"],
    tf_deps = ["@com_google_absl//absl/log:check"],
    deps = [":cpu_quota"],
)

vec_kernel_library(
    name = "work_queue",
    srcs = ["work_queue.cc"],
    hdrs = ["work_queue.h"],
    tf_deps = [
        "@com_google_absl//absl/base:core_headers",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/log:check",
        "@com_google_absl//absl/synchronization",
        "@com_google_absl//absl/time",
    ],
)

vec_kernel_library(
    name = "test_threads",
    hdrs = ["test_threads.h"],
)

vec_cc_test(
    name = "work_queue_test",
    srcs = ["work_queue_test.cc"],
    tf_deps = [
        "@com_google_absl//absl/log:check",
        "@com_google_absl//absl/synchronization",
    ],
    deps = [
        ":headers",
        ":test_threads",
        ":work_queue",
    ],
)
