# SPDX-License-Identifier: Apache-2.0
"""Opens the pipelines of `format1_pipelines`, and writes their fixtures.

To write, run this file with the fixtures' directory on a build whose
checkpoints have format 1, such as that of commit 218c91d.
"""

from collections.abc import Iterator
import contextlib
import os
import pathlib
import sys
import tempfile

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import format1_pipelines
from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import switches

PIPELINES = format1_pipelines.PIPELINES
# The name of each pipeline, with each kind of checkpoint that it has.
CHECKPOINTS = [
    (name, kind)
    for name, pipeline in PIPELINES.items()
    for kind in ["explicit", "symbolic"][: 1 + pipeline.symbolic]
]
GRAPHS = [name for name, pipeline in PIPELINES.items() if pipeline.graph]


@contextlib.contextmanager
def among_the_files() -> Iterator[None]:
  """Works in a temporary directory that holds what the pipelines read."""
  before = os.getcwd()
  with tempfile.TemporaryDirectory() as directory:
    os.chdir(directory)
    try:
      format1_pipelines.write_files()
      yield
    finally:
      os.chdir(before)


def as_written(name: str) -> tf.data.Dataset:
  return PIPELINES[name].build(tf.Variable(0, dtype=tf.int64))


def start(name: str, kind: str) -> tf.train.Checkpoint:
  """Returns the `iterator` of a new vectorized pipeline, with its variable."""
  pipeline, calls = PIPELINES[name], tf.Variable(0, dtype=tf.int64)
  options = tf.data.Options()
  options.experimental_symbolic_checkpoint = kind == "symbolic"
  dataset = pipeline.build(calls).with_options(options)
  if pipeline.switch:
    with switches.set_to("1"):
      iterator = iter(dataset)
  else:
    iterator = iter(tf.data.experimental.vectorize(dataset))
  return tf.train.Checkpoint(iterator=iterator, calls=calls)


def write_missing(directory: pathlib.Path) -> None:
  with among_the_files():
    for name, kind in CHECKPOINTS:
      if not (directory / name / f"{kind}.index").exists():
        checkpoint = start(name, kind)
        iterations.record(checkpoint.iterator, PIPELINES[name].position)
        checkpoint.write(str(directory / name / kind))
    for name in GRAPHS:
      if not (path := directory / name / "graph.pb").exists():
        dataset = tf.data.experimental.vectorize(as_written(name))
        path.write_bytes(dataset._as_serialized_graph().numpy())  # pylint: disable=protected-access


if __name__ == "__main__":
  write_missing(pathlib.Path(sys.argv[1]).resolve())
