# SPDX-License-Identifier: Apache-2.0
"""Pipelines that read rows back from files or from a shuffle buffer."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from . import common
from .common import AUTO
from .common import Data
from .common import Dataset
from .common import Pipeline

_SHUFFLE_BUFFER = 10_000


def _rows(data: Data) -> Dataset:
  rng, count = common.seeded(), data.count(20_000, 300)
  return Dataset.from_tensor_slices({
      "values": rng.random((count, 32), np.float32),
      "label": rng.integers(10, size=count),
  })


def _batches(rows: Dataset) -> Dataset:
  return rows.batch(256).prefetch(AUTO)


def _completed(
    data: Data, name: str, stored: Callable[[str], Dataset]
) -> Dataset:
  """Returns `stored` of a path that an earlier epoch has written in full."""

  def write(folder: common.Path, _: common.Random) -> None:
    for _batch in stored(str(folder / "rows")).batch(1024):
      pass

  return stored(str(data.folder(name, write) / "rows"))


def load_saved(data: Data) -> Dataset:
  folder = data.folder("saved", lambda path, _: _rows(data).save(str(path)))
  return _batches(Dataset.load(str(folder)))


def file_cache(data: Data) -> Dataset:
  return _batches(_completed(data, "cached", _rows(data).cache))


def snapshot(data: Data) -> Dataset:
  return _batches(_completed(data, "snapshot", _rows(data).snapshot))


def _digits(data: Data) -> Dataset:
  rng, count = common.seeded(), data.count(20_000, 300)
  pixels = rng.integers(256, size=(count, 28, 28), dtype=np.uint8)
  return Dataset.from_tensor_slices((pixels, rng.integers(10, size=count)))


def _as_floats(pixels: tf.Tensor, label: tf.Tensor) -> Any:
  return tf.cast(pixels, tf.float32) / 255, label


def shuffle_wide_rows(data: Data) -> Dataset:
  rows = _digits(data).map(_as_floats, AUTO)
  return _batches(rows.shuffle(_SHUFFLE_BUFFER, seed=1))


def shuffle_narrow_rows(data: Data) -> Dataset:
  rows = _digits(data).shuffle(_SHUFFLE_BUFFER, seed=1)
  return _batches(rows.map(_as_floats, AUTO))


PIPELINES = [
    Pipeline(load_saved, "`Dataset.load` of rows of 32 floats and a label"),
    Pipeline(file_cache, "those rows from a complete file `cache`"),
    Pipeline(snapshot, "those rows from a complete `snapshot`"),
]
SHUFFLES = [
    Pipeline(
        shuffle_wide_rows, "`shuffle` after a `map` of 28×28 bytes to floats"
    ),
    Pipeline(shuffle_narrow_rows, "`shuffle` before that `map`"),
]
