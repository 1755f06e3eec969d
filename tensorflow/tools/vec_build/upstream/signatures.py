# SPDX-License-Identifier: Apache-2.0
"""Finds signatures in Python source and op registrations, without a build."""

import ast
import dataclasses
import functools
import re

from vec_build import system

# The defaults of attributes that Python spells in another way.
_SPELLINGS = {
    "true": "True",
    "false": "False",
    "{ unknown_rank: true }": "None",
}


@dataclasses.dataclass(frozen=True)
class Signature:
  """A function's parameters. `defaults` is source, for the last of `args`."""

  args: tuple[str, ...]
  defaults: tuple[str, ...]
  varargs: str | None = None
  keywords: str | None = None

  def argspec(self, name: str) -> str:
    """Returns it as the API goldens have it, for the function `name`."""
    try:
      values = [str(ast.literal_eval(text)) for text in self.defaults]
    except (SyntaxError, ValueError):
      raise system.BuildError(
          f"The API golden of {name} needs defaults that are Python literals,"
          f" got {', '.join(self.defaults)}."
      ) from None
    return (
        f"args={list(self.args)}, varargs={self.varargs},"
        f" keywords={self.keywords},"
        f" defaults={f'{values}, ' if values else None}"
    )


def _signature(given: ast.arguments) -> Signature:
  args = (*given.posonlyargs, *given.args, *given.kwonlyargs)
  defaults = filter(None, (*given.defaults, *given.kw_defaults))
  return Signature(
      tuple(arg.arg for arg in args),
      tuple(map(ast.unparse, defaults)),
      given.vararg.arg if given.vararg else None,
      given.kwarg.arg if given.kwarg else None,
  )


@functools.cache
def of_python(source: bytes) -> dict[str, Signature]:
  """Returns those of a module's functions, and of methods as Class.name."""
  found = {}
  for top in ast.parse(source).body:
    prefix = f"{top.name}." if isinstance(top, ast.ClassDef) else ""
    for node in ast.iter_child_nodes(top) if prefix else [top]:
      if isinstance(node, ast.FunctionDef):
        found[prefix + node.name] = _signature(node.args)
  return found


def of_ops(source: bytes) -> dict[str, Signature]:
  """Returns those of the `tf.raw_ops` functions that C++ source registers."""
  found = {}
  for block in source.decode().split('REGISTER_OP("')[1:]:
    inputs = dict(re.findall(r'\.Input\(\s*"(\w+): (.*?)"\)', block))
    # An attribute that an input's type names is inferred from that input.
    inferred = re.findall(r"\w+", " ".join(inputs.values()))
    required, optional = list(inputs), {}
    for name, kind in re.findall(r'\.Attr\(\s*"(\w+): (.*?)"\)', block):
      _, has_default, default = kind.partition(" = ")
      if name in inferred:
        continue
      if has_default:
        optional[name] = _SPELLINGS.get(default, default)
      else:
        required.append(name)
    found[block.partition('"')[0]] = Signature(
        (*required, *optional, "name"), (*optional.values(), "None")
    )
  return {op: found[op] for op in found if not op.startswith("_")}
