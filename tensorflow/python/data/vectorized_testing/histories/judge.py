# SPDX-License-Identifier: Apache-2.0
"""Plays a history on the TensorFlow under test, and on stock."""

import collections
import contextlib
import functools
import sys
import tempfile
from typing import Any, TypeAlias

from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorized_testing.helpers import stock
from tensorflow.python.data.vectorized_testing.histories import player
from tensorflow.python.data.vectorized_testing.histories import sound_repeat
from tensorflow.python.data.vectorized_testing.histories import verdicts
from tensorflow.python.data.vectorized_testing.histories import watcher
from tensorflow.python.data.vectorized_testing.histories.drawing import cases

Program: TypeAlias = cases.Program

PATIENCE_SECONDS = 20.0
# Less, so that a history which is merely slow is not taken for a hang of ours.
STOCK_PATIENCE_SECONDS = 5.0
# How often stock must repeat itself before a difference from it counts.
CONFIRMATIONS = 12


class Judge(contextlib.ExitStack):
  """Two processes, of stock and of ours, which end with the context.

  Attributes:
    patience: After how many seconds of work or sleep ours is taken to hang.
    stock_patience: The same for stock. If ours hangs, it gets as long as ours.
    planted: Definitions that replace others on our side, to plant a fault.
    counts: The sums of our `row_counts`, over histories that were the same.
    operators: In how many of those each of the engine's operators ran.
  """

  def __init__(self, python: str = sys.executable):
    """Starts to judge the TensorFlow that the interpreter `python` has."""
    super().__init__()
    self._python = python
    self._pairs: dict[bool, tuple[processes.Process, processes.Process]] = {}
    self.patience = PATIENCE_SECONDS
    self.stock_patience = STOCK_PATIENCE_SECONDS
    self.planted: tuple[str, ...] = ()
    self.counts: collections.Counter[str] = collections.Counter()
    self.operators: collections.Counter[str] = collections.Counter()

  def _start(self, variables: dict[str, str], python: str) -> processes.Process:
    directory = self.enter_context(tempfile.TemporaryDirectory())
    variables = {**variables, "TMPDIR": directory}
    process = self.enter_context(processes.start(variables, python))

    def stop_players(error: Any, *_: Any) -> None:
      if error is None:  # Otherwise it may still be busy with a call.
        process.call(watcher.stop)

    self.push(stop_players)
    return process

  def _pair(self, onednn: bool) -> tuple[processes.Process, processes.Process]:
    """Returns stock's and ours. TensorFlow reads the variable on import."""
    if onednn not in self._pairs:
      setting = {"TF_ENABLE_ONEDNN_OPTS": str(int(onednn))}
      self._pairs[onednn] = (
          self._start({**stock.environment(), **setting}, sys.executable),
          self._start(setting, self._python),
      )
    return self._pairs[onednn]

  def rule(
      self, program: Program, confirmations: int = CONFIRMATIONS
  ) -> verdicts.Ruling:
    """Plays `program` once on ours, and on stock as often as it takes."""
    theirs, ours = self._pair(program.onednn)
    first = _reference(program, player.Marks.KNOWN)
    theirs.submit(first, program, self.stock_patience)
    planted = program._replace(pipeline=(*program.pipeline, *self.planted))
    played = ours.call(watcher.play, planted, self.patience)
    actual, expected = played.seen, theirs.result().seen
    ruling = self._weigh(program, actual, confirmations, expected)
    sound = sound_repeat.rewritten(program)
    if ruling.verdict is verdicts.Verdict.DIFFERS and sound:
      other = self._weigh(sound, actual, confirmations=1)
      if other.verdict.is_same:
        ruling = other._replace(verdict=verdicts.Verdict.SAME_AS_SOUND_REPEAT)
    if ruling.verdict.is_same:
      self.counts.update(played.counts)
      self.operators.update(played.operators)
    return ruling

  def _weigh(
      self,
      program: Program,
      actual: verdicts.Run,
      confirmations: int,
      expected: verdicts.Run | None = None,
  ) -> verdicts.Ruling:
    """Compares our run with stock's, of which one may be known already."""
    theirs, _ = self._pair(program.onednn)
    patience = self.stock_patience
    if verdicts.fate(actual) == verdicts.HANGS:
      patience = max(patience, self.patience)
      if expected and verdicts.fate(expected) == verdicts.HANGS:
        expected = None

    def run(play: Any) -> verdicts.Run:
      return theirs.call(play, program, patience).seen

    again = functools.partial(run, _reference(program, player.Marks.FRESH))
    oracle = verdicts.Oracle(again() if expected is None else expected, again)
    if program.has_checkpoints and not program.intervenes:
      oracle = oracle._replace(
          restored=functools.partial(run, watcher.play),
          rewound=lambda: run(_reference(program, player.Marks.REWINDING)),
          saves_may_race=program.has_state,
      )
    return verdicts.weigh(actual, oracle, confirmations)


def _reference(program: Program, marks: player.Marks) -> Any:
  """Returns how stock plays `program`: without checkpoints, if it can."""
  is_repeat = marks is player.Marks.FRESH and not program.has_checkpoints
  if program.intervenes or is_repeat:
    return watcher.play
  return functools.partial(watcher.play_with_bookmarks, marks=marks)
