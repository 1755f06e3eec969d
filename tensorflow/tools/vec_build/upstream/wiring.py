# SPDX-License-Identifier: Apache-2.0
"""Writes the BUILD files that make upstream's build take in our files."""

import collections
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
import posixpath

from vec_build import overlay
from vec_build import system
from vec_build.upstream import imports
from vec_build.upstream import linkage
from vec_build.upstream import plan
from vec_build.upstream import targets
from vec_build.upstream.buildozer import Buildozer
from vec_build.upstream.buildozer import Edit
from vec_build.upstream.checkout import Tree

_MACROS = "tensorflow/vectorized.bzl"
_HEADER = b"""\
# SPDX-License-Identifier: Apache-2.0

package(default_visibility = ["//tensorflow:internal"])
"""

_KERNELS = "//tensorflow/core/kernels/vectorized"
# Our C++ targets, and the one target of upstream's that links each.
_GATHERED = {
    f"//{plan.OPS}:ops": "//tensorflow/core:ops",
    f"{_KERNELS}:kernels": "//tensorflow/core:all_kernels_impl",
    "//tensorflow/python/data/iteration:_pywrap_eager_next": (
        "//tensorflow/python:_pywrap_tensorflow"
    ),
}
# Upstream's tree has no zlib-ng, so the same code is built on its zlib.
_REPLACED = {"@zlib_ng//:inflate": "@zlib"}
_ALL_PYTHON = "//tensorflow/python:no_contrib"
_WRAPPERS = "//tensorflow/python/ops"

_LABELS = {
    "absl.flags": "@absl_py//absl/flags",
    "absl.testing.parameterized": "@absl_py//absl/testing:parameterized",
    "google.protobuf.message": "@com_google_protobuf//:protobuf_python",
    "numpy": "//third_party/py/numpy:numpy",
    "tensorflow": "//tensorflow:tensorflow_py",
}
# A test that starts stock TensorFlow cannot run in upstream's tree.
_STOCK = "//tensorflow/python/data/vectorized_testing/helpers:stock"


def _new(rule: str, label: str) -> Edit:
  package, name = label.split(":")
  return f"{package}:__pkg__", f"new {rule} {name}"


def _cpp_edits(
    graph: targets.Graph,
    ours: Mapping[str, targets.Target],
    added: Collection[str],
) -> Iterator[Edit]:
  """Cuts our BUILD files down to the files that are present, and links them."""

  def present(label: str) -> bool:
    if files := ours[label].files:
      return all(path in added for path in files)
    return any(present(dep) for dep in ours[label].deps if dep in ours)

  absent = {label for label in ours if not present(label)}
  packages = {targets.package(label) for label in ours.keys() - absent}
  for label, target in ours.items():
    if label in absent:
      if targets.package(label) in packages:
        yield label, "delete"
      continue
    yield label, f"substitute tf_deps ^@xla// {graph.xla}"
    for dep in target.deps & absent.union(_GATHERED):
      yield label, f"remove deps {dep}"
    for dep in target.deps.intersection(_REPLACED):
      yield label, f"replace deps {dep} {_REPLACED[dep]}"
    if label in _GATHERED:
      yield _GATHERED[label], f"add deps {label}"
    if target.rule == "vec_op_library":
      if not (model := graph.get(f"{_WRAPPERS}:parsing_ops_gen")):
        raise system.BuildError(f"Expected {_WRAPPERS}:parsing_ops_gen.")
      wrappers = f"{_WRAPPERS}:{label.split(':')[1]}_gen"
      yield _new(model.rule, wrappers)
      yield wrappers, f"add deps {label}|add visibility //tensorflow:internal"
  for package in packages:
    yield f"//{package}:__pkg__", "fix unusedLoads"


