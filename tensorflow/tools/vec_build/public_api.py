# SPDX-License-Identifier: Apache-2.0
"""Adds our `@tf_export` symbols to the wheel's generated API modules.

In upstream's tree the API generator does this, so it is no part of a patch.
"""

import ast
from collections.abc import Callable, Iterator, Mapping
import re

from vec_build import system

_API = "tensorflow/_api/v2"
_ROOTS = {1: [f"{_API}/compat/v1"], 2: [_API, f"{_API}/compat/v2"]}


def _exports(path: str, source: bytes) -> Iterator[tuple[int, str, str]]:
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


def extend(
    sources: Mapping[str, bytes], original: Callable[[str], bytes]
) -> dict[str, bytes]:
  """Returns the API modules that `sources` add to, with the additions."""
  modules: dict[str, bytes] = {}
  for path, source in sorted(sources.items()):
    module = path.removesuffix(".py").replace("/", ".")
    for version, public, own in _exports(path, source):
      *namespace, name = public.split(".")
      for root in _ROOTS[version]:
        target = "/".join([root, *namespace, "__init__.py"])
        try:
          if not namespace:
            raise KeyError(public)
          text = modules.get(target) or original(target)
        except (KeyError, FileNotFoundError):
          raise system.BuildError(
              f"{path} exports tf.{public}, but symbols can be added only to"
              " existing submodules of tf."
          ) from None
        # Ahead of the wrapper that v1 modules end by putting in their place.
        line = f"from {module} import {own} as {name}\n".encode()
        head, wrapper, tail = text.partition(
            b"\nfrom tensorflow.python.util import module_wrapper"
        )
        modules[target] = head + line + wrapper + tail
  return modules
