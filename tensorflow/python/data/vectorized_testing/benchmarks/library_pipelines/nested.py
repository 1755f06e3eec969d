# SPDX-License-Identifier: Apache-2.0
"""Pipelines whose elements are datasets, or that reduce groups of rows."""

from typing import Any

import numpy as np
import tensorflow as tf

from . import common
from .common import AUTO
from .common import Data
from .common import Dataset
from .common import Features
from .common import Pipeline

_STEP_FEATURES = {
    "observation": common.sequence(tf.float32, 17),
    "action": common.sequence(tf.float32, 7),
    "reward": common.sequence(tf.float32),
    "discount": common.sequence(tf.float32),
    "is_first": common.sequence(tf.int64),
    "is_last": common.sequence(tf.int64),
    "instruction": common.sequence(tf.string),
}
_WINDOW = 24


def _episodes(data: Data) -> Dataset:
  """Returns episodes as RLDS has them: each holds a dataset of its steps."""

  def record(rng: common.Random) -> bytes:
    steps = np.arange(rng.integers(150, 350) // data.count(1, 20))
    return common.example(
        observation=rng.random((len(steps), 17)),
        action=rng.random((len(steps), 7)),
        reward=rng.random(len(steps)),
        discount=np.full(len(steps), 0.99),
        is_first=steps == 0,
        is_last=steps == steps[-1],
        instruction=[b"pick up the cup"] * len(steps),
    )

  def typed(step: Features) -> Features:
    flags = "is_first", "is_last"
    return step | {name: tf.cast(step[name], tf.bool) for name in flags}

  def episode(columns: Features) -> Features:
    return {"steps": Dataset.from_tensor_slices(columns).map(typed)}

  paths = common.shards(data, "episodes", data.count(24, 6), record)
  columns = common.interleaved(paths).map(common.parser(_STEP_FEATURES), AUTO)
  return columns.map(episode, AUTO)


def episode_transitions(data: Data) -> Dataset:
  def neighbors(episode: Features) -> Dataset:
    return Dataset.zip(episode["steps"], episode["steps"].skip(1))

  def transition(step: Features, following: Features) -> Any:
    taken = step["observation"], step["action"], step["reward"]
    return *taken, following["observation"]

  pairs = _episodes(data).interleave(neighbors, 4, num_parallel_calls=AUTO)
  rows = pairs.map(transition).shuffle(2000)
  return rows.batch(data.count(256, 16)).prefetch(AUTO)


def episode_returns(data: Data) -> Dataset:
  def summary(episode: Features) -> Any:
    steps = episode["steps"]
    total = steps.reduce(0.0, lambda total, step: total + step["reward"])
    actions = steps.map(lambda step: step["action"]).batch(1000)
    return total, actions.get_single_element()

  summaries = _episodes(data).take(12).map(summary, AUTO)
  return summaries.padded_batch(4).prefetch(AUTO)


def _measurements(data: Data, count: int, width: int) -> np.ndarray:
  shape = data.count(count, 200), width
  return common.seeded().standard_normal(shape, np.float32)


def keras_timeseries(data: Data) -> Dataset:
  series, length = _measurements(data, 10_000, 14), 120
  return tf.keras.utils.timeseries_dataset_from_array(
      series[:-length],
      series[length:, 0],
      sequence_length=length // data.count(1, 10),
      batch_size=data.count(256, 16),
      shuffle=True,
      seed=1,
  )


def named_windows(data: Data) -> Dataset:
  def batched(window: Features) -> Dataset:
    return Dataset.zip({name: d.batch(_WINDOW) for name, d in window.items()})

  series = _measurements(data, 4000, 6)
  columns = {f"sensor_{i}": column for i, column in enumerate(series.T)}
  steps = Dataset.from_tensor_slices(columns)
  windows = steps.window(_WINDOW, shift=1, drop_remainder=True)
  return windows.flat_map(batched).batch(128).prefetch(AUTO)


def grouped_means(data: Data) -> Dataset:
  values = _measurements(data, 20_000, 8)
  users = common.seeded().integers(data.count(500, 100), size=len(values))
  mean = tf.data.experimental.Reducer(
      init_func=lambda _: (tf.zeros([8]), 0.0),
      reduce_func=lambda state, row: (state[0] + row["values"], state[1] + 1),
      finalize_func=lambda total, count: total / count,
  )
  grouped = tf.data.experimental.group_by_reducer(lambda row: row["user"], mean)
  rows = Dataset.from_tensor_slices({"user": users, "values": values})
  return rows.apply(grouped).batch(64)


PIPELINES = [
    Pipeline(
        episode_transitions,
        "episodes that hold a dataset of steps, zipped into pairs of steps",
    ),
    Pipeline(
        episode_returns, "`reduce` and `get_single_element` of those steps"
    ),
    Pipeline(
        keras_timeseries,
        "Keras's `timeseries_dataset_from_array`, windows of 120×14",
    ),
    Pipeline(named_windows, "sliding windows of 24 steps of six named columns"),
    Pipeline(grouped_means, "`group_by_reducer`: the means of 500 keys"),
]
