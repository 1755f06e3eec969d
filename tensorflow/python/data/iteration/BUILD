# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_kernel_library", "vec_py_extension")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "element_layout",
    srcs = ["element_layout.cc"],
    hdrs = ["element_layout.h"],
    tf_deps = [
        "//tensorflow/python/lib/core:safe_pyobject_ptr",
        "@com_google_absl//absl/strings",
        "@xla//third_party/python_runtime:headers",
    ],
)

vec_kernel_library(
    name = "element_reader",
    srcs = ["element_reader.cc"],
    hdrs = ["element_reader.h"],
    tf_deps = [
        "//tensorflow/c:tf_status_internal",
        "//tensorflow/c/eager:c_api",
        "//tensorflow/c/eager:tfe_context_internal",
        "//tensorflow/core/common_runtime/eager:eager_executor",
        "//tensorflow/python/eager:pywrap_tfe_lib",
        "//tensorflow/python/lib/core:ndarray_tensor_bridge",
        "//tensorflow/python/lib/core:safe_pyobject_ptr",
        "@com_google_absl//absl/container:fixed_array",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/types:span",
        "@xla//third_party/python_runtime:headers",
        "@xla//xla/tsl/python/lib/core:numpy",
    ],
    deps = [
        ":element_layout",
        "//tensorflow/core/kernels/vectorized/eager_next:bound_iterator",
    ],
)

vec_py_extension(
    name = "_pywrap_eager_next",
    srcs = ["eager_next_wrapper.cc"],
    tf_deps = [
        "//tensorflow/core:framework",
        "//tensorflow/python/eager:pywrap_tfe_lib",
        "//tensorflow/python/lib/core:safe_pyobject_ptr",
        "@xla//third_party/python_runtime:headers",
        "@xla//xla/tsl/python/lib/core:numpy",
    ],
    deps = [
        ":element_layout",
        ":element_reader",
        "//tensorflow/core/kernels/vectorized/eager_next:bound_iterator",
    ],
)
