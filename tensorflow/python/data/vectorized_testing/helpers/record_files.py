# SPDX-License-Identifier: Apache-2.0
"""Seeded TFRecord files, whole and damaged, and ways to read them."""

from collections.abc import Iterable, Sequence
import dataclasses
import gzip
import itertools
import pathlib
import random
from typing import Any
import zlib

import tensorflow as tf

from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import wire

# A record's length, and the checksums of its length and of its data.
FRAMING_BYTES = 16

_COMPRESSORS = {"": bytes, "GZIP": gzip.compress, "ZLIB": zlib.compress}


@dataclasses.dataclass(frozen=True)
class Reading:
  """Files, and how they are read."""

  paths: Sequence[str]
  compression: str = ""
  buffer_size: int = 256 << 10
  parallel_reads: int | None = None
  byte_offsets: Sequence[int] | None = None
  skip: int = 0
  shards: int = 1
  ignore_errors: bool = False
  symbolic: bool = False

  def _source(self) -> tf.data.Dataset:
    if self.parallel_reads:
      return tf.data.TFRecordDataset(
          self.paths, self.compression, self.buffer_size, self.parallel_reads
      )
    arguments = {
        "filenames": self.paths,
        "compression_type": self.compression,
        "buffer_size": self.buffer_size,
    }
    if self.byte_offsets is None:
      variant = tf.raw_ops.TFRecordDataset(**arguments)
    else:
      variant = tf.raw_ops.TFRecordDatasetV2(
          **arguments, byte_offsets=self.byte_offsets
      )
    return dataset_ops.from_variant(variant, tf.TensorSpec([], tf.string))

  def dataset(self) -> tf.data.Dataset:
    dataset = self._source()
    if self.skip:
      dataset = dataset.skip(self.skip)
    if self.shards > 1:
      dataset = dataset.shard(self.shards, 1)
    if self.ignore_errors:
      dataset = dataset.ignore_errors()
    options = tf.data.Options()
    options.experimental_symbolic_checkpoint = self.symbolic
    # Optimizing would take most of the time, and has nothing to work on.
    options.experimental_optimization.apply_default_optimizations = False
    options.autotune.enabled = False
    return dataset.with_options(options)


def write(path: pathlib.Path | str, records: Iterable[bytes]) -> str:
  with tf.io.TFRecordWriter(str(path)) as writer:
    for record in records:
      writer.write(record)
  return str(path)


def _records(rng: random.Random) -> list[bytes]:
  """Returns records of all small sizes, and a few that outgrow any buffer."""
  sizes = [0, 1, 7, 8, 23, 100, rng.randrange(300), rng.randrange(5000)]
  if rng.random() < 0.1:
    sizes += [rng.randrange(300_000), (1 << rng.randint(16, 20)) - 16]
  return [rng.randbytes(rng.choice(sizes)) for _ in range(rng.randrange(9))]


def generate(rng: random.Random, stem: pathlib.Path, faults: float) -> Reading:
  """Writes files named after `stem`, a share `faults` of them damaged."""
  compression = rng.choice(["", "", "", "GZIP", "ZLIB"])
  paths, offsets, size = [], [], 0
  for i in range(rng.randint(1, 3)):
    path, records = stem.with_suffix(f".{i}"), _records(rng)
    paths.append(write(path, records))
    content = path.read_bytes()
    size += len(content)
    if rng.random() < faults:
      content = wire.damage(rng, content)
    content = _COMPRESSORS[compression](content)
    if compression and rng.random() < faults:
      content = wire.damage(rng, content)
    path.write_bytes(content)
    starts = itertools.accumulate(len(r) + FRAMING_BYTES for r in records)
    offsets.append(rng.choice([0, *starts]))
    if rng.random() < faults / 2:
      offsets[-1] += rng.choice([1, 5, 1 << 21])
  small_buffers = [1, 13, 64] if size < 20_000 else []
  ignore_errors = rng.random() < 0.3
  byte_offsets = rng.choice([None, None, offsets])
  # From an offset beyond a file's end, stock skips an arbitrary number.
  may_skip = not (faults and byte_offsets)
  return Reading(
      paths,
      compression,
      buffer_size=rng.choice([0, 4096, 256 << 10, 4 << 20, *small_buffers]),
      parallel_reads=rng.choice([None] * 20 + [1, 2]),
      byte_offsets=byte_offsets,
      skip=rng.choice([0, 0, 1, 5]) if may_skip else 0,
      shards=rng.choice([1, 1, 1, 3]) if may_skip else 1,
      ignore_errors=ignore_errors,
      symbolic=not ignore_errors and rng.random() < 0.4,
  )


def read_all(readings: Sequence[Reading]) -> list[list[Any]]:
  return [outcomes.of_dataset(reading.dataset()) for reading in readings]


def save_all(stops: Sequence[tuple[Reading, int, str]]) -> None:
  """Checkpoints each reading after a number of elements, to a path."""
  for reading, position, path in stops:
    iterator = iter(reading.dataset())
    for _ in range(position):
      outcomes.of_call(next, iterator, None)
    tf.train.Checkpoint(iterator=iterator).write(path)


def resume_all(stops: Sequence[tuple[Reading, int, str]]) -> list[list[Any]]:
  """Returns what follows each checkpoint of `save_all`."""
  rests = []
  for reading, _, path in stops:
    iterator = iter(reading.dataset())
    tf.train.Checkpoint(iterator=iterator).read(path).assert_consumed()
    rests.append(outcomes.of_dataset(iterator))
  return rests
