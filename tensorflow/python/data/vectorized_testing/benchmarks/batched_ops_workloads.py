# SPDX-License-Identifier: Apache-2.0
"""Workloads for batched `parse_tensor`, the row filter and `rebatch`."""

from collections.abc import Callable
import functools
import pathlib
from typing import Any

import numpy as np
import tensorflow as tf

from . import workload

_SMALL_ROWS = (1024, 5, 5)
_LARGE_ROWS = (256, 128, 128)


def _integers(shape: tuple[int, ...]) -> np.ndarray:
  return np.random.default_rng(0).integers(1 << 20, size=shape, dtype=np.int32)


def _serialized_rows(shape: tuple[int, ...]) -> tf.Tensor:
  """Returns the rows of an int32 tensor of `shape`, each serialized."""
  rows = _integers(shape)
  # Rows of one shape differ only in their content, which comes last.
  header = tf.io.serialize_tensor(rows[0]).numpy()[: -rows[0].nbytes]
  return tf.constant([header + row.tobytes() for row in rows])


def _parse_each(serialized: tf.Tensor) -> tf.Tensor:
  return tf.vectorized_map(
      lambda row: tf.io.parse_tensor(row, tf.int32), serialized
  )


def _parse_pipeline(_: pathlib.Path) -> tf.data.Dataset:
  rows = tf.data.Dataset.from_tensor_slices(_serialized_rows((100_000, 5, 5)))
  return rows.batch(32).map(_parse_each)


def _parse_batch(shape: tuple[int, ...], _: pathlib.Path) -> Callable[[], Any]:
  rows = _serialized_rows(shape)
  return functools.partial(tf.io.parse_tensor, rows, tf.int32)


def _parse_small_in_function(_: pathlib.Path) -> Callable[[], Any]:
  serialized = _serialized_rows(_SMALL_ROWS)
  return functools.partial(tf.function(_parse_each), serialized)


def _copy_large(_: pathlib.Path) -> Callable[[], Any]:
  return _integers(_LARGE_ROWS).copy


def _odd(x: tf.Tensor) -> tf.Tensor:
  return x % 2 == 1


def _filter_rows(_: pathlib.Path) -> tf.data.Dataset:
  return tf.data.Dataset.range(200_000).batch(256).filter(_odd)


def _filter_elements(_: pathlib.Path) -> tf.data.Dataset:
  return tf.data.Dataset.range(200_000).filter(_odd).batch(256)


def _mask_rows(_: pathlib.Path) -> tf.data.Dataset:
  batches = tf.data.Dataset.range(200_000).batch(256)
  return batches.map(lambda x: tf.boolean_mask(x, _odd(x)))


def _rebatch(rows: int, _: pathlib.Path, **arguments: str) -> tf.data.Dataset:
  batch = np.random.default_rng(0).random((rows, 16), np.float32)
  batches = tf.data.Dataset.from_tensors(batch).repeat(400_000 // rows)
  return batches.rebatch(1024, **arguments)


def _rebatch_workload(name: str, rows: int) -> workload.Workload:
  return workload.Workload(
      name,
      f'`rebatch(1024, batch_mode="keep")` of `[{rows}, 16]` floats',
      "`rebatch(1024)` on stock",
      workload.Program(functools.partial(_rebatch, rows, batch_mode="keep")),
      workload.Program(functools.partial(_rebatch, rows), workload.STOCK),
      floor=0.9,
  )


_WORKLOADS = [
    workload.Workload(
        "parse_tensor_pipeline",
        "100,000 serialized 5×5 int32 tensors,"
        " `batch(32).map(vectorized_map(parse))`",
        "the same on stock",
        workload.Program(_parse_pipeline),
        workload.Program(_parse_pipeline, workload.STOCK),
        floor=3.5,
    ),
    workload.Workload(
        "parse_tensor_small",
        "`parse_tensor` of 1,024 such rows, called eagerly",
        "`vectorized_map` in a `tf.function` on stock",
        workload.Program(functools.partial(_parse_batch, _SMALL_ROWS)),
        workload.Program(_parse_small_in_function, workload.STOCK),
        floor=80,
    ),
    workload.Workload(
        "parse_tensor_large",
        "`parse_tensor` of 256 rows of 64 KiB",
        "a plain copy of the same bytes",
        workload.Program(functools.partial(_parse_batch, _LARGE_ROWS)),
        workload.Program(_copy_large, workload.STOCK),
        floor=0.7,
    ),
    workload.Workload(
        "filter_rows",
        "`range(200_000).batch(256).filter(odd)`",
        "`filter(odd).batch(256)` on stock",
        workload.Program(_filter_rows),
        workload.Program(_filter_elements, workload.STOCK),
        floor=27,
        same=workload.Same.VALUES,
    ),
    workload.Workload(
        "filter_rows_mask",
        "`range(200_000).batch(256).filter(odd)`",
        "`batch(256).map(boolean_mask)` on stock",
        workload.Program(_filter_rows),
        workload.Program(_mask_rows, workload.STOCK),
        floor=0.9,
    ),
    _rebatch_workload("rebatch_split", 4000),
    _rebatch_workload("rebatch_merge", 32),
]

TABLES = [workload.Table("batched_ops", "Batched operations", _WORKLOADS)]
