# SPDX-License-Identifier: Apache-2.0
"""Pipelines over rows of many columns."""

from typing import Any

import numpy as np
import tensorflow as tf

from . import common
from .common import AUTO
from .common import Data
from .common import Dataset
from .common import Pipeline

_DENSE, _CATEGORICAL = 13, 26
_FILES = 8


def click_tsv_batches(data: Data) -> Dataset:
  batch_size = data.count(2048, 8)

  def write(folder: common.Path, rng: common.Random) -> None:
    count, limits = 2 * batch_size, 10 ** rng.integers(1, 8, _CATEGORICAL)
    fields = np.hstack([
        np.char.mod("%d", rng.integers(2, size=(count, 1))),
        np.char.mod("%.6f", rng.exponential(2, (count, _DENSE))),
        np.char.mod("%d", rng.integers(limits, size=(count, _CATEGORICAL))),
    ])
    text = "".join("\t".join(row) + "\n" for row in fields.tolist())
    for index in range(_FILES):
      (folder / f"{index}.tsv").write_text(text * data.count(4, 1), "utf-8")

  def parsed(lines: tf.Tensor) -> Any:
    defaults = [0.0] * (1 + _DENSE) + [0] * _CATEGORICAL
    label, *columns = tf.io.decode_csv(
        lines, defaults, field_delim="\t", na_value="-1"
    )
    features = {
        "dense": tf.stack(columns[:_DENSE], axis=1),
        "ids": {f"c{i}": ids for i, ids in enumerate(columns[_DENSE:])},
    }
    return features, tf.expand_dims(label, 1)

  paths = Dataset.from_tensor_slices(common.files(data.folder("days", write)))

  def batches(index: tf.Tensor) -> Dataset:
    lines = tf.data.TextLineDataset(paths.shard(_FILES, index))
    return lines.batch(batch_size, drop_remainder=True).map(parsed, AUTO)

  readers = Dataset.range(_FILES)
  return readers.interleave(batches, _FILES, 1, AUTO).prefetch(AUTO)


def rejection_sampling(data: Data) -> Dataset:
  rng, count, rare = common.seeded(), data.count(6000, 400), 0.02
  values = rng.standard_normal((30, count), np.float32)
  columns = {f"column_{i}": column for i, column in enumerate(values)}
  labels = rng.binomial(1, rare, count).astype(np.int32)
  # As from `make_csv_dataset`, the rows first come in batches.
  batches = Dataset.from_tensor_slices((columns, labels)).batch(1024)
  balanced = batches.unbatch().rejection_resample(
      class_func=lambda _, label: label,
      target_dist=[0.5, 0.5],
      initial_dist=[1 - rare, rare],
      seed=0,
  )
  return balanced.map(lambda _, row: row).batch(10)


PIPELINES = [
    Pipeline(
        click_tsv_batches,
        "40 columns: `decode_csv` of 2,048 lines, inside an `interleave`",
    ),
    Pipeline(
        rejection_sampling,
        "30 columns: `rejection_resample` of a class from 2% to half",
    ),
]
