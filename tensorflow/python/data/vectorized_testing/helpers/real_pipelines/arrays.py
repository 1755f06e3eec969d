# SPDX-License-Identifier: Apache-2.0
"""Pipelines that sample rows of a NumPy array, or pass them through Python."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  description,
)
from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  synthetic,
)

Data: TypeAlias = description.Data
Dataset: TypeAlias = tf.data.Dataset

_AUTO = tf.data.AUTOTUNE
_BATCH = 256
_COLUMNS = 30
_RARE = 200  # The rows of class 1, which come first.


def _table(count: int) -> tuple[np.ndarray, np.ndarray]:
  rng = synthetic.seeded()
  values = 5 + 3 * rng.standard_normal((count, _COLUMNS), np.float32)
  return values, rng.integers(2, size=count)


def _scores(values: tf.Tensor, label: tf.Tensor) -> Any:
  return tf.clip_by_value((values - 5.0) / 3.0, -5, 5), label


def _scored_rows(rows: Dataset) -> Dataset:
  return rows.map(_scores, _AUTO).batch(_BATCH).prefetch(_AUTO)


def resampling(data: Data) -> Dataset:
  values, _ = _table(data.count(10_000, 500))
  labels = (np.arange(len(values)) < _RARE).astype(np.int64)
  classes = [
      Dataset.from_tensor_slices((values[labels == y], labels[labels == y]))
      .shuffle(10_000)
      .repeat()
      for y in (0, 1)
  ]
  balanced = Dataset.sample_from_datasets(classes, weights=[0.5, 0.5])
  return _scored_rows(balanced.take(data.count(60, 4) * _BATCH))


def _resampling_by_hand(data: Data) -> Dataset:
  values, _ = _table(data.count(10_000, 500))

  def drawn(_: tf.Tensor) -> Any:
    labels = tf.random.uniform([_BATCH], maxval=2, dtype=tf.int64)
    rows = tf.random.uniform([_BATCH], _RARE, len(values), tf.int64)
    rows = tf.where(labels == 1, rows % _RARE, rows)
    return _scores(tf.gather(values, rows), labels)

  return Dataset.range(data.count(60, 4)).map(drawn, _AUTO).prefetch(_AUTO)


def _generated(data: Data, batched: bool) -> Dataset:
  values, labels = _table(data.count(3000, 300))

  def elements() -> Iterator[Any]:
    if not batched:
      return zip(values, labels)
    cuts = range(_BATCH, len(labels), _BATCH)
    return zip(np.split(values, cuts), np.split(labels, cuts))

  outer = [None] * batched
  specs = tf.TensorSpec([*outer, _COLUMNS]), tf.TensorSpec(outer, tf.int64)
  return Dataset.from_generator(elements, output_signature=specs)


def generator(data: Data) -> Dataset:
  return _scored_rows(_generated(data, batched=False))


def _generator_by_hand(data: Data) -> Dataset:
  return _generated(data, batched=True).map(_scores, _AUTO).prefetch(_AUTO)


def _sorted_by_numpy(values: tf.Tensor, label: tf.Tensor) -> Any:
  result = tf.py_function(lambda x: np.sort(x.numpy()), [values], values.dtype)
  return tf.ensure_shape(result, values.shape), label


def _shuffled(data: Data) -> Dataset:
  return Dataset.from_tensor_slices(_table(data.count(2000, 300))).shuffle(2000)


def py_function(data: Data) -> Dataset:
  return _scored_rows(_shuffled(data).map(_sorted_by_numpy, _AUTO))


def _py_function_by_hand(data: Data) -> Dataset:
  batches = _shuffled(data).batch(_BATCH).map(_sorted_by_numpy, _AUTO)
  return batches.map(_scores, _AUTO).prefetch(_AUTO)


PIPELINES = [
    description.Pipeline(
        resampling,
        "two classes balanced by `sample_from_datasets`",
        _resampling_by_hand,
        description.Likeness.SHAPES,
    ),
    description.Pipeline(
        generator, "NumPy rows through `from_generator`", _generator_by_hand
    ),
    description.Pipeline(
        py_function, "a NumPy step in `tf.py_function`", _py_function_by_hand
    ),
]
