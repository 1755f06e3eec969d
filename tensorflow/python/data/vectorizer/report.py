# SPDX-License-Identifier: Apache-2.0
"""What `explain_vectorization` returns."""

from collections.abc import Iterator, Sequence
import dataclasses
import enum
import linecache
import os
import pathlib
import re

from tensorflow.python.framework import ops

_TENSORFLOW = str(pathlib.Path(__file__).parents[3]) + os.sep
_LIBRARY_FILE = re.compile(r"[/\\](tf_)?keras[/\\]src[/\\]|__autograph_gener")
_HEADINGS = ("stage", "status", "op", "line", "why")


class Status(enum.Enum):
  """What becomes of a stage."""

  VECTORIZED = "vectorized"
  PARTLY = "partly vectorized"
  NOT_VECTORIZED = "not vectorized"
  # Of the stages that are no `map`, `filter` or `ignore_errors`.
  BLOCK_SOURCE = "gives blocks"
  UNCHANGED = "passes through"


def _is_users(filename: str) -> bool:
  if filename.endswith("_test.py"):
    return True
  return not filename.startswith(_TENSORFLOW) and not _LIBRARY_FILE.search(
      filename
  )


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
    frames = list(self.origin.traceback or ()) if self.origin else []
    for frame in reversed(frames):
      if _is_users(frame.filename):
        code = linecache.getline(frame.filename, frame.lineno).strip()
        place = f"{os.path.basename(frame.filename)}:{frame.lineno}"
        return f"{place}: {code}" if code else place
    return ""


@dataclasses.dataclass(frozen=True)
class Stage:
  """A source or transformation of a pipeline, and what becomes of it."""

  name: str
  status: Status
  obstacles: Sequence[Obstacle] = ()

  def cells(self) -> Iterator[tuple[str, ...]]:
    """Yields its row of the table, continued for each further obstacle."""
    start = (self.name, self.status.value)
    rests = [(each.op, each.line, each.advice) for each in self.obstacles]
    for rest in dict.fromkeys(rests or [("", "", "")]):
      yield start + rest
      start = ("", "")


@dataclasses.dataclass(frozen=True, repr=False)
class Report:
  """A pipeline's stages, each after its inputs. It prints as a table."""

  stages: Sequence[Stage]

  def __repr__(self) -> str:
    rows = [_HEADINGS, *(row for stage in self.stages for row in stage.cells())]
    columns = [c for c in zip(*rows, strict=True) if any(c[1:])]
    padded = []
    for heading, *cells in columns:
      width = max(map(len, [heading, *cells]))
      padded.append([c.ljust(width) for c in [heading, "-" * width, *cells]])
    lines = ("  ".join(row).rstrip() for row in zip(*padded, strict=True))
    return "\n".join(lines)
