# SPDX-License-Identifier: Apache-2.0
"""Tells whether the engine ran, and how."""

from collections.abc import Iterator
import contextlib
import dataclasses
import time

from tensorflow.python.eager import context
from tensorflow.python.ops import gen_vectorized_dataset_ops


@dataclasses.dataclass
class Counts:
  """Rows that went through a function, and the ops' results for them."""

  rows: int = 0
  by_column: int = 0
  by_row: int = 0


def now() -> Counts:
  with context.eager_mode():
    counts = gen_vectorized_dataset_ops.vectorized_row_counts_v1000()
    return Counts(*map(int, counts))


def reaches(rows: int) -> bool:
  """Waits until `now().rows` is at least that. Gives up after 30 seconds."""
  for _ in range(3000):
    if now().rows >= rows:
      return True
    time.sleep(0.01)
  return False


def falls_idle(seconds: float = 0.02) -> bool:
  """Waits until the counts stand still that long. Gives up after ten seconds.

  A test of how far the engine reads ahead calls this first. On a busy machine
  it may return early, which can only hide a fault.
  """
  for _ in range(int(10 / seconds)):
    before = now()
    time.sleep(seconds)
    if now() == before:
      return True
  return False


@contextlib.contextmanager
def counting() -> Iterator[Counts]:
  """Yields what the process does in the body, once that has ended."""
  counts, before = Counts(), now()
  yield counts
  counts.rows, counts.by_column, counts.by_row = (
      b - a for a, b in zip(*map(dataclasses.astuple, (before, now())))
  )
