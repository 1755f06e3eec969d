# SPDX-License-Identifier: Apache-2.0
"""Says what a history must see, without stock's checkpoints.

Those cost time, and some lose their place or crash. A checkpoint is right if
what follows it is what would have followed without it.
"""

from collections.abc import Iterator
import copy
import functools
import itertools
from typing import Any

from tensorflow.python.data.vectorized_testing.histories.vocabulary import (
  consumers,
)


def _outcomes(dataset: Any, start: Any = iter) -> Iterator[str]:
  advance = functools.partial(consumers.outcome, next, start(dataset))
  return itertools.tee(iter(advance, None), 1)[0]


class Epochs:
  """Gives one history its iterators, each from `known` if it is there."""

  def __init__(self, known: list[Iterator[str]], has_state: bool):
    self._known, self._has_state = known, has_state
    self._count = 0

  def next(self, dataset: Any) -> Iterator[str]:
    number = self._count if self._has_state else 0
    self._count += 1
    if number == len(self._known):
      self._known.append(_outcomes(dataset))
    return copy.copy(self._known[number])


class Bookmark:
  """Takes the place of `consumers.Reader`. It saves a place in what it read."""

  def __init__(
      self,
      epochs: Epochs | None,
      dataset: Any,
      saved: Any = None,
      start: Any = iter,
  ):
    if saved is not None:
      self.restore(saved)
    elif epochs:
      self._outcomes = epochs.next(dataset)
    else:
      self._outcomes = _outcomes(dataset, start)

  def read(self, count: int, traced: bool = False) -> list[str]:
    del traced
    return consumers.until_end(self._outcomes, count)

  def save(self) -> Iterator[str]:
    return copy.copy(self._outcomes)

  def restore(self, saved: Iterator[str]) -> None:
    self._outcomes = copy.copy(saved)
