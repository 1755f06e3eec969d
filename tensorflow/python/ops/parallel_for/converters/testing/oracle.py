# SPDX-License-Identifier: Apache-2.0
"""The one oracle: vectorizing equals stacking the results of a plain loop."""

from collections.abc import Callable, Iterator, Sequence
import dataclasses
import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tensorflow.python.ops.parallel_for import control_flow_ops

ROWS = 3
_LOOPS = {"While", "StatelessWhile"}
_SKIP_EMPTY = {"Case", "StatelessCase"}
_DECLINED = "No pfor vectorization defined"


class Shared(NamedTuple):
  """An argument that converts only when it is loop-invariant."""

  rows: Any


class Case:
  """A row of the table.

  Attributes:
    op_types: The ops under test.
    fn: The function of one row.
    args: For each of its arguments, a tensor of `ROWS` rows.
    shared: The positions of the arguments that were marked `Shared`.
    free: The positions of the others.
    fails: Whether some row is invalid.
    loops: Whether the op can only fall back to a loop.
    by_row: Whether its converter emits a loop, even with the fallback off.
    by_size: Whether it may do so for rows whose size is not static.
    ranked: Whether it converts only where its ranks are known.
    sized_by_data: Whether an empty batch cannot know the shape of a row.
  """

  def __init__(
      self,
      op_types: str,
      fn: Callable[..., Any],
      *args: Any,
      fails: bool = False,
      loops: bool = False,
      by_row: bool = False,
      by_size: bool = False,
      ranked: bool = False,
      sized_by_data: bool = False,
  ):
    self.op_types = op_types.split()
    self.fn = fn
    self.shared = {i for i, arg in enumerate(args) if isinstance(arg, Shared)}
    self.free = tuple(i for i in range(len(args)) if i not in self.shared)
    self.args = [
        tf.constant(arg.rows if isinstance(arg, Shared) else arg)
        for arg in args
    ]
    self.fails = fails
    self.loops = loops
    self.by_row = by_row
    self.by_size = by_size
    self.ranked = ranked
    self.sized_by_data = sized_by_data


@dataclasses.dataclass(frozen=True)
class _Variant:
  """One graph to build for a case.

  Attributes:
    stacked: The arguments that differ between rows. The others are row 0.
    count: The number of rows, if it is static.
    known: What else is static: the arguments' "shape", "rank" or "nothing".
  """

  stacked: tuple[int, ...]
  count: int | None = None
  known: str = "shape"

  def row_spec(self, t: tf.Tensor) -> tf.TensorSpec:
    shape = t.shape[1:]
    shapes = {"shape": shape, "rank": [None] * shape.rank, "nothing": None}
    return tf.TensorSpec(shapes[self.known], t.dtype)

  def spec(self, i: int, t: tf.Tensor) -> tf.TensorSpec:
    leading = tf.TensorShape([self.count] if i in self.stacked else [])
    return tf.TensorSpec(leading.concatenate(self.row_spec(t).shape), t.dtype)


def _variants(case: Case) -> Iterator[_Variant]:
  everything = tuple(range(len(case.args)))
  free = case.free
  for size in range(1, len(free) + 1):
    yield from map(_Variant, itertools.combinations(free, size))
  for count in (ROWS,) if case.fails else (0, 1, ROWS):
    yield _Variant(free, count)
  for known in ["rank"] if case.ranked else ["rank", "nothing"]:
    yield _Variant(free, known=known)
  if case.shared:
    yield _Variant(everything)


def op_types(function: Any) -> set[str]:
  """Returns the ops of a concrete function, and of those that it calls."""
  graph = function.graph.as_graph_def()
  bodies = [graph.node, *(f.node_def for f in graph.library.function)]
  return {node.op for body in bodies for node in body}


def _trace(fn: Callable[..., Any], specs: Sequence[tf.TensorSpec]) -> Any:
  return tf.function(fn, autograph=False).get_concrete_function(*specs)


