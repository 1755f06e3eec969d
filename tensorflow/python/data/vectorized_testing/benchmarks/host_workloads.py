# SPDX-License-Identifier: Apache-2.0
"""Workloads on simulated hosts with many cores, and on slow storage."""

from collections.abc import Callable
import dataclasses
import functools
import pathlib
from typing import Any, NamedTuple, TypeAlias

import tensorflow as tf

from . import real_programs
from . import simulated_host
from . import steady_state
from . import workload

Dataset: TypeAlias = tf.data.Dataset
AUTOTUNE = tf.data.AUTOTUNE

# What all simulated cores do in a second: few enough for two real ones.
_ROWS_A_SECOND = 4000
_BATCH = 32

_READ_MS = 20
_READ_BYTES = 64 << 10
_RECORDS_A_READ = 4
_READS_A_SECOND = 1000 / _READ_MS
_FILE_ROWS_A_SECOND = _RECORDS_A_READ * _READS_A_SECOND
# A long file outlasts a sample, and a short one takes one read.
_RECORDS = {"long": 1000, "short": _RECORDS_A_READ - 1}


@dataclasses.dataclass(frozen=True)
class _Parts:
  """What the pipelines are made of, on one host."""

  data: pathlib.Path
  cores: int

  def work(self, row: tf.Tensor, cost: Any = 1.0, size: int = 1) -> tf.Tensor:
    """Takes `cost` times a row's usual time."""
    usual = 1e6 * self.cores / _ROWS_A_SECOND
    microseconds = tf.cast(usual * cost, tf.int64)
    return simulated_host.work(self.data, row, microseconds, size)

  def even(self, row: tf.Tensor) -> tf.Tensor:
    return self.work(row, 0.5 + _fraction(row))

  def drawn(self, row: tf.Tensor, cost: float = 1, size: int = 1) -> tf.Tensor:
    return self.work(row, cost * tf.random.uniform([], 0.5, 1.5), size)

  def url(self, name: str, slowness: int = 1) -> str:
    path = self.data / f"host_{name}"
    return real_programs.slow_url(path, slowness * _READ_MS)


def _fraction(row: tf.Tensor) -> tf.Tensor:
  """Scatters the rows evenly over [0, 1)."""
  return tf.cast(row * 617 % 1000, tf.float32) / 1000


def _rows() -> Dataset:
  return Dataset.range(2**40)


def _batches(rows: Dataset) -> Dataset:
  return rows.batch(_BATCH).prefetch(AUTOTUNE)


def _records(path: Any) -> Dataset:
  return tf.data.TFRecordDataset(path, buffer_size=_READ_BYTES)


def _interleaved(urls: list[str], cycle: int, ordered: bool = True) -> Dataset:
  files = Dataset.from_tensor_slices(urls).repeat()
  records = files.interleave(_records, cycle, 1, AUTOTUNE, ordered)
  return _batches(records.map(tf.strings.length))


def _step(parts: _Parts) -> Dataset:
  return _rows().map(parts.even, AUTOTUNE).batch(_BATCH)


