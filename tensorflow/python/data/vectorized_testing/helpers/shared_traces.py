# SPDX-License-Identifier: Apache-2.0
"""Lets many pipelines share the traces of their functions, to save time."""

from collections.abc import Callable
import contextlib
import functools
from typing import Any
from unittest import mock

import tensorflow as tf

from tensorflow.python.data.ops import structured_function

_MAX_TRACES = 2000


@functools.cache
def bound(function: Callable[..., Any], *args: Any) -> Callable[..., Any]:
  """Binds arguments. Equal ones give the same object, which is traced once."""
  result = tf.autograph.experimental.do_not_convert(
      lambda *element: function(*args, *element)
  )
  result.shares_traces = True
  return result


class _TracedOnce(structured_function.StructuredFunctionWrapper):
  """Takes the place of the class that traces a dataset's function."""

  _traces: dict[Any, dict[str, Any]] = {}

  def __init__(
      self, function: Any, name: str, dataset: Any = None, **kwargs: Any
  ):
    # A trace inside another function belongs to that one's graph.
    if not (hasattr(function, "shares_traces") and tf.executing_eagerly()):
      super().__init__(function, name, dataset, **kwargs)
      return
    spec = None if dataset is None else dataset.element_spec
    key = function, name, repr((spec, kwargs))
    if key in self._traces:
      vars(self).update(self._traces[key])
      return
    super().__init__(function, name, dataset, **kwargs)
    if len(self._traces) >= _MAX_TRACES:
      self._traces.clear()
    self._traces[key] = vars(self)


def sharing() -> contextlib.AbstractContextManager[Any]:
  """Returns a context in which each `bound` function is traced only once."""
  return mock.patch.object(
      structured_function, "StructuredFunctionWrapper", _TracedOnce
  )
