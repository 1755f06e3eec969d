# SPDX-License-Identifier: Apache-2.0
"""Checks random programs against a plain loop, and against stock TensorFlow.

usage: sweep.py FIRST_SEED COUNT [MODE...]

A seed has its own mode of `modes.MODES`, unless some are named.
"""

import collections
from collections.abc import Callable, Iterable, Iterator, Sequence
import contextlib
import pathlib
import sys
import tempfile
from typing import Any

import numpy as np

from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorized_testing.helpers import stock
from tensorflow.python.ops.parallel_for.testing import modes

EQUAL = "equal to the loop"
UNSUPPORTED = "fails on stock too"
REFUSED = "has a custom gradient that TensorFlow 1's control flow cannot keep"
ALLOWED = (EQUAL, UNSUPPORTED, REFUSED)

# A process is replaced after so many programs: their gradients stay registered.
_PROGRAMS_PER_PROCESS = 400


@contextlib.contextmanager
def _worker(environment: dict[str, str]) -> Iterator[processes.Process]:
  """Starts a process that can run the functions of `modes`."""
  package = str(pathlib.Path(__file__).parents[1])
  # Without oneDNN, the default allocator keeps no count of its memory.
  environment = {**environment, "TF_CPU_ALLOCATOR_USE_BFC": "true"}
  with processes.start(environment) as process:
    # Stock TensorFlow lacks this directory.
    process.call(
        exec,
        "from tensorflow.python.ops import parallel_for\n"
        f"parallel_for.__path__.append({package!r})",
        {},
    )
    process.call(modes.configure)
    yield process


class _Workers(contextlib.ExitStack):
  """Runs functions on this TensorFlow or on stock, and outlives a crash."""

  def __init__(self) -> None:
    super().__init__()
    self._processes: dict[bool, processes.Process] = {}

  def call(self, on_stock: bool, f: Callable[..., Any], *args: Any) -> Any:
    if on_stock not in self._processes:
      environment = stock.environment() if on_stock else {}
      self._processes[on_stock] = self.enter_context(_worker(environment))
    try:
      return self._processes[on_stock].call(f, *args)
    except (ChildProcessError, TimeoutError) as error:
      if "Traceback" not in str(error):
        del self._processes[on_stock]
      raise ChildProcessError(error) from None

  def results(self, on_stock: bool, seed: int, mode: str) -> tuple[Any, int]:
    """Returns a program's results, and in the mode "memory" its peak."""
    if mode == "memory":
      return self.call(on_stock, modes.peak_bytes, seed)
    if mode != "saved":
      return self.call(on_stock, modes.actual, seed, mode), 0
    with tempfile.TemporaryDirectory() as directory:
      self.call(on_stock, modes.save, seed, directory)
      return self.call(True, modes.load_and_run, seed, directory), 0


def _agree(actual: list[np.ndarray], expected: list[np.ndarray]) -> bool:
  return all(
      a.shape == b.shape
      and np.allclose(a, b, 1e-3, 1e-3 * max(1, np.abs(b).max()))
      for a, b in zip(actual, expected, strict=True)
  )


def _verdict(workers: _Workers, seed: int, mode: str) -> str:
  expected = workers.call(False, modes.expected, seed, mode)

  def stock_peak() -> int | None:
    """Returns None unless stock's results are right."""
    with contextlib.suppress(ChildProcessError):
      results, peak = workers.results(True, seed, mode)
      return peak if _agree(results, expected) else None
    return None

  try:
    actual, peak = workers.results(False, seed, mode)
  except ChildProcessError as error:
    if mode == "tf1" and "has TensorFlow 1's control flow, and" in str(error):
      return REFUSED
    return UNSUPPORTED if stock_peak() is None else f"fails: {error}"
  if not _agree(actual, expected):
    return "differs from the loop"
  if mode == "memory" and (limit := stock_peak()) and peak > 2 * limit:
    return f"takes too much memory: {peak} bytes, and stock {limit}"
  return EQUAL


def verdicts(
    seeds: Iterable[int], named: Sequence[str] = ()
) -> Iterator[tuple[int, str, str]]:
  """Yields a seed, its mode, and one of `ALLOWED` or what went wrong."""
  seeds = list(seeds)
  for start in range(0, len(seeds), _PROGRAMS_PER_PROCESS):
    with _Workers() as workers:
      for seed in seeds[start : start + _PROGRAMS_PER_PROCESS]:
        for mode in named or [modes.MODES[seed % len(modes.MODES)]]:
          yield seed, mode, _verdict(workers, seed, mode)


def main(first: str, count: str, *named: str) -> bool:
  """Prints what is not equal to the loop. Returns whether any is a fault."""
  counts: collections.Counter[tuple[str, str]] = collections.Counter()
  seeds = range(int(first), int(first) + int(count))
  for seed, mode, verdict in verdicts(seeds, named):
    counts[mode, verdict.partition(":")[0]] += 1
    if verdict != EQUAL:
      print(seed, mode, modes.case(seed, mode)[0], verdict, flush=True)
  for (mode, verdict), number in sorted(counts.items()):
    print(f"{mode}: {number} {verdict}")
  return any(verdict not in ALLOWED for _, verdict in counts)


if __name__ == "__main__":
  sys.exit(main(*sys.argv[1:]))
