# SPDX-License-Identifier: Apache-2.0
"""The pipelines, as written, whose checkpoints of format 3 are kept as files.

Never change one: nothing can write its checkpoints again.
"""

import dataclasses
from typing import TypeAlias

import tensorflow as tf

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


def _failing_group(key: tf.Tensor, rows: Dataset) -> Dataset:
  """Cannot be made for 3."""
  return rows.batch(4 + 1 // (key - 3))


def _groups() -> Dataset:
  groups = Dataset.range(600).group_by_window(
      lambda n: n // 100, _failing_group, 100
  )
  # At its end, stock would try the failed group for ever.
  return groups.map(parts.affine).ignore_errors().unbatch().take(420)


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
    "full_group": parts.plain(
        _groups, position=250, symbolic=False, holds={"explicit": "/full=3"}
    ),
}
