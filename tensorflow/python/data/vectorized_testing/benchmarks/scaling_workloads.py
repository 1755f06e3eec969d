# SPDX-License-Identifier: Apache-2.0
"""Workloads that compare a job with one a tenth of its size."""

from collections.abc import Callable
import functools
import pathlib
from typing import Any

import numpy as np
import tensorflow as tf

from . import record_data
from . import workload

# Linear growth, within the noise.
_FLOOR = 0.09
_LONG = 10**7


def _regrouped(batches: tf.data.Dataset, key: Callable[[Any], Any]) -> Any:
  """Vectorizes `batches`, and adds the row filter and a padding rebatch."""
  batches = tf.data.experimental.vectorize(batches)
  batches = batches.filter(lambda batch: key(batch) % 5 != 0)
  return batches.rebatch(8192, batch_mode="pad", with_mask=True)


def _rows(count: int, _: pathlib.Path) -> tf.data.Dataset:
  rows = tf.data.Dataset.range(count).filter(lambda x: x % 2 == 1)
  return _regrouped(rows.map(lambda x: 3 * x).batch(4096), tf.identity)


def _records(count: int, data: pathlib.Path) -> tf.data.Dataset:
  records = tf.data.TFRecordDataset(str(data / "tensors")).repeat().take(count)
  features = {"x": tf.io.FixedLenFeature([], tf.string)}

  def parse(batch: tf.Tensor) -> tf.Tensor:
    serialized = tf.io.parse_example(batch, features)["x"]
    return tf.io.parse_tensor(serialized, tf.int32, element_shape=[4])

  return records.batch(4096).map(parse)


def _columns(count: int, _: pathlib.Path) -> Callable[[], int]:
  def run() -> int:
    rows = tf.data.Dataset.range(200_000).map(
        lambda x: {str(i): x + i for i in range(count)}
    )
    batches = _regrouped(rows.batch(4096), lambda batch: batch["0"])
    return sum(1 for _ in batches)

  return run


def _stages(count: int, _: pathlib.Path) -> Callable[[], int]:
  def run() -> int:
    rows = tf.data.Dataset.range(1_000_000)
    for _ in range(count):
      rows = rows.map(lambda x: x + 1)
    return sum(1 for _ in _regrouped(rows.batch(4096), tf.identity))

  return run


def _files(count: int, data: pathlib.Path) -> tf.data.Dataset:
  names = tf.data.Dataset.from_tensor_slices([str(data / "short")] * count)
  lines = names.interleave(tf.data.TextLineDataset, 4, num_parallel_calls=2)
  return tf.data.experimental.vectorize(lines.map(tf.strings.length).batch(512))


def _shuffled(count: int, _: pathlib.Path) -> tf.data.Dataset:
  rows = tf.data.Dataset.range(2 * count).map(lambda x: tf.fill([8], x))
  return tf.data.experimental.vectorize(rows.shuffle(count, 0).batch(4096))


def _long_line(count: int, data: pathlib.Path) -> tf.data.Dataset:
  lines = tf.data.TextLineDataset(str(data / f"long_{count}"))
  return tf.data.experimental.vectorize(lines.map(tf.strings.length))


def _long_field(count: int, data: pathlib.Path) -> tf.data.Dataset:
  rows = tf.data.experimental.CsvDataset(str(data / f"long_{count}"), [0, ""])
  lengths = rows.map(lambda _, field: tf.strings.length(field))
  return tf.data.experimental.vectorize(lengths)


def _write_data(data: pathlib.Path) -> None:
  (data / "short").write_bytes(b"a short line\n" * 50)
  for count in _LONG, 10 * _LONG:
    (data / f"long_{count}").write_bytes(b'1,"' + b"x" * count + b'"\n')
  tensors = tf.io.serialize_tensor(np.ones([50_000, 4], "i4"), batch_dims=1)
  with tf.io.TFRecordWriter(str(data / "tensors")) as writer:
    for tensor in tensors.numpy():
      writer.write(record_data.example({"x": tensor}))


def _tenfold(
    unit: str, job: str, prepare: Callable[..., Any], count: int
) -> workload.Workload:
  words = unit.rpartition("_")[2]
  return workload.Workload(
      f"tenfold_{unit}",
      f"{10 * count:,} {words}: {job}",
      f"{count:,} {words}",
      workload.Program(functools.partial(prepare, 10 * count)),
      workload.Program(functools.partial(prepare, count)),
      floor=_FLOOR,
      same=workload.Same.NOTHING,
  )


_WORKLOADS = [
    _tenfold("rows", "`vectorize`, row filter and `rebatch`", _rows, 10**7),
    _tenfold("records", "read, decode and `parse_tensor`", _records, 10**6),
    _tenfold("columns", "as for rows, with building", _columns, 20),
    _tenfold("stages", "as for rows, with building", _stages, 10),
    _tenfold("files", "`interleave` of their lines", _files, 2000),
    _tenfold("shuffle_rows", "a `shuffle` of twice as many", _shuffled, 10**5),
    _tenfold("line_bytes", "one line of text", _long_line, _LONG),
    _tenfold("field_bytes", "one quoted CSV field", _long_field, _LONG),
]

TABLES = [
    workload.Table(
        "scaling", "Ten times the job", _WORKLOADS, _write_data, memory=True
    )
]
