# SPDX-License-Identifier: Apache-2.0
"""Puts flat components into a structure that is walked only once."""

import collections
from collections.abc import Callable, Iterator, Sequence
import itertools
import operator
from typing import Any

from tensorflow.python.data.util import nest

Packer = Callable[[Sequence[Any]], Any]

_DICTS = (dict, collections.OrderedDict)


def packer(structure: Any) -> Packer:
  """Returns `nest.pack_sequence_as` for one `structure`."""
  return _packer(structure, itertools.count())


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


def _packer(structure: Any, positions: Iterator[int]) -> Packer:
  kind = type(structure)
  if kind in _DICTS:
    keys = list(structure)
    values = _children(structure, keys, positions)
    return lambda flat: kind(zip(keys, values(flat)))
  if _is_tuple(structure):
    items = _children(structure, range(len(structure)), positions)
    return items if kind is tuple else lambda flat: kind(*items(flat))
  if not nest.is_nested(structure):
    return operator.itemgetter(next(positions))
  own = [next(positions) for _ in nest.flatten(structure)]
  return lambda flat: nest.pack_sequence_as(structure, [flat[i] for i in own])


def _children(
    parent: Any, keys: Sequence[Any], positions: Iterator[int]
) -> Packer:
  """Returns a function that gives a tuple with the child for each of `keys`."""
  if len(keys) > 1 and not any(nest.is_nested(parent[key]) for key in keys):
    position_of = dict(zip(sorted(keys), positions))
    return operator.itemgetter(*[position_of[key] for key in keys])
  packer_of = {key: _packer(parent[key], positions) for key in sorted(keys)}
  packers = [packer_of[key] for key in keys]
  return lambda flat: tuple([pack(flat) for pack in packers])
