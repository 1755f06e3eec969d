# SPDX-License-Identifier: Apache-2.0
"""Checks that the programs of a table agree, and times them alternately."""

from collections.abc import Mapping, Sequence
import contextlib
import dataclasses
import functools
import pathlib
import statistics
from typing import Any

from . import fingerprint
from . import worker
from . import workload

_FEWEST_SAMPLES = 3
# A program that has its fewest samples gets no more after this long.
_SECONDS_FOR_A_PROGRAM = 2


class DifferentResultsError(Exception):
  """Two programs that are compared do not compute the same."""


@dataclasses.dataclass(frozen=True)
class Figure:
  """What was measured for one workload."""

  seconds: float
  baseline_seconds: float
  data_bytes: int | None
  machine: str
  # Of the program and of its baseline.
  peak_bytes: Sequence[int] | None = None

  @property
  def ratio(self) -> float:
    return self.baseline_seconds / self.seconds


def _size(path: pathlib.Path) -> int:
  files = path.iterdir() if path.is_dir() else [path]
  return sum(file.stat().st_size for file in files)


def _wants_more(samples: Sequence[float]) -> bool:
  return len(samples) < _FEWEST_SAMPLES or sum(samples) < _SECONDS_FOR_A_PROGRAM


def measure(
    rows: Sequence[workload.Workload],
    pythons: Mapping[str, worker.Python],
    data: pathlib.Path,
    machine: str,
    memory: bool = False,
    processor_time: bool = False,
    most_samples: int = workload.MOST_SAMPLES,
) -> dict[str, Figure]:
  """Measures `rows`, with a new process for each environment that they use.

  Args:
    rows: The workloads.
    pythons: The interpreter of each environment.
    data: The data directory.
    machine: A description of this machine.
    memory: Whether to measure memory too, with a process for each program.
    processor_time: Whether to count the time of all threads, not the clock's.
    most_samples: How often each program is timed at most.

  Returns:
    The figure of each workload, by name.

  Raises:
    DifferentResultsError: If a program and its baseline disagree.
  """
  programs = list(
      dict.fromkeys(p for row in rows for p in (row.program, row.baseline))
  )
  inexact = {
      p
      for row in rows
      if row.tolerance or row.same is workload.Same.ROWS
      for p in (row.program, row.baseline)
  }
  with contextlib.ExitStack() as stack:

    @functools.cache
    def start(environment: str, variables: Any, _: int) -> worker.Worker:
      process = worker.Worker(
          pythons[environment], variables(data) if variables else None
      )
      return stack.enter_context(contextlib.closing(process))

    workers = {
        p: start(p.environment, p.variables, i if memory else 0)
        for i, p in enumerate(programs)
    }
    results = {
        p: workers[p].call("prepare", i, p, data, p in inexact)
        for i, p in enumerate(programs)
    }
    for row in rows:
      difference = fingerprint.difference(
          results[row.program], results[row.baseline], row.same, row.tolerance
      )
      if difference:
        raise DifferentResultsError(
            f"{row.name} differs from its baseline: {difference}."
        )
    samples: dict[workload.Program, list[float]] = {p: [] for p in programs}
    for _ in range(most_samples):
      for i, p in enumerate(programs):
        if _wants_more(samples[p]):
          samples[p].append(workers[p].call("sample", i, processor_time))
    peaks = {p: workers[p].call("peak_bytes") for p in programs}
  return {
      row.name: Figure(
          statistics.median(samples[row.program]) / row.rows,
          statistics.median(samples[row.baseline]) / row.rows,
          _size(data / row.data) if row.data else None,
          machine,
          (peaks[row.program], peaks[row.baseline]) if memory else None,
      )
      for row in rows
  }


def median(runs: Sequence[Mapping[str, Figure]]) -> dict[str, Figure]:
  """Returns each row's figure with the middle ratio, or the lower of two."""
  middle = (len(runs) - 1) // 2
  return {
      name: sorted((run[name] for run in runs), key=lambda f: f.ratio)[middle]
      for name in runs[0]
  }
