# SPDX-License-Identifier: Apache-2.0
"""Plays histories in forks of this process, and replaces those that fail.

This process has imported the TensorFlow in question, and never runs it.
"""

import collections
from collections.abc import Callable
import contextlib
import os
import pathlib
from typing import Any, TypeAlias

from tensorflow.python.data.vectorized_testing.helpers import mock_storage
from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorized_testing.histories import journal
from tensorflow.python.data.vectorized_testing.histories import player
from tensorflow.python.data.vectorized_testing.histories import verdicts

Played: TypeAlias = player.Played

_GLANCE_SECONDS = 0.25
# The threads of the two players, which take turns. 0 is one for each core.
_THREADS = (0, 7)
# TensorFlow keeps something of each function that it has run.
_CALLS_PER_PLAYER = 4000

_players: dict[int, processes.Process] = {}
_calls: collections.Counter[int] = collections.Counter()


def _status(path: pathlib.Path) -> list[str]:
  return (path / "stat").read_text().rpartition(")")[2].split()


def _hangs(process: processes.Process, patience: float) -> bool:
  """Waits for an answer. Time spent in line for a core or disk is free."""
  root = pathlib.Path(f"/proc/{process.pid}")

  def processor_seconds() -> float:
    return sum(map(int, _status(root)[11:13])) / os.sysconf("SC_CLK_TCK")

  deadline = processor_seconds() + patience
  while not process.is_done_within(_GLANCE_SECONDS):
    with contextlib.suppress(OSError):  # A thread has just ended.
      if all(_status(task)[0] == "S" for task in root.glob("task/*")):
        deadline -= _GLANCE_SECONDS
    if processor_seconds() > deadline:
      return True
  return False


def _retire(turn: int) -> None:
  _players.pop(turn).kill()
  del _calls[turn]


def _call(
    turn: int, patience: float, function: Callable[..., Played], *args: Any
) -> Played:
  if _calls[turn] >= _CALLS_PER_PLAYER:
    _retire(turn)
  journal.clear()
  if turn not in _players:
    mock_storage.url("")  # Compiles it, which is no part of a history's time.
    _players[turn] = processes.fork()
    _players[turn].call(player.set_up, _THREADS[turn])
  _calls[turn] += 1
  try:
    _players[turn].submit(function, *args)
    if not _hangs(_players[turn], patience):
      return _players[turn].result()
    fate = [verdicts.HANGS]
  except (ChildProcessError, ConnectionError) as error:
    fate = [verdicts.CRASHES]
    if str(error).startswith("Traceback"):
      fate = [str(error).strip(), verdicts.RAISES]
  _retire(turn)
  return Played(journal.read() + fate)


def play(program: player.Program, patience: float) -> Played:
  """Plays a history. If it goes wrong, the last that is seen says how."""
  seen: list[str] = []
  saved: dict[int, bytes] | None = {}
  counts: collections.Counter[str] = collections.Counter()
  operators: frozenset[str] = frozenset()
  for number, life in enumerate(program.lives):
    played = _call(number % 2, patience, player.play_life, program, life, saved)
    seen += played.seen
    counts.update(played.counts)
    operators |= played.operators
    if (saved := played.saved) is None:
      break
  return Played(seen, None, counts, operators)


def play_with_bookmarks(
    program: player.Program, patience: float, marks: player.Marks
) -> Played:
  return _call(0, patience, player.play_with_bookmarks, program, marks)


def stop() -> None:
  for turn in list(_players):
    _retire(turn)
