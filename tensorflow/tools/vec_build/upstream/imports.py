# SPDX-License-Identifier: Apache-2.0
"""Finds the files that Python source imports, in TensorFlow's import style."""

from collections.abc import Container
import functools
import re

# Upstream's build makes these files, so its tree does not have them.
GENERATED = re.compile(r"tensorflow/.*/(gen_\w+|\w+_pb2)\.py")

_IMPORT = r"(?:from ([\w.]+) import (?:\(\s*)?(\w+)|import ([\w.]+))"


@functools.cache
def modules(source: bytes, lazy: bool = False) -> frozenset[str]:
  """Returns the dotted names imported, with those in functions if `lazy`."""
  pattern = f"(?m)^{' *' if lazy else ''}{_IMPORT}"
  found = re.findall(pattern, source.decode())
  return frozenset(whole or f"{parent}.{name}" for parent, name, whole in found)


def by_name(path: str, source: bytes, paths: Container[str]) -> set[str]:
  """Returns the modules beside a file that it names for `import_module`."""
  if b'import_module(f"{__package__}.' not in source:
    return set()
  package = path.rpartition("/")[0]
  stems = (f"{package}/{n}" for n in re.findall(r'"(\w+)"', source.decode()))
  return {stem.replace("/", ".") for stem in stems if f"{stem}.py" in paths}


def path_of(module: str, paths: Container[str]) -> str | None:
  """Returns the file among `paths` that gives a module or a name in one."""
  stem = module.replace(".", "/")
  parent = stem.rpartition("/")[0]
  for path in (f"{stem}.py", f"{stem}/__init__.py", f"{parent}.py"):
    if path in paths or GENERATED.fullmatch(path):
      return path
  return None
