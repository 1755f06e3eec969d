# SPDX-License-Identifier: Apache-2.0
"""What `explain_vectorization` returns."""

from collections.abc import Sequence
import dataclasses
import enum

from tensorflow.python.data.vectorizer import call_sites
from tensorflow.python.data.vectorizer import rendering
from tensorflow.python.framework import ops


class Status(enum.Enum):
  """What becomes of a stage."""

  VECTORIZED = "vectorized"
  PARTLY = "partly vectorized"
  NOT_VECTORIZED = "not vectorized"
  # Of the stages that call no function for each row.
  BLOCK_SOURCE = "gives blocks"
  UNCHANGED = "passes through"


@dataclasses.dataclass(frozen=True)
class Obstacle:
  """Why a stage, or a part of it, is not vectorized.

  Attributes:
    op: The type of the op, or the name of the stage, that is in the way.
    advice: The reason, and what the user can change, if anything.
    origin: An op that the user's line of code made, if there is one.
  """

  op: str
  advice: str
  origin: ops.Operation | None = None

  @property
  def line(self) -> str:
    """The file, number and text of the user's line, or "" if unknown."""
    return call_sites.users_line(self.origin.traceback) if self.origin else ""


@dataclasses.dataclass(frozen=True)
class Stage:
  """A source or transformation of a pipeline, and what becomes of it.

  The attributes from `rows` on are `None` unless the pipeline was measured.
  Seconds are summed over all threads, and leave out those of other stages.

  Attributes:
    name: The method that the user called, and the `name` that they gave it.
    status: What becomes of it.
    obstacles: Its ops that run for each row, the costliest first.
    depth: In how many functions of `flat_map` or `interleave` it lies.
    line: The user's line that made it, or that made `op`.
    rows: How many elements it gave, with those that were read ahead.
    cpu_seconds: Its processor time.
    wait_seconds: How long it waited for files, Python's lock and the like.
    serial_seconds: The part of `cpu_seconds` that more cores would not share.
    column_share: The share of its ops' results that were computed for whole
      columns of rows, from 0 to 1.
    share: Its share of the pipeline's time, from 0 to 1.
    op: The type of its costliest op.
    advice: How it could be made faster, or that no way is known.
    dropped: How many errors it dropped, if it is an `ignore_errors`.
    guessed: Whether `op` is only the likeliest of ops that were timed together.
  """

  name: str
  status: Status
  obstacles: Sequence[Obstacle] = ()
  depth: int = 0
  line: str = ""
  rows: int | None = None
  cpu_seconds: float | None = None
  wait_seconds: float | None = None
  serial_seconds: float | None = None
  column_share: float | None = None
  share: float | None = None
  op: str | None = None
  advice: str | None = None
  dropped: int | None = None
  guessed: bool | None = None


@dataclasses.dataclass(frozen=True, repr=False)
class Report:
  """A pipeline's stages. It prints as a table.

  The attributes after `stages` are `None` unless the pipeline was measured.

  Attributes:
    stages: Each comes after its inputs, and before the stages inside it.
    bottleneck: The one that bounds the pipeline's speed.
    elements: How many were read.
    seconds: The time from the first of them to the last.
    consumer_wait_seconds: How much of that the consumer waited for them.
  """

  stages: Sequence[Stage]
  bottleneck: Stage | None = None
  elements: int | None = None
  seconds: float | None = None
  consumer_wait_seconds: float | None = None

  def __repr__(self) -> str:
    return rendering.text(self)

  def _repr_html_(self) -> str:
    return rendering.html(self)
