# SPDX-License-Identifier: Apache-2.0
"""Stores the pipelines of `jobs` in each way, and reads them back."""

from collections.abc import Sequence
import itertools
import pathlib

import tensorflow as tf

from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.data.vectorized_testing.helpers import jobs

WAYS = ["graph", "saved_model", "save", "cache", "checkpoint"]

_BATCHES_BEFORE_CHECKPOINT = 3


def write(way: str, name: str, files: Sequence[str], path: str) -> None:
  """Stores a pipeline at `path`."""
  dataset = jobs.pipeline(name, files)
  if way == "graph":
    graph = dataset._as_serialized_graph()  # pylint: disable=protected-access
    pathlib.Path(path).write_bytes(graph.numpy())
  elif way == "saved_model":
    module = tf.Module()
    module.held = dataset
    module.get = tf.function(lambda: dataset, [], autograph=False)
    module.build = tf.function(lambda: jobs.build(name, files), [], False)
    tf.saved_model.save(module, path)
  elif way == "save":
    dataset.save(path)
  elif way == "checkpoint":
    iterator = iter(dataset)
    list(itertools.islice(iterator, _BATCHES_BEFORE_CHECKPOINT))
    tf.train.Checkpoint(iterator=iterator).write(path)
  else:
    list(dataset.cache(path))


def read_graph(path: pathlib.Path) -> list[list[int]]:
  variant = tf.raw_ops.DatasetFromGraph(graph_def=path.read_bytes())
  spec = tf.TensorSpec([None], tf.int64)
  return jobs.lists(dataset_ops.from_variant(variant, spec))


def resume(dataset: tf.data.Dataset, checkpoint: str) -> list[list[int]]:
  iterator = iter(dataset)
  tf.train.Checkpoint(iterator=iterator).read(checkpoint).assert_consumed()
  return jobs.lists(iterator)


def read(
    way: str, name: str, files: Sequence[str], path: str
) -> list[list[int]]:
  """Returns the batches that `write` stored."""
  if way == "graph":
    return read_graph(pathlib.Path(path))
  if way == "saved_model":
    module = tf.saved_model.load(path)
    return jobs.lists(module.get()) + jobs.lists(module.build())
  if way == "save":
    return jobs.lists(tf.data.Dataset.load(path))
  dataset = jobs.pipeline(name, files)
  if way == "checkpoint":
    return resume(dataset, path)
  return jobs.lists(dataset.cache(path))


def expected(way: str, name: str, sizes: Sequence[int]) -> list[list[int]]:
  """Returns what `read` should."""
  batches = jobs.expected(name, sizes)
  if way == "checkpoint":
    return batches[_BATCHES_BEFORE_CHECKPOINT:]
  return batches * 2 if way == "saved_model" else batches
