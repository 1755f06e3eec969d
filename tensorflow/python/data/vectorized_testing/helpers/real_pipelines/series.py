# SPDX-License-Identifier: Apache-2.0
"""Pipelines over series of measurements."""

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
_BANDS = 40
_WINDOW = 31


def _recording(rng: synthetic.Random) -> bytes:
  frames = map(synthetic.feature, rng.random((rng.integers(10, 60), _BANDS)))
  return tf.train.SequenceExample(
      context={"feature": {"y": synthetic.feature(rng.integers(10))}},
      feature_lists={"feature_list": {"frames": {"feature": list(frames)}}},
  ).SerializeToString()


def _recordings(data: Data) -> Dataset:
  files = synthetic.shards(data, "frames", data.count(1500, 80), _recording)
  return tf.data.TFRecordDataset(files).shuffle(500)


def _amplified(records: tf.Tensor) -> Any:
  parse = tf.io.parse_single_sequence_example
  if records.shape.rank:
    parse = tf.io.parse_sequence_example
  context, sequences = parse(
      records,
      {"y": tf.io.FixedLenFeature([], tf.int64)},
      {"frames": tf.io.FixedLenSequenceFeature([_BANDS], tf.float32)},
  )[:2]
  return 2.0 * sequences["frames"], context["y"]


def sequence_example(data: Data) -> Dataset:
  rows = _recordings(data).map(_amplified, _AUTO)
  return rows.padded_batch(32).prefetch(_AUTO)


def _sequence_example_by_hand(data: Data) -> Dataset:
  return _recordings(data).batch(32).map(_amplified, _AUTO).prefetch(_AUTO)


def _signal(data: Data) -> np.ndarray:
  steps = data.count(2500, 300) + _WINDOW - 1
  return synthetic.seeded().standard_normal(steps, np.float32)


def _past_and_next(steps: tf.Tensor) -> Any:
  return steps[..., :-1], steps[..., -1]


def window_flat_map(data: Data) -> Dataset:
  return (
      Dataset.from_tensor_slices(_signal(data))
      .window(_WINDOW, shift=1, drop_remainder=True)
      .flat_map(lambda steps: steps.batch(_WINDOW))
      .shuffle(1000)
      .map(_past_and_next, _AUTO)
      .batch(128)
      .prefetch(_AUTO)
  )


def _windows_by_hand(data: Data) -> Dataset:
  signal = tf.constant(_signal(data))

  def windows(starts: tf.Tensor) -> Any:
    steps = starts[:, None] + tf.range(_WINDOW, dtype=tf.int64)
    return _past_and_next(tf.gather(signal, steps))

  starts = Dataset.range(len(signal) - _WINDOW + 1)
  batches = starts.shuffle(len(starts)).batch(128)
  return batches.map(windows, _AUTO).prefetch(_AUTO)


PIPELINES = [
    description.Pipeline(
        sequence_example,
        "SequenceExamples of 10 to 59 frames, `padded_batch`",
        _sequence_example_by_hand,
    ),
    description.Pipeline(
        window_flat_map,
        "sliding windows of 31 steps, by `window` and `flat_map`",
        _windows_by_hand,
        description.Likeness.SHAPES,
    ),
]
