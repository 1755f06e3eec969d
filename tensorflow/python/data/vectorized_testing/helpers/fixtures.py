# SPDX-License-Identifier: Apache-2.0
"""Pipelines of our own ops, whose graphs and checkpoints are kept as files.

Add a pipeline when an op or a format is new, and never change one. Then run
this file with the fixtures' directory, to write the files that are missing.
"""

from collections.abc import Callable
import itertools
import pathlib
import sys

import tensorflow as tf

Dataset = tf.data.Dataset

BATCHES_BEFORE_CHECKPOINT = 1


def _row_filter() -> Dataset:
  return Dataset.range(10).batch(4).filter(lambda x: x % 3 > 0)


def _pad() -> Dataset:
  batches = Dataset.range(8).batch(5)
  return batches.rebatch([3, 0, 4], batch_mode="pad", padding_values=-1)


def _symbolic(dataset: Dataset) -> Dataset:
  options = tf.data.Options()
  options.experimental_symbolic_checkpoint = True
  return dataset.with_options(options)


def _ragged_and_sparse() -> Dataset:
  ragged = tf.ragged.constant([[1], [], [2, 3], [4], [5, 6]], tf.int64)
  batches = Dataset.from_tensors((ragged, ragged.to_sparse()))
  return batches.rebatch(2, batch_mode="keep").map(
      lambda r, s: tf.reduce_sum(r, 1) + tf.reduce_sum(tf.sparse.to_dense(s), 1)
  )


def _serialize_and_parse() -> Dataset:
  def doubled(batch: tf.Tensor) -> tf.Tensor:
    rows = tf.io.serialize_tensor(batch[:, None], batch_dims=1)
    dense = tf.io.parse_tensor(rows, tf.int64, element_shape=[1])
    return dense[:, 0] + tf.io.parse_tensor(rows, tf.int64, ragged=True).values

  return Dataset.range(5).batch(2).map(doubled)


def _vectorized() -> Dataset:
  rows = Dataset.range(12).filter(lambda x: x % 3 > 0).map(lambda x: x * x)
  return tf.data.experimental.vectorize(rows.batch(3))


def _vectorized_per_row() -> Dataset:
  """Returns slices, with a map of which a part is not converted."""
  rows = Dataset.from_tensor_slices(tf.range(7, dtype=tf.int64))
  rows = rows.map(lambda x: tf.reduce_sum(tf.range(x)) * 2 + 1)
  return tf.data.experimental.vectorize(rows).batch(3)


# Each gives int64 vectors: these.
PIPELINES: dict[str, tuple[Callable[[], Dataset], list[list[int]]]] = {
    "row_filter": (_row_filter, [[1, 2], [4, 5, 7], [8]]),
    "pad": (_pad, [[0, 1, 2], [], [3, 4, 5, 6], [7, -1, -1]]),
    "symbolic_pad": (
        lambda: _symbolic(_pad()),
        [[0, 1, 2], [], [3, 4, 5, 6], [7, -1, -1]],
    ),
    "ragged_and_sparse": (_ragged_and_sparse, [[2, 0], [10, 8], [22]]),
    "serialize_and_parse": (_serialize_and_parse, [[0, 2], [4, 6], [8]]),
    "vectorized": (_vectorized, [[1, 4, 16], [25, 49, 64], [100, 121]]),
    "symbolic_vectorized": (
        lambda: _symbolic(_vectorized()),
        [[1, 4, 16], [25, 49, 64], [100, 121]],
    ),
    "vectorized_per_row": (_vectorized_per_row, [[1, 1, 3], [7, 13, 21], [31]]),
}


def write_missing(directory: pathlib.Path) -> None:
  for name, (build, _) in PIPELINES.items():
    graph = directory / name / "graph.pb"
    if not graph.exists():
      dataset = build()
      graph.parent.mkdir(parents=True)
      graph.write_bytes(dataset._as_serialized_graph().numpy())  # pylint: disable=protected-access
      iterator = iter(dataset)
      list(itertools.islice(iterator, BATCHES_BEFORE_CHECKPOINT))
      checkpoint = tf.train.Checkpoint(iterator=iterator)
      checkpoint.write(str(graph.with_name("iterator")))


if __name__ == "__main__":
  write_missing(pathlib.Path(sys.argv[1]))
