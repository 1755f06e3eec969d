# SPDX-License-Identifier: Apache-2.0
"""Workloads for TFRecord files that have an index."""

from collections.abc import Callable, Iterator
import functools
import pathlib
import statistics
import time
from typing import Any

import tensorflow as tf

from . import peers
from . import workload

# How many records of what size, and how many of them make a batch.
_FILES = {"large": (10_000, 100_000, 32), "small": (1_000_000, 100, 1024)}
_TITLES = {
    "large": "1 GB of 100 KB records",
    "small": "a million 100-byte records",
}
_SKIPS_IN_A_SAMPLE = 4


def _write(keys: list[str], data: pathlib.Path) -> None:
  for key in keys:
    path = data / f"indexed_{key}"
    if not path.exists():
      with tf.io.TFRecordWriter(str(path), index_path=f"{path}.idx") as writer:
        for records in peers.random_records(*_FILES[key]):
          writer.write_many(records)


def _records(key: str, indexed: bool, data: pathlib.Path) -> tf.data.Dataset:
  path = str(data / f"indexed_{key}")
  arguments = {"index_files": f"{path}.idx"} if indexed else {}
  return tf.data.TFRecordDataset(path, **arguments)


def _shuffled(key: str, indexed: bool, data: pathlib.Path) -> tf.data.Dataset:
  count, _, batch = _FILES[key]
  dataset = _records(key, indexed, data).shuffle(count, seed=1).batch(batch)
  return tf.data.experimental.vectorize(dataset) if indexed else dataset


def _first_batch(indexed: bool, data: pathlib.Path) -> Callable[[], Any]:
  return lambda: next(iter(_shuffled("large", indexed, data)))


def _seconds_to_first(dataset: tf.data.Dataset) -> float:
  """Leaves out the freeing of the iterator."""
  start = time.perf_counter()
  next(iterator := iter(dataset))
  seconds = time.perf_counter() - start
  del iterator
  return seconds


def _skip(indexed: bool, data: pathlib.Path) -> Callable[[], Any]:
  dataset = _records("large", indexed, data).skip(_FILES["large"][0] * 9 // 10)

  def results() -> Iterator[Any]:
    yield next(iter(dataset))
    while True:
      times = [_seconds_to_first(dataset) for _ in range(_SKIPS_IN_A_SAMPLE)]
      yield workload.Seconds(statistics.mean(times))

  return functools.partial(next, results())


def _against_stock(
    name: str, title: str, prepare: Callable[..., Any], floor: float
) -> workload.Workload:
  return workload.Workload(
      name,
      title,
      "the same on stock, with no index",
      workload.Program(functools.partial(prepare, True)),
      workload.Program(functools.partial(prepare, False), workload.STOCK),
      floor,
  )


def _against_array_record(key: str) -> workload.Workload:
  peer = functools.partial(peers.ShuffledArrayRecord, *_FILES[key])
  return workload.Workload(
      f"indexed_epoch_{key}",
      f"an epoch of a whole shuffle of {_TITLES[key]}",
      "array-record 0.10.0's random reads, uncompressed",
      workload.Program(functools.partial(_shuffled, key, True)),
      workload.Program(peer, peers.ARRAY_RECORD, peers.string_array),
      floor=1.5,
      same=workload.Same.SHAPES,
  )


TABLES = [
    workload.Table(
        "indexed",
        "Indexed TFRecord files",
        [
            _against_stock(
                "indexed_first_batch",
                f"the first batch of a new whole shuffle of {_TITLES['large']}",
                _first_batch,
                floor=50,
            ),
            _against_stock(
                "indexed_skip",
                "`iter()` and the first `next()` of a `skip` of nine tenths of"
                " those",
                _skip,
                floor=100,
            ),
        ],
        functools.partial(_write, ["large"]),
        memory=True,
    ),
    workload.Table(
        "indexed_epochs",
        "Indexed TFRecord files in a random order",
        [_against_array_record(key) for key in _FILES],
        functools.partial(_write, list(_FILES)),
    ),
]
