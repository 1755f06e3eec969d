# SPDX-License-Identifier: Apache-2.0
"""The workload for writing Examples to a TFRecord file."""

from collections.abc import Callable
import pathlib

import numpy as np
import tensorflow as tf

from . import record_data
from . import workload

_ROWS = 8192
_BATCH = 1024


def _columns() -> dict[str, np.ndarray]:
  records = record_data.RECORDS["clicks"]()
  batch = records * (_ROWS // len(records))
  parsed = tf.io.parse_example(batch, record_data.CLICK_FEATURES)
  return {key: t.numpy().reshape(_ROWS, -1) for key, t in parsed.items()}


def _new_file(path: str) -> tf.io.TFRecordWriter:
  # A file system may flush a file to its disk if it is written over another.
  pathlib.Path(path).unlink(missing_ok=True)
  return tf.io.TFRecordWriter(path)


def _in_batches(data: pathlib.Path) -> Callable[[], str]:
  columns, path = _columns(), str(data / "written_in_batches")

  def write() -> str:
    with _new_file(path) as writer:
      for start in range(0, _ROWS, _BATCH):
        batch = {k: v[start : start + _BATCH] for k, v in columns.items()}
        writer.write_many(tf.io.serialize_example(batch))
    return path

  return write


def _feature(row: np.ndarray) -> tf.train.Feature:
  values = row.tolist()
  if row.dtype == object:
    return tf.train.Feature(bytes_list=tf.train.BytesList(value=values))
  if row.dtype == np.float32:
    return tf.train.Feature(float_list=tf.train.FloatList(value=values))
  return tf.train.Feature(int64_list=tf.train.Int64List(value=values))


def _in_python(data: pathlib.Path) -> Callable[[], str]:
  """Builds each Example as TensorFlow's tutorial does."""
  columns, path = _columns(), str(data / "written_in_python")

  def write() -> str:
    with _new_file(path) as writer:
      for row in range(_ROWS):
        feature = {k: _feature(v[row]) for k, v in columns.items()}
        example = tf.train.Example(features=tf.train.Features(feature=feature))
        writer.write(example.SerializeToString())
    return path

  return write


def _parsed(path: str) -> dict[str, tf.Tensor]:
  records = next(iter(tf.data.TFRecordDataset(path).batch(_ROWS + 1)))
  return tf.io.parse_example(records, record_data.CLICK_FEATURES)


TABLES = [
    workload.Table(
        "writing",
        "Writing Examples",
        [
            workload.Workload(
                "write_clicks",
                "a row of 40 features from NumPy to a file, 1,024 at a time",
                "`tf.train.Example` in Python, on stock",
                workload.Program(_in_batches, comparable=_parsed),
                workload.Program(_in_python, workload.STOCK, _parsed),
                floor=30,
                rows=_ROWS,
            )
        ],
    ),
]
