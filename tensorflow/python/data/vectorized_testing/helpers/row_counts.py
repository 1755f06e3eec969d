# SPDX-License-Identifier: Apache-2.0
"""Tells whether the engine ran, and how."""

from collections.abc import Iterator
import contextlib
import dataclasses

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


@contextlib.contextmanager
def counting() -> Iterator[Counts]:
  """Yields what the process does in the body, once that has ended."""
  counts, before = Counts(), now()
  yield counts
  counts.rows, counts.by_column, counts.by_row = (
      b - a for a, b in zip(*map(dataclasses.astuple, (before, now())))
  )
