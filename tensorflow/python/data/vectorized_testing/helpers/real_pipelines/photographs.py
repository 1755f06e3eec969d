# SPDX-License-Identifier: Apache-2.0
"""Pipelines that decode JPEGs. Batching them by hand gains nothing."""

import pathlib
from typing import Any, TypeAlias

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
_JPEG = tf.io.FixedLenFeature([], tf.string)
_MEAN = (123.7, 116.3, 103.5)
_DEVIATION = (58.4, 57.1, 57.4)
_EDGES = ("top", "left", "bottom", "right")
_SMALL = range(200, 260), range(320, 321)


def imagenet(data: Data) -> Dataset:
  def write(folder: pathlib.Path, rng: synthetic.Random) -> None:
    count = data.count(256, 64)
    jpegs = synthetic.jpegs(rng, count, range(320, 400), range(400, 500))
    records = (synthetic.example(jpeg=x, y=i) for i, x in enumerate(jpegs))
    synthetic.write_shards(folder, records)

  def cropped(record: tf.Tensor) -> Any:
    features = {"jpeg": _JPEG, "y": tf.io.FixedLenFeature([], tf.int64)}
    parsed = tf.io.parse_single_example(record, features)
    box = tf.image.sample_distorted_bounding_box(
        tf.io.extract_jpeg_shape(parsed["jpeg"]),
        bounding_boxes=tf.zeros([1, 0, 4]),
        area_range=(0.08, 1.0),
        use_image_if_no_bounding_boxes=True,
    )
    window = tf.concat([box.begin[:2], box.size[:2]], axis=0)
    crop = tf.io.decode_and_crop_jpeg(parsed["jpeg"], window, channels=3)
    image = tf.image.random_flip_left_right(tf.image.resize(crop, (224, 224)))
    return (image - _MEAN) / _DEVIATION, parsed["y"]

  return (
      Dataset.list_files(f"{data.folder('imagenet', write)}/*")
      .interleave(tf.data.TFRecordDataset, 4, num_parallel_calls=_AUTO)
      .shuffle(128)
      .map(cropped, _AUTO)
      .batch(32, drop_remainder=True)
      .prefetch(_AUTO)
  )


def keras_image_directory(data: Data) -> Dataset:
  def write(folder: pathlib.Path, rng: synthetic.Random) -> None:
    jpegs = synthetic.jpegs(rng, data.count(320, 40), *_SMALL)
    for i, jpeg in enumerate(jpegs):
      path = folder / f"kind{i % 5}" / f"{i}.jpg"
      path.parent.mkdir(exist_ok=True)
      path.write_bytes(jpeg)

  batches = tf.keras.utils.image_dataset_from_directory(
      data.folder("kinds", write), image_size=(180, 180), seed=1, verbose=False
  )
  to_unit = tf.keras.layers.Rescaling(1 / 255)
  return batches.map(lambda x, y: (to_unit(x), y), _AUTO).prefetch(_AUTO)


def detection(data: Data) -> Dataset:
  def annotated(jpeg: bytes, rng: synthetic.Random) -> bytes:
    classes = rng.integers(80, size=rng.integers(1, 20))
    edges = {edge: rng.random(len(classes)) for edge in _EDGES}
    return synthetic.example(jpeg=jpeg, classes=classes, **edges)

  def write(folder: pathlib.Path, rng: synthetic.Random) -> None:
    jpegs = synthetic.jpegs(rng, data.count(320, 40), *_SMALL)
    synthetic.write_shards(folder, (annotated(jpeg, rng) for jpeg in jpegs))

  def loaded(record: tf.Tensor) -> Any:
    lists = dict.fromkeys(_EDGES, tf.io.VarLenFeature(tf.float32))
    lists["classes"] = tf.io.VarLenFeature(tf.int64)
    parsed = tf.io.parse_single_example(record, {"jpeg": _JPEG, **lists})
    *edges, classes = (tf.sparse.to_dense(parsed[name]) for name in lists)
    image = tf.image.resize(tf.io.decode_jpeg(parsed["jpeg"], 3), (256, 256))
    return image / 255.0, 256 * tf.stack(edges, axis=-1), classes

  files = synthetic.files(data.folder("boxes", write))
  rows = tf.data.TFRecordDataset(files).shuffle(64).map(loaded, _AUTO)
  return rows.padded_batch(16).prefetch(_AUTO)


PIPELINES = [
    description.Pipeline(
        imagenet,
        "JPEGs in interleaved shards: random crop, resize and flip",
        deterministic=False,
    ),
    description.Pipeline(
        keras_image_directory,
        "Keras's `image_dataset_from_directory`, then `Rescaling`",
    ),
    description.Pipeline(detection, "JPEGs with boxes, `padded_batch`"),
]
