# SPDX-License-Identifier: Apache-2.0
"""Workloads for what it costs to start a pipeline, and to call `next()`."""

from collections.abc import Callable, Iterable, Iterator
import functools
import pathlib
import time
from typing import Any

import numpy as np
import tensorflow as tf

from . import workload

_BATCHES = 500
_SECONDS_TO_FILL_THE_BUFFER = 0.05


def _first_element(vectorize: bool, _: pathlib.Path) -> Callable[[], tf.Tensor]:
  def run() -> tf.Tensor:
    rows = tf.data.Dataset.range(1000).filter(lambda x: x % 3 != 0)
    dataset = rows.map(lambda x: 2 * x + 1).batch(32)
    if vectorize:
      dataset = tf.data.experimental.vectorize(dataset)
    return next(iter(dataset))

  return run


def _short_epoch(vectorize: bool, _: pathlib.Path) -> tf.data.Dataset:
  dataset = tf.data.Dataset.range(32).map(lambda x: 2 * x + 1).batch(32)
  return tf.data.experimental.vectorize(dataset) if vectorize else dataset


def _ready_batch(kind: str) -> Any:
  """Returns a batch of 256 rows."""
  rng = np.random.default_rng(0)
  if kind == "pair":
    return rng.random((256, 16), np.float32), rng.integers(10, size=256)
  if kind == "dict":
    return {f"x{i}": rng.random(256, np.float32) for i in range(20)}
  lengths = rng.integers(1, 4, size=256)
  rows = tf.RaggedTensor.from_row_lengths(tf.range(lengths.sum()), lengths)
  return rows if kind == "ragged" else rows.to_sparse()


class _NumpyBatches:
  """Iterates over a dataset by `as_numpy_iterator`."""

  def __init__(self, dataset: tf.data.Dataset) -> None:
    self._dataset = dataset

  def __iter__(self) -> Iterator[Any]:
    return self._dataset.as_numpy_iterator()


def _ready_batches(kind: str, numpy: bool, _: pathlib.Path) -> Iterable[Any]:
  dataset = tf.data.Dataset.from_tensors(_ready_batch(kind)).repeat(_BATCHES)
  return _NumpyBatches(dataset) if numpy else dataset


def _next(
    kind: str, title: str, numpy: bool = False, floor: float | None = None
) -> workload.Workload:
  program = workload.Program(functools.partial(_ready_batches, kind, numpy))
  return workload.Workload(
      f"next_{kind}_numpy" if numpy else f"next_{kind}",
      f"{title}, by `as_numpy_iterator`" if numpy else title,
      "the same on stock",
      program,
      program.on_stock(),
      floor,
      rows=_BATCHES,
  )


def _buffered_pairs(_: pathlib.Path) -> Callable[[], workload.Seconds]:
  dataset = tf.data.Dataset.from_tensors(_ready_batch("pair"))
  dataset = dataset.repeat(_BATCHES + 1).prefetch(_BATCHES + 1)

  def run() -> workload.Seconds:
    iterator = iter(dataset)
    next(iterator)
    time.sleep(_SECONDS_TO_FILL_THE_BUFFER)
    start = time.perf_counter()
    for _ in range(_BATCHES):
      next(iterator)
    return workload.Seconds(time.perf_counter() - start)

  return run


TABLES = [
    workload.Table(
        "start",
        "Starting a pipeline",
        [
            workload.Workload(
                "first_element",
                "a new `filter` and `map`, `vectorize`, and the first batch",
                "as written on stock",
                workload.Program(functools.partial(_first_element, True)),
                workload.Program(
                    functools.partial(_first_element, False), workload.STOCK
                ),
            ),
            workload.Workload(
                "short_epoch",
                "a new iterator over one batch under `vectorize`, to its end",
                "as written on stock",
                workload.Program(functools.partial(_short_epoch, True)),
                workload.Program(
                    functools.partial(_short_epoch, False), workload.STOCK
                ),
            ),
        ],
    ),
    workload.Table(
        "next",
        "One `next()`, of a batch that is ready",
        [
            _next("pair", "a pair of tensors", floor=25),
            workload.Workload(
                "next_pair_buffered",
                "a pair of tensors, from a full `prefetch` buffer",
                "the same on stock",
                workload.Program(_buffered_pairs),
                workload.Program(_buffered_pairs, workload.STOCK),
                same=workload.Same.NOTHING,
                rows=_BATCHES,
            ),
            _next("dict", "a dict of 20 tensors"),
            _next("ragged", "256 ragged rows"),
            _next("sparse", "256 sparse rows"),
            _next("pair", "a pair of tensors", numpy=True),
        ],
    ),
]
