# SPDX-License-Identifier: Apache-2.0
"""Reads the targets in BUILD files, as Bazel would for any configuration."""

import ast
from collections.abc import Callable, Collection, Mapping
import dataclasses
import functools
import posixpath
import re

from vec_build import system
from vec_build.upstream.checkout import Tree

PUBLIC = "//visibility:public"
PRIVATE = "//visibility:private"
# Stands for what only a .bzl file knows: the result of a macro, or a constant.
UNKNOWN = "@unknown//:unknown"

_RESULTS = {
    "internal_visibility": PUBLIC,
    "tf_python_framework_friends": "//tensorflow:__subpackages__",
}
_XLA = "third_party/xla"


@dataclasses.dataclass(frozen=True)
class Target:
  """One call in a BUILD file. Its labels have the form //package:name.

  Attributes:
    rule: The rule or macro.
    files: The paths of its sources and headers.
    deps: The targets that it depends on, in any branch of a `select`.
    visibility: Who may depend on it.
    has_visibility: Whether that is its own attribute, and not a default.
    packages: The members of a `package_group`.
  """

  rule: str
  files: frozenset[str]
  deps: frozenset[str]
  visibility: frozenset[str]
  has_visibility: bool
  packages: frozenset[str]


def package(label: str) -> str:
  return label.partition("//")[2].partition(":")[0]


def _absolute(label: str, home: str) -> str:
  if not label.startswith(("//", "@")):
    return f"//{home}:{label.removeprefix(':')}"
  return label if ":" in label else f"{label}:{posixpath.basename(label)}"


def _strings(node: ast.expr | None, known: Mapping[str, set[str]]) -> set[str]:
  """Returns the strings that an expression can give outside Google."""
  parts: list[ast.expr] = []
  match node:
    case ast.Constant(str(value)):
      return {value}
    case ast.Name(name):
      return known.get(name, {UNKNOWN})
    case ast.Call(ast.Name(name)) if name in _RESULTS:
      return {_RESULTS[name]}
    case ast.Call(ast.Name("if_google"), args, keywords):
      parts = [*args, *(keyword.value for keyword in keywords)][1:]
    case ast.Call(_, args, keywords):
      parts = [ast.Constant(UNKNOWN), *args, *(k.value for k in keywords)]
    case ast.List(elts=parts) | ast.Dict(values=parts):
      pass
    case ast.BinOp(left, ast.Add(), right):
      parts = [left, right]
  return set().union(*(_strings(part, known) for part in parts))


def _target(
    rule: str, home: str, given: Mapping[str, set[str]], default: frozenset[str]
) -> Target:
  def labels(*attributes: str) -> frozenset[str]:
    found = (label for name in attributes for label in given.get(name, ()))
    return frozenset(_absolute(label, home) for label in found)

  sources = labels("srcs", "hdrs")
  if rule == "vec_op_library":
    sources = frozenset(f"{label}.cc" for label in labels("name"))
  if "_private_" in rule:  # The macros of op wrappers ignore the package's.
    default = frozenset([PRIVATE])
  files = {label for label in sources if "." in label.partition(":")[2]}
  return Target(
      rule,
      files=frozenset(label[2:].replace(":", "/") for label in files),
      deps=labels("deps", "tf_deps", "actual", "includes") | sources - files,
      visibility=labels("visibility") or default,
      has_visibility="visibility" in given,
      packages=frozenset(given.get("packages", ())),
  )


@functools.cache
def _parse(path: str, text: bytes) -> dict[str, Target]:
  try:
    # The syntax of a BUILD file is a subset of Python's.
    statements = ast.parse(text).body
  except SyntaxError as error:
    raise system.BuildError(f"{path} does not parse: {error}") from None
  home = posixpath.dirname(path)
  variables: dict[str, set[str]] = {}
  default = frozenset([PRIVATE])
  found: dict[str, Target] = {}
  for statement in statements:
    match statement:
      case ast.Assign([ast.Name(name)], value):
        variables[name] = _strings(value, variables)
      case ast.Expr(ast.Call(ast.Name(rule), _, keywords)):
        given = {str(k.arg): _strings(k.value, variables) for k in keywords}
        if labels := given.get("default_visibility"):
          default = frozenset(_absolute(label, home) for label in labels)
        suffixes = ("", "_cc", "_py") if rule == "tf_proto_library" else ("",)
        target = _target(rule, home, given, default)
        for name in given.get("name", set()) - {UNKNOWN}:
          found |= {f"//{home}:{name}{end}": target for end in suffixes}
  return found


def of_files(files: Mapping[str, bytes]) -> dict[str, Target]:
  """Returns the targets of the BUILD files among `files`, by label."""
  return {
      label: target
      for path, text in files.items()
      if path.endswith("/BUILD")
      for label, target in _parse(path, text).items()
  }


def reached(
    start: str, deps: Callable[[str], Collection[str]]
) -> dict[str, str]:
  """Returns all that `start` depends on, each with one of its dependents."""
  found: dict[str, str] = {}
  queue = [start]
  for label in queue:
    for dep in deps(label):
      if dep not in found:
        found[dep] = label
        queue.append(dep)
  return found


class Graph:
  """The targets of a tree, of which a package is read when it is first used.

  Attributes:
    xla: What the tree calls its copy of XLA, such as "@xla//".
  """

  def __init__(self, tree: Tree):
    self._tree = tree
    self.targets = functools.cache(self._read)
    path = "tensorflow/workspace3.bzl"
    pattern = rf'name = "(\w+)",\s+\w*path = "{_XLA}"'
    if not (found := re.search(pattern, tree.read(path).decode())):
      raise system.BuildError(f"Expected {path} to declare {_XLA}.")
    self.xla = f"@{found[1]}//"

  def get(self, label: str) -> Target | None:
    label = label.replace(self.xla, f"//{_XLA}/")
    if label.startswith("@"):
      return None
    return self.targets(package(label)).get(label)

  def deps(self, label: str) -> frozenset[str]:
    """Returns a target's deps. No other repository leads back to this one."""
    target = self.get(label) if label.startswith("//") else None
    return target.deps if target else frozenset()

  def owner(self, path: str) -> str:
    """Returns the Python target that has a file among its sources."""
    home = path
    while home := posixpath.dirname(home):
      owners = [
          label
          for label, target in self.targets(home).items()
          if path in target.files and "py" in target.rule
      ]
      namesake = f"//{home}:{posixpath.basename(path).removesuffix('.py')}"
      if owners:
        return namesake if namesake in owners else owners[0]
    raise system.BuildError(f"Expected a target with {path} in its srcs.")

  def is_visible(self, label: str, target: Target, user: str) -> bool:
    """Returns whether the package `user` may depend on a target."""
    allowed = target.visibility
    if PUBLIC in allowed or label.startswith("@"):
      return PUBLIC in allowed
    # Everything in the syntax of a package group.
    members = {f"//{package(label)}"}
    for entry in allowed:
      members.add(
          entry.removesuffix(":__pkg__").replace(":__subpackages__", "/...")
      )
      for group in map(self.get, [entry, *reached(entry, self.deps)]):
        members.update(group.packages if group else ())
    parts = user.split("/")
    above = (parts[:count] for count in range(len(parts) + 1))
    names = {f"//{user}", *("//" + "/".join([*p, "..."]) for p in above)}
    excluded = {f"-{name}" for name in names} & members
    return bool(members & {*names, "public"}) and not excluded

  def _read(self, home: str) -> dict[str, Target]:
    for path in (f"{home}/BUILD.bazel", f"{home}/BUILD"):
      if path in self._tree.paths:
        return _parse(path, self._tree.read(path))
    return {}