def _vectorize(case: Case, variant: _Variant, fallback: bool) -> Any:
  def batched(*args: tf.Tensor) -> Any:
    def one_row(number: tf.Tensor) -> list[tf.Tensor]:
      row = list(args)
      for i in variant.stacked:
        row[i] = tf.raw_ops.Gather(params=args[i], indices=number)
      return tf.nest.flatten(case.fn(*row))

    # Not `vectorized_map`, which converts nothing if it knows of just one row.
    count = variant.count
    if count is None:
      count = tf.shape(args[variant.stacked[0]])[0]
    return control_flow_ops.pfor(one_row, count, fallback)

  return _trace(batched, [variant.spec(i, t) for i, t in enumerate(case.args)])


@functools.cache
def _loop(case: Case, stacked: tuple[int, ...], count: int) -> Any:
  """Returns the stacked results of the first `count` rows, or their error."""
  try:
    results = []
    for row in range(count):
      args = [t[row * (i in stacked)] for i, t in enumerate(case.args)]
      results.append(tf.nest.flatten(case.fn(*args)))
    return [tf.stack(column) for column in zip(*results)]
  except tf.errors.OpError as error:
    return error


def assert_same(actual: tf.Tensor, expected: tf.Tensor) -> None:
  """Compares dtype, shape and values. Any NaN equals any other."""
  np.testing.assert_equal(actual.dtype.name, expected.dtype.name)
  a, b = actual.numpy(), expected.numpy()
  np.testing.assert_equal(a.shape, b.shape)
  if not (actual.dtype.is_floating or actual.dtype.is_complex):
    np.testing.assert_array_equal(a, b)
    return
  a, b = (np.stack([x.real, x.imag]).astype(np.float64) for x in (a, b))
  np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5)


def check(test: tf.test.TestCase, case: Case) -> None:
  """Compares every variant of `case` with the loop."""
  outcome = _loop(case, case.free, ROWS)
  test.assertEqual(isinstance(outcome, Exception), case.fails, outcome)
  row_functions: dict[str, Any] = {}
  for variant in _variants(case):
    if variant.known not in row_functions:
      try:
        specs = [variant.row_spec(t) for t in case.args]
        row_functions[variant.known] = _trace(case.fn, specs)
      except (TypeError, ValueError):
        # Tracing finds some errors, and some functions need static shapes.
        if variant.known == "shape" and not case.fails:
          raise
        row_functions[variant.known] = None
    if row_functions[variant.known] is not None:
      with test.subTest(str(variant)):
        _check_variant(test, case, variant, row_functions[variant.known])
  traced = [f for f in row_functions.values() if f is not None]
  test.assertContainsSubset(case.op_types, set().union(*map(op_types, traced)))


def _check_variant(
    test: tf.test.TestCase, case: Case, variant: _Variant, row_function: Any
) -> None:
  """Builds one graph, and runs it on each number of rows that it takes."""
  declines = case.loops or bool(case.shared.intersection(variant.stacked))
  if declines and variant == _Variant(tuple(range(len(case.args)))):
    with test.assertRaisesRegex(ValueError, _DECLINED):
      _vectorize(case, variant, fallback=False)
  fallback = declines or variant.known == "nothing"
  function = _vectorize(case, variant, fallback)
  emitted = op_types(function)
  may_loop = case.by_row or (case.by_size and variant.known != "shape")
  if not (fallback or may_loop or _LOOPS & op_types(row_function)):
    test.assertEmpty(_LOOPS & emitted)
  # What is skipped for an empty batch has 0 for dimensions that aren't static.
  unsized = fallback or case.sized_by_data
  unsized |= variant.known != "shape" and bool(_SKIP_EMPTY & emitted)
  for count in (0, 1, ROWS) if variant.count is None else (variant.count,):
    args = [
        t[:count] if i in variant.stacked else t[0]
        for i, t in enumerate(case.args)
    ]
    expected = _loop(case, variant.stacked, count or 1)
    if isinstance(expected, Exception):
      if count:
        with test.assertRaises(type(expected)):
          function(*args)
    elif count or not unsized:
      for a, b in zip(function(*args), expected, strict=True):
        assert_same(a, b[:count])
    else:
      test.assertEqual({len(t) for t in function(*args)}, {0})
