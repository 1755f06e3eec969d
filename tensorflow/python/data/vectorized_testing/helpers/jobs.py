# SPDX-License-Identifier: Apache-2.0
"""A training job's input, written once with each feature of this wheel.

Every pipeline reads the same TFRecord files and gives batches of ids. What it
should give is worked out in plain Python.
"""

from collections.abc import Callable, Iterable, Sequence
import functools
import pathlib
from typing import Any

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import record_files

BATCH_SIZE = 8
PADDING = -1
# The ids of file `i` start at `i * FILE_STRIDE`.
FILE_STRIDE = 10_000

_FEATURES = {"id": tf.io.FixedLenFeature([], tf.string)}


def write_files(directory: str, sizes: Sequence[int]) -> tuple[str, ...]:
  """Writes a file of each size. A record holds its id, serialized."""

  def record(number: int) -> bytes:
    example = tf.train.Example()
    tensor = tf.make_tensor_proto(number, tf.int64).SerializeToString()
    example.features.feature["id"].bytes_list.value.append(tensor)
    return example.SerializeToString()

  return tuple(
      record_files.write(
          pathlib.Path(directory, f"part-{i}"), map(record, file_ids(i, size))
      )
      for i, size in enumerate(sizes)
  )


def file_ids(index: int, size: int) -> range:
  return range(index * FILE_STRIDE, index * FILE_STRIDE + size)


def _parse_one(record: tf.Tensor) -> tf.Tensor:
  serialized = tf.io.parse_single_example(record, _FEATURES)["id"]
  return tf.reshape(tf.io.parse_tensor(serialized, tf.int64), [])


def _parse_batch(records: tf.Tensor) -> tf.Tensor:
  serialized = tf.io.parse_example(records, _FEATURES)["id"]
  return tf.io.parse_tensor(serialized, tf.int64, element_shape=[])


def _wanted(ids: Any) -> Any:
  return ids % 3 != 0


def _as_written(records: tf.data.Dataset) -> tf.data.Dataset:
  return records.map(_parse_one).filter(_wanted).batch(BATCH_SIZE)


def _rebatched(mode: str) -> Callable[[tf.data.Dataset], tf.data.Dataset]:
  padding = PADDING if mode == "pad" else None
  return (
      lambda records: records.batch(5)
      .map(_parse_batch)
      .rebatch(BATCH_SIZE, batch_mode=mode, padding_values=padding)
  )


_PIPELINES: dict[str, Callable[[tf.data.Dataset], tf.data.Dataset]] = {
    # Stock calls only, so this one tries the fast reader and decoder.
    "as_written": _as_written,
    "vectorize": lambda r: tf.data.experimental.vectorize(_as_written(r)),
    "batched_parse": lambda r: r.batch(BATCH_SIZE).map(_parse_batch),
    "row_filter": lambda r: r.map(_parse_one).batch(BATCH_SIZE).filter(_wanted),
    **{mode: _rebatched(mode) for mode in ("keep", "drop", "pad")},
}
NAMES = list(_PIPELINES)


def build(name: str, files: Sequence[str]) -> tf.data.Dataset:
  return _PIPELINES[name](tf.data.TFRecordDataset(list(files)))


# Tracing a pipeline takes longer than running it.
pipeline = functools.cache(build)


def _batches(ids: Sequence[int]) -> list[list[int]]:
  starts = range(0, len(ids), BATCH_SIZE)
  return [list(ids[start : start + BATCH_SIZE]) for start in starts]


def expected(name: str, sizes: Sequence[int]) -> list[list[int]]:
  """Returns the batches of a pipeline over files of `sizes`."""
  ids = [n for i, size in enumerate(sizes) for n in file_ids(i, size)]
  if name in ("as_written", "vectorize"):
    return _batches(list(filter(_wanted, ids)))
  if name == "row_filter":
    kept = (list(filter(_wanted, batch)) for batch in _batches(ids))
    return [batch for batch in kept if batch]
  if name == "drop":
    return _batches(ids[: len(ids) - len(ids) % BATCH_SIZE])
  if name == "pad":
    return _batches(ids + [PADDING] * (-len(ids) % BATCH_SIZE))
  return _batches(ids)


def expected_of_shard(name: str, sizes: Sequence[int], shard: int) -> list[int]:
  """Returns the rows of one of two workers that shard the files."""
  own = [size if i % 2 == shard else 0 for i, size in enumerate(sizes)]
  return rows(expected(name, own))


def lists(batches: Iterable[tf.Tensor]) -> list[list[int]]:
  return [batch.numpy().tolist() for batch in batches]


def rows(batches: Iterable[Iterable[int]]) -> list[int]:
  return [row for batch in batches for row in batch]
