# SPDX-License-Identifier: Apache-2.0
"""What describes a pipeline of the kind that people write."""

from collections.abc import Callable
import dataclasses
import enum
import pathlib

import numpy as np
import tensorflow as tf


@dataclasses.dataclass(frozen=True)
class Data:
  """Where a pipeline keeps its files, and whether it has its full size."""

  directory: pathlib.Path
  tiny: bool = False

  def count(self, full: int, tiny: int) -> int:
    return tiny if self.tiny else full

  def folder(
      self,
      name: str,
      write: Callable[[pathlib.Path, np.random.Generator], object],
  ) -> pathlib.Path:
    """Returns the folder `name`, which `write` fills if it is new."""
    path = self.directory / name
    if not path.exists():
      path.mkdir()
      write(path, np.random.default_rng(0))
    return path


Build = Callable[[Data], tf.data.Dataset]


class Likeness(enum.Enum):
  """What batches made by hand have in common with those as written."""

  BITS = enum.auto()
  # Stock rounds a function such as `log1p` differently on a batch.
  ROUNDED = enum.auto()
  # The hand-batched form has its own random numbers or order.
  SHAPES = enum.auto()


@dataclasses.dataclass(frozen=True)
class Pipeline:
  """A pipeline of stock calls only.

  Attributes:
    written: Builds it for one element at a time, and gives it its name.
    title: What it does, in Markdown.
    by_hand: Builds the same work, batched by hand. `None` if batching
      by hand has nothing to gain.
    likeness: How the hand-batched form compares.
    deterministic: Whether stock gives the same batches for the same global
      seed. Random ops in a parallel map race.
  """

  written: Build
  title: str
  by_hand: Build | None = None
  likeness: Likeness = Likeness.BITS
  deterministic: bool = True
