# SPDX-License-Identifier: Apache-2.0
"""Decides whether what we saw in a history is what stock may see.

A run is the list of what a history saw. If it went wrong, its last entry is its
fate. Each excuse for a difference is a function here.
"""

from collections.abc import Callable, Sequence
import enum
import itertools
from typing import NamedTuple, TypeAlias

from tensorflow.python.data.vectorized_testing.histories.vocabulary import (
  consumers,
)

Run: TypeAlias = list[str]

HANGS, CRASHES, RAISES = "hangs", "crashes", "raises"


class Verdict(enum.Enum):
  SAME = "the same"
  SAME_AS_ANOTHER_RUN = "the same as another run of stock's"
  SAME_AS_RESTORED = "the same, with stock's own checkpoints"
  SAME_AS_REWOUND = "the same, from where stock's checkpoints go back to"
  SAME_AS_SOUND_REPEAT = "the same, once stock's repeat loses no rows or end"
  SAME_BUT_FOR_RACING_ERRORS = "the same, but for errors that race on stock"
  STOCK_RACES = "compared until stock races"
  STOCK_HANGS = "compared until stock hangs or is slow"
  STOCK_CRASHES = "compared until stock crashes"
  INVALID = "FAILED: the history's own Python raises on stock"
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
    HANGS: Verdict.STOCK_HANGS,
    CRASHES: Verdict.STOCK_CRASHES,
    RAISES: Verdict.INVALID,
}
_OF_OURS = {HANGS: Verdict.HANGS, CRASHES: Verdict.CRASHES}


class Oracle(NamedTuple):
  """The ways to play one history on stock.

  Attributes:
    expected: The run that we should match. It takes no real checkpoint, unless
      there is no other way to play the history.
    again: Makes such a run anew.
    restored: Plays with stock's own checkpoints, if `expected` left them out.
    rewound: Plays with `bookmarks.RewindingBookmark` in their place.
    saves_may_race: Whether a checkpoint may hold state that depends on how far
      stock has read ahead. Otherwise a restore has one right result.
  """

  expected: Run
  again: Callable[[], Run]
  restored: Callable[[], Run] | None = None
  rewound: Callable[[], Run] | None = None
  saves_may_race: bool = False


class Ruling(NamedTuple):
  verdict: Verdict
  expected: Run
  actual: Run

  def difference(self) -> str:
    position = _agreement([self.expected, self.actual])
    expected, actual = (
        "".join(run[position : position + 1]) or "no more"
        for run in (self.expected, self.actual)
    )
    if expected == actual:
      return ""
    return f"At {position}, expected {expected}\ngot {actual}"


def fate(run: Run) -> str:
  return run[-1] if run and run[-1] in (HANGS, CRASHES, RAISES) else ""


def _agreement(runs: Sequence[Run]) -> int:
  """Returns for how many entries the runs are all the same."""
  same = (len(set(entries)) == 1 for entries in zip(*runs))
  return sum(itertools.takewhile(bool, same))


def _is_same_until_stock_fails(actual: Run, run: Run) -> bool:
  """We may fail only as stock does, in its place, where its code runs too."""
  if fate(actual):
    return actual == run
  return actual[: len(run) - 1] == run[:-1]


def _only_errors_race(runs: Sequence[Run]) -> bool:
  return len(set(map(len, runs))) == 1 and all(
      len(set(entries)) == 1 or all(map(consumers.is_error, entries))
      for entries in zip(*runs)
  )


def _race_verdict(actual: Run, runs: Sequence[Run]) -> Verdict | None:
  """Excuses what stock's runs disagree on, and nothing that comes before."""
  runs = [run for run in runs if not fate(run)]
  if fate(actual) or all(run == runs[0] for run in runs):
    return None
  if _only_errors_race(runs):  # A row fails in two ops at once.
    is_among_them = len(actual) == len(runs[0]) and all(
        entry in entries for entry, entries in zip(actual, zip(*runs))
    )
    return Verdict.SAME_BUT_FOR_RACING_ERRORS if is_among_them else None
  if _agreement([actual, *runs]) == _agreement(runs):
    return Verdict.STOCK_RACES
  return None


def _repeat(
    play: Callable[[], Run], actual: Run, count: int, runs: list[Run]
) -> bool:
  """Adds to `runs`, until one is `actual`. Each hang would cost seconds."""
  while len(runs) < count and not (runs and fate(runs[-1]) == HANGS):
    runs.append(play())
    if runs[-1] == actual:
      return True
  return False


def weigh(actual: Run, oracle: Oracle, confirmations: int) -> Ruling:
  """Rules on our run. A difference counts once stock has repeated itself."""
  expected = oracle.expected
  failure = _OF_OURS.get(fate(actual), Verdict.DIFFERS)

  def matched(verdict: Verdict) -> Ruling:
    return Ruling(_OF_STOCK.get(fate(actual), verdict), actual, actual)

  if fate(expected) == RAISES:
    return Ruling(Verdict.INVALID, expected, actual)
  if actual == expected:
    return matched(Verdict.SAME)
  if fate(expected) and _is_same_until_stock_fails(actual, expected):
    return Ruling(_OF_STOCK[fate(expected)], expected, actual)

  plain: list[Run] = [expected]
  restored: list[Run] = []
  # The first round settles most, and at least cost.
  for count in 1, confirmations:
    if oracle.restored and _repeat(oracle.restored, actual, count, restored):
      return matched(Verdict.SAME_AS_RESTORED)
    if _repeat(oracle.again, actual, count + 1, plain):
      return matched(Verdict.SAME_AS_ANOTHER_RUN)
    # Where stock's own checkpoints lose their place, we may go back instead.
    may_go_back = any(run not in plain for run in restored) and not fate(actual)
    if may_go_back and oracle.rewound and oracle.rewound() == actual:
      return Ruling(Verdict.SAME_AS_REWOUND, actual, actual)

  # Only runs that were played in one way can show a race.
  for runs in [plain[1:], restored][: 1 + oracle.saves_may_race]:
    if verdict := _race_verdict(actual, runs):
      return Ruling(verdict, runs[0], actual)
  sound = [run for run in (*plain, *restored) if not fate(run)] or [expected]
  nearest = max(sound, key=lambda run: _agreement([run, actual]))
  return Ruling(failure, nearest, actual)
