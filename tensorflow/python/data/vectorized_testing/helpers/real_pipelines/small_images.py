# SPDX-License-Identifier: Apache-2.0
"""Pipelines over small images that lie in memory."""

from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  description,
)

Data: TypeAlias = description.Data
Dataset: TypeAlias = tf.data.Dataset

_AUTO = tf.data.AUTOTUNE
_BATCH = 128
_SIDE = 32
_MARGIN = 4
_PADDED = _SIDE + 2 * _MARGIN
_CROP = (_SIDE, _SIDE, 3)
_BRIGHTNESS = 0.2


def _labelled(count: int, shape: tuple[int, ...]) -> tuple[Any, Any]:
  rng = np.random.default_rng(0)
  pixels = rng.integers(256, size=(count, *shape), dtype=np.uint8)
  return pixels, rng.integers(10, size=count)


def _digits(data: Data) -> tuple[Any, Any]:
  return _labelled(data.count(20_000, 300), (28, 28, 1))


def _scaled(pixels: tf.Tensor, label: tf.Tensor) -> Any:
  return tf.cast(pixels, tf.float32) / 255.0, label


def mnist_cache(data: Data) -> Dataset:
  digits = Dataset.from_tensor_slices(_digits(data)).map(_scaled, _AUTO)
  return digits.cache().shuffle(len(digits)).batch(_BATCH).prefetch(_AUTO)


def _mnist_by_hand(data: Data) -> Dataset:
  pixels, labels = map(tf.constant, _digits(data))

  def gathered(rows: tf.Tensor) -> Any:
    return _scaled(tf.gather(pixels, rows), tf.gather(labels, rows))

  order = Dataset.from_tensors(tf.range(len(labels))).map(tf.random.shuffle)
  return order.rebatch(_BATCH).map(gathered, _AUTO).prefetch(_AUTO)


def _cifar(data: Data, count: int = 4000, buffer: int = 4000) -> Dataset:
  images = _labelled(data.count(count, 200), _CROP)
  return Dataset.from_tensor_slices(images).shuffle(buffer)


def _with_margin(pixels: tf.Tensor) -> tf.Tensor:
  image = tf.image.convert_image_dtype(pixels, tf.float32)
  return tf.image.resize_with_crop_or_pad(image, _PADDED, _PADDED)


def _augmented(pixels: tf.Tensor, label: tf.Tensor) -> Any:
  crop = tf.image.random_crop(_with_margin(pixels), _CROP)
  crop = tf.image.random_flip_left_right(crop)
  return tf.image.random_brightness(crop, _BRIGHTNESS), label


def _augmented_batch(pixels: tf.Tensor, draws: tf.Tensor) -> tf.Tensor:
  """Crops, flips and brightens each image by its four uniform `draws`."""
  top, left, flip, light = tf.unstack(draws[:, :, None, None], 4, axis=1)
  top, left = (tf.cast(x * (2 * _MARGIN + 1), tf.int32) for x in (top, left))
  along = tf.range(_SIDE)
  first_line = _PADDED * tf.range(tf.shape(pixels)[0])[:, None, None]
  line = first_line + top + along[:, None]
  column = left + tf.where(flip < 0.5, along[::-1], along)
  margin = [_MARGIN, _MARGIN]
  padded = tf.pad(pixels, [[0, 0], margin, margin, [0, 0]])
  crops = tf.gather(tf.reshape(padded, [-1, 3]), line * _PADDED + column)
  shift = (2 * light[..., None] - 1) * _BRIGHTNESS
  return tf.image.convert_image_dtype(crops, tf.float32) + shift


def cifar_random(data: Data) -> Dataset:
  return _cifar(data).map(_augmented).batch(_BATCH).prefetch(_AUTO)


def cifar_random_parallel(data: Data) -> Dataset:
  return _cifar(data).map(_augmented, _AUTO).batch(_BATCH).prefetch(_AUTO)


def _cifar_random_by_hand(data: Data) -> Dataset:
  def augmented(pixels: tf.Tensor, labels: tf.Tensor) -> Any:
    draws = tf.random.uniform([tf.size(labels), 4])
    return _augmented_batch(pixels, draws), labels

  return _cifar(data).batch(_BATCH).map(augmented, _AUTO).prefetch(_AUTO)


def _with_seeds(dataset: Dataset) -> Dataset:
  return Dataset.zip(dataset, (Dataset.counter(), Dataset.counter()))


def cifar_stateless(data: Data) -> Dataset:
  def augmented(row: Any, seed: Any) -> Any:
    where, flip, light = tf.unstack(tf.random.split(seed, 3))
    crop = tf.image.stateless_random_crop(_with_margin(row[0]), _CROP, where)
    crop = tf.image.stateless_random_flip_left_right(crop, flip)
    crop = tf.image.stateless_random_brightness(crop, _BRIGHTNESS, light)
    return tf.clip_by_value(crop, 0, 1), row[1]

  rows = _with_seeds(_cifar(data, 3000, 1000))
  return rows.map(augmented, _AUTO).batch(_BATCH).prefetch(_AUTO)


def _cifar_stateless_by_hand(data: Data) -> Dataset:
  def augmented(batch: Any, seed: Any) -> Any:
    pixels, labels = batch
    draws = tf.random.stateless_uniform([tf.size(labels), 4], seed)
    return tf.clip_by_value(_augmented_batch(pixels, draws), 0, 1), labels

  batches = _with_seeds(_cifar(data, 3000, 1000).batch(_BATCH))
  return batches.map(augmented, _AUTO).prefetch(_AUTO)


PIPELINES = [
    description.Pipeline(
        mnist_cache,
        "28×28 digits: scale, `cache`, `shuffle`",
        _mnist_by_hand,
        description.Likeness.SHAPES,
    ),
    description.Pipeline(
        cifar_random,
        "32×32 images: `tf.image.random_*` crop, flip and brightness",
        _cifar_random_by_hand,
        description.Likeness.SHAPES,
    ),
    description.Pipeline(
        cifar_random_parallel,
        "32×32 images: `tf.image.random_*` in a parallel `map`",
        _cifar_random_by_hand,
        description.Likeness.SHAPES,
        deterministic=False,
    ),
    description.Pipeline(
        cifar_stateless,
        "32×32 images: stateless augmentation, seeded by counters",
        _cifar_stateless_by_hand,
        description.Likeness.SHAPES,
    ),
]
