# SPDX-License-Identifier: Apache-2.0
"""The real pipelines as programs: iterated, or fed to a small Keras model."""

# ruff: noqa: E402

from collections.abc import Callable
import contextlib
import importlib
import pathlib
from typing import Any

import tensorflow as tf

# Stock TensorFlow lacks the package of the helpers.
importlib.import_module("tensorflow.python.data").__path__.append(
    str(pathlib.Path(__file__).parents[2])
)

from tensorflow.python.data.vectorized_testing.helpers import mock_storage
from tensorflow.python.data.vectorized_testing.helpers import switches
from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  catalog,
)
from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  description,
)
from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  sentences,
)
from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  tabular,
)

PIPELINES = catalog.PIPELINES
# Variants of two of those, for the tables on cores.
_SHARDED = {f.__name__: f for f in (tabular.csv_shards, sentences.text_shards)}


def slow_url(path: pathlib.Path, latency_ms: int) -> str:
  """Returns a name for a file, each read of which waits."""
  return mock_storage.url(path, latency_ms=latency_ms)


def written(name: str, data: pathlib.Path) -> tf.data.Dataset:
  if name in _SHARDED:
    tf.keras.utils.set_random_seed(0)
    return _SHARDED[name](description.Data(data))
  return catalog.build(name, description.Data(data))


def by_hand(name: str, data: pathlib.Path) -> tf.data.Dataset:
  return catalog.build(name, description.Data(data), by_hand=True)


def vectorized(name: str, data: pathlib.Path) -> tf.data.Dataset:
  return tf.data.experimental.vectorize(written(name, data))


def _image_model() -> Any:
  layers = tf.keras.layers
  return tf.keras.Sequential([
      layers.AveragePooling2D(4),
      layers.Flatten(),
      layers.Dense(32, "relu"),
      layers.Dense(10, "softmax"),
  ])


def _table_model() -> Any:
  layers = tf.keras.layers
  amounts = layers.Input([tabular.AMOUNTS])
  groups = layers.Input([tabular.CATEGORIES], dtype="int64")
  embedded = layers.Flatten()(layers.Embedding(tabular.BUCKETS, 4)(groups))
  hidden = layers.Dense(32, "relu")(layers.concatenate([amounts, embedded]))
  inputs = {"amounts": amounts, "groups": groups}
  return tf.keras.Model(inputs, layers.Dense(2, "softmax")(hidden))


MODELS = {"cifar_random": _image_model, "csv_text_lines": _table_model}


def fit(name: str, switch: bool, data: pathlib.Path) -> Callable[[], Any]:
  """Returns a function that trains for an epoch and returns the weights."""
  dataset, model = written(name, data), MODELS[name]()
  model.compile("adam", "sparse_categorical_crossentropy")

  def epoch() -> Any:
    with switches.set_to("1") if switch else contextlib.nullcontext():
      model.fit(dataset, shuffle=False, verbose=0)
    return model.get_weights()

  return epoch
