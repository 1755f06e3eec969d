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

from tensorflow.python.data.vectorized_testing.histories.vocabulary import consumers


def _outcomes(dataset: Any, start: Any = iter) -> Iterator[str]:
  advance = functools.partial(consumers.outcome, next, start(dataset))
  return itertools.tee(iter(advance, None), 1)[0]


_every_epoch = functools.lru_cache(1)(_outcomes)


class Bookmark:
  """Takes the place of `consumers.Reader`. It saves a place in what it read."""

  def __init__(
      self, has_state: bool, dataset: Any, saved: Any = None, start: Any = iter
  ):
    if saved is not None:
      self.restore(saved)
    elif has_state or start is not iter:
      self._outcomes = _outcomes(dataset, start)
    else:
      self.restore(_every_epoch(dataset))

  def read(self, count: int, traced: bool = False) -> list[str]:
    del traced
    return consumers.until_end(self._outcomes, count)

  def save(self) -> Iterator[str]:
    return copy.copy(self._outcomes)

  def restore(self, saved: Iterator[str]) -> None:
    self._outcomes = copy.copy(saved)
