# SPDX-License-Identifier: Apache-2.0
"""What a history does to a pipeline from outside, while it is read."""

import functools
import os
import pathlib
import re
import signal
import tempfile
import threading
import time
from typing import Any

import numpy as np
import tensorflow as tf

LABELS = 6

SIGNAL_LOCK = threading.Lock()
SIGNALS_TO_SEND: list[tuple[signal.Signals, float]] = []


@functools.cache
def setting() -> tf.Variable:
  with tf.init_scope():
    return tf.Variable(0, dtype=tf.int64)


def changing(name: str) -> str:
  """Returns the path of a file that `change_to` writes."""
  return os.path.join(tempfile.gettempdir(), f"changing_{name}")


def path_for_each_row(path: str, n: tf.Tensor) -> tf.Tensor:
  """Returns `path`, in a way that is no constant to Grappler."""
  return tf.gather([path, path], n % 2)


def change_to(value: int, name: str) -> None:
  """Sets the variable, or replaces a file by one that holds `value`."""
  if name == "variable":
    setting().assign(value)
    return
  new, text = pathlib.Path(changing("new")), f"{value:03d}"
  if name in ("records", "late"):
    with tf.io.TFRecordWriter(str(new)) as writer:
      for _ in range(LABELS):
        writer.write(text)
  else:
    new.write_text(f"{text}\n" * LABELS if name == "lines" else text)
  new.replace(changing(name))
  if name == "late" and not value:  # This one is missing at first.
    os.remove(changing(name))


def staleness(reader: Any, name: str, count: int, most: int) -> list[str]:
  """Changes `name` before each element, whose `read` shows what it saw of that.

  How stale an element is depends on timing, but that it is within `most` does
  not. So this notes only the latter, and the elements' `n`.

  Args:
    reader: A `Reader` that has given nothing yet.
    name: What to change.
    count: How many elements to read.
    most: How many elements stock's buffers can hold.
  """
  seen = []
  for step in range(count):
    change_to(step, name)
    element = next(reader.iterator)
    behind = step - int(np.min(element["read"]))
    verdict = "fresh enough" if behind <= most else f"{behind} changes behind"
    seen.append(f"{np.ravel(element['n'])[[0, -1]]} is {verdict}")
    time.sleep(3e-4)  # So that there is time to read ahead.
  return seen


def send_signal(n: Any) -> Any:
  """Is the user's Python of a pipeline, during which the signal arrives."""
  seconds = 0.0
  with SIGNAL_LOCK:
    if SIGNALS_TO_SEND:
      number, seconds = SIGNALS_TO_SEND.pop()
      os.kill(os.getpid(), number)
  if seconds:
    time.sleep(seconds)
  return n


def interrupted(
    reader: Any, number: signal.Signals, seconds: float
) -> list[str]:
  """Reads one element. If that calls `send_signal`, it sends and then waits."""
  try:
    try:
      SIGNALS_TO_SEND.append((number, seconds))
      return reader.read(1)
    finally:
      with SIGNAL_LOCK:
        SIGNALS_TO_SEND.clear()
      time.sleep(0)  # The handler of a signal that came late runs here.
  except (KeyboardInterrupt, SystemExit) as error:
    return [type(error).__name__]
  except RuntimeError as error:
    # The handler has raised while stock was making an error for the element.
    if not (raised := re.findall(r"REPLACED BY (\w+)", str(error))):
      raise
    return raised
