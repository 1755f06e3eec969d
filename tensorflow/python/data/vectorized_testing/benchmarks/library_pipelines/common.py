# SPDX-License-Identifier: Apache-2.0
"""The types, readers and seeded data that these pipelines share."""

# ruff: noqa: E402

from collections.abc import Callable
import importlib
import pathlib
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

# It lets stock TensorFlow import the helpers.
importlib.import_module("..real_programs", __package__)

from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  description,
)
from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  synthetic,
)

from .. import media_inputs

Data: TypeAlias = description.Data
Dataset: TypeAlias = tf.data.Dataset
Features: TypeAlias = dict[str, Any]
Path: TypeAlias = pathlib.Path
Pipeline: TypeAlias = description.Pipeline
Random: TypeAlias = np.random.Generator

AUTO = tf.data.AUTOTUNE
WORDS = synthetic.WORDS

example = synthetic.example
feature = synthetic.feature
files = synthetic.files
seeded = synthetic.seeded
sentence = synthetic.sentence
shards = synthetic.shards
vocabulary = synthetic.vocabulary
write_shards = synthetic.write_shards


def interleaved(paths: list[str], block_length: int = 1) -> Dataset:
  """Returns the records of TFRecord files, which are read side by side."""
  return Dataset.from_tensor_slices(paths).interleave(
      tf.data.TFRecordDataset, len(paths), block_length, AUTO
  )


def parser(features: Features) -> Callable[[tf.Tensor], Features]:
  return lambda record: tf.io.parse_single_example(record, features)


def scalar(dtype: tf.DType) -> Any:
  return tf.io.FixedLenFeature([], dtype)


def sequence(dtype: tf.DType, *shape: int) -> Any:
  """Returns the feature of any number of items that have `shape`."""
  return tf.io.FixedLenSequenceFeature(shape, dtype, allow_missing=True)


def narrowed(features: Features) -> Features:
  """Casts the int64 features to int32, as loaders for TPUs do."""
  return {
      name: tf.cast(value, tf.int32) if value.dtype == tf.int64 else value
      for name, value in features.items()
  }


def jpeg(rng: Random, height: int, width: int, quality: int = 95) -> bytes:
  pixels = media_inputs.photograph(rng, height, width)
  return tf.io.encode_jpeg(pixels, quality=quality).numpy()


def labelled_jpegs(data: Data, name: str, count: int) -> Dataset:
  """Returns parsed Examples of photographs of 500×375 and 333×500."""

  def write(folder: Path, rng: Random) -> None:
    sizes = [(375, 500), (500, 333)] * data.count(8, 1)
    jpegs = [jpeg(rng, *size) for size in sizes]
    write_shards(
        folder,
        (example(image=jpegs[i % len(jpegs)], label=i) for i in range(count)),
    )

  parse = parser({"image": scalar(tf.string), "label": scalar(tf.int64)})
  return interleaved(files(data.folder(name, write))).map(parse, AUTO)


def decoded_image(encoded: tf.Tensor) -> tf.Tensor:
  return tf.io.decode_image(encoded, channels=3, expand_animations=False)


def as_pixels(values: tf.Tensor) -> tf.Tensor:
  return tf.cast(tf.clip_by_value(values, 0.0, 255.0), tf.uint8)


def standardized(pixels: tf.Tensor) -> tf.Tensor:
  """Gives each channel about ImageNet's mean of 0 and deviation of 1."""
  centered = tf.cast(pixels, tf.float32) - [123.7, 116.3, 103.5]
  return centered / [58.4, 57.1, 57.4]
