# SPDX-License-Identifier: Apache-2.0
"""Takes the repeated work out of each element of `from_generator`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tensorflow.python.data.util import nest
from tensorflow.python.eager import context
from tensorflow.python.framework import constant_op
from tensorflow.python.framework import tensor as tensor_lib

_PLAIN = (np.ndarray, np.generic, int, float, bytes, str)

Converter = Callable[[Any], list[tensor_lib.Tensor] | None]


def converter(signature: Any) -> Converter:
  """Returns a function that makes the tensors of an element.

  That gives `None` unless the element is arrays and scalars that fit a
  `signature` of dense tensors. The general code then converts it, or says what
  is wrong.
  """
  specs = nest.flatten(signature)
  flatten = _flattener(signature)

  def convert(element: Any) -> list[tensor_lib.Tensor] | None:
    values: list[Any] = []
    if flatten is None or not flatten(element, values):
      return None
    tensors, ctx = [], context.context()
    for value, spec in zip(values, specs):
      try:
        tensor = constant_op.convert_to_eager_tensor(value, ctx, spec.dtype)
      except (OverflowError, TypeError, ValueError):
        return None
      shape = tensor._shape_tuple()
      if spec.shape._dims != shape and not spec.shape.is_compatible_with(shape):
        return None
      tensors.append(tensor)
    return tensors

  return convert


def _flattener(spec: Any) -> Callable[[Any, list[Any]], bool] | None:
  """Returns a function that appends an element's values, if it is plain."""
  if type(spec) is tensor_lib.TensorSpec:

    def leaf(value: Any, values: list[Any]) -> bool:
      values.append(value)
      return isinstance(value, _PLAIN)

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
