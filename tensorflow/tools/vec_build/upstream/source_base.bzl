# SPDX-License-Identifier: Apache-2.0
"""The macros of the packages for vectorized input pipelines."""

load("@rules_python//python:py_library.bzl", "py_library")
load("//tensorflow:tensorflow.bzl", "tf_cc_test", "tf_copts", "tf_kernel_library")
load("//tensorflow:tensorflow.default.bzl", "tf_py_strict_test", "tf_python_pybind_extension")
load("//tensorflow/core/platform:rules_cc.bzl", "cc_library")

EIGEN = "@eigen_archive//:eigen3"
HIGHWAY = "@highway//:hwy"

def vec_cc_library(name, copts = [], **kwargs):
    """Plain C++, which includes no TensorFlow header."""
    cc_library(name = name, copts = tf_copts() + copts, **kwargs)

def vec_kernel_library(name, deps = [], tf_deps = [], **kwargs):
    """C++ that uses TensorFlow, through the labels in `tf_deps`."""
    tf_kernel_library(name = name, deps = deps + tf_deps, **kwargs)

def vec_op_library(name, deps = [], tf_deps = [], **kwargs):
    """The op registrations in `name`.cc."""
    vec_cc_library(
        name = name,
        srcs = [name + ".cc"],
        deps = deps + tf_deps,
        alwayslink = True,
        linkstatic = True,
        **kwargs
    )

def vec_py_extension(name, deps = [], tf_deps = [], **kwargs):
    """The Python module `name`."""
    tf_python_pybind_extension(name = name, deps = deps + tf_deps, **kwargs)

def vec_cc_test(name, deps = [], tf_deps = [], size = "small", **kwargs):
    """A program with its own `main`, which fails by its exit status."""
    tf_cc_test(name = name, size = size, deps = deps + tf_deps, **kwargs)

def vec_py_library(name, **kwargs):
    py_library(name = name, **kwargs)

def vec_py_test(name, **kwargs):
    tf_py_strict_test(name = name, size = "medium", **kwargs)
