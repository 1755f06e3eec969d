# SPDX-License-Identifier: Apache-2.0
"""Brings upstream's API goldens up to date with our sources and patches."""

from collections.abc import Iterator, Mapping
import re

from vec_build import overlay
from vec_build import public_api
from vec_build import system
from vec_build.upstream import plan
from vec_build.upstream import signatures
from vec_build.upstream.checkout import Checkout
from vec_build.upstream.signatures import Signature

_GOLDEN = "tensorflow/tools/api/golden"
_METHOD = re.compile(r'  member_method {\n    name: "(\w+)"\n(    .*\n)?  }\n')

# The path of a golden, the name of a function in it, and its signature.
_Change = tuple[str, str, Signature]


def _entry(name: str, signature: Signature) -> str:
  argspec = re.sub(r"""['"\\]""", r"\\\g<0>", signature.argspec(name))
  fields = f'    name: "{name}"\n    argspec: "{argspec}"\n'
  return f"  member_method {{\n{fields}  }}\n"


def _with_entry(text: str, name: str, signature: Signature) -> str:
  """Returns a golden with a function's entry replaced, or added in order."""
  start = end = text.rindex("}")
  for method in _METHOD.finditer(text):
    if method[1] >= name:
      start = method.start()
      end = method.end() if method[1] == name else start
      break
  return text[:start] + _entry(name, signature) + text[end:]


def _in_module(version: int, public: str, signature: Signature) -> _Change:
  module, _, name = f"tensorflow.{public}".rpartition(".")
  return f"{_GOLDEN}/v{version}/{module}.pbtxt", name, signature


def _of_added(path: str, source: bytes) -> Iterator[_Change]:
  if path.startswith(plan.OPS):
    for op, signature in signatures.of_ops(source).items():
      for version in (1, 2):
        yield _in_module(version, f"raw_ops.{op}", signature)
  elif path.endswith(".py"):
    for version, public, own in public_api.exports(path, source):
      functions = signatures.of_python(source)
      if own not in functions:
        raise system.BuildError(
            f"{path} exports the class tf.{public}, but API goldens can be"
            " derived only for functions."
        )
      yield _in_module(version, public, functions[own])


def _of_patched(
    checkout: Checkout, path: str, source: bytes
) -> Iterator[_Change]:
  old = signatures.of_python(checkout.tree.read(path))
  module = path.removesuffix(".py").replace("/", ".")
  for own, signature in signatures.of_python(source).items():
    owner, _, name = own.rpartition(".")
    if signature == old.get(own) or re.match("_(?!_init__)", name):
      continue
    if not owner:
      for version, public, exported in public_api.exports(path, source):
        if exported == own:
          yield _in_module(version, public, signature)
      continue
    for golden, line in checkout.grep("is_instance: ", _GOLDEN):
      if f"{module}.{owner}\\'" in line:
        # A subclass may have a method of its own.
        inherited = _entry(name, old[own]) if own in old else ""
        if inherited in checkout.tree.read(golden).decode():
          yield golden, name, signature


def files(
    checkout: Checkout, added: Mapping[str, bytes], patched: Mapping[str, bytes]
) -> dict[str, bytes]:
  """Returns the goldens that our files and the patched ones change."""
  changes = [c for item in added.items() for c in _of_added(*item)]
  for path in filter(overlay.is_shipped, patched):
    changes += _of_patched(checkout, path, patched[path])
  goldens: dict[str, bytes] = {}
  for path, name, signature in changes:
    text = goldens.get(path) or checkout.tree.read(path)
    goldens[path] = _with_entry(text.decode(), name, signature).encode()
  return goldens
