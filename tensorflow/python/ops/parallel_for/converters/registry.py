# SPDX-License-Identifier: Apache-2.0
"""Where pfor finds the converters of this package."""

from collections.abc import Callable
import functools
import importlib
from typing import Any

from tensorflow.python.ops.parallel_for.converters import ranks

Converter = Callable[..., Any]

_FAMILIES = (
    "array_converters",
    "image_converters",
    "lookup_converters",
    "math_converters",
    "parsing_converters",
    "random_converters",
    "string_converters",
)

_converters: dict[str, Converter] = {}


def register(*op_types: str) -> Callable[[Converter], Converter]:
  """Returns a decorator that makes a function the converter of `op_types`."""

  def decorator(converter: Converter) -> Converter:
    for op_type in op_types:
      if op_type in _converters:
        raise ValueError(f"{op_type} already has a converter.")
      _converters[op_type] = converter
    return converter

  return decorator


@functools.cache
def converters() -> dict[str, Converter]:
  """Returns this package's converters by op type, importing them once."""
  for family in _FAMILIES:
    importlib.import_module(f"{__package__}.{family}")
  return _converters


class Registry(dict[str, Converter]):
  """What `RegisterPFor` registered. `get` finds this package's converters too.

  They are kept apart because `RegisterPFor` refuses a second converter for an
  op, and a program may bring its own for an op that this package covers.
  """

  def get(self, op_type: str, default: Any = None) -> Any:
    converter = super().get(op_type) or converters().get(op_type)
    return ranks.guarded(op_type, converter) if converter else default
