# SPDX-License-Identifier: Apache-2.0
"""Adds our `@tf_export` symbols to the wheel's generated API modules.

In upstream's tree the API generator does this, so it is no part of a patch.
"""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
import re

from vec_build import system

_API = "tensorflow/_api/v2"
_GENERATED_IMPORT = re.compile(
    rb"(?m)^(import sys as _sys|from .* # line: \d+)\n"
)


def exports(path: str, source: bytes) -> Iterator[tuple[int, str, str]]:
  """Yields the API version, public name and own name of each export."""
  if b"tf_export" not in source:
    return
  for node in ast.parse(source, path).body:
    if not isinstance(node, (ast.FunctionDef, ast.ClassDef)):
      continue
    for call in node.decorator_list:
      if isinstance(call, ast.Call) and re.search(
          r"\btf_export$", ast.unparse(call.func)
      ):
        names = [ast.literal_eval(arg) for arg in call.args]
        options = {k.arg: ast.literal_eval(k.value) for k in call.keywords}
        for version, public in ((1, options.get("v1", names)), (2, names)):
          for name in public:
            yield version, name, node.name


def _modules(version: int, namespace: Sequence[str]) -> list[str]:
  """Returns the files that make up a namespace in one version of the API."""
  compat = f"compat/v{version}"
  if namespace:
    roots = [f"{_API}/{compat}", *([_API] if version == 2 else [])]
    return ["/".join([root, *namespace, "__init__.py"]) for root in roots]
  # The top level has a copy under each of the compat modules.
  parents = (_API, f"{_API}/compat/v1", f"{_API}/compat/v2")
  files = [f"{parent}/{compat}/__init__.py" for parent in parents]
  return files + (["tensorflow/__init__.py"] if version == 2 else [])


def extend(
    sources: Mapping[str, bytes], original: Callable[[str], bytes]
) -> dict[str, bytes]:
  """Returns the API modules that `sources` add to, with the additions."""
  modules: dict[str, bytes] = {}
  for path, source in sorted(sources.items()):
    module = path.removesuffix(".py").replace("/", ".")
    for version, public, own in exports(path, source):
      *namespace, name = public.split(".")
      for target in _modules(version, namespace):
        try:
          text = modules.get(target) or original(target)
        except (KeyError, FileNotFoundError):
          raise system.BuildError(
              f"{path} exports tf.{public}, but symbols can be added only to"
              " modules that the base wheel has."
          ) from None
        # After upstream's symbols, which ours may replace, and ahead of the
        # wrapper that v1 modules put in their own place.
        end = max(match.end() for match in _GENERATED_IMPORT.finditer(text))
        line = f"from {module} import {own} as {name}\n".encode()
        modules[target] = text[:end] + line + text[end:]
  return modules
