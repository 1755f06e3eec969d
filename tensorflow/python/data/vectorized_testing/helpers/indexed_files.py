# SPDX-License-Identifier: Apache-2.0
"""TFRecord files whose indexes are written by a plain loop."""

from collections.abc import Sequence
import os
import pathlib
import random
from typing import Any

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import record_files


def index_text(records: Sequence[bytes]) -> bytes:
  text, offset = [], 0
  for record in records:
    size = len(record) + record_files.FRAMING_BYTES
    text.append(b"%d %d\n" % (offset, size))
    offset += size
  return b"".join(text)


def write(
    folder: os.PathLike[str] | str, *files: Sequence[bytes]
) -> list[str]:
  """Writes a file of each list of records, and its index with `.idx` added."""
  paths = []
  for i, records in enumerate(files):
    paths.append(record_files.write(pathlib.Path(folder, f"part{i}"), records))
    pathlib.Path(f"{paths[-1]}.idx").write_bytes(index_text(records))
  return paths


def dataset(paths: Sequence[str], **arguments: Any) -> tf.data.Dataset:
  indexes = [f"{path}.idx" for path in paths]
  return tf.data.TFRecordDataset(paths, index_files=indexes, **arguments)


def numbered(*counts: int, size: int = 0) -> list[list[bytes]]:
  """Returns the records of some files: numbers, padded with spaces."""
  numbers = iter(range(sum(counts)))
  return [[b"%*d" % (size, next(numbers)) for _ in range(n)] for n in counts]


def drawn(rng: random.Random) -> list[list[bytes]]:
  """Returns the records of some files, of which a few outgrow any buffer."""
  sizes = [0, 1, 9, 30, 100] * 20 + [3000] * 5 + [300_000]
  counts = rng.choices([0, 1, 5, 40, 150], k=rng.choice([1, 1, 2, 3, 9]))
  return [[*map(rng.randbytes, rng.choices(sizes, k=n))] for n in counts]


def flip_bit(path: str, offset: int) -> None:
  with open(path, "r+b") as file:
    byte = os.pread(file.fileno(), 1, offset)[0]
    os.pwrite(file.fileno(), bytes([byte ^ 1]), offset)
