# SPDX-License-Identifier: Apache-2.0
"""Random choices that can be made again, and made simpler.

A pipeline or a history is a sequence of draws. Any such sequence is valid, for
each draw adds only what fits those before it. So a failure is shrunk by leaving
out draws and lowering their numbers.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
import random
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
Grower = Callable[[Any], None]

_NUMBERS_IN_A_DRAW = 32


class Draw(NamedTuple):
  """A function that adds something, and numbers in [0, 1) for its choices."""

  grower: Grower
  numbers: tuple[float, ...]


def draw(rng: random.Random, weights: Mapping[Grower, float]) -> Draw:
  (grower,) = rng.choices(list(weights), list(weights.values()))
  return Draw(grower, tuple(rng.random() for _ in range(_NUMBERS_IN_A_DRAW)))


class Chooser:
  """What growers add to. The first option of each choice is the simplest."""

  _numbers: Iterator[float] = iter(())

  def follow(self, draws: Iterable[Draw]) -> None:
    for grower, numbers in draws:
      self._numbers = iter(numbers)
      self.grow(grower)

  def grow(self, grower: Grower) -> None:
    grower(self)

  def chance(self, probability: float) -> bool:
    return next(self._numbers, 0.0) >= 1 - probability

  def pick(self, *options: T) -> T:
    return options[int(next(self._numbers, 0.0) * len(options))]

  def weighted(self, weights: Mapping[T, float]) -> T:
    left = next(self._numbers, 0.0) * sum(weights.values())
    for option, weight in weights.items():
      if left < weight:
        return option
      left -= weight
    return max(weights, key=weights.__getitem__)
