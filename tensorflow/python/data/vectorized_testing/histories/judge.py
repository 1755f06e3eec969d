# SPDX-License-Identifier: Apache-2.0
"""Compares a history on the TensorFlow under test with the same on stock."""

import collections
from collections.abc import Iterator
import contextlib
import enum
import functools
import itertools
import sys
import tempfile
from typing import NamedTuple, TypeAlias

from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorized_testing.helpers import stock
from tensorflow.python.data.vectorized_testing.histories import watcher
from tensorflow.python.data.vectorized_testing.histories.drawing import cases
from tensorflow.python.data.vectorized_testing.histories.vocabulary import (
  consumers,
)

Program: TypeAlias = cases.Program

PATIENCE_SECONDS = 20.0
# Less, so that a history which is merely slow is not taken for a hang of ours.
_STOCK_PATIENCE_SECONDS = 5.0
# How often stock must repeat itself before a difference from it counts.
_CONFIRMATIONS = 12


class Verdict(enum.Enum):
  SAME = "the same"
  SAME_AS_RESTORED = "the same, with stock's own checkpoints"
  SAME_AS_REWOUND = "the same, from where stock's checkpoints go back to"
  STOCK_RACES = "not compared: stock races"
  STOCK_HANGS = "not compared: stock hangs or is slow"
  STOCK_CRASHES = "not compared: stock crashes"
  INVALID = "not compared: Python raises on stock"
  DIFFERS = "FAILED: differs"
  HANGS = "FAILED: hangs"
  CRASHES = "FAILED: crashes"

  @property
  def is_same(self) -> bool:
    return self.name.startswith("SAME")

  @property
  def is_failure(self) -> bool:
    return self.value.startswith("FAILED")


_OF_STOCK = {
    watcher.HANGS: Verdict.STOCK_HANGS,
    watcher.CRASHES: Verdict.STOCK_CRASHES,
    watcher.RAISES: Verdict.INVALID,
}
_OF_OURS = {watcher.HANGS: Verdict.HANGS, watcher.CRASHES: Verdict.CRASHES}


class Ruling(NamedTuple):
  verdict: Verdict
  expected: list[str]
  actual: list[str]

  def difference(self) -> str:
    pairs = itertools.zip_longest(self.expected, self.actual)
    for position, (expected, actual) in enumerate(pairs):
      if expected != actual:
        return f"At {position}, expected {expected}\ngot {actual}"
    return ""


def _fate(seen: list[str]) -> str:
  return seen[-1] if seen else ""


class Judge:
  """Two processes, of stock and of ours.

  Attributes:
    patience: After how many seconds of work or sleep ours is taken to hang.
    planted: Definitions that replace the vocabulary's on our side, to plant a
      fault.
    counts: The sums of our `row_counts`.
  """

  def __init__(self, theirs: processes.Process, ours: processes.Process):
    self._stock, self._ours = theirs, ours
    self.patience = PATIENCE_SECONDS
    self.planted: tuple[str, ...] = ()
    self.counts: collections.Counter[str] = collections.Counter()

  def rule(
      self, program: Program, confirmations: int = _CONFIRMATIONS
  ) -> Ruling:
    """Accepts what stock sees without checkpoints, or else with its own."""
    self._stock.submit(
        watcher.play_with_bookmarks, program, _STOCK_PATIENCE_SECONDS
    )
    ours = program._replace(pipeline=(*self.planted, *program.pipeline))
    actual, _, counts = self._ours.call(watcher.play, ours, self.patience)
    self.counts.update(counts)
    expected = self._stock.result().seen
    if verdict := _OF_STOCK.get(_fate(expected)):
      return Ruling(verdict, expected, actual)
    if actual == expected:
      return Ruling(Verdict.SAME, expected, actual)
    first = None
    for _ in range(confirmations):
      seen, *_ = self._stock.call(
          watcher.play, program, _STOCK_PATIENCE_SECONDS
      )
      if verdict := _OF_STOCK.get(_fate(seen)):
        return Ruling(verdict, seen, actual)
      if first is not None and seen != first:
        return Ruling(Verdict.STOCK_RACES, first, seen)
      if seen == actual:
        return Ruling(Verdict.SAME_AS_RESTORED, seen, actual)
      first = seen
    rewound, *_ = self._stock.call(
        functools.partial(watcher.play_with_bookmarks, rewinding=True),
        program,
        _STOCK_PATIENCE_SECONDS,
    )
    if actual == rewound and _fate(rewound) not in _OF_STOCK:
      return Ruling(Verdict.SAME_AS_REWOUND, rewound, actual)
    if first and not _fate(first).startswith(consumers.STOPPED):
      expected = first  # Unless stock refuses a checkpoint.
    verdict = _OF_OURS.get(_fate(actual), Verdict.DIFFERS)
    return Ruling(verdict, expected, actual)


@contextlib.contextmanager
def started(python: str = sys.executable) -> Iterator[Judge]:
  """Yields a judge of the TensorFlow that the interpreter `python` has."""
  with contextlib.ExitStack() as stack:
    sides = []
    for variables, each in (stock.environment(), sys.executable), ({}, python):
      directory = stack.enter_context(tempfile.TemporaryDirectory())
      process = processes.start({**variables, "TMPDIR": directory}, each)
      sides.append(stack.enter_context(process))
    yield Judge(*sides)
    for process in sides:
      process.call(watcher.stop)
