# SPDX-License-Identifier: Apache-2.0
"""The pipelines, as written, whose checkpoints of format 3 are kept as files.

Never change one: nothing can write its checkpoints again.
"""

import dataclasses
import pathlib
from typing import TypeAlias

import tensorflow as tf

from tensorflow.core.protobuf import snapshot_pb2
from tensorflow.python.data.vectorized_testing.helpers import format2_pipelines
from tensorflow.python.data.vectorized_testing.helpers import (
    frozen_parts as parts,
)

Dataset: TypeAlias = tf.data.Dataset

# Of what format 2 holds, these are rows that format 3 reads again.
_ROWS_AHEAD = ("held", "pending", "error_code")


def _again(pipeline: parts.Pipeline) -> parts.Pipeline:
  holds = {
      kind: pattern
      for kind, pattern in pipeline.holds.items()
      if not any(word in pattern for word in _ROWS_AHEAD)
  }
  return dataclasses.replace(pipeline, holds=holds)


def _shuffled() -> Dataset:
  """Its rows cannot be read again."""
  return Dataset.range(1200).map(parts.affine).shuffle(10, 1)


def _many_files() -> Dataset:
  files = Dataset.from_tensor_slices(parts.names("rec"))
  return files.interleave(tf.data.TFRecordDataset, 2, 1, 2).map(parts.number)


def _indexed() -> Dataset:
  return tf.data.TFRecordDataset(
      parts.names("rec"), index_files=parts.names("idx")
  )


def _failing_group(key: tf.Tensor, rows: Dataset) -> Dataset:
  """Cannot be made for 3."""
  return rows.batch(4 + 1 // (key - 3))


def _groups() -> Dataset:
  groups = Dataset.range(600).group_by_window(
      lambda n: n // 100, _failing_group, 100
  )
  # At its end, stock would try the failed group for ever.
  return groups.map(parts.affine).ignore_errors().unbatch().take(420)


def _sums() -> Dataset:
  reducer = tf.data.experimental.Reducer(lambda key: key, tf.add, tf.identity)
  by_key = tf.data.experimental.group_by_reducer(lambda n: n % 300, reducer)
  return Dataset.range(parts.ROWS).apply(by_key).map(parts.affine)


def _cached() -> Dataset:
  """Its file is complete."""
  numbers = Dataset.range(parts.ROWS).cache("numbers")
  if not pathlib.Path("numbers.index").exists():
    list(numbers)
  return numbers.map(parts.affine)


def _loaded() -> Dataset:
  """A checkpoint names the folder of its run, so that has a fixed name."""
  if not (folder := pathlib.Path("saved")).exists():
    Dataset.range(parts.ROWS).save("saved", shard_func=lambda n: n % 3)
    path = folder / "snapshot.metadata"
    metadata = snapshot_pb2.SnapshotMetadataRecord.FromString(path.read_bytes())
    (folder / metadata.run_id).rename(folder / "1")
    metadata.run_id = "1"
    path.write_bytes(metadata.SerializeToString())
  rows = Dataset.load(
      "saved", reader_func=lambda shards: shards.interleave(lambda x: x, 3)
  )
  return rows.map(parts.affine)


def _with_dice(n: tf.Tensor) -> tf.Tensor:
  return 100 * n + tf.random.uniform([], 0, 100, tf.int64, seed=1)


def _dice_in_turns() -> Dataset:
  """Each input goes on with its numbers in the next epoch."""
  rows = Dataset.range(70)
  gamma = rows.map(
      lambda n: n + tf.cast(tf.random.gamma([], 9.0, seed=2), tf.int64)
  )
  return rows.map(_with_dice).concatenate(gamma).repeat(9)


LEVEL4 = {
    **{
        name: _again(pipeline)
        for name, pipeline in format2_pipelines.LEVEL3.items()
        if name != "inplace_add"  # It stays stock's.
    },
    "place_in_records": parts.batched(
        lambda: parts.records().map(parts.number),
        position=30,
        holds={"explicit": "rows_to_pass=[1-9]"},
    ),
    "place_in_lines": parts.batched(
        lambda: parts.lines().map(parts.number),
        position=30,
        holds={"explicit": "rows_to_pass=[1-9]"},
    ),
    "place_in_indexed_records": parts.batched(
        lambda: _indexed().map(parts.number),
        position=30,
        holds={"explicit": "rows_to_pass=[1-9]"},
    ),
    "shuffled_records": parts.batched(
        lambda: _indexed().shuffle(500, 1).repeat(3).map(parts.number),
        position=160,
        holds={"explicit": "/epoch=1$"},
    ),
    "files_opened_ahead": parts.plain(
        _many_files,
        holds=dict.fromkeys(["explicit", "symbolic"], "futures=[1-9]"),
    ),
    "rows_of_many_shapes": parts.plain(
        lambda: _shuffled().map(parts.varying),
        position=140,
        holds={"explicit": "component_0/shapes"},
    ),
    "causes_of_errors": parts.plain(
        lambda: _shuffled().map(parts.failing),
        position=140,
        holds={"explicit": r"pending_\d+/stage=0$"},
    ),
    "random_counters": parts.batched(
        _dice_in_turns,
        position=30,
        holds=dict.fromkeys(["explicit", "symbolic"], "shared_counters_0"),
    ),
    "shuffle_of_records": parts.plain(
        lambda: parts.records().shuffle(50, 1).map(parts.number),
        position=140,
        holds={"explicit": "origins_0/paths", "symbolic": "history_0/runs"},
    ),
    "group_by_reducer": parts.plain(_sums, symbolic=False),
    "cache_file": parts.batched(_cached, symbolic=False),
    "load": parts.batched(_loaded, symbolic=False),
    "full_group": parts.plain(
        _groups, position=250, symbolic=False, holds={"explicit": "/full=3"}
    ),
}
