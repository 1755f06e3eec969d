# SPDX-License-Identifier: Apache-2.0
"""Workloads for what it costs `vectorize` to start, and to mix records."""

from collections.abc import Callable
import functools
import pathlib

import numpy as np
import tensorflow as tf

from . import workload

_RECORDS = 500_000
_RECORD_BYTES = 100
_SHARDS = 4
_EPOCHS = 2


def _first_element(vectorize: bool, _: pathlib.Path) -> Callable[[], tf.Tensor]:
  def run() -> tf.Tensor:
    rows = tf.data.Dataset.range(1000).filter(lambda x: x % 3 != 0)
    dataset = rows.map(lambda x: 2 * x + 1).batch(32)
    if vectorize:
      dataset = tf.data.experimental.vectorize(dataset)
    return next(iter(dataset))

  return run


def _write(data: pathlib.Path) -> None:
  rng = np.random.default_rng(0)
  in_a_shard = _RECORDS // _SHARDS // _EPOCHS
  counts = {f"mixed_{i}": in_a_shard for i in range(_SHARDS)}
  for name, count in {"unmixed": _RECORDS, **counts}.items():
    with tf.io.TFRecordWriter(str(data / name)) as writer:
      for row in rng.integers(256, size=(count, _RECORD_BYTES), dtype="u1"):
        writer.write(row.tobytes())


def _mixed(data: pathlib.Path) -> tf.data.Dataset:
  names = sorted(map(str, data.glob("mixed_*")))
  records = tf.data.Dataset.from_tensor_slices(names).interleave(
      tf.data.TFRecordDataset, _SHARDS, num_parallel_calls=tf.data.AUTOTUNE
  )
  records = records.shuffle(10_000, seed=0).repeat(_EPOCHS)
  return tf.data.experimental.vectorize(records.batch(1024))


def _unmixed(data: pathlib.Path) -> tf.data.Dataset:
  records = tf.data.TFRecordDataset(str(data / "unmixed"))
  return tf.data.experimental.vectorize(records.batch(1024))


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
            )
        ],
    ),
    workload.Table(
        "mixing",
        "Mixing records under `vectorize`",
        [
            workload.Workload(
                "mixed_records",
                "500,000 records of 100 bytes through `interleave`, `shuffle`"
                " and `repeat`, then `batch(1024)`",
                "one plain file under `vectorize`",
                workload.Program(_mixed),
                workload.Program(_unmixed),
                floor=0.5,
                same=workload.Same.SHAPES,
            )
        ],
        _write,
    ),
]
