# SPDX-License-Identifier: Apache-2.0
"""Reads and edits a BUILD file by target, and leaves its other lines alone."""

import ast
from collections.abc import Collection, Mapping, Sequence
import posixpath

from vec_build import system


def _order(label: str) -> tuple[int, list[str]]:
  """Buildifier's order of labels: this package's, then //, then @."""
  return ":/@".find(label[:1]), label.replace(":", ".").split(".")


def _argument(call: ast.Call, name: str) -> ast.expr | None:
  return next((k.value for k in call.keywords if k.arg == name), None)


def _strings(node: ast.expr | None) -> list[str]:
  return [
      part.value
      for part in (ast.walk(node) if node else ())
      if isinstance(part, ast.Constant) and isinstance(part.value, str)
  ]


def _first_list(node: ast.expr | None) -> ast.List | None:
  """Returns the first plain list in a sum such as `[...] + select(...)`."""
  if isinstance(node, ast.BinOp):
    return _first_list(node.left) or _first_list(node.right)
  return node if isinstance(node, ast.List) else None


def _list(labels: Sequence[str]) -> str:
  if len(labels) < 2:
    return "[" + "".join(f'"{label}"' for label in labels) + "]"
  return "[\n" + "".join(f'        "{label}",\n' for label in labels) + "    ]"


class BuildFile:
  """The text of one package's BUILD file."""

  def __init__(self, package: str, text: bytes):
    self.package = package
    self.path = f"{package}/BUILD"
    self._set(text)

  def targets(self) -> list[str]:
    return list(self._targets)

  def label(self, target: str) -> str:
    return f"//{self.package}:{target}"

  def rule(self, target: str) -> str:
    return ast.unparse(self._target(target).func)

  def files(self, target: str) -> list[str]:
    """Returns the paths of a target's sources and headers."""
    call = self._target(target)
    names = [n for a in ("srcs", "hdrs") for n in _strings(_argument(call, a))]
    if self.rule(target) == "vec_op_library":
      names.append(f"{target}.cc")
    return [posixpath.join(self.package, name) for name in names]

  def deps(self, target: str) -> list[str]:
    """Returns a target's dependencies, each as //package:name."""
    labels = _strings(_argument(self._target(target), "deps"))
    return [self._absolute(label) for label in labels]

  def add_deps(self, target: str, labels: Collection[str]) -> None:
    for label in sorted(set(labels) - set(self.deps(target))):
      self._add_dep(self._target(target), self._short(label))

  def remove_deps(self, target: str, labels: Collection[str]) -> None:
    """Rewrites a plain list of `deps` without `labels`."""
    deps = self.deps(target)
    node = _argument(self._target(target), "deps")
    if node and set(deps) & set(labels):
      kept = [self._short(dep) for dep in deps if dep not in labels]
      self._splice(*self._span(node), _list(kept))

  def remove(self, target: str) -> None:
    """Removes a target, with the comment above it."""
    start, end = self._span(self._target(target))
    self._splice(self.text.rindex(b"\n\n", 0, start), end, "")

  def add(
      self, rule: str, target: str, lists: Mapping[str, Collection[str]]
  ) -> None:
    """Appends a target, with those attributes in `lists` that are not empty."""
    if target in self._targets:
      raise system.BuildError(f"{self.path} already has a target {target}.")
    lines = [f'\n{rule}(\n    name = "{target}",\n']
    for name, values in lists.items():
      if values:
        labels = sorted({self._short(value) for value in values}, key=_order)
        lines.append(f"    {name} = {_list(labels)},\n")
    self._set(self.text + "".join([*lines, ")\n"]).encode())

  def add_load(self, module: str, symbols: Collection[str]) -> None:
    names = ", ".join(f'"{name}"' for name in [module, *sorted(symbols)])
    loads = [c for c in self._calls if ast.unparse(c.func) == "load"]
    earlier = [c for c in loads if _strings(c.args[0])[0] < module]
    if earlier:
      end = self.text.index(b"\n", self._span(earlier[-1])[1])
      self._splice(end, end, f"\nload({names})")
    else:
      start = self._span(self._calls[0])[0] if self._calls else len(self.text)
      self._splice(start, start, f"load({names})\n" + ("" if loads else "\n"))

  def _add_dep(self, call: ast.Call, label: str) -> None:
    deps = _argument(call, "deps")
    items = _first_list(deps)
    if not deps:
      end = self._span(call.keywords[-1].value)[1]
      self._splice(end, end, f",\n    deps = {_list([label])}")
    elif not items:
      start = self._span(deps)[0]
      self._splice(start, start, f"{_list([label])} + ")
    elif items.elts and items.elts[0].lineno > items.lineno:
      # On a line of its own, so that each comment stays with its label.
      earlier = [
          item
          for item in items.elts
          if _order("".join(_strings(item))) < _order(label)
      ]
      if earlier:
        at = self.text.index(b"\n", self._span(earlier[-1])[1])
      else:
        at = self.text.index(b"\n", self._span(items)[0])
      self._splice(at, at, f'\n{" " * items.elts[0].col_offset}"{label}",')
    else:
      labels = sorted([*_strings(items), label], key=_order)
      self._splice(*self._span(items), _list(labels))

  def _absolute(self, label: str) -> str:
    if label.startswith(":"):
      return f"//{self.package}{label}"
    return label if ":" in label else f"{label}:{posixpath.basename(label)}"

  def _short(self, label: str) -> str:
    package, colon, name = label.rpartition(":")
    if package == f"//{self.package}":
      return f":{name}"
    return package if colon and posixpath.basename(package) == name else label

  def _target(self, name: str) -> ast.Call:
    if name not in self._targets:
      raise system.BuildError(f"Expected a target {name} in {self.path}.")
    return self._targets[name]

  def _span(self, node: ast.expr) -> tuple[int, int]:
    assert node.end_lineno and node.end_col_offset is not None
    lines = self.text.splitlines(keepends=True)
    return (
        sum(map(len, lines[: node.lineno - 1])) + node.col_offset,
        sum(map(len, lines[: node.end_lineno - 1])) + node.end_col_offset,
    )

  def _splice(self, start: int, end: int, text: str) -> None:
    self._set(self.text[:start] + text.encode() + self.text[end:])

  def _set(self, text: bytes) -> None:
    try:
      # The syntax of a BUILD file is a subset of Python's.
      body = ast.parse(text).body
    except SyntaxError as error:
      raise system.BuildError(f"{self.path} does not parse: {error}") from None
    self.text = text
    self._calls = [
        statement.value
        for statement in body
        if isinstance(statement, ast.Expr)
        and isinstance(statement.value, ast.Call)
    ]
    self._targets = {
        name: call
        for call in self._calls
        for name in _strings(_argument(call, "name"))[:1]
    }
