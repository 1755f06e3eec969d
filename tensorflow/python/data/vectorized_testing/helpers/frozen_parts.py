# SPDX-License-Identifier: Apache-2.0
"""What the pipelines whose checkpoints are kept as files are made of.

Never change what one gives: nothing can write those checkpoints again. File
names get into checkpoints, so they are relative to the working directory.
"""

from collections.abc import Callable, Mapping
import dataclasses
import gzip
import pathlib
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import indexed_files
from tensorflow.python.data.vectorized_testing.helpers import record_files

Dataset: TypeAlias = tf.data.Dataset

ROWS = 2600
BATCH = 20
_FILE_ROWS = (70, 0, 130, 2100, 45, 300)


@dataclasses.dataclass(frozen=True)
class Pipeline:
  """A pipeline, and how its checkpoints were made.

  Attributes:
    build: Takes an int64 variable, which is saved beside the iterator.
    position: How many elements and errors came before the checkpoint.
    symbolic: Whether it could be saved symbolically as well.
    switch: Whether `TF_DATA_VECTORIZE=1` took the place of `vectorize`.
    graph: Whether its graph is kept too.
    holds: For a kind of checkpoint, a pattern that one of its entries matches.
    unordered: The same pipeline with a fixed order, if its own order is free.
  """

  build: Callable[[tf.Variable], Dataset]
  position: int = 7
  symbolic: bool = True
  switch: bool = False
  graph: bool = False
  holds: Mapping[str, str] = dataclasses.field(default_factory=dict)
  unordered: "Pipeline | None" = None


def names(extension: str) -> list[str]:
  return [f"part{i}.{extension}" for i in range(len(_FILE_ROWS))]


def write_files() -> None:
  """Writes the files that the pipelines read into the working directory."""
  for i, count in enumerate(_FILE_ROWS):
    stem = pathlib.Path(f"part{i}")
    rows = [b"%04d" % (sum(_FILE_ROWS[:i]) + n) for n in range(count)]
    records = pathlib.Path(record_files.write(stem.with_suffix(".rec"), rows))
    stem.with_suffix(".idx").write_bytes(indexed_files.index_text(rows))
    stem.with_suffix(".gz").write_bytes(gzip.compress(records.read_bytes()))
    stem.with_suffix(".txt").write_bytes(b"".join(r + b"\n" for r in rows))
    stem.with_suffix(".bin").write_bytes(b"".join([b"head", *rows, b"ft"]))


def slices(count: int = ROWS) -> Dataset:
  n = np.arange(count)
  pairs = np.stack([n % 7, n % 11], 1).astype(np.float32)
  return Dataset.from_tensor_slices({"n": n, "x": pairs, "s": n.astype(str)})


def records() -> Dataset:
  return tf.data.TFRecordDataset(names("rec"))


def lines() -> Dataset:
  return tf.data.TextLineDataset(names("txt"))


def affine(n: tf.Tensor) -> tf.Tensor:
  return 3 * n + 1


def is_kept(n: tf.Tensor) -> tf.Tensor:
  return n % 5 != 2


def columns(row: dict[str, tf.Tensor]) -> Any:
  return row["n"] + 1, row["x"] * 0.5, row["s"] + "!"


def number(text: tf.Tensor) -> tf.Tensor:
  return tf.strings.to_number(text, tf.int64)


def failing(n: tf.Tensor) -> tf.Tensor:
  return n + 1000 // ((n + 10) % 53)


def varying(n: tf.Tensor) -> tf.Tensor:
  return tf.range(n % 4) + n


def ragged(n: tf.Tensor) -> tf.RaggedTensor:
  return tf.RaggedTensor.from_row_lengths(varying(n), [0, n % 4])


def batched(build: Callable[[], Dataset], **fields: Any) -> Pipeline:
  return Pipeline(lambda _: build().batch(BATCH), **fields)


def plain(build: Callable[[], Dataset], **fields: Any) -> Pipeline:
  return Pipeline(lambda _: build(), **fields)


def optimized(dataset: Dataset, **settings: bool) -> Dataset:
  options = tf.data.Options()
  for name, value in settings.items():
    setattr(options.experimental_optimization, name, value)
  return dataset.with_options(options)
