# SPDX-License-Identifier: Apache-2.0
"""Pipelines written per element, some with a twin that is batched by hand.

Each takes the data directory and uses stock calls only. A twin gives the same
batches, as fast as stock TensorFlow can.
"""

import pathlib
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from . import batched_ops_workloads
from . import pipeline_data

Dataset: TypeAlias = tf.data.Dataset
Path = pathlib.Path

_BATCH = 256
_LABEL = tf.io.FixedLenFeature([], tf.int64)
_BYTES = tf.io.FixedLenFeature([], tf.string)
_TENSOR_FEATURES = {"x": _BYTES, "y": _LABEL}
_JPEG_FEATURES = {"image": _BYTES, "y": _LABEL}
_CLICK_FEATURES = {
    "user": _BYTES,
    "x": tf.io.FixedLenFeature([16], tf.float32),
    "y": _LABEL,
}


def _records(data: Path, name: str) -> Dataset:
  return tf.data.TFRecordDataset(data / f"{name}.tfrecord")


def odd_numbers(_: Path) -> Dataset:
  return Dataset.range(200_000).filter(lambda x: x % 2 == 1).batch(_BATCH)


def small_tensors(_: Path) -> Dataset:
  rows = batched_ops_workloads.serialized_rows((100_000, 5, 5))
  dataset = Dataset.from_tensor_slices(rows)
  return dataset.map(lambda row: tf.io.parse_tensor(row, tf.int32)).batch(1024)


def serialized_tensor(data: Path) -> Dataset:
  def parse(record: tf.Tensor) -> Any:
    features = tf.io.parse_single_example(record, _TENSOR_FEATURES)
    values = tf.io.parse_tensor(features["x"], tf.float32)
    return tf.ensure_shape(values, [8, 16]), features["y"]

  return _records(data, "tensors").map(parse).batch(_BATCH)


def serialized_tensor_by_hand(data: Path) -> Dataset:
  def parse(records: tf.Tensor) -> Any:
    features = tf.io.parse_example(records, _TENSOR_FEATURES)
    # Stock cannot parse a batch of tensors. Their content is their last bytes,
    # so this takes those and checks nothing.
    content = tf.strings.substr(features["x"], -8 * 16 * 4, 8 * 16 * 4)
    values = tf.io.decode_raw(content, tf.float32)
    return tf.reshape(values, [-1, 8, 16]), features["y"]

  return _records(data, "tensors").batch(_BATCH).map(parse)


def _parse_criteo(lines: tf.Tensor) -> Any:
  defaults = [0, *[0.0] * 13, *[""] * 26]
  label, *fields = tf.io.decode_csv(lines, defaults, field_delim="\t")
  counts, ids = tf.stack(fields[:13], -1), tf.stack(fields[13:], -1)
  buckets = tf.strings.to_hash_bucket_fast(ids, 100_003)
  return {"dense": tf.math.log(counts + 1.0), "ids": buckets}, label


def criteo_csv(data: Path) -> Dataset:
  lines = tf.data.TextLineDataset(data / "criteo.txt")
  return lines.map(_parse_criteo).batch(_BATCH)


def criteo_csv_by_hand(data: Path) -> Dataset:
  lines = tf.data.TextLineDataset(data / "criteo.txt")
  return lines.batch(_BATCH).map(_parse_criteo)


def _cifar_records(data: Path) -> Dataset:
  size = pipeline_data.CIFAR_RECORD_BYTES
  return tf.data.FixedLengthRecordDataset(data / "cifar.bin", size)


def _standardized(images: tf.Tensor, labels: tf.Tensor) -> Any:
  images = tf.image.per_image_standardization(tf.cast(images, tf.float32))
  return images, tf.cast(labels, tf.int32)


def cifar_binary(data: Path) -> Dataset:
  def parse(record: tf.Tensor) -> Any:
    raw = tf.io.decode_raw(record, tf.uint8)
    planes = tf.reshape(raw[1:], [3, 32, 32])
    return _standardized(tf.transpose(planes, [1, 2, 0]), raw[0])

  return _cifar_records(data).map(parse).batch(_BATCH)


