# SPDX-License-Identifier: Apache-2.0
"""Takes the repeated work out of each element of `from_generator`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tensorflow.python.data.util import nest
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import script_ops

Converter = Callable[[Any], list[np.ndarray] | None]


def converter(signature: Any) -> Converter:
  """Returns a function that makes the arrays of an element.

  That gives `None` unless the element fits a `signature` of dense tensors in
  plain tuples and dicts. The general code then converts it, or says what is
  wrong.
  """
  flatten = _flattener(signature)
  if flatten is None:
    return lambda _: None
  leaves = [
      (spec.dtype.as_numpy_dtype, spec.shape)
      for spec in nest.flatten(signature)
  ]
  # The shape that each component last had, which is known to fit.
  fitting: list[tuple[int, ...] | None] = [None] * len(leaves)

  def convert(element: Any) -> list[np.ndarray] | None:
    values: list[Any] = []
    if not flatten(element, values):
      return None
    for i, (dtype, shape) in enumerate(leaves):
      try:
        array = script_ops.FuncRegistry._convert(values[i], dtype)
      except (TypeError, ValueError):
        return None
      if array.dtype != dtype:
        return None
      if array.shape != fitting[i]:
        if not shape.is_compatible_with(array.shape):
          return None
        fitting[i] = array.shape
      values[i] = array
    return values

  return convert


def _flattener(spec: Any) -> Callable[[Any, list[Any]], bool] | None:
  """Returns a function that appends an element's values, if it has them all."""
  if type(spec) is tensor_lib.TensorSpec:

    def leaf(value: Any, values: list[Any]) -> bool:
      values.append(value)
      return True

    return leaf
  if type(spec) not in (dict, tuple):
    return None
  keys = sorted(spec) if type(spec) is dict else range(len(spec))
  parts = [(key, part) for key in keys if (part := _flattener(spec[key]))]

  def branch(value: Any, values: list[Any]) -> bool:
    return (
        type(value) is type(spec)
        and len(value) == len(spec)
        and (type(spec) is tuple or value.keys() == spec.keys())
        and all(part(value[key], values) for key, part in parts)
    )

  return branch if len(parts) == len(spec) else None
