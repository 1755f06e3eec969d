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
    patience = self.stock_patience
    theirs.submit(_reference(program, player.Marks.KNOWN), program, patience)
    planted = program._replace(pipeline=(*program.pipeline, *self.planted))
    played = ours.call(watcher.play, planted, self.patience)
    expected = theirs.result().seen

    def run(play: Any) -> list[str]:
      return theirs.call(play, program, patience).seen

    again = functools.partial(run, _reference(program, player.Marks.FRESH))
    if verdicts.fate(played.seen) == verdicts.HANGS:
      patience = max(patience, self.patience)
      if verdicts.fate(expected) == verdicts.HANGS:
        expected = again()
    oracle = verdicts.Oracle(expected, again)
    if program.has_checkpoints and not program.intervenes:
      oracle = oracle._replace(
          restored=functools.partial(run, watcher.play),
          rewound=lambda: run(_reference(program, player.Marks.REWINDING)),
          saves_may_race=program.has_state,
      )
    ruling = verdicts.weigh(played.seen, oracle, confirmations)
    if ruling.verdict.is_same:
      self.counts.update(played.counts)
      self.operators.update(played.operators)
    return ruling


def _reference(program: Program, marks: player.Marks) -> Any:
  """Returns how stock plays `program`: without checkpoints, if it can."""
  is_repeat = marks is player.Marks.FRESH and not program.has_checkpoints
  if program.intervenes or is_repeat:
    return watcher.play
  return functools.partial(watcher.play_with_bookmarks, marks=marks)