def cifar_binary_by_hand(data: Path) -> Dataset:
  def parse(records: tf.Tensor) -> Any:
    raw = tf.io.decode_raw(records, tf.uint8)
    planes = tf.reshape(raw[:, 1:], [-1, 3, 32, 32])
    return _standardized(tf.transpose(planes, [0, 2, 3, 1]), raw[:, 0])

  return _cifar_records(data).batch(_BATCH).map(parse)


def _shuffled_digits() -> Dataset:
  rng = np.random.default_rng(0)
  images = rng.integers(256, size=(30_000, 28, 28), dtype=np.uint8)
  dataset = Dataset.from_tensor_slices((images, rng.integers(10, size=30_000)))
  return dataset.shuffle(4096, seed=1, reshuffle_each_iteration=False)


def _scale_digits(images: tf.Tensor, labels: tf.Tensor) -> Any:
  return tf.cast(images, tf.float32)[..., None] / 255.0, tf.one_hot(labels, 10)


def mnist_slices(_: Path) -> Dataset:
  return _shuffled_digits().map(_scale_digits).batch(_BATCH)


def mnist_slices_by_hand(_: Path) -> Dataset:
  return _shuffled_digits().batch(_BATCH).map(_scale_digits)


def _is_sampled(features: dict[str, tf.Tensor]) -> tf.Tensor:
  """Keeps each click, and the other impressions of one user in five."""
  bucket = tf.strings.to_hash_bucket_fast(features["user"], 5)
  return (features["y"] == 1) | (bucket == 0)


def rebalance_filter(data: Path) -> Dataset:
  return (
      _records(data, "impressions")
      .map(lambda record: tf.io.parse_single_example(record, _CLICK_FEATURES))
      .filter(_is_sampled)
      .map(lambda features: (features["x"], features["y"]))
      .batch(_BATCH)
  )


def rebalance_filter_by_hand(data: Path) -> Dataset:
  def sample(records: tf.Tensor) -> Any:
    features = tf.io.parse_example(records, _CLICK_FEATURES)
    rows = tf.where(_is_sampled(features))[:, 0]
    return tf.gather(features["x"], rows), tf.gather(features["y"], rows)

  return _records(data, "impressions").batch(_BATCH).map(sample).rebatch(_BATCH)


def jpeg_resize(data: Path) -> Dataset:
  def load(record: tf.Tensor) -> Any:
    features = tf.io.parse_single_example(record, _JPEG_FEATURES)
    image = tf.io.decode_jpeg(features["image"], channels=3)
    return tf.image.resize(image, [32, 32]) / 255.0, features["y"]

  return _records(data, "jpegs").map(load).batch(_BATCH)


def text_tokens(data: Path) -> Dataset:
  words = pipeline_data.VOCABULARY
  ids = tf.range(2, 2 + len(words), dtype=tf.int64)  # 0 pads, 1 is unknown.
  initializer = tf.lookup.KeyValueTensorInitializer(words, ids)
  table = tf.lookup.StaticHashTable(initializer, default_value=1)

  def encode(line: tf.Tensor) -> tf.Tensor:
    plain = tf.strings.regex_replace(tf.strings.lower(line), "[^a-z0-9 ]", "")
    tokens = table.lookup(tf.strings.split(plain))[:24]
    padded = tf.pad(tokens, [[0, 24 - tf.shape(tokens)[0]]])
    return tf.ensure_shape(padded, [24])

  lines = tf.data.TextLineDataset(data / "sentences.txt")
  return lines.map(encode).batch(_BATCH)


def varlen_history(data: Path) -> Dataset:
  spec = {
      "items": tf.io.VarLenFeature(tf.int64),
      "dwell": tf.io.RaggedFeature(tf.float32),
  }

  def parse(record: tf.Tensor) -> Any:
    features = tf.io.parse_single_example(record, spec)
    items = tf.sparse.to_dense(features["items"]) % 1000
    return items, tf.reduce_max(features["dwell"], axis=-1)

  return _records(data, "histories").map(parse).padded_batch(_BATCH)


def varlen_bytes(data: Path) -> Dataset:
  """Has cheap ops only, on rows whose lengths differ."""

  def to_codes(line: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.io.decode_raw(line, tf.uint8), tf.int32) - ord(" ")

  lines = tf.data.TextLineDataset(data / "sentences.txt")
  return lines.map(to_codes).padded_batch(_BATCH)
