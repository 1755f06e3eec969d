# SPDX-License-Identifier: Apache-2.0
"""What a TFRecord reader asks of the operating system, as Linux counts it."""

from collections.abc import Sequence
import os
import pathlib
import re
from typing import Any, NamedTuple

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import record_files


class Reads(NamedTuple):
  """The read system calls of one pass over a file."""

  calls: int
  bytes: int
  records: int


def _field(text: bytes, name: bytes) -> int:
  return int(re.findall(rb"%b:\s*(\d+)" % name, text)[0])


def _counters() -> bytes:
  """Reads them with one system call, which the next reading includes."""
  with open("/proc/self/io", "rb", buffering=0) as file:
    return os.read(file.fileno(), 4096)


def _one_pass(dataset: tf.data.Dataset) -> Reads:
  iterator = iter(dataset)
  before = _counters()
  records = sum(1 for _ in iterator)
  after = _counters()
  calls, size = (
      _field(after, key) - _field(before, key) for key in (b"syscr", b"rchar")
  )
  return Reads(calls - 1, size - len(before), records)


def reads(reading: record_files.Reading) -> Reads:
  """Counts the least of a few passes, as the process reads other files too."""
  dataset = reading.dataset()
  return min(_one_pass(dataset) for _ in range(3))


def _peak_address_space() -> int:
  status = pathlib.Path("/proc/self/status").read_bytes()
  return _field(status, b"VmPeak") << 10


def outcomes_and_growth(reading: record_files.Reading) -> tuple[list[Any], int]:
  """Reads, and says by how many bytes the peak address space has grown."""
  iterator = iter(reading.dataset())
  before = _peak_address_space()
  return outcomes.of_dataset(iterator), _peak_address_space() - before


def follow(path: str, records: Sequence[bytes]) -> list[bytes | None]:
  """Appends each record to a file, and then asks one unbuffered reader."""
  seen = []
  with tf.io.TFRecordWriter(path) as writer:
    reading = record_files.Reading([path], buffer_size=0)
    iterator = reading.dataset().as_numpy_iterator()
    for record in records:
      writer.write(record)
      writer.flush()
      seen.append(next(iterator, None))
  return seen
