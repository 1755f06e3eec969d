# SPDX-License-Identifier: Apache-2.0
"""Seeded rows that differ in shape, and the check of a function on them."""

from collections.abc import Callable, Sequence
import functools
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import row_counts

_ROWS = 160
_WORDS = "a|The| |  |,|dog's|B.C.|\t|x y|--|[1]|long" + "er" * 12
_ODD_WORDS = [b"\xc3\xa9", b"\xe6\x97\xa5", b"\xff", b"\0", b"\n", b"\x0b", b""]
_ODD_FLOATS = [np.nan, -np.nan, np.inf, -np.inf, -0.0, 0.0, 1e-40, 3e38]


class Case(NamedTuple):
  """A function of a row of some kind and of that row's int32 number.

  Attributes:
    ops: Those of its ops that it is there for, with spaces between them.
    kind: A key of `_KINDS`.
    function: What is mapped.
    by_column: Whether all its ops run on columns if the rows are ordinary.
  """

  ops: str
  kind: str
  function: Callable[[tf.Tensor, tf.Tensor], Any]
  by_column: bool = True


def cases(ops: str, kind: str, *functions: Any, **rest: bool) -> list[Case]:
  return [Case(ops, kind, function, **rest) for function in functions]


def _text(rng: np.random.Generator, odd: bool) -> bytes:
  words = _WORDS.encode().split(b"|") + (_ODD_WORDS if odd else [])
  picks = rng.integers(len(words), size=rng.integers(not odd, 9))
  return b"".join(words[i] for i in picks) + (b"" if odd else b" end")


def _floats(rng: np.random.Generator, odd: bool, shape: Any) -> np.ndarray:
  values = rng.random(shape, np.float32)
  if odd and rng.random() < 0.05:
    chosen = rng.random(shape) < 0.2
    values[chosen] = rng.choice(_ODD_FLOATS, chosen.sum())
  elif odd:
    # Gray, ties between channels, and values outside [0, 1].
    values = np.round(values * 4) / 2 - 0.5
  return values + np.float32(0)


def _side(rng: np.random.Generator, odd: bool) -> int:
  return int(rng.integers(0, 12) if odd else rng.integers(3, 7))


def _picture(rng: np.random.Generator, odd: bool) -> list[int]:
  return [_side(rng, odd) + odd, 2 * _side(rng, odd) + 1, 3]


# Odd rows may be empty, or hold values that few rules take.
_KINDS: dict[str, Callable[[np.random.Generator, bool], Any]] = {
    "ids": lambda r, odd: r.integers(-odd, 20, _side(r, odd)),
    "floats": lambda r, odd: _floats(r, odd, 3 * _side(r, odd)),
    "table": lambda r, odd: r.integers(9, size=(_side(r, odd), 4), dtype="i"),
    "text": lambda r, odd: np.array(_text(r, odd), object),
    "texts": lambda r, odd: np.array(
        [_text(r, odd) for _ in range(_side(r, odd))], object
    ),
    "photo": lambda r, odd: r.integers(256, size=_picture(r, odd), dtype="B"),
    "picture": lambda r, odd: _floats(r, odd, _picture(r, odd)),
    "icon": lambda r, odd: r.integers(256, size=(9, 11, 3), dtype="B"),
    "tile": lambda r, odd: _floats(r, odd, (9, 11, 3)),
}


@functools.cache
def _source(kind: str, odd: bool, loose: bool) -> tf.data.Dataset:
  """Returns rows in one buffer, or with `loose` in a tensor each."""
  rng = np.random.default_rng(odd)
  rows = [_KINDS[kind](rng, odd) for _ in range(_ROWS)]
  dtype, rank = tf.as_dtype(rows[0].dtype), rows[0].ndim
  values = tf.constant(np.concatenate([row.ravel() for row in rows]), dtype)
  sizes = np.array([row.size for row in rows])
  shapes = np.array([row.shape for row in rows], np.int32).reshape(_ROWS, rank)
  places = np.cumsum(sizes) - sizes, np.cumsum(sizes), shapes, range(_ROWS)

  def row(start: tf.Tensor, end: tf.Tensor, shape: tf.Tensor, i: Any) -> Any:
    result = tf.reshape(values[start:end], shape)
    return tf.raw_ops.DeepCopy(x=result) if loose else result, i

  return tf.data.Dataset.from_tensor_slices(tuple(map(np.int32, places))).map(
      row
  )


def _dataset(case: Case, odd: bool, loose: bool) -> tf.data.Dataset:
  tf.random.set_seed(1)
  function = tf.autograph.experimental.do_not_convert(case.function)
  return _source(case.kind, odd, loose).map(function)


def ops_of(case: Case) -> set[str]:
  """Returns the ops in the graph of a case's function."""
  spec = _source(case.kind, False, False).element_spec
  traced = tf.function(case.function, autograph=False)
  graph = traced.get_concrete_function(*spec).graph
  return {op.type for op in graph.get_operations()}


def check(table: Callable[[], Sequence[Case]], index: int) -> None:
  """Checks that a case gives the same under `vectorize` as it does without."""
  case = table()[index]
  for odd, loose in (False, False), (True, False), (True, True):
    dataset = _dataset(case, odd, loose)
    expected = iterations.record(dataset)
    dataset = tf.data.experimental.vectorize(dataset)
    with row_counts.counting() as counts:
      iterations.assert_same(expected, iterations.record(dataset))
    if counts.rows < _ROWS:
      raise AssertionError("The engine did not run.")
    if odd or not case.by_column:
      continue
    # The first blocks are too small for most rules.
    by_row = []
    while len(by_row) < 5 and min(by_row, default=_ROWS) >= _ROWS:
      with row_counts.counting() as counts:
        iterations.record(dataset)
      by_row.append(counts.by_row)
    if min(by_row) >= _ROWS:
      raise AssertionError(f"An op ran for each row: {by_row} results.")
