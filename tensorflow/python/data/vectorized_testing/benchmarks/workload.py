# SPDX-License-Identifier: Apache-2.0
"""What a `*_workloads.py` file describes: tables of compared programs."""

from collections.abc import Callable, Mapping, Sequence
import dataclasses
import enum
import pathlib
from typing import Any

OURS = "ours"
STOCK = "stock"
MOST_SAMPLES = 9


class Seconds(float):
  """What a program returns that times only a part of its own work."""


@dataclasses.dataclass(frozen=True)
class Program:
  """Something to time, and the Python environment that runs it.

  The functions are pickled, so each is a module's function or a
  `functools.partial` of one.

  Attributes:
    prepare: Takes the data directory and does all that is not timed. Returns a
      function to call, or a dataset to iterate from Python.
    environment: `OURS`, `STOCK` or the name of a peer.
    comparable: Converts what the function returns, or each element of the
      dataset, before results are compared. It is not timed.
    variables: Takes the data directory, and returns environment variables for
      the program's process.
    times_iter: Whether a dataset's time includes making and freeing its
      iterator.
  """

  prepare: Callable[[pathlib.Path], Any]
  environment: str = OURS
  comparable: Callable[[Any], Any] | None = None
  variables: Callable[[pathlib.Path], Mapping[str, str]] | None = None
  times_iter: bool = True

  def on_stock(self) -> "Program":
    return dataclasses.replace(self, environment=STOCK)


class Same(enum.Enum):
  """What the results of two programs must have in common."""

  ELEMENTS = enum.auto()
  # The same values in the same order, wherever the batches end.
  VALUES = enum.auto()
  # The same rows of floats, in any order.
  ROWS = enum.auto()
  # For programs that draw random numbers or orders of their own.
  SHAPES = enum.auto()
  # For a baseline that does less by design, such as a plain read of a file.
  NOTHING = enum.auto()


@dataclasses.dataclass(frozen=True)
class Workload:
  """One row of a table: how many times faster `program` is than `baseline`.

  Attributes:
    name: Selects the workload on the command line and labels its bar.
    title: What `program` does, in Markdown.
    against: What `baseline` does, in Markdown.
    program: The program that is measured.
    baseline: The program that it is compared with.
    floor: The least ratio that is acceptable, if there is one.
    same: What the two results must have in common.
    tolerance: The relative and absolute difference that floats may have.
    data: The file or folder in the data directory whose size is reported.
    rows: The times are reported for each of this many rows.
    ideal_seconds: The least time for a row that a simulated host allows.
    beside: The name of a row with the same program. In the docs, this ratio is
      then a further column of that row.
  """

  name: str
  title: str
  against: str
  program: Program
  baseline: Program
  floor: float | None = None
  same: Same = Same.ELEMENTS
  tolerance: float = 0.0
  data: str | None = None
  rows: int = 1
  ideal_seconds: float | None = None
  beside: str | None = None


@dataclasses.dataclass(frozen=True)
class Table:
  """Workloads that are measured together.

  Attributes:
    name: Selects all its workloads on the command line, and names its place in
      the docs and its chart.
    title: Its heading in the terminal and in its chart.
    workloads: Its rows. A program that several of them use is timed once.
    write_data: Fills the data directory before any program is prepared.
    mean_floor: The least acceptable geometric mean of the ratios, if any.
    memory: Whether to give each program a process, and report its memory too.
    processor_time: Whether to count the time of all threads, not the clock's.
    most_samples: How often each program is timed at most.
    ideal_floor: The least acceptable geometric mean of the rows' shares of
      their ideal speeds, if they have such.
  """

  name: str
  title: str
  workloads: Sequence[Workload]
  write_data: Callable[[pathlib.Path], None] | None = None
  mean_floor: float | None = None
  memory: bool = False
  processor_time: bool = False
  most_samples: int = MOST_SAMPLES
  ideal_floor: float | None = None
