# SPDX-License-Identifier: Apache-2.0
"""Describes how to put an element together, for element_layout.cc to do."""

import collections
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from tensorflow.python.data.util import nest


class Layout(NamedTuple):
  """A part of an element. Its children take the flat values in their order.

  Attributes:
    kind: "value" is the next flat value, and "tuple" a tuple of the children.
      "dict" has them under the sorted keys of `argument`, and keeps that dict's
      order. "call" is what `argument` returns when called with them.
    children: Its parts.
    argument: See `kind`.
  """

  kind: str
  children: tuple["Layout", ...] = ()
  argument: Any = None


VALUE = Layout("value")

_DICTS = (dict, collections.OrderedDict)


def call(function: Callable[..., Any], children: Iterable[Layout]) -> Layout:
  return Layout("call", tuple(children), function)


def of(structure: Any, of_component: Callable[[Any], Layout]) -> Layout:
  """Returns the layout that does `nest.pack_sequence_as` for `structure`."""
  kind = type(structure)
  if kind in _DICTS:
    values = (of(structure[key], of_component) for key in sorted(structure))
    layout = Layout("dict", tuple(values), dict.fromkeys(structure))
    return layout if kind is dict else call(kind, [layout])
  if _is_tuple(structure):
    items = tuple(of(item, of_component) for item in structure)
    return Layout("tuple", items) if kind is tuple else call(kind, items)
  if not nest.is_nested(structure):
    return of_component(structure)
  return call(
      lambda *flat: nest.pack_sequence_as(structure, list(flat)),
      map(of_component, nest.flatten(structure)),
  )


def has_plain_containers(structure: Any) -> bool:
  """Whether it nests only tuples, named tuples, dicts and ordered dicts."""
  if type(structure) in _DICTS:
    return all(map(has_plain_containers, structure.values()))
  if _is_tuple(structure):
    return all(map(has_plain_containers, structure))
  return not nest.is_nested(structure)


def _is_tuple(value: Any) -> bool:
  kind = type(value)
  return kind is tuple or (issubclass(kind, tuple) and hasattr(kind, "_make"))
