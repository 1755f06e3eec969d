# SPDX-License-Identifier: Apache-2.0
"""Writes the BUILD files that make upstream's build take in our files."""

import collections
from collections.abc import Collection, Container, Mapping, Set
from pathlib import Path
import posixpath

from vec_build import overlay
from vec_build import system
from vec_build.upstream import imports
from vec_build.upstream import plan
from vec_build.upstream.build_file import BuildFile
from vec_build.upstream.checkout import Checkout

_MACROS = "tensorflow/vectorized.bzl"
_HEADER = b"""\
# SPDX-License-Identifier: Apache-2.0

package(default_visibility = ["//tensorflow:internal"])
"""

# Upstream's targets that gather all ops, all kernels and all of Python.
_GATHERED = {
    f"//{plan.OPS}:ops": "//tensorflow/core:ops",
    "//tensorflow/core/kernels/vectorized:kernels": (
        "//tensorflow/core:all_kernels_impl"
    ),
}
_ALL_PYTHON = "//tensorflow/python:no_contrib"

_LABELS = {
    "absl.testing.parameterized": "@absl_py//absl/testing:parameterized",
    "numpy": "//third_party/py/numpy:numpy",
    "tensorflow": "//tensorflow:tensorflow_py",
}
# A test that starts stock TensorFlow cannot run in upstream's tree.
_STOCK = "tensorflow/python/data/vectorized_testing/helpers/stock.py"


def _target_name(path: str) -> str:
  return posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))


class _Wiring:
  """The BUILD files of the checkout, once `added` and `patched` are in it."""

  def __init__(
      self,
      checkout: Checkout,
      added: Mapping[str, bytes],
      patched: Mapping[str, bytes],
  ):
    self._checkout = checkout
    self._added = added
    self._patched = patched
    self._paths = checkout.paths | added.keys()
    self._upstream: dict[str, BuildFile] = {}
    self._ours: dict[str, BuildFile] = {}

  def files(self) -> dict[str, bytes]:
    return {
        build.path: build.text
        for build in (*self._upstream.values(), *self._ours.values())
        if build.package in self._ours
        or build.text != self._checkout.read(build.path)
    }

  def add_cpp(self, builds: Collection[BuildFile]) -> None:
    """Takes from our BUILD files the targets whose sources are present."""
    targets = {b.label(t): (b, t) for b in builds for t in b.targets()}

    def present(label: str) -> bool:
      build, name = targets[label]
      if files := build.files(name):
        return all(path in self._added for path in files)
      return any(present(dep) for dep in build.deps(name) if dep in targets)

    absent = {label for label in targets if not present(label)}
    for label, (build, name) in targets.items():
      if label in absent:
        build.remove(name)
        continue
      build.remove_deps(name, absent)
      self._ours[build.package] = build
      if label in _GATHERED:
        self._add_deps(_GATHERED[label], [label])
      if build.rule(name) == "vec_op_library":
        wrappers = self._build("tensorflow/python/ops")
        lists = {"visibility": ["//tensorflow:internal"], "deps": [label]}
        wrappers.add(wrappers.rule("parsing_ops_gen"), f"{name}_gen", lists)

  def add_python(self) -> None:
    """Gives each of our Python files a target, with the deps it imports."""
    rules = collections.defaultdict(set)
    for path in sorted(p for p in self._added if p.endswith(".py")):
      package, name = posixpath.split(path)
      if f"{package}/BUILD" not in self._checkout.paths:
        self._ours.setdefault(package, BuildFile(package, _HEADER))
      modules = imports.modules(self._added[path])
      lists = {"srcs": [name], "tags": [], "deps": self._labels(modules)}
      rule = "vec_py_library"
      if path.endswith("_test.py"):
        rule = "vec_py_test"
        # For the modules that upstream's files import only when called.
        lists["deps"].append(_LABELS["tensorflow"])
        if self._reaches(path, _STOCK, self._added):
          lists["tags"] = ["manual"]
      elif overlay.is_shipped(path):
        self._add_deps(_ALL_PYTHON, [self._label(path)])
      self._build(package).add(rule, _target_name(path), lists)
      rules[package].add(rule)
    for package, used in rules.items():
      self._build(package).add_load("//tensorflow:vectorized.bzl", used)

  def add_patched(self) -> None:
    """Adds what the patches import to the deps of upstream's targets."""
    for path, source in self._patched.items():
      old = imports.modules(self._checkout.read(path))
      new = set()
      for module in imports.modules(source) - old:
        file = imports.path_of(module, self._paths)
        # Bazel allows no cycle. Such a module comes through `_ALL_PYTHON`.
        if not self._reaches(file, path, self._paths):
          new.add(module)
      own = self._label(path)
      if labels := set(self._labels(new)) - {own}:
        self._add_deps(own, labels)

  def _build(self, package: str) -> BuildFile:
    if package in self._ours:
      return self._ours[package]
    if package not in self._upstream:
      path = f"{package}/BUILD"
      if path not in self._checkout.paths:
        raise system.BuildError(f"Expected {path} in the checkout.")
      self._upstream[package] = BuildFile(package, self._checkout.read(path))
    return self._upstream[package]

  def _add_deps(self, label: str, deps: Collection[str]) -> None:
    package, name = label.removeprefix("//").split(":")
    self._build(package).add_deps(name, deps)

  def _labels(self, modules: Set[str]) -> list[str]:
    paths = (imports.path_of(m, self._paths) for m in modules - _LABELS.keys())
    known = [_LABELS[module] for module in modules if module in _LABELS]
    return known + [self._label(path) for path in paths if path]

  def _label(self, path: str) -> str:
    """Returns the target that has a Python file, or would by convention."""
    package, name = posixpath.dirname(path), _target_name(path)
    if name.endswith("_pb2"):
      return "//tensorflow/core:protos_all_py"
    if imports.GENERATED.fullmatch(path):
      return f"//{package}:{name.removeprefix('gen_')}_gen"
    if path not in self._added and f"{package}/BUILD" in self._checkout.paths:
      build = self._build(package)
      owners = [t for t in build.targets() if path in build.files(t)]
      if owners and name not in owners:
        name = owners[0]
    return f"//{package}:{name}"

  def _read(self, path: str) -> bytes:
    for files in (self._added, self._patched):
      if path in files:
        return files[path]
    return self._checkout.read(path)

  def _reaches(self, start: str | None, goal: str, via: Container[str]) -> bool:
    """Returns whether one file imports another, through the files in `via`."""
    seen, pending = {start}, [start]
    while pending and goal not in seen:
      if (path := pending.pop()) and path in via:
        modules = imports.modules(self._read(path))
        found = {imports.path_of(m, self._paths) for m in modules} - seen
        seen |= found
        pending += found
    return goal in seen


def files(
    checkout: Checkout,
    sources: Mapping[str, bytes],
    added: Mapping[str, bytes],
    patched: Mapping[str, bytes],
) -> dict[str, bytes]:
  """Returns the new and the edited BUILD files, and the file of their macros.

  Args:
    checkout: Upstream's tree, as yet unchanged.
    sources: All the project's files, of which the BUILD files are read.
    added: Those that are exported.
    patched: Upstream's files that are changed.
  """
  wiring = _Wiring(checkout, added, patched)
  wiring.add_cpp(plan.build_files(sources))
  wiring.add_python()
  wiring.add_patched()
  if not added:
    return wiring.files()
  macros = Path(__file__).with_name("source_base.bzl").read_bytes()
  return {**wiring.files(), _MACROS: macros}
