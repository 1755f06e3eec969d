# SPDX-License-Identifier: Apache-2.0
"""Lets many datasets share the traces of their functions, to save time."""

import contextlib
import types
from typing import Any
from unittest import mock

import tensorflow as tf

from tensorflow.python.data.ops import structured_function

_MAX_TRACES = 200


def _identity(function: Any) -> Any:
  """Returns what determines the function's trace, or None if it has state."""
  if not isinstance(function, types.FunctionType) or function.__defaults__:
    return None
  values = [cell.cell_contents for cell in function.__closure__ or ()]
  if all(isinstance(value, (str, int, type(None))) for value in values):
    return function.__code__, repr(values)
  return None


class _TracedOnce(structured_function.StructuredFunctionWrapper):
  """Takes the place of the class that traces a dataset's function."""

  _traces: dict[Any, dict[str, Any]] = {}

  def __init__(
      self,
      func: Any,
      transformation_name: str,
      dataset: Any = None,
      **kwargs: Any,
  ):
    function, name = func, transformation_name
    # A trace inside another function belongs to that one's graph.
    if not (tf.executing_eagerly() and (identity := _identity(function))):
      super().__init__(function, name, dataset, **kwargs)
      return
    spec = None if dataset is None else dataset.element_spec
    key = identity, name, repr((spec, kwargs))
    if key in self._traces:
      vars(self).update(self._traces[key])
      return
    super().__init__(function, name, dataset, **kwargs)
    if len(self._traces) >= _MAX_TRACES:
      del self._traces[next(iter(self._traces))]
    self._traces[key] = vars(self)


def sharing() -> contextlib.AbstractContextManager[Any]:
  """Returns a context in which functions of equal code are traced only once.

  A global name in that code must always stand for the same thing.
  """
  return mock.patch.object(
      structured_function, "StructuredFunctionWrapper", _TracedOnce
  )
