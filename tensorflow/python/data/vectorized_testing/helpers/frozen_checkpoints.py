# SPDX-License-Identifier: Apache-2.0
"""Opens the pipelines whose checkpoints are kept as files, and writes those.

To write what is missing, run this file with the fixtures' directory and the
name of a series, on a build that writes that series:

  format1         commit 218c91d
  format2_level1  commit c024448
  format2_level3  commit c024448
  format3_level4  the commit that added it
"""

from collections.abc import Iterator
import contextlib
import os
import pathlib
import re
import sys
import tempfile

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import checkpoint_entries
from tensorflow.python.data.vectorized_testing.helpers import format1_pipelines
from tensorflow.python.data.vectorized_testing.helpers import format2_pipelines
from tensorflow.python.data.vectorized_testing.helpers import format3_pipelines
from tensorflow.python.data.vectorized_testing.helpers import frozen_parts
from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorized_testing.helpers import switches

SERIES = {
    "format1": format1_pipelines.PIPELINES,
    "format2_level1": format2_pipelines.LEVEL1,
    "format2_level3": format2_pipelines.LEVEL3,
    "format3_level4": format3_pipelines.LEVEL4,
}
GRAPHS = [name for name, each in SERIES["format1"].items() if each.graph]

# What is in flight depends on timing, so a checkpoint may take several tries.
_TRIES = 20


def checkpoints(series: str) -> list[tuple[str, str]]:
  """Returns each pipeline's name, with each kind of checkpoint that it has."""
  return [
      (name, kind)
      for name, pipeline in SERIES[series].items()
      for kind in ["explicit", "symbolic"][: 1 + pipeline.symbolic]
  ]


@contextlib.contextmanager
def among_the_files() -> Iterator[None]:
  """Works in a temporary directory that holds what the pipelines read."""
  before = os.getcwd()
  with tempfile.TemporaryDirectory() as directory:
    os.chdir(directory)
    try:
      frozen_parts.write_files()
      yield
    finally:
      os.chdir(before)


def as_written(pipeline: frozen_parts.Pipeline) -> tf.data.Dataset:
  return pipeline.build(tf.Variable(0, dtype=tf.int64))


def start(pipeline: frozen_parts.Pipeline, kind: str) -> tf.train.Checkpoint:
  """Returns the `iterator` of a new vectorized pipeline, with its variable."""
  calls = tf.Variable(0, dtype=tf.int64)
  options = tf.data.Options()
  options.experimental_symbolic_checkpoint = kind == "symbolic"
  dataset = pipeline.build(calls).with_options(options)
  if pipeline.switch:
    with switches.set_to("1"):
      iterator = iter(dataset)
  else:
    iterator = iter(tf.data.experimental.vectorize(dataset))
  return tf.train.Checkpoint(iterator=iterator, calls=calls)


def lacks(path: pathlib.Path) -> list[str]:
  """Returns the patterns that a fixture's entries should match, and do not."""
  series, name, kind = path.parts[-3:]
  if series == "format1":
    return []
  in_flight = {
      "explicit": r"Engine.*/block_0/",
      "symbolic": r"Engine.*/skip=[1-9]",
  }
  form, level = re.findall(r"\d+", series)
  patterns = [f"/format={form}$", f"/level={level}$"]
  # Later formats say where an explicit checkpoint's rows came from.
  if form == "2" or kind == "symbolic":
    patterns.append(in_flight[kind])
  patterns.append(SERIES[series][name].holds.get(kind, ""))
  entries = "\n".join(checkpoint_entries.of_file(str(path)))
  return [p for p in patterns if not re.search(p, entries, re.MULTILINE)]


def _write(path: pathlib.Path) -> bool:
  """Returns whether it has rows in flight, and leaves some to compute."""
  series, name, kind = path.parts[-3:]
  pipeline = SERIES[series][name]
  checkpoint, position = start(pipeline, kind), 0
  if series == "format2_level1":
    checkpoint.read(str(path.parents[2] / "format1" / name / kind))
    position = SERIES["format1"][name].position
  iterations.record(checkpoint.iterator, pipeline.position - position)
  checkpoint.write(str(path))
  with row_counts.counting() as counts:
    checkpoint.read(str(path))
    iterations.record(checkpoint.iterator)
  return series == "format1" or (counts.rows > 0 and not lacks(path))


def write_missing(directory: pathlib.Path, series: str) -> None:
  with among_the_files():
    for name, kind in checkpoints(series):
      path = directory / series / name / kind
      if path.with_suffix(".index").exists():
        continue
      if not any(_write(path) for _ in range(_TRIES)):
        lacking = lacks(path) or "rows to compute"
        print(f"{path} lacks {lacking}.", file=sys.stderr)
        path.with_suffix(".index").unlink()
    for name in GRAPHS if series == "format1" else []:
      if not (path := directory / series / name / "graph.pb").exists():
        written = as_written(SERIES[series][name])
        dataset = tf.data.experimental.vectorize(written)
        path.write_bytes(dataset._as_serialized_graph().numpy())  # pylint: disable=protected-access


if __name__ == "__main__":
  write_missing(pathlib.Path(sys.argv[1]).resolve(), sys.argv[2])
