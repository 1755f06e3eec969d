# SPDX-License-Identifier: Apache-2.0
"""Compares what two iterations give, errors included."""

import contextlib
import itertools
from typing import Any

import numpy as np

from tensorflow.python.data.vectorized_testing.helpers import outcomes


def record(elements: Any, limit: int = 10_000) -> list[Any]:
  """Returns up to `limit` elements and errors of a dataset or iterator."""
  iterator = iter(elements)
  recorded: list[Any] = []
  with contextlib.suppress(StopIteration):
    while len(recorded) < limit:
      recorded.append(outcomes.of_call(next, iterator))
  return recorded


def _close(a: Any, b: Any, tolerance: float) -> bool:
  if a == b:
    return True
  if type(a) is not type(b) or not tolerance:
    return False
  if isinstance(a, outcomes.Dense):
    if (a.dtype, a.shape) != (b.dtype, b.shape) or "float" not in a.dtype:
      return False
    x, y = (np.frombuffer(each.content, each.dtype) for each in (a, b))
    return np.allclose(x, y, rtol=tolerance, atol=tolerance, equal_nan=True)
  if isinstance(a, dict):
    a, b = list(a.items()), list(b.items())
  return (
      isinstance(a, (list, tuple))
      and len(a) == len(b)
      and all(_close(x, y, tolerance) for x, y in zip(a, b))
  )


def assert_same(
    expected: list[Any], actual: list[Any], tolerance: float = 0.0
) -> None:
  """Checks that two records are the same: to the bit, if `tolerance` is 0."""
  pairs = itertools.zip_longest(expected, actual, fillvalue="the end")
  for position, (a, b) in enumerate(pairs):
    if not _close(a, b, tolerance):
      raise AssertionError(
          f"At {position}, expected {a!r:.600}, got {b!r:.600}."
      )
