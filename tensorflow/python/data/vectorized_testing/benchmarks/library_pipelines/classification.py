# SPDX-License-Identifier: Apache-2.0
"""Pipelines for image classifiers."""

from typing import Any

import numpy as np
import tensorflow as tf

from .. import media_inputs
from . import common
from . import distortions
from .common import AUTO
from .common import Data
from .common import Dataset
from .common import Features
from .common import Pipeline

_SIDE = 224
_CLASSES = 1000


def png_thumbnails(data: Data) -> Dataset:
  def write(folder: common.Path, rng: common.Random) -> None:
    strip = media_inputs.photograph(rng, 32 * data.count(200, 4), 32)
    pngs = [tf.io.encode_png(x).numpy() for x in strip.reshape(-1, 32, 32, 3)]
    records = (
        common.example(id=b"train_%05d" % i, image=png, label=i % 10)
        for i, png in enumerate(pngs * data.count(20, 4))
    )
    common.write_shards(folder, records)

  def decoded(row: Features) -> Features:
    pixels = common.decoded_image(row["image"])
    return row | {"image": tf.ensure_shape(pixels, [32, 32, 3])}

  parse = common.parser({
      "id": common.scalar(tf.string),
      "image": common.scalar(tf.string),
      "label": common.scalar(tf.int64),
  })
  records = common.interleaved(common.files(data.folder("thumbnails", write)))
  rows = records.map(parse, AUTO).map(decoded, AUTO)
  pairs = rows.map(lambda row: (row["image"], row["label"]))
  pairs = pairs.map(lambda x, y: (tf.cast(x, tf.float32) / 255.0, y), AUTO)
  return pairs.shuffle(1000).batch(data.count(128, 8)).prefetch(AUTO)


def _random_crop(jpeg: tf.Tensor) -> tf.Tensor:
  corner, size, _ = tf.image.sample_distorted_bounding_box(
      tf.io.extract_jpeg_shape(jpeg),
      bounding_boxes=tf.zeros([1, 0, 4]),
      seed=1,
      area_range=(0.08, 1.0),
      use_image_if_no_bounding_boxes=True,
  )
  window = tf.stack([corner[0], corner[1], size[0], size[1]])
  return tf.io.decode_and_crop_jpeg(jpeg, window, channels=3)


def _mixup(images: tf.Tensor, labels: tf.Tensor) -> Any:
  gammas = tf.random.gamma([2, images.shape[0]], alpha=0.8)
  betas = gammas[0] / (gammas[0] + gammas[1])

  def mixed(batch: tf.Tensor) -> tf.Tensor:
    weights = tf.reshape(betas, [-1] + [1] * (batch.shape.rank - 1))
    return batch * weights + tf.reverse(batch, [0]) * (1 - weights)

  return mixed(images), mixed(tf.one_hot(labels, _CLASSES))


def rand_augment(data: Data) -> Dataset:
  def augmented(row: Features) -> Any:
    image = tf.image.random_flip_left_right(_random_crop(row["image"]))
    image = common.as_pixels(tf.image.resize(image, [_SIDE, _SIDE]))
    for _ in range(data.count(2, 1)):
      image = distortions.random_one(image)
    return common.standardized(image), row["label"]

  rows = common.labelled_jpegs(data, "training", data.count(96, 4))
  rows = rows.shuffle(32).map(augmented, AUTO)
  batches = rows.batch(data.count(16, 2), drop_remainder=True)
  return batches.map(_mixup).prefetch(AUTO)


def antialiased_eval(data: Data) -> Dataset:
  def central(row: Features) -> Any:
    image = common.decoded_image(row["image"])
    size = tf.cast(tf.shape(image)[:2], tf.float32)
    size = tf.cast(tf.round(size * (256 / tf.reduce_min(size))), tf.int32)
    image = tf.image.resize(image, size, method="bicubic", antialias=True)
    margins = (size - _SIDE) // 2
    image = tf.image.crop_to_bounding_box(
        common.as_pixels(image), margins[0], margins[1], _SIDE, _SIDE
    )
    scaled = tf.cast(image, tf.float32) / 127.5 - 1.0
    return scaled, tf.one_hot(row["label"], _CLASSES)

  rows = common.labelled_jpegs(data, "validation", data.count(128, 4))
  return rows.map(central, AUTO).batch(data.count(32, 2)).prefetch(2)


def keras_random_layers(data: Data) -> Dataset:
  layers = tf.keras.layers
  augmentations = (
      layers.RandomFlip("horizontal", seed=10),
      layers.RandomRotation(factor=0.1, seed=11),
      layers.RandomZoom(height_factor=0.2, seed=12),
      layers.RandomTranslation(height_factor=0.1, width_factor=0.1, seed=13),
  )

  def augmented(images: tf.Tensor, labels: tf.Tensor) -> Any:
    for augment in augmentations:
      images = augment(images)
    return images, labels

  rng, count = common.seeded(), data.count(64, 4)
  pixels = rng.integers(256, size=(count, _SIDE, _SIDE, 3), dtype=np.uint8)
  rows = Dataset.from_tensor_slices((pixels, rng.integers(10, size=count)))
  batches = rows.shuffle(count).batch(count // 2)
  return batches.map(augmented, AUTO).prefetch(AUTO)


PIPELINES = [
    Pipeline(png_thumbnails, "PNGs of 32×32 in Examples, by `decode_image`"),
    Pipeline(
        rand_augment,
        "JPEGs: a random crop, two of 14 distortions, and mixup",
        deterministic=False,
    ),
    Pipeline(
        antialiased_eval,
        "JPEGs: an antialiased bicubic resize, and a central crop",
    ),
    Pipeline(
        keras_random_layers,
        "Keras's random flip, rotation, zoom and translation, after `batch`",
        deterministic=False,
    ),
]
