# SPDX-License-Identifier: Apache-2.0
"""Real processes, on this TensorFlow or on stock, that tests call into."""

from collections.abc import Callable
import importlib
import multiprocessing
from multiprocessing import connection
import os
import pathlib
import subprocess
import sys
import traceback
from typing import Any

_PATIENCE_SECONDS = 180

# Importing TensorFlow takes seconds, so processes are forked from a server that
# has imported it and run nothing.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tensorflow"])


def _serve(pipe: connection.Connection, environment: dict[str, str]) -> None:
  """Answers calls until the test's end of `pipe` closes."""
  os.environ.update(environment)
  while True:
    try:
      function, args = pipe.recv()
    except EOFError:
      os._exit(0)  # pylint: disable=protected-access
    try:
      pipe.send((function(*args), None))
    except Exception:  # pylint: disable=broad-except
      pipe.send((None, traceback.format_exc()))


class Process:
  """A process that runs module-level functions. Arguments are pickled."""

  def __init__(self, **environment: str) -> None:
    self._pipe, theirs = multiprocessing.Pipe()
    with theirs:
      self._start(theirs, environment)

  def _start(
      self, pipe: connection.Connection, environment: dict[str, str]
  ) -> None:
    process = _FORKS.Process(
        target=_serve, args=(pipe, environment), daemon=True
    )
    process.start()
    self._kill: Callable[[], Any] = process.kill
    self._wait: Callable[[], Any] = process.join

  def submit(self, function: Callable[..., Any], *args: Any) -> None:
    self._pipe.send((function, args))

  def result(self) -> Any:
    """Returns the result of the oldest call that was submitted."""
    if not self._pipe.poll(_PATIENCE_SECONDS):
      self._kill()
      raise TimeoutError(f"No answer in {_PATIENCE_SECONDS} s.")
    try:
      value, failure = self._pipe.recv()
    except EOFError:
      raise ChildProcessError("The process died during a call.") from None
    if failure:
      raise ChildProcessError(failure)
    return value

  def call(self, function: Callable[..., Any], *args: Any) -> Any:
    self.submit(function, *args)
    return self.result()

  def kill(self) -> None:
    self._kill()
    self._wait()
    self._pipe.close()

  def __enter__(self) -> "Process":
    return self

  def __exit__(self, *_: Any) -> None:
    self.kill()


class StockProcess(Process):
  """A `Process` on stock TensorFlow. Its functions must be in this package."""

  def _start(
      self, pipe: connection.Connection, environment: dict[str, str]
  ) -> None:
    # The stock process runs this file before it can find this package.
    from tensorflow.python.data.vectorized_testing import stock  # pylint: disable=g-import-not-at-top

    process = subprocess.Popen(
        [*stock.command(), __file__, str(pipe.fileno())],
        env={**stock.environment(), **environment},
        pass_fds=[pipe.fileno()],
    )
    self._kill, self._wait = process.kill, process.wait


def _serve_on_stock(descriptor: int) -> None:
  assert not hasattr(
      importlib.import_module("tensorflow.python.ops.io_ops"),
      "serialize_tensor_op",
  ), "This is not stock TensorFlow."
  data = importlib.import_module("tensorflow.python.data")
  data.__path__.append(str(pathlib.Path(__file__).parents[1]))
  _serve(connection.Connection(descriptor), {})


if __name__ == "__main__":
  _serve_on_stock(int(sys.argv[1]))
