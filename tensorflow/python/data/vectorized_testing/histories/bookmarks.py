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
    self.count = 0

  def next(self, dataset: Any) -> Iterator[str]:
    number = self.count if self._has_state else 0
    self.count += 1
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

  def save(self) -> Any:
    return copy.copy(self._outcomes)

  def restore(self, saved: Any) -> None:
    self._outcomes = copy.copy(saved)


class RewindingBookmark(Bookmark):
  """Also goes back where stock's checkpoints may.

  A restore sets back the count of the dataset's epochs. A symbolic checkpoint
  is from when the last element was given, as stock's `prefetch` leaves it.
  """

  def __init__(
      self, symbolic: bool, epochs: Epochs | None, *args: Any, **kwargs: Any
  ):
    self._symbolic, self._epochs = symbolic, epochs
    super().__init__(epochs, *args, **kwargs)
    self._place = super().save()

  def read(self, count: int, traced: bool = False) -> list[str]:
    del traced
    return consumers.until_end(iter(self._advance, None), count)

  def _advance(self) -> str:
    outcome = next(self._outcomes)
    if not self._symbolic or consumers.is_element(outcome):
      self._place = super().save()
    return outcome

  def save(self) -> Any:
    return self._place, self._epochs.count if self._epochs else 0

  def restore(self, saved: Any) -> None:
    self._place, count = saved
    super().restore(self._place)
    if self._epochs:
      self._epochs.count = count
