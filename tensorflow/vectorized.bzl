# SPDX-License-Identifier: Apache-2.0
"""The macros of our BUILD files, for a build against the official wheel.

In a checkout of upstream, tools/vec_build/upstream/source_base.bzl takes this
file's place.
"""

load("//tensorflow/tools/vec_build:units.bzl", "compiled_units")

EIGEN = "@tensorflow_wheel//:eigen"
HIGHWAY = "@tensorflow_wheel//:highway"

_TENSORFLOW = "@tensorflow_wheel//:tensorflow"
_ENGINE = "//tensorflow/core/kernels/vectorized/engine"

def vec_cc_library(name, copts = [], **kwargs):
    """Plain C++, which includes no TensorFlow header."""
    native.cc_library(
        name = name,
        copts = copts + ["-fvisibility=hidden"],
        linkstatic = True,
        **kwargs
    )

def vec_kernel_library(name, srcs = [], deps = [], tf_deps = [], **kwargs):
    """C++ that uses TensorFlow. Whatever links it compiles it: see units.bzl.

    Args:
      name: The target's.
      srcs: Its `.cc` files.
      deps: Our own targets.
      tf_deps: Its labels in upstream's tree.
      **kwargs: As for `cc_library`.
    """
    if any([label.startswith("@xla//") for label in tf_deps]):
        deps = deps + ["@tensorflow_wheel//:xla"]
    native.cc_library(name = name, textual_hdrs = srcs, deps = deps + [_TENSORFLOW], **kwargs)

def vec_op_library(name, **kwargs):
    """The op registrations in `name`.cc, from which gen_`name`.py is made."""
    vec_kernel_library(name = name + "_source", srcs = [name + ".cc"], **kwargs)
    compiled_units(name = name, deps = [name + "_source"])
    native.cc_binary(name = name + ".so", linkshared = True, deps = [name])

def vec_py_extension(name, deps = [], **kwargs):
    """The Python module `name`, in a file `name`.so.

    Args:
      name: The target's.
      deps: Our own targets.
      **kwargs: As for `vec_kernel_library`.
    """
    vec_kernel_library(name = name + "_source", deps = deps + ["@tensorflow_wheel//:python"], **kwargs)

    # At exit, Python ends a daemon thread by unwinding it. No destructor may
    # run then, since the thread does not hold the GIL.
    compiled_units(name = name, copts = ["-fno-exceptions"], deps = [name + "_source"])
    up = "/.." * native.package_name().count("/")
    native.cc_binary(
        name = name + ".so",
        srcs = ["//tensorflow/tools/vec_build:old_runtime.cc"],
        linkopts = [
            "-Wl,-Bsymbolic-functions",
            "-Wl,-rpath,$$ORIGIN{0}:$$ORIGIN{0}/python".format(up),
        ],
        linkshared = True,
        deps = [name],
    )

# buildifier: disable=unused-variable
def vec_cc_test(name, deps, tf_deps = [], size = "small", tags = [], **kwargs):
    """A program with its own `main`, which fails by its exit status.

    Args:
      name: The target's.
      deps: Our own libraries.
      tf_deps: The labels that it needs in upstream's tree.
      size: As for `cc_test`.
      tags: As for `cc_test`.
      **kwargs: As for `cc_test`.
    """
    library = "//tensorflow/tools/vec_build:kernels"
    if _ENGINE not in deps:
        library = name + "_library"
        compiled_units(name = library, deps = deps, tags = tags)
    native.cc_test(name = name, size = size, tags = tags, deps = deps + [library], **kwargs)