def _after_batch(parts: _Parts) -> Dataset:
  def augment(batch: tf.Tensor) -> tf.Tensor:
    cost = _BATCH * (0.5 + _fraction(batch[0] // _BATCH))
    return parts.work(batch[0], cost, 8 << 20)

  return _rows().batch(_BATCH).map(augment, AUTOTUNE).prefetch(AUTOTUNE)


def _parallel_reads(parts: _Parts) -> Dataset:
  urls = [parts.url("long")] * 64
  records = tf.data.TFRecordDataset(urls, None, _READ_BYTES, 16)
  return _batches(records.map(tf.strings.length))


def _wide_cycle(parts: _Parts) -> Dataset:
  return _interleaved([parts.url("long", 2)], 64)


def _small_files(parts: _Parts) -> Dataset:
  return _interleaved([parts.url("short")], 8)


def _slow_file(parts: _Parts) -> Dataset:
  urls = [parts.url("long", 10), *[parts.url("long")] * 15]
  return _interleaved(urls, 16, ordered=False)


def _read_file(parts: _Parts) -> Dataset:
  paths = Dataset.from_tensors(parts.url("short")).repeat()
  return _batches(paths.map(tf.io.read_file, AUTOTUNE))


def _images(side: int, cost: int, parts: _Parts) -> Dataset:
  def decode(record: tf.Tensor) -> tf.Tensor:
    row = tf.cast(tf.strings.length(record), tf.int64)
    pixels = parts.drawn(row, cost, side * side)
    return tf.image.random_flip_left_right(tf.reshape(pixels, [side, 1, side]))

  files = Dataset.from_tensors(str(parts.data / "host_long")).repeat()
  records = files.interleave(_records, 16, num_parallel_calls=AUTOTUNE)
  return _batches(records.shuffle(1000).map(decode, AUTOTUNE))


def _inner_map(parts: _Parts) -> Dataset:
  def clip(first: tf.Tensor) -> Dataset:
    return Dataset.range(10 * first, 10 * first + 10).map(parts.even)

  return _batches(_rows().interleave(clip, parts.cores, 1, AUTOTUNE))


def _random_loop(parts: _Parts) -> Dataset:
  def augment(row: tf.Tensor) -> tf.Tensor:
    return tf.foldl(lambda x, _: parts.drawn(x, 1 / 3), tf.range(3), row)

  return _batches(_rows().map(augment, AUTOTUNE))


def _take_repeat(parts: _Parts) -> Dataset:
  return _batches(_rows().map(parts.drawn, AUTOTUNE).take(10**6).repeat())


def _plain_map(parts: _Parts) -> Dataset:
  return _batches(_rows().map(parts.even, AUTOTUNE))


def _uneven(parts: _Parts) -> Dataset:
  def work(row: tf.Tensor) -> tf.Tensor:
    return parts.work(row, tf.where(_fraction(row) < 0.05, 10.5, 0.5))

  return _batches(_rows().map(work, AUTOTUNE))


def _random_branch(parts: _Parts) -> Dataset:
  def augment(row: tf.Tensor) -> tf.Tensor:
    chosen = tf.random.uniform([]) < 0.5
    return tf.cond(chosen, lambda: parts.drawn(row, 2), lambda: row)

  return _batches(_rows().map(augment, AUTOTUNE))


def _mixture(parts: _Parts) -> Dataset:
  sources = [_rows().map(parts.even, AUTOTUNE) for _ in range(3)]
  return _batches(Dataset.sample_from_datasets(sources, [0.6, 0.3, 0.1], 1))


class _Case(NamedTuple):
  """A pipeline, with the most rows a second that its cores or files allow."""

  name: str
  cores: int
  title: str
  build: Callable[[_Parts], Dataset]
  ideal_rate: float = _ROWS_A_SECOND
  same: workload.Same = workload.Same.ELEMENTS
  # Whether the consumer is busy with each batch, for its ideal time.
  steps: bool = False


_SHAPES = workload.Same.SHAPES
_CASES = (
    _Case("step", 16, "a training step after each batch, and no `prefetch`",
          _step, 0.8 * _ROWS_A_SECOND, steps=True),
    _Case("after_batch", 16, "a `map` that makes batches of 67 MB",
          _after_batch, same=_SHAPES),
    _Case("parallel_reads", 16, "slow files, with `num_parallel_reads=16`",
          _parallel_reads, 16 * _FILE_ROWS_A_SECOND),
    _Case("wide_cycle", 16, "an `interleave` of 64 files, twice as slow",
          _wide_cycle, 64 * _FILE_ROWS_A_SECOND / 2),
    # Two more cycles of files are opened ahead.
    _Case("small_files", 16, "an `interleave` of 8 slow files of one read each",
          _small_files, 3 * 8 * _RECORDS["short"] * _READS_A_SECOND),
    _Case("slow_file", 16,
          "one of 16 files ten times slower, with `deterministic=False`",
          _slow_file, 15.1 * _FILE_ROWS_A_SECOND),
    _Case("read_file", 16, "`read_file` of slow files under `AUTOTUNE`",
          _read_file, 16 * _READS_A_SECOND),
    _Case("images", 64, "interleaved records: `shuffle`, decode, random flip",
          functools.partial(_images, 16, 1), same=_SHAPES),
    _Case("large_images", 64, "the same with rows of 600 KB",
          functools.partial(_images, 274, 4), _ROWS_A_SECOND / 4, _SHAPES),
    _Case("inner_map", 64, "a `map` inside an `interleave` of 64", _inner_map),
    _Case("random_loop", 64, "random ops in a loop", _random_loop),
    _Case("take_repeat", 64, "a random `map`, `take` and `repeat`",
          _take_repeat),
    _Case("map", 128, "one parallel `map`", _plain_map),
    _Case("uneven", 128, "one row in 20 takes 21 times as long", _uneven),
    _Case("random_branch", 128, "a random half of the rows take a branch",
          _random_branch),
    _Case("mixture", 128, "`sample_from_datasets` of three mapped datasets",
          _mixture),
)  # fmt: skip


def _prepare(case: _Case, vectorize: bool, data: pathlib.Path) -> Any:
  dataset = case.build(_Parts(data, case.cores))
  if vectorize:
    dataset = tf.data.experimental.vectorize(dataset, strict=True)
  return steady_state.timer(dataset, case.steps * _BATCH / case.ideal_rate)


def _workload(case: _Case) -> workload.Workload:
  ours, stocks = (
      workload.Program(
          functools.partial(_prepare, case, environment == workload.OURS),
          environment,
          variables=simulated_host.Host(case.cores),
      )
      for environment in (workload.OURS, workload.STOCK)
  )
  return workload.Workload(
      f"host_{case.name}",
      f"{case.cores} cores: {case.title}",
      "as written on stock",
      ours,
      stocks,
      floor=0.95,
      same=case.same,
      rows=_BATCH,
      ideal_seconds=1 / case.ideal_rate,
  )


def _write(data: pathlib.Path) -> None:
  simulated_host.build(data)
  # A record's length and checksums take 16 bytes.
  record = bytes(_READ_BYTES // _RECORDS_A_READ - 16)
  for name, count in _RECORDS.items():
    with tf.io.TFRecordWriter(str(data / f"host_{name}")) as writer:
      for _ in range(count):
        writer.write(record)


TABLES = [
    workload.Table(
        "hosts",
        "Simulated hosts and slow storage, in time a row",
        [_workload(case) for case in _CASES],
        _write,
        most_samples=1,
        ideal_floor=0.85,
    )
]
