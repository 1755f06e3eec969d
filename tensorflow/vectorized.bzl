# SPDX-License-Identifier: Apache-2.0
"""The macros of our BUILD files, for a build against the official wheel.

In a checkout of upstream, tools/vec_build/upstream/source_base.bzl takes this
file's place.
"""

_TENSORFLOW = "@tensorflow_wheel//:tensorflow"

def vec_cc_library(name, copts = [], **kwargs):
    """Plain C++, which includes no TensorFlow header."""
    native.cc_library(
        name = name,
        copts = copts + ["-fvisibility=hidden"],
        linkstatic = True,
        **kwargs
    )

def vec_kernel_library(name, srcs = [], deps = [], tf_deps = [], copts = [], **kwargs):
    """C++ that uses TensorFlow. `tf_deps` are its labels in upstream's tree.

    TensorFlow's headers take 10 to 25 seconds to compile, so several `srcs` are
    compiled as one file. Their private names must not clash.

    Args:
      name: The target's.
      srcs: Its `.cc` files.
      deps: Our own targets.
      tf_deps: Upstream's.
      copts: As for `cc_library`.
      **kwargs: As for `cc_library`.
    """
    if len(srcs) > 1:
        native.genrule(
            name = name + "_unit",
            srcs = srcs,
            outs = [name + "_unit.cc"],
            cmd = "printf '#include \"%s\"\\n' $(SRCS) > $@",
        )
        kwargs["textual_hdrs"] = srcs
        srcs = [name + "_unit.cc"]
    if any([label.startswith("@xla//") for label in tf_deps]):
        deps = deps + ["@tensorflow_wheel//:xla"]
    native.cc_library(
        name = name,
        srcs = srcs,
        # Data stays visible, so that the statics in TensorFlow's inline
        # functions are shared with its own libraries.
        copts = copts + ["-fvisibility-inlines-hidden"],
        deps = deps + [_TENSORFLOW],
        alwayslink = True,
        linkstatic = True,
        **kwargs
    )

def vec_op_library(name, **kwargs):
    """The op registrations in `name`.cc, from which gen_`name`.py is made."""
    vec_kernel_library(name = name, srcs = [name + ".cc"], **kwargs)
    native.cc_binary(name = name + ".so", linkshared = True, deps = [name])

# buildifier: disable=unused-variable
def vec_cc_test(name, tf_deps = [], size = "small", **kwargs):
    """A program with its own `main`, which fails by its exit status."""
    native.cc_test(name = name, size = size, **kwargs)
