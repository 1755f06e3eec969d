# SPDX-License-Identifier: Apache-2.0
"""A process that prepares and times programs in one Python environment."""

from collections.abc import Callable, Mapping
import functools
import os
import pathlib
import pickle
import subprocess
import sys
import tempfile
import time
from typing import Any, NamedTuple

from . import fingerprint
from . import workload

# A short program is repeated until one sample has taken this long.
_SAMPLE_SECONDS = 0.1


def _iterate(dataset: Any) -> None:
  for _ in dataset:
    pass


def _epoch_seconds(
    dataset: Any, clock: Callable[[], float], seconds: float
) -> float:
  """Repeats epochs for `seconds`, and returns their mean without `iter()`."""
  epochs, total, end = 0, 0.0, clock() + seconds
  while not epochs or clock() < end:
    iterator = iter(dataset)
    start = clock()
    _iterate(iterator)
    total += clock() - start
    epochs += 1
    del iterator
  return total / epochs


def _status_bytes(name: str) -> int:
  status = pathlib.Path("/proc/self/status").read_text("utf-8")
  return int(status.split(f"{name}:")[1].split()[0]) * 1024


class _Programs:
  """The worker's side: the programs that it has prepared, by number."""

  def __init__(self) -> None:
    self._runs: dict[int, Callable[[], Any]] = {}
    # The datasets whose `iter()` is not timed.
    self._datasets: dict[int, Any] = {}
    self._bytes_at_start = 0

  def prepare(
      self,
      number: int,
      program: workload.Program,
      data: pathlib.Path,
      keep_floats: bool,
  ) -> list[fingerprint.Component]:
    """Prepares `program`, and runs it once to warm it up and get its result."""
    self._bytes_at_start = self._bytes_at_start or _status_bytes("VmRSS")
    prepared = program.prepare(data)
    if callable(prepared):
      self._runs[number], elements = prepared, [prepared()]
    else:
      if program.times_iter:
        self._runs[number] = functools.partial(_iterate, prepared)
      else:
        self._datasets[number] = prepared
      elements = prepared
    convert = program.comparable or (lambda element: element)
    return fingerprint.of(map(convert, elements), keep_floats)

  def sample(
      self, number: int, processor_time: bool, seconds: float = _SAMPLE_SECONDS
  ) -> float:
    """Returns the seconds that one run of a prepared program takes."""
    clock = time.process_time if processor_time else time.perf_counter
    if number in self._datasets:
      return _epoch_seconds(self._datasets[number], clock, seconds)
    run = self._runs[number]
    runs, elapsed, start = 0, 0.0, clock()
    while elapsed < seconds:
      if isinstance(result := run(), workload.Seconds):
        return float(result)
      runs += 1
      elapsed = clock() - start
    return elapsed / runs

  def peak_bytes(self) -> int:
    """Returns the most memory used so far, beyond that after the imports."""
    return _status_bytes("VmHWM") - self._bytes_at_start


class Python(NamedTuple):
  """An interpreter, and the search path that it needs, if any."""

  executable: str
  path: str = ""


class Worker:
  """The driver's side: calls the methods of a `_Programs` in a new process."""

  def __init__(
      self, python: Python, variables: Mapping[str, str] | None = None
  ) -> None:
    # A switch left on in the shell would change what is measured.
    env = {k: v for k, v in os.environ.items() if not k.startswith("TF_DATA_")}
    env.update(variables or {})
    # Other environments lack this package, so it is a top-level one to all.
    paths = [python.path, str(pathlib.Path(__file__).parents[1])]
    env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    self._log = tempfile.TemporaryFile("w+", errors="replace")
    self._process = subprocess.Popen(
        [python.executable, "-m", __name__],
        cwd=paths[-1],
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=self._log,
    )

  def call(self, method: str, *args: Any) -> Any:
    """Returns what the method returns; raises the worker's log if it ends."""
    assert self._process.stdin and self._process.stdout
    try:
      self._process.stdin.write(pickle.dumps((method, args)))
      self._process.stdin.flush()
      return pickle.load(self._process.stdout)
    except (EOFError, BrokenPipeError):
      status = self._process.wait()
      self._log.seek(0)
      raise ChildProcessError(
          f"A worker ended with status {status}:\n{self._log.read()}"
      ) from None

  def close(self) -> None:
    self._process.kill()
    self._process.communicate()
    self._log.close()


def _serve() -> None:
  replies = os.fdopen(os.dup(1), "wb")
  os.dup2(2, 1)  # What a program prints must not land among the replies.
  programs = _Programs()
  while True:  # Until it is killed, or the driver's end of the pipe closes.
    method, args = pickle.load(sys.stdin.buffer)
    pickle.dump(getattr(programs, method)(*args), replies)
    replies.flush()


if __name__ == "__main__":
  _serve()
