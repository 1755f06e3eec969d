# SPDX-License-Identifier: Apache-2.0
"""Runs the Python of a history, in a process that may hang or crash."""

from collections.abc import Callable, Sequence
import contextlib
import ctypes
import dataclasses
import enum
import faulthandler
import functools
import gc
import importlib
import signal
import threading
from typing import Any, NamedTuple, TypeAlias
import warnings

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import mock_storage
from tensorflow.python.data.vectorized_testing.helpers import switches
from tensorflow.python.data.vectorized_testing.histories import bookmarks
from tensorflow.python.data.vectorized_testing.histories import census
from tensorflow.python.data.vectorized_testing.histories import journal
from tensorflow.python.data.vectorized_testing.histories import shared_traces
from tensorflow.python.data.vectorized_testing.histories.drawing import cases
from tensorflow.python.data.vectorized_testing.histories.vocabulary import (
  consumers,
)
from tensorflow.python.data.vectorized_testing.histories.vocabulary import (
  effects,
)
from tensorflow.python.data.vectorized_testing.histories.vocabulary import (
  inputs,
)
from tensorflow.python.data.vectorized_testing.histories.vocabulary import (
  interventions,
)
from tensorflow.python.data.vectorized_testing.histories.vocabulary import (
  row_functions,
)

Names = dict[str, Any]
Program: TypeAlias = cases.Program

VOCABULARY = (
    mock_storage,
    inputs,
    row_functions,
    effects,
    consumers,
    interventions,
)

_PR_SET_PDEATHSIG = 1

# What `_with_known_epochs` has made for the latest pipeline.
_known: dict[Any, tuple[Names, list[Any]]] = {}


class Marks(enum.Enum):
  """Which bookmarks take the place of checkpoints."""

  KNOWN = "in epochs that earlier histories of the pipeline may have read"
  FRESH = "in epochs that are read anew"
  REWINDING = "that go back where stock's checkpoints may"


class Played(NamedTuple):
  """What came of a history, or of one of its lives.

  Attributes:
    seen: What it saw.
    saved: Its checkpoints, if it can go on.
    counts: Its `row_counts`.
    operators: The engine's operators that it ran: see `census`.
  """

  seen: list[str]
  saved: dict[int, bytes] | None = None
  counts: dict[str, int] = {}
  operators: frozenset[str] = frozenset()


def set_up(threads: int) -> None:
  # A process that hangs would not notice that its parent is gone.
  ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
  faulthandler.disable()
  warnings.simplefilter("ignore")
  tf.get_logger().setLevel("ERROR")
  consumers.set_up(threads)
  tf.debugging.disable_traceback_filtering()  # It costs time.
  # What a process does only once is no part of a history's time.
  list(consumers.vectorize(tf.data.Dataset.range(1).map(tf.negative)))
  _counting()
  gc.freeze()


@functools.cache
def _counting() -> Callable[[], contextlib.AbstractContextManager[Any]]:
  """Returns `row_counts.counting`, if this TensorFlow counts rows."""
  try:
    name = "tensorflow.python.data.vectorized_testing.helpers.row_counts"
    counting = importlib.import_module(name).counting
    with counting():
      return counting
  except (ImportError, AttributeError):
    return contextlib.nullcontext


def _reused(build: Callable[..., Any]) -> Callable[..., Any]:
  cached = functools.cache(build)
  return lambda *args, **kwargs: (cached if tf.executing_eagerly() else build)(
      *args, **kwargs
  )


@functools.lru_cache(1)
def _defined(pipeline: Sequence[str], has_state: bool) -> Names:
  names = {k: v for module in VOCABULARY for k, v in vars(module).items()}
  names["Reader"] = census.CountingReader
  for source in pipeline:
    exec(source, names)
  if not has_state:  # One dataset serves all histories, and is planned once.
    for name in "pipeline", "configured", "vectorize":
      names[name] = _reused(names[name])
  return names


def _live(names: Names, lives: Sequence[str], saved: Any) -> Played:
  functions: Names = {}
  for source in lives:
    exec(source, names, functions)
  with shared_traces.sharing(), switches.set_to("0"), _counting()() as counts:
    seen, saved = consumers.live(functions.values(), saved, journal.Seen())
  # Stock's autotuning thread can miss its iterator's end, and then sleeps for
  # about as long as that has lived. So leave none for a later history to free.
  gc.collect()
  gc.freeze()
  counts = dataclasses.asdict(counts) if counts else {}
  return Played(list(seen), saved, counts, census.take())


def play_life(program: Program, life: str, saved: dict[int, bytes]) -> Played:
  return _live(_defined(program.pipeline, program.has_state), [life], saved)


def _with_one_dataset(pipeline: Sequence[str], has_state: bool) -> Names:
  names = dict(_defined(pipeline, has_state))
  names["pipeline"] = _reused(names["pipeline"])
  names["configured"] = lambda dataset, **_: dataset
  return names


def _forget_epochs() -> None:
  # These iterators are old, so freeing them may sleep for long: see `_live`.
  former = _known.copy()
  _known.clear()
  threading.Thread(target=former.clear, daemon=True).start()


def _with_known_epochs(
    pipeline: Sequence[str], has_state: bool
) -> tuple[Names, list[Any]]:
  key = pipeline, has_state
  if key not in _known:
    _forget_epochs()
    _known[key] = _with_one_dataset(pipeline, has_state), []
  return _known[key]


def play_with_bookmarks(program: Program, marks: Marks) -> Played:
  """Plays all lives, on one dataset whose iterators are never saved."""
  if program.has_fixed_epochs:  # The histories of a pipeline read each once.
    if marks is Marks.FRESH:
      _forget_epochs()
    names, known = _with_known_epochs(program.pipeline, program.has_state)
    epochs = bookmarks.Epochs(known, program.has_state)
  else:
    names, epochs = _with_one_dataset(program.pipeline, program.has_state), None
  names["Reader"] = (
      functools.partial(bookmarks.RewindingBookmark, program.symbolic, epochs)
      if marks is Marks.REWINDING
      else functools.partial(bookmarks.Bookmark, epochs)
  )
  return Played(_live(names, program.lives, {}).seen)
