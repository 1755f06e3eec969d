# SPDX-License-Identifier: Apache-2.0
"""Compiles many source files as one.

TensorFlow's headers take 10 to 25 seconds to compile, which is far more than
any of our files. So a `vec_kernel_library` only lists its sources, and whatever
links them includes them in a few units. Their private names must not clash.
"""

_SourcesInfo = provider("The uncompiled files of a target's closure.", fields = ["files"])

def _collect(_target, ctx):
    attrs = ctx.rule.attr
    own = [] if ctx.label.workspace_name else ctx.rule.files.textual_hdrs
    return [_SourcesInfo(files = depset(
        own,
        transitive = [dep[_SourcesInfo].files for dep in attrs.deps],
    ))]

_sources = aspect(implementation = _collect, attr_aspects = ["deps"])

def _write_units(ctx):
    files = depset(transitive = [dep[_SourcesInfo].files for dep in ctx.attr.deps])
    paths = sorted([file.path for file in files.to_list()])
    units = []
    for name, parts in ctx.attr.units.items():
        own = [path for path in paths if any([part in path for part in parts])]
        paths = [path for path in paths if path not in own]
        if not own:
            continue
        units.append(ctx.actions.declare_file("%s_%s.cc" % (ctx.label.name, name)))
        ctx.actions.write(units[-1], "".join(['#include "%s"\n' % path for path in own]))
    return [DefaultInfo(files = depset(units))]

_unit_files = rule(
    implementation = _write_units,
    attrs = {
        "deps": attr.label_list(aspects = [_sources]),
        "units": attr.string_list_dict(),
    },
)

def compiled_units(name, deps, units = {}, copts = [], **kwargs):
    """A library of all sources that `deps` list, and theirs.

    Args:
      name: The target's.
      deps: Our own libraries.
      units: The name of each unit, and parts of the paths that it takes. Earlier
        units choose first, and one more takes the rest.
      copts: More options for the compiler.
      **kwargs: As for `cc_library`.
    """
    _unit_files(name = name + "_unit", deps = deps, units = units | {"rest": [""]}, **kwargs)
    native.cc_library(
        name = name,
        srcs = [name + "_unit"],
        # Data stays visible, so that the statics in TensorFlow's inline
        # functions are shared with its own libraries.
        copts = ["-fvisibility-inlines-hidden"] + copts,
        deps = deps,
        alwayslink = True,
        linkstatic = True,
        **kwargs
    )
