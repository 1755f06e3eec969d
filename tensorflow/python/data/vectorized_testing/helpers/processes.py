# SPDX-License-Identifier: Apache-2.0
"""Real processes, on this TensorFlow or on stock, that tests call into."""

from collections.abc import Callable, Mapping
import contextlib
import faulthandler
import multiprocessing
from multiprocessing import connection
import os
import pathlib
import socket
import subprocess
import sys
import traceback
import types
from typing import Any

from tensorflow.python.eager import context

_PATIENCE_SECONDS = 180


def _serve(pipe: connection.Connection) -> None:
  """Answers calls until the test's end of `pipe` closes."""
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

  def __init__(
      self,
      pipe: connection.Connection,
      pid: int | None,
      kill: Callable[[], Any],
      wait: Callable[[], Any],
  ) -> None:
    self.pid = pid
    self._pipe, self._kill, self._wait = pipe, kill, wait

  def submit(self, function: Callable[..., Any], *args: Any) -> None:
    self._pipe.send((function, args))

  def is_done_within(self, seconds: float) -> bool:
    """Returns whether `result` would no longer wait."""
    return self._pipe.poll(seconds)

  def result(self) -> Any:
    """Returns the result of the oldest call that was submitted."""
    if not self.is_done_within(_PATIENCE_SECONDS):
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


def free_ports(count: int) -> list[int]:
  """Returns ports of the loopback interface that nothing listens on."""
  with contextlib.ExitStack() as stack:
    servers = [
        stack.enter_context(socket.create_server(("localhost", 0)))
        for _ in range(count)
    ]
    return [server.getsockname()[1] for server in servers]


def fork() -> Process:
  """Forks this process, which saves the seconds of importing TensorFlow."""
  if context.context()._initialized:  # pylint: disable=protected-access
    raise RuntimeError("Fork in `setUpModule`, before TensorFlow runs an op.")
  ours, theirs = multiprocessing.Pipe()

  def serve() -> None:
    ours.close()
    _serve(theirs)

  with theirs:
    process = multiprocessing.get_context("fork").Process(
        target=serve, daemon=True
    )
    process.start()
  return Process(ours, process.pid, process.kill, process.join)


def start(
    environment: Mapping[str, str], python: str = sys.executable
) -> Process:
  """Starts a new interpreter, which runs functions of this package only.

  Args:
    environment: Variables to set. `stock.environment()` gives stock TensorFlow.
    python: The interpreter, which may have another build of TensorFlow.
  """
  ours, theirs = multiprocessing.Pipe()
  with theirs:
    process = subprocess.Popen(
        [python, __file__, str(theirs.fileno())],
        env={**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3", **environment},
        pass_fds=[theirs.fileno()],
    )
  return Process(ours, process.pid, process.kill, process.wait)


if __name__ == "__main__":
  faulthandler.enable()
  # Stock TensorFlow lacks this package, and another build has its own.
  package = types.ModuleType("tensorflow.python.data.vectorized_testing")
  package.__path__ = [str(pathlib.Path(__file__).parents[1])]
  sys.modules[package.__name__] = package
  _serve(connection.Connection(int(sys.argv[1])))
