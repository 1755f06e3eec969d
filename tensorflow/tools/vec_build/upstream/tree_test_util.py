# SPDX-License-Identifier: Apache-2.0
"""Mocks of the files that the export needs and the wheel does not have."""

import collections
import posixpath
import re

from vec_build import work_tree
from vec_build.upstream import targets

GOLDEN = "tensorflow/tools/api/golden"
GRADIENT_TABLES = "tensorflow/python/eager/pywrap_gradient_exclusions.cc"
WORKSPACE = {
    "tensorflow/workspace3.bzl": 'name = "vendored", path = "third_party/xla"'
}

_OTHER_TARGETS = (
    "//tensorflow:tensorflow_py",
    "//tensorflow/core:all_kernels_impl",
    "//tensorflow/core:ops",
    "//tensorflow/core:protos_all_py",
    "//tensorflow/python:_pywrap_tensorflow",
    "//tensorflow/python:no_contrib",
    "//third_party/py/numpy:numpy",
)
_TABLE = """\
  static std::array<OpIndexInfo, 3> a = {{
      {"Abs"},
      {"Zeta", 1, {0}},
      {"Last"},
  }};
"""
_RELEASES = """\
# Release 2

### Major Features and Improvements

* Theirs.

### Fixes

# Release 1

### Major Features and Improvements
"""
_REBATCH = (
    r"args=[\'self\', \'batch_size\', \'drop_remainder\', \'name\'],"
    r" varargs=None, keywords=None, defaults=[\'False\', \'None\'], "
)


def _golden(head, **argspecs):
  methods = (
      f'  member_method {{\n    name: "{name}"\n    argspec: "{spec}"\n  }}\n'
      for name, spec in argspecs.items()
  )
  return f"{head}\n{''.join(methods)}}}\n"


def _goldens():
  module = _golden("tf_module {", abs="", parse_tensor="", transpose="")
  head = (
      "tf_class {\n  is_instance:"
      r" \"<class \'tensorflow.python.data.ops.dataset_ops.DatasetV2\'>\""
  )
  texts = {
      **dict.fromkeys(["", ".io", ".data.experimental", ".raw_ops"], module),
      ".-inherits": _golden(head, rebatch=_REBATCH),
      ".-overrides": _golden(head, rebatch="its own"),
  }
  return {
      f"{GOLDEN}/{version}/tensorflow{name}.pbtxt": text
      for version in ("v1", "v2")
      for name, text in texts.items()
  }


def _builds(stock, sources):
  """Returns a target for each module of the wheel, and each C++ dep of ours."""
  ours = targets.of_files(sources)
  theirs = {
      dep.replace("@xla//", "//third_party/xla/")
      for target in ours.values()
      for dep in target.deps - ours.keys()
      if dep.startswith(("//", "@xla//"))
  }
  srcs = collections.defaultdict(list, {t: [] for t in theirs})
  srcs.update({label: [] for label in _OTHER_TARGETS})
  extensions = (stock / "tensorflow/python").rglob("*.so")
  for path in [
      *work_tree.python_files(stock),
      *(str(path.relative_to(stock)) for path in extensions),
  ]:
    package, file = posixpath.split(path)
    name = re.sub(r"^gen_(.*)", r"\1_gen", file.partition(".")[0])
    # As upstream does, since these import each other.
    if package.endswith("python/data/ops") and name.endswith("_op"):
      name = "dataset_ops"
    if not path.startswith("tensorflow/_api/"):
      srcs[f"//{package}:{name}"].append(file)
  builds = collections.defaultdict(
      lambda: f'package(default_visibility = ["{targets.PUBLIC}"])\n'
  )
  for label, files in sorted(srcs.items()):
    package, name = label.removeprefix("//").split(":")
    rule = "wrapper_private_py" if name.endswith("_gen") else "py_library"
    builds[f"{package}/BUILD"] += f"{rule}(name = {name!r}, srcs = {files})\n"
  builds["tensorflow/BUILD"] += (
      'package_group(name = "internal", packages = ["//tensorflow/..."])\n'
  )
  return builds


def _patched_tests(patches):
  """Returns as much of each of upstream's tests as its patch shows."""
  return {
      path: "".join(re.findall(r"(?m)^[- ](.*\n)", hunks))
      for patch in patches.values()
      for path, hunks in re.findall(r"(?s)\+{3} b/(\S+_test.py)\n(.*)", patch)
  }


def files(stock, sources, patches):
  """Returns the text of each mock, by its path."""
  return {
      **WORKSPACE,
      **_builds(stock, sources),
      **_goldens(),
      **_patched_tests(patches),
      "RELEASE.md": _RELEASES,
      GRADIENT_TABLES: _TABLE * 2,
  }