class _Python:
  """A target for each of our Python files, and the deps that imports need."""

  def __init__(
      self,
      graph: targets.Graph,
      base: Tree,
      added: Mapping[str, bytes],
      patched: Mapping[str, bytes],
  ):
    self._graph = graph
    self._paths = base.paths.union(added)
    self._ours = {
        path: "//" + ":".join(posixpath.split(path.removesuffix(".py")))
        for path in sorted(added)
        if path.endswith(".py")
    }
    self._needs: dict[str, set[str]] = collections.defaultdict(set)
    for path, label in self._ours.items():
      named = imports.by_name(path, added[path], added)
      self._import(label, imports.modules(added[path]) | named)
      if path.endswith("_test.py"):
        # For the modules that upstream's files import only when called.
        self._import(label, ["tensorflow"])
    for path, source in patched.items():
      if new := imports.modules(source) - imports.modules(base.read(path)):
        self._import(graph.owner(path), new)

  def edits(self) -> Iterator[Edit]:
    hosts = self._hosts()
    groups = set()
    for path, label in self._ours.items():
      package, name = posixpath.split(path)
      if host := hosts.get(label):
        group = f"//{package}:{host.split(':')[1]}_srcs"
        if group not in groups:
          groups.add(group)
          yield _new("filegroup", group)
          yield group, rf"comment Part\ of\ {host},\ to\ avoid\ a\ cycle."
          yield host, f"add srcs {group}"
        yield group, f"add srcs {name}"
        continue
      rule = "vec_py_test" if path.endswith("_test.py") else "vec_py_library"
      load = f"new_load //tensorflow:vectorized.bzl {rule}"
      yield f"//{package}:__pkg__", load
      yield _new(rule, label)
      yield label, f"add srcs {name}"
      if overlay.is_shipped(path):
        yield _ALL_PYTHON, f"add deps {label}"
      elif rule == "vec_py_library":
        yield label, "set testonly True"
      elif _STOCK in self._reached(label):
        yield label, "add tags manual"
    for label, needs in self._needs.items():
      label = hosts.get(label, label)
      if deps := {hosts.get(dep, dep) for dep in needs} - {label}:
        yield label, " ".join(["add deps", *sorted(deps)])

  def _hosts(self) -> dict[str, str]:
    """Returns the upstream target that each of ours is in a cycle with, if any.

    Python allows such a cycle and Bazel does not, so the files of one are built
    as a single target, as upstream's own are.
    """
    ours = set(self._ours.values())
    return {
        label: host
        for host in sorted(self._needs.keys() - ours)
        for label in self._reached(host) & ours
        if host in self._reached(label)
    }

  def _reached(self, label: str) -> set[str]:
    return set(targets.reached(label, lambda t: self._needs.get(t, ())))

  def _import(self, label: str, modules: Collection[str]) -> None:
    self._needs[label].update(filter(None, map(self._label, modules)))

  def _label(self, module: str) -> str | None:
    """Returns a module's target, or None for the standard library and Keras."""
    if module in _LABELS or not module.startswith("tensorflow."):
      return _LABELS.get(module)
    path = imports.path_of(module, self._paths)
    if not path:  # An extension module.
      return "//" + ":".join(posixpath.split(module.replace(".", "/")))
    if path.endswith("_pb2.py"):
      return "//tensorflow/core:protos_all_py"
    if imports.GENERATED.fullmatch(path):
      package, name = posixpath.split(path.removesuffix(".py"))
      return f"//{package}:{name.removeprefix('gen_')}_gen"
    return self._ours.get(path) or self._graph.owner(path)


def files(
    buildozer: Buildozer,
    base: Tree,
    sources: Mapping[str, bytes],
    added: Mapping[str, bytes],
    patched: Mapping[str, bytes],
) -> dict[str, bytes]:
  """Returns the new and the edited BUILD files, and the file of their macros.

  Args:
    buildozer: The editor.
    base: Upstream's tree, as yet unchanged.
    sources: All the project's files, of which the BUILD files are read.
    added: Those that are exported.
    patched: Upstream's files that are changed.
  """
  before = targets.Graph(base)
  edits = [
      *_cpp_edits(before, targets.of_files(sources), added),
      *_Python(before, base, added, patched).edits(),
  ]
  beside = {f"{posixpath.dirname(path)}/BUILD" for path in added} - base.paths
  blank = dict.fromkeys(beside, _HEADER)
  builds = buildozer.edit(base.with_files({**blank, **sources}), edits)
  tree = base.with_files(builds)
  after = targets.Graph(tree)
  new = {
      label: deps
      for label, target in sorted(targets.of_files(builds).items())
      if (deps := target.deps - before.deps(label))
  }
  linkage.check(before, after, new)
  builds |= buildozer.edit(tree, list(linkage.visibility_edits(after, new)))
  macros = Path(__file__).with_name("source_base.bzl").read_bytes()
  return {**builds, _MACROS: macros}
