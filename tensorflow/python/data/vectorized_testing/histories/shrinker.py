# SPDX-License-Identifier: Apache-2.0
"""Makes a failing pipeline and history smaller."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from tensorflow.python.data.vectorized_testing.histories.drawing import cases

Case: TypeAlias = cases.Case

_SMALLEST_NUMBER = 0.05


def _places(case: Case) -> Iterator[tuple[str, int]]:
  """Yields the draws from last to first, so that one may be left out."""
  for part in "actions", "beginning", "stages", "source", "options":
    for index in reversed(range(len(getattr(case, part)))):
      yield part, index


class _Shrinker:
  """Holds the smallest case that is known to fail."""

  def __init__(self, case: Case, fails: Callable[[cases.Program], bool]):
    self.case, self._fails = case, fails
    self._program = case.program()
    self._tried = {self._program}

  def _replace(self, part: str, index: int, *draws: object) -> bool:
    old = getattr(self.case, part)
    case = self.case._replace(**{part: old[:index] + draws + old[index + 1 :]})
    program = case.program()
    if program != self._program:
      if program in self._tried or len(str(program)) > len(str(self._program)):
        return False
      self._tried.add(program)
      if not self._fails(program):
        return False
    elif draws:
      return False
    self.case, self._program = case, program
    return True

  def leave_out_draws(self) -> None:
    for part, index in _places(self.case):
      self._replace(part, index)

  def _lower(self, part: str, index: int, position: int, factor: float) -> bool:
    draw = getattr(self.case, part)[index]
    numbers = list(draw.numbers)
    if numbers[position] < _SMALLEST_NUMBER:
      return False
    numbers[position] *= factor
    return self._replace(part, index, draw._replace(numbers=tuple(numbers)))

  def lower_numbers(self) -> None:
    for part, index in _places(self.case):
      for position in range(len(getattr(self.case, part)[index].numbers)):
        if not self._lower(part, index, position, 0.0):
          self._lower(part, index, position, 0.6)


def shrink(case: Case, fails: Callable[[cases.Program], bool]) -> Case:
  """Returns a case that `fails`, and of which no simpler neighbor does."""
  shrinker, before = _Shrinker(case, fails), None
  while shrinker.case != before:
    before = shrinker.case
    shrinker.leave_out_draws()
    if shrinker.case == before:
      shrinker.lower_numbers()
  return shrinker.case
